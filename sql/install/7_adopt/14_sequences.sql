-- A column's own sequence is the way back. A serial column keeps it. An identity takes its sequence
-- with it when dropped, so an ordinary one stands in, with the same name, options, position and
-- grants. The last line of its comment records the kind of identity, and so travels with dumps.

CREATE TYPE idgen._own_sequence AS (
  tbl regclass,
  seq regclass,
  is_identity boolean,
  generated text,  -- ALWAYS or BY DEFAULT for an identity or its stand-in, otherwise null
  remark text      -- the user's part of the comment
);
COMMENT ON TYPE idgen._own_sequence IS 'internal: a sequence that belongs to a column';

CREATE FUNCTION idgen._own_sequences(tbl regclass, col name) RETURNS SETOF idgen._own_sequence
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  marker CONSTANT text := '\n?idgen: was GENERATED (ALWAYS|BY DEFAULT) AS IDENTITY$';
BEGIN
  RETURN QUERY
  SELECT DISTINCT ON (f.depth, f.member) f.member, s.seqrelid::regclass, d.deptype = 'i',
    CASE a.attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT'
      ELSE substring(note FROM marker) END,
    nullif(regexp_replace(note, marker, ''), '')
  FROM idgen._family(tbl) f
  JOIN pg_attribute a ON a.attrelid = f.member AND a.attname = col
  JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.refclassid = d.classid
    AND d.refobjid = a.attrelid AND d.refobjsubid = a.attnum
  JOIN pg_sequence s ON s.seqrelid = d.objid,
    obj_description(s.seqrelid, 'pg_class') note
  -- A serial column that was later made an identity may own two.
  ORDER BY f.depth, f.member, d.deptype = 'i' DESC, note ~ marker IS TRUE DESC, s.seqrelid;
END
$$;
COMMENT ON FUNCTION idgen._own_sequences IS
  'internal: the sequences that a column owns in a table and its descendants, parents first';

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
                    CASE g.grantee WHEN 0 THEN 'PUBLIC' ELSE g.grantee::regrole::text END,
                    CASE WHEN g.is_grantable THEN ' WITH GRANT OPTION' END)
      FROM aclexplode(old.relacl) g WHERE g.grantee <> old.relowner);
END
$$;
COMMENT ON FUNCTION idgen._succession_statements IS
  'internal: the statements that pass the name, position and grants of a sequence to a new one';

CREATE FUNCTION idgen._qualified_name(rel regclass) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (pg_identify_object('pg_class'::regclass, rel, 0)).identity;
END
$$;
COMMENT ON FUNCTION idgen._qualified_name IS 'internal: a name with its schema, even a temporary one';

CREATE FUNCTION idgen._can_stand_in(seq regclass) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT has_schema_privilege(c.relowner, c.relnamespace, 'CREATE') OR r.rolsuper
          FROM pg_class c, pg_roles r WHERE c.oid = seq AND r.rolname = current_user);
END
$$;
COMMENT ON FUNCTION idgen._can_stand_in IS 'internal: whether the caller can replace a sequence';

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
  IF NOT idgen._can_stand_in(own.seq) THEN
    RETURN ARRAY[drop_identity];
  END IF;
  RETURN (idgen._succession_statements(own.seq, ARRAY[
    format('CREATE SEQUENCE %s %s;',
           idgen._qualified_name(own.seq), idgen._sequence_options(own.seq)),
    format('ALTER SEQUENCE %s OWNER TO %s;', own.seq,
           (SELECT c.relowner::regrole FROM pg_class c WHERE c.oid = own.seq))
  ])).statements || ARRAY[
    drop_identity,
    format('ALTER SEQUENCE %s OWNED BY %s.%I;', own.seq, own.tbl, col),
    format('COMMENT ON SEQUENCE %s IS %L;', own.seq,
           concat_ws(E'\n', own.remark, format('idgen: was GENERATED %s AS IDENTITY', own.generated)))
  ];
END
$$;
COMMENT ON FUNCTION idgen._drop_identity_statements IS
  'internal: the statements that turn an identity into a column that owns a sequence';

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
  SELECT DISTINCT format('%s uses sequence %s, which goes with the identity of %s.%I. Change it first.',
                         pg_describe_object(d.classid, d.objid, d.objsubid), own.seq, own.tbl, col),
    NULL, false
  FROM idgen._own_sequences(tbl, col) own
  JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = own.seq
  WHERE own.is_identity AND d.deptype = 'n';
END
$$;
COMMENT ON FUNCTION idgen._sequence_obstacles IS 'internal: other users of the sequence of an identity';
