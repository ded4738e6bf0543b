-- What becomes of a key's sequence. Values from it would be small keys, and currval() in an old session
-- would be a key from before the move. So it is retired: a new sequence takes its name, whose step is too
-- large for nextval() ever to succeed. The column owns that one, so a framework's setval() finds it and
-- DROP TABLE removes it. The last line of its comment holds what is needed for the way back, and so
-- travels with dumps.
--
-- Version 0.2.0 detached the sequence instead, and named the column and one of its indexes in that line.

CREATE TYPE idgen._own_sequence AS (
  tbl regclass,
  seq regclass,
  tie "char",      -- as pg_depend.deptype: a for a serial column, i for an identity; null if it is not owned
  is_retired boolean,
  generated text,  -- ALWAYS or BY DEFAULT if the column is or was an identity
  options text,    -- as they were before it was retired
  position text,   -- likewise, as the last two arguments of setval()
  remark text      -- the user's part of the comment
);
COMMENT ON TYPE idgen._own_sequence IS 'internal: a sequence that belongs to a column';

CREATE FUNCTION idgen._sequence_note(seq regclass, OUT remark text, OUT generated text, OUT options text,
                                     OUT "position" text, OUT column_name text, OUT index_name text)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  note text := (SELECT d.description FROM pg_description d
                WHERE (d.objoid, d.classoid, d.objsubid) = (seq, 'pg_class'::regclass, 0));
  identifier CONSTANT text := '(?:(?:"[^"]*")+|[^ ."]+)';
  marker CONSTANT text := format($re$\n?idgen: was (?:GENERATED (ALWAYS|BY DEFAULT) AS IDENTITY|the sequence)$re$
    || $re$(?: \(((?:(?:INCREMENT|MINVALUE|MAXVALUE|START|CACHE) -?\d+ ?|CYCLE)+)\) at \((-?\d+, (?:true|false))\))?$re$
    || $re$(?: of (%1$s\.%1$s\.%1$s)(?: in index (%1$s))?)?\Z$re$, identifier);
  parts text[] := regexp_match(note, marker);
BEGIN
  SELECT nullif(regexp_replace(note, marker, ''), ''), parts[1], parts[2], parts[3], parts[4], parts[5]
  INTO remark, generated, options, "position", column_name, index_name;
END
$$;
COMMENT ON FUNCTION idgen._sequence_note IS 'internal: the parts of the comment on a sequence';

-- MAXVALUE is left out where it is only the limit of a narrow type.
CREATE FUNCTION idgen._sequence_options(seq regclass) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT concat_ws(' ',
      format('INCREMENT %s MINVALUE %s', s.seqincrement, s.seqmin),
      CASE WHEN s.seqincrement < 0 OR s.seqmax < 2::numeric ^ (8 * t.typlen - 1) - 1
        THEN format('MAXVALUE %s', s.seqmax) END,
      format('START %s CACHE %s', s.seqstart, s.seqcache),
      CASE WHEN s.seqcycle THEN 'CYCLE' END)
    FROM pg_sequence s JOIN pg_type t ON t.oid = s.seqtypid
    WHERE s.seqrelid = seq);
END
$$;
COMMENT ON FUNCTION idgen._sequence_options IS 'internal: the options of a sequence, as SQL';

CREATE FUNCTION idgen._describe_sequence(tbl regclass, col name, seq regclass, tie "char") RETURNS idgen._own_sequence
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT ROW(tbl, seq, tie, is_retired,
               CASE a.attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' ELSE note.generated END,
               CASE WHEN is_retired THEN coalesce(note.options, 'INCREMENT 1') ELSE idgen._sequence_options(seq) END,
               note.position, note.remark)::idgen._own_sequence
    FROM pg_attribute a, idgen._sequence_note(seq) note,
      LATERAL (SELECT s.seqincrement = 9223372036854775807 FROM pg_sequence s WHERE s.seqrelid = seq) s (is_retired)
    WHERE a.attrelid = tbl AND a.attname = col);
END
$$;
COMMENT ON FUNCTION idgen._describe_sequence IS 'internal: the facts about one sequence of a column';

