-- A column's own sequence is the way back. An identity takes its sequence with it when dropped, so an
-- ordinary one stands in, with the same name, options, position and grants.
--
-- Frameworks set the sequence that a column owns to its greatest key, after which nextval() would
-- return IDs that idgen has issued. So an adopted column owns none. The last line of the sequence's
-- comment records the column and the kind of identity, and so travels with dumps. It also names an
-- index of the column, by which the column is known after a rename.

CREATE TYPE idgen._own_sequence AS (
  tbl regclass,
  seq regclass,
  is_identity boolean,
  generated text,  -- ALWAYS or BY DEFAULT for an identity or its stand-in, otherwise null
  remark text      -- the user's part of the comment
);
COMMENT ON TYPE idgen._own_sequence IS 'internal: a sequence that belongs to a column';

CREATE FUNCTION idgen._sequence_note(seq regclass, OUT remark text, OUT generated text,
                                     OUT column_name text, OUT index_name text)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  note text := (SELECT d.description FROM pg_description d
                WHERE (d.objoid, d.classoid, d.objsubid) = (seq, 'pg_class'::regclass, 0));
  identifier CONSTANT text := '(?:(?:"[^"]*")+|[^ ."]+)';
  marker text := format($re$\n?idgen: was (?:GENERATED (ALWAYS|BY DEFAULT) AS IDENTITY|the sequence)$re$
                        || $re$(?: of (%1$s\.%1$s\.%1$s)(?: in index (%1$s))?)?\Z$re$, identifier);
  parts text[] := regexp_match(note, marker);
BEGIN
  SELECT nullif(regexp_replace(note, marker, ''), ''), parts[1], parts[2], parts[3]
  INTO remark, generated, column_name, index_name;
END
$$;
COMMENT ON FUNCTION idgen._sequence_note IS 'internal: the parts of the comment on a sequence';

CREATE FUNCTION idgen._own_sequences(tbl regclass, col name) RETURNS SETOF idgen._own_sequence
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT ON (f.depth, f.member) f.member, s.seqrelid::regclass, d.deptype = 'i',
    CASE a.attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' ELSE note.generated END, note.remark
  FROM idgen._family(tbl) f
  JOIN pg_attribute a ON a.attrelid = f.member AND a.attname = col
  JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.refclassid = d.classid
    AND d.refobjid = a.attrelid AND d.refobjsubid = a.attnum
  JOIN pg_sequence s ON s.seqrelid = d.objid,
    idgen._sequence_note(s.seqrelid) note
  -- A serial column that was later made an identity may own two.
  ORDER BY f.depth, f.member, d.deptype = 'i' DESC, note.generated IS NULL, s.seqrelid;
END
$$;
COMMENT ON FUNCTION idgen._own_sequences IS
  'internal: the sequences that a column owns in a table and its descendants, parents first';

-- pgEdge's snowflake extension ends an identity by editing pg_attribute. The sequence stays an internal
-- part of the column, which no statement can detach or drop.
CREATE FUNCTION idgen._is_former_identity(own idgen._own_sequence) RETURNS boolean
LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
RETURN (own).is_identity AND (own).generated IS NULL;
COMMENT ON FUNCTION idgen._is_former_identity IS 'internal: whether a sequence has outlived its identity';

CREATE FUNCTION idgen._column_identity(tbl regclass, col name, OUT column_name text, OUT index_name text)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
BEGIN
  column_name := format('%s.%I', idgen._qualified_name(tbl), col);
  SELECT quote_ident(c.relname) INTO index_name FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
  WHERE i.indrelid = tbl AND i.indkey[0] = idgen._column_number(tbl, col)
  ORDER BY i.indisprimary DESC, c.relname;
END
$$;
COMMENT ON FUNCTION idgen._column_identity IS 'internal: how the comment on a sequence names its column';

-- A dropped table leaves its sequence behind, so of several the newest counts.
CREATE FUNCTION idgen._detached_sequences(tbl regclass, col name) RETURNS SETOF idgen._own_sequence
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT ON (f.depth, f.member) f.member, s.oid::regclass, false, note.generated, note.remark
  FROM idgen._family(tbl) f JOIN pg_class t ON t.oid = f.member, idgen._column_identity(f.member, col) named,
    LATERAL (SELECT c.oid, c.relowner FROM pg_description d JOIN pg_class c ON c.oid = d.objoid
             WHERE d.classoid = 'pg_class'::regclass AND c.relkind = 'S' AND c.relnamespace = t.relnamespace
               AND (strpos(d.description, named.column_name COLLATE "C") > 0
                    OR strpos(d.description, named.index_name COLLATE "C") > 0)
             OFFSET 0) s,
    idgen._sequence_note(s.oid) note
  WHERE (note.column_name = named.column_name COLLATE "C" OR note.index_name = named.index_name COLLATE "C")
    AND NOT EXISTS (SELECT FROM idgen._own_sequences(tbl, col) o WHERE o.tbl = f.member)
  ORDER BY f.depth, f.member, s.relowner <> t.relowner, note.column_name <> named.column_name COLLATE "C", s.oid DESC;
END
$$;
COMMENT ON FUNCTION idgen._detached_sequences IS 'internal: the sequences that an adopted column has let go';

CREATE FUNCTION idgen._note_statement(own idgen._own_sequence, col name) RETURNS text
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT format('COMMENT ON SEQUENCE %s IS %L;', own.seq, concat(
      own.remark || E'\n', 'idgen: was ', coalesce('GENERATED ' || own.generated || ' AS IDENTITY', 'the sequence'),
      ' of ', named.column_name, ' in index ' || named.index_name))
    FROM idgen._column_identity(own.tbl, col) named);