-- The defaults of other columns that draw on it.
CREATE FUNCTION idgen._borrowers(seq regclass, tbl regclass, col name) RETURNS SETOF idgen._column
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
  RETURN QUERY
  SELECT a.attrelid::regclass, a.attname
  FROM pg_depend d JOIN pg_attrdef v ON (v.tableoid, v.oid) = (d.classid, d.objid)
  JOIN pg_attribute a ON (a.attrelid, a.attnum) = (v.adrelid, v.adnum)
  WHERE (d.refclassid, d.refobjid) = ('pg_class'::regclass, seq)
    AND (a.attname <> col OR a.attrelid <> tbl AND a.attrelid NOT IN (SELECT f.member FROM idgen._family(tbl) f));
END
$$;
COMMENT ON FUNCTION idgen._borrowers IS 'internal: the other columns whose default uses a sequence';

-- Also a sequence that no column owns, if it is this column's plain default and no other's.
CREATE FUNCTION idgen._own_sequences(tbl regclass, col name) RETURNS SETOF idgen._own_sequence
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT ON (f.depth, f.member) own.*
  FROM idgen._family(tbl) f, idgen._column_number(f.member, col) attnum,
    LATERAL (SELECT d.objid, d.deptype FROM pg_depend d JOIN pg_sequence s ON s.seqrelid = d.objid
             WHERE (d.classid, d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, 'pg_class'::regclass, f.member, attnum)
             OFFSET 0) d,
    idgen._describe_sequence(f.member, col, d.objid, d.deptype) own
  -- A serial column that was later made an identity may own two.
  ORDER BY f.depth, f.member, own.tie = 'i' DESC, own.is_retired DESC, own.generated IS NULL, own.seq;
  IF NOT FOUND THEN
    RETURN QUERY
    SELECT own.* FROM pg_attrdef v JOIN pg_depend d ON (d.classid, d.objid) = (v.tableoid, v.oid)
    JOIN pg_class s ON (s.tableoid, s.oid) = (d.refclassid, d.refobjid) AND s.relkind = 'S'
    JOIN pg_class t ON t.oid = v.adrelid AND (t.relnamespace, t.relowner) = (s.relnamespace, s.relowner),
      idgen._describe_sequence($1, col, s.oid, NULL) own
    WHERE v.adrelid = $1 AND v.adnum = idgen._column_number($1, col)
      AND idgen._column_default($1, col) = format('nextval(%L::regclass)', s.oid::regclass)
      AND NOT EXISTS (SELECT FROM pg_depend o WHERE (o.classid, o.objid) = (s.tableoid, s.oid) AND o.deptype IN ('a', 'i', 'e'))
      AND NOT EXISTS (SELECT FROM idgen._borrowers(s.oid, $1, col));
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._own_sequences IS
  'internal: the sequences that a column owns in a table and its descendants, parents first';

-- A dropped table has left its sequence behind, so of several the newest counts.
CREATE FUNCTION idgen._all_sequences(tbl regclass, col name) RETURNS SETOF idgen._own_sequence
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
BEGIN
  RETURN QUERY SELECT * FROM idgen._own_sequences(tbl, col);
  IF FOUND OR NOT idgen._is_adopted(tbl, col) THEN
    RETURN;
  END IF;
  RETURN QUERY
  SELECT DISTINCT ON (f.depth, f.member) own.*
  FROM idgen._family(tbl) f JOIN pg_class t ON t.oid = f.member,
    LATERAL (SELECT format('%s.%I', idgen._qualified_name(f.member), col) COLLATE "C",
               (SELECT quote_ident(c.relname) FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
                WHERE i.indrelid = f.member AND i.indkey[0] = idgen._column_number(f.member, col)
                ORDER BY i.indisprimary DESC, c.relname LIMIT 1) COLLATE "C") named (column_name, index_name),
    LATERAL (SELECT c.oid, c.relowner FROM pg_description d JOIN pg_class c ON c.oid = d.objoid
             WHERE d.classoid = 'pg_class'::regclass AND d.objoid >= 16384 AND c.relkind = 'S' AND c.relnamespace = t.relnamespace
               AND (strpos(d.description, named.column_name) > 0 OR strpos(d.description, named.index_name) > 0)
             OFFSET 0) s,
    idgen._sequence_note(s.oid) note, idgen._describe_sequence(f.member, col, s.oid, NULL) own
  WHERE note.column_name = named.column_name OR note.index_name = named.index_name
  ORDER BY f.depth, f.member, s.relowner <> t.relowner, note.column_name <> named.column_name, s.oid DESC;
END
$$;
COMMENT ON FUNCTION idgen._all_sequences IS 'internal: the same, or else those that version 0.2.0 has detached';

-- pgEdge's snowflake extension ends an identity by editing pg_attribute. The sequence stays an internal
-- part of the column, which no statement can drop.
CREATE FUNCTION idgen._is_identity(own idgen._own_sequence) RETURNS boolean
LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
RETURN coalesce((own).tie = 'i' AND (own).generated IS NOT NULL, false);
COMMENT ON FUNCTION idgen._is_identity IS 'internal: whether a sequence is that of an identity that still is one';

-- The successor must not keep what default privileges give to a new sequence.
CREATE FUNCTION idgen._sequence_grants(seq regclass) RETURNS text[]
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(
    SELECT DISTINCT format('REVOKE ALL ON SEQUENCE %s FROM %s;', seq, idgen._role_name(g.grantee))
    FROM pg_class s JOIN pg_default_acl d ON (d.defaclobjtype, d.defaclrole) = ('S', s.relowner) AND d.defaclnamespace IN (0, s.relnamespace),
      aclexplode(d.defaclacl) g
    WHERE s.oid = seq AND g.grantee <> s.relowner
  ) || ARRAY(
    SELECT format('GRANT %s ON SEQUENCE %s TO %s%s;', g.privilege_type, seq, idgen._role_name(g.grantee),
                  CASE WHEN g.is_grantable THEN ' WITH GRANT OPTION' END)
    FROM pg_class s, aclexplode(s.relacl) g WHERE s.oid = seq AND g.grantee <> s.relowner);
END
$$;
COMMENT ON FUNCTION idgen._sequence_grants IS 'internal: the statements that pass the grants of a sequence to its successor';

-- The position is known only once the old sequence is locked.
CREATE FUNCTION idgen._note_position(seq regclass, note text) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  position text;
BEGIN
  EXECUTE format('SELECT format('' at (%%s, %%s)'', last_value, is_called::text) FROM %s', seq) INTO position;
  EXECUTE format('COMMENT ON SEQUENCE %s IS %L', seq, note || position);
END
$$;
COMMENT ON FUNCTION idgen._note_position IS 'internal: records in a comment where a sequence has stopped';

CREATE FUNCTION idgen._set_sequence(seq regclass, value bigint) RETURNS void
AS 'MODULE_PATHNAME', 'idgen_set_sequence' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._set_sequence IS 'internal: setval() that gives the session no currval()';

-- From any positive value, the next step is too large. Tools that rebuild a table copy that value.
CREATE FUNCTION idgen._exhaust(seq regclass) RETURNS void
LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
RETURN idgen._set_sequence(seq, greatest(split_part((idgen._sequence_note(seq)).position, ',', 1)::bigint, 1));
COMMENT ON FUNCTION idgen._exhaust IS 'internal: puts a retired sequence where the old one had stopped';

CREATE FUNCTION idgen._replace_sequence(seq regclass) RETURNS void
AS 'MODULE_PATHNAME', 'idgen_replace_sequence' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._replace_sequence IS 'internal: replaces a sequence by one for which no session has a currval()';

-- is_last: the statement must wait until the column's default has changed.
CREATE FUNCTION idgen._retiring_statements(own idgen._own_sequence, col name) RETURNS TABLE (statement text, is_last boolean)
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  note text := concat(own.remark || E'\n', 'idgen: was ', coalesce('GENERATED ' || own.generated || ' AS IDENTITY', 'the sequence'),
                      ' (', own.options, ')');
  is_identity boolean := idgen._is_identity(own);
  is_replaced boolean;