END
$$;
COMMENT ON FUNCTION idgen._note_statement IS 'internal: the statement that notes the column of a sequence';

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

-- The old sequence is renamed first: that frees its name, and locks out nextval() before its
-- position is read. The statements in creation must make the new one under the old name.
CREATE FUNCTION idgen._succession_statements(seq regclass, creation text[], OUT statements text[],
                                             OUT predecessor text)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  old pg_class;
  interim_name text := format('idgen_replaced_%s', seq::oid);
BEGIN
  SELECT * INTO old FROM pg_class c WHERE c.oid = seq;
  predecessor := format('%s.%I', old.relnamespace::regnamespace, interim_name);
  statements := format('ALTER SEQUENCE %s RENAME TO %I;', seq, interim_name) || creation
    || format('SELECT pg_catalog.setval(%L, last_value, is_called) FROM %s;', seq, predecessor)
    || ARRAY(
      SELECT format('GRANT %s ON SEQUENCE %s TO %s%s;', g.privilege_type, seq,
                    idgen._role_name(g.grantee),
                    CASE WHEN g.is_grantable THEN ' WITH GRANT OPTION' END)
      FROM aclexplode(old.relacl) g WHERE g.grantee <> old.relowner);
END
$$;
COMMENT ON FUNCTION idgen._succession_statements IS
  'internal: the statements that pass the name, position and grants of a sequence to a new one';

CREATE FUNCTION idgen._identity_statement(own idgen._own_sequence, col name) RETURNS text
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN format('ALTER TABLE %s ALTER COLUMN %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s);',
                own.tbl, col, own.generated, idgen._qualified_name(own.seq),
                idgen._sequence_options(own.seq));
END
$$;
COMMENT ON FUNCTION idgen._identity_statement IS 'internal: the statement that recreates an identity';

CREATE FUNCTION idgen._drop_identity_statements(own idgen._own_sequence, col name) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  drop_identity text := format('ALTER TABLE %s ALTER COLUMN %I DROP IDENTITY;', own.tbl, col);
BEGIN
  IF NOT idgen._can_replace(own.seq) THEN
    RETURN ARRAY[drop_identity];
  END IF;
  RETURN (idgen._succession_statements(own.seq, ARRAY[
    format('CREATE SEQUENCE %s %s;',
           idgen._qualified_name(own.seq), idgen._sequence_options(own.seq)),
    format('ALTER SEQUENCE %s OWNER TO %s;', own.seq,
           (SELECT c.relowner::regrole FROM pg_class c WHERE c.oid = own.seq))
  ])).statements || ARRAY[drop_identity, idgen._note_statement(own, col)];
END
$$;
COMMENT ON FUNCTION idgen._drop_identity_statements IS
  'internal: the statements that replace an identity with an ordinary sequence';

CREATE FUNCTION idgen._restore_identity_statements(own idgen._own_sequence, col name) RETURNS text[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT s.statements || format('DROP SEQUENCE %s;', s.predecessor) || ARRAY(
      SELECT format('COMMENT ON SEQUENCE %s IS %L;', own.seq, own.remark)
      WHERE own.remark IS NOT NULL)
    FROM idgen._succession_statements(own.seq, ARRAY[
      format('ALTER TABLE %s ALTER COLUMN %I DROP DEFAULT;', own.tbl, col),
      idgen._identity_statement(own, col)]) s);
END
$$;
COMMENT ON FUNCTION idgen._restore_identity_statements IS
  'internal: the statements that turn a stand-in sequence into an identity again';

CREATE FUNCTION idgen._sequence_obstacles(tbl regclass, col name) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT 'blocker',
    format('%s uses sequence %s, which goes with the identity of %s.%I. Change it first.',
           pg_describe_object(d.classid, d.objid, d.objsubid), own.seq, own.tbl, col), NULL
  FROM idgen._own_sequences(tbl, col) own
  JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = own.seq
  WHERE own.is_identity AND NOT idgen._is_former_identity(own) AND d.deptype = 'n';
END
$$;
COMMENT ON FUNCTION idgen._sequence_obstacles IS 'internal: other users of the sequence of an identity';

-- Also for a column that is adopted but still owns its sequence.
CREATE FUNCTION idgen._default_statements(tbl regclass, col name) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  own idgen._own_sequence;
BEGIN
  FOR own IN SELECT * FROM idgen._own_sequences(tbl, col) LOOP
    IF NOT own.is_identity THEN
      -- A script that names the sequence to set it to the greatest key must find room in it.
      RETURN QUERY
      SELECT format('ALTER SEQUENCE %s%s OWNED BY NONE;', own.seq,
                    CASE WHEN s.seqtypid <> 'bigint'::regtype THEN ' AS bigint' END)
      FROM pg_sequence s WHERE s.seqrelid = own.seq;
      RETURN NEXT idgen._note_statement(own, col);
    ELSIF NOT idgen._is_former_identity(own) THEN
      RETURN QUERY SELECT unnest(idgen._drop_identity_statements(own, col));
    END IF;
  END LOOP;
  IF NOT idgen._is_adopted(tbl, col) THEN
    RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s;', tbl, col, idgen._snowflake_default());
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._default_statements IS
  'internal: the statements that move a bigint column from its sequence to next_snowflake()';