BEGIN
  IF own.is_retired OR NOT idgen._is_owner(own.seq) OR EXISTS (SELECT FROM idgen._borrowers(own.seq, own.tbl, col)) THEN
    RETURN;
  END IF;
  -- An extension, or with force a view, holds on to the sequence itself.
  is_replaced := is_identity OR own.tie IS DISTINCT FROM 'i' AND NOT EXISTS (
    SELECT FROM pg_depend d
    WHERE (d.refclassid, d.refobjid, d.deptype) = ('pg_class'::regclass, own.seq, 'n') AND d.classid <> 'pg_attrdef'::regclass
      OR (d.classid, d.objid, d.deptype) = ('pg_class'::regclass, own.seq, 'e'));

  RETURN QUERY SELECT unnest(ARRAY[
    format('ALTER SEQUENCE %s CACHE 1;', own.seq),  -- locks out nextval()
    format('SELECT idgen._note_position(%L::regclass, %L::text);', own.seq, note),
    format('ALTER SEQUENCE %s AS bigint INCREMENT 9223372036854775807 MINVALUE 1 NO MAXVALUE START 1 RESTART NO CYCLE;', own.seq),
    format('SELECT idgen._exhaust(%L::regclass);', own.seq)]), false;
  RETURN QUERY SELECT s.statement, NOT is_identity FROM unnest(
    format('SELECT idgen._replace_sequence(%L::regclass);', own.seq) || idgen._sequence_grants(own.seq)) s (statement)
  WHERE is_replaced;
  RETURN QUERY SELECT s.statement, s.is_last FROM (VALUES
    (is_identity, format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY;', own.tbl, col), false),
    (own.tie IS NULL AND idgen._owner(own.seq) <> idgen._owner(own.tbl),
     format('ALTER SEQUENCE %s OWNER TO %s;', own.seq, idgen._owner(own.tbl)), true),
    (is_replaced OR own.tie IS NULL, format('ALTER SEQUENCE %s OWNED BY %s.%I;', own.seq, own.tbl, col), true)
  ) s (is_needed, statement, is_last) WHERE s.is_needed;
END
$$;
COMMENT ON FUNCTION idgen._retiring_statements IS 'internal: the statements that retire a sequence';

-- Another key may go on using a serial column's sequence, which is then retired by a later call.
CREATE FUNCTION idgen._sequence_obstacles(tbl regclass, col name) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  own idgen._own_sequence;
BEGIN
  FOR own IN SELECT * FROM idgen._own_sequences(tbl, col) LOOP
    RETURN QUERY
    SELECT DISTINCT CASE WHEN idgen._is_identity(own) THEN 'immovable' ELSE 'blocker' END,
      format('%s uses sequence %s, which is replaced when %s.%I moves. Change it first.',
             pg_describe_object(d.classid, d.objid, d.objsubid), own.seq, own.tbl, col), NULL
    FROM pg_depend d WHERE (d.refclassid, d.refobjid, d.deptype) = ('pg_class'::regclass, own.seq, 'n')
      AND NOT own.is_retired AND (idgen._is_identity(own) OR d.classid <> 'pg_attrdef'::regclass);
    RETURN QUERY
    SELECT 'blocker', format('The default of %s.%I uses sequence %s, which belongs to %s.%I. Give it a sequence of its own.',
                             b.tbl, b.col, own.seq, own.tbl, $2), NULL
    FROM idgen._borrowers(own.seq, own.tbl, col) b WHERE NOT idgen._is_identity(own) AND NOT idgen._is_in_primary_key(b.tbl, b.col);
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._sequence_obstacles IS 'internal: other users of a column''s sequence';

-- Also for a column that was adopted by hand or by an earlier release.
CREATE FUNCTION idgen._default_statements(tbl regclass, col name) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH step AS MATERIALIZED (
    SELECT s.*, row_number() OVER () AS place FROM idgen._all_sequences(tbl, col) own, idgen._retiring_statements(own, col) s)
  SELECT s.statement FROM (
    SELECT step.statement, step.is_last::integer * 2, step.place FROM step
    UNION ALL
    SELECT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s;', tbl, col, idgen._snowflake_default()), 1, 0
    WHERE NOT idgen._is_adopted(tbl, col)
      OR EXISTS (SELECT FROM step) AND idgen._column_default(tbl, col) <> idgen._snowflake_default()
  ) s (statement, stage, place) ORDER BY s.stage, s.place;
END
$$;
COMMENT ON FUNCTION idgen._default_statements IS
  'internal: the statements that move a bigint column from its sequence to next_snowflake()';
