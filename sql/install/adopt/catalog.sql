-- What adoption reads from the catalogs. All of it runs with the caller's rights. The pinned
-- search_path also makes a regclass print with its schema, quoted.

-- fix is SQL that removes the obstacle, or null. The kinds are:
--   immovable  The key cannot move, and nothing breaks if it stays.
--   blocker    The move would break something. Only force lets it go on.
--   narrow     Widening cures it.
--   warning    Something could not be checked.
CREATE TYPE idgen._obstacle AS (kind text, problem text, fix text);
COMMENT ON TYPE idgen._obstacle IS 'internal: one thing that stands in the way of adopting a column';

CREATE FUNCTION idgen._column_number(tbl regclass, col name) RETURNS smallint
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT a.attnum FROM pg_attribute a WHERE a.attrelid = tbl AND a.attname = col COLLATE "C");
END
$$;
COMMENT ON FUNCTION idgen._column_number IS 'internal: the attnum of a column, or null';

CREATE FUNCTION idgen._column_type(tbl regclass, col name) RETURNS regtype
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT a.atttypid FROM pg_attribute a WHERE a.attrelid = tbl AND a.attname = col COLLATE "C");
END
$$;
COMMENT ON FUNCTION idgen._column_type IS 'internal: the type of a column, or null';

CREATE FUNCTION idgen._role_name(role oid) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END;
COMMENT ON FUNCTION idgen._role_name IS 'internal: a grantee, as SQL';

CREATE FUNCTION idgen._is_extension_member(classid oid, objid oid) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.deptype) = ($1, $2, 'e'));
END
$$;
COMMENT ON FUNCTION idgen._is_extension_member IS 'internal: whether an object is part of an extension';

CREATE FUNCTION idgen._type_and_bases(type_id regtype) RETURNS SETOF regtype
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  WHILE type_id <> 0 LOOP
    RETURN NEXT type_id;
    SELECT t.typbasetype INTO type_id FROM pg_type t WHERE t.oid = type_id;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._type_and_bases IS 'internal: a type and, for a domain, those beneath it';

CREATE FUNCTION idgen._integer_type(type_id regtype) RETURNS regtype
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT t FROM idgen._type_and_bases(type_id) t
          WHERE t = ANY ('{smallint,integer,bigint}'::regtype[]));
END
$$;
COMMENT ON FUNCTION idgen._integer_type IS 'internal: the integer type beneath a type, or null';

CREATE FUNCTION idgen._scalar_type(type_id regtype) RETURNS regtype
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF type_id = ANY ('{smallint,integer,bigint}'::regtype[]) THEN
    RETURN type_id;
  END IF;
  RETURN (SELECT CASE WHEN t.typbasetype <> 0 THEN idgen._scalar_type(t.typbasetype)
                   WHEN t.typinput = 'array_in'::regproc THEN idgen._scalar_type(t.typelem) ELSE type_id END
          FROM pg_type t WHERE t.oid = type_id);
END
$$;
COMMENT ON FUNCTION idgen._scalar_type IS 'internal: the type beneath any domains and arrays';

CREATE FUNCTION idgen._wide_type(type_id regtype) RETURNS regtype
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF idgen._scalar_type(type_id) = ANY ('{smallint,integer}'::regtype[]) THEN
    RETURN (SELECT CASE t.typcategory WHEN 'A' THEN 'bigint[]' ELSE 'bigint' END FROM pg_type t WHERE t.oid = type_id);
  END IF;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION idgen._wide_type IS 'internal: what a narrow type is widened to; null for any other';

CREATE FUNCTION idgen._family(tbl regclass) RETURNS TABLE (member regclass, depth integer)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  -- The usual table, asked about many times over, is spared the recursion.
  IF NOT EXISTS (SELECT FROM pg_class c WHERE c.oid = tbl AND c.relhassubclass) THEN
    member := tbl;
    depth := 0;
    RETURN NEXT;
    RETURN;
  END IF;
  RETURN QUERY
  WITH RECURSIVE tree (id, level) AS (
    SELECT tbl::oid, 0
    UNION
    SELECT i.inhrelid, t.level + 1 FROM tree t JOIN pg_inherits i ON i.inhparent = t.id
  )
  SELECT t.id::regclass, max(t.level) FROM tree t GROUP BY t.id ORDER BY 2, 1;
END
$$;
COMMENT ON FUNCTION idgen._family IS 'internal: a table and its descendants, parents first';

-- A parent's key may be declared on its children alone.
CREATE FUNCTION idgen._is_in_primary_key(tbl regclass, col name) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
  RETURN EXISTS (SELECT FROM idgen._family(tbl) f JOIN pg_constraint k ON k.conrelid = f.member
                 WHERE k.contype = 'p' AND idgen._column_number(f.member, col) = ANY (k.conkey));
END
$$;
COMMENT ON FUNCTION idgen._is_in_primary_key IS 'internal: whether a column is part of a primary key';

CREATE FUNCTION idgen._declaring_tables(tbl regclass, col name) RETURNS SETOF regclass
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE ancestor (id) AS (
    SELECT tbl::oid
    UNION
    SELECT i.inhparent FROM ancestor t JOIN pg_inherits i ON i.inhrelid = t.id
  )
  -- As a join, this would read all of pg_attribute.
  SELECT t.id::regclass FROM ancestor t
  WHERE (SELECT a.attinhcount FROM pg_attribute a WHERE a.attrelid = t.id AND a.attname = col) = 0;
END
$$;
COMMENT ON FUNCTION idgen._declaring_tables IS
  'internal: the topmost tables that a column is inherited from, or else its own';

CREATE FUNCTION idgen._is_owner(tbl regclass) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT pg_has_role(c.relowner, 'USAGE') FROM pg_class c WHERE c.oid = tbl);
END
$$;
COMMENT ON FUNCTION idgen._is_owner IS 'internal: whether the caller has the rights of the owner';

CREATE FUNCTION idgen._owner(rel regclass) RETURNS regrole
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT c.relowner FROM pg_class c WHERE c.oid = rel);
END
$$;
COMMENT ON FUNCTION idgen._owner IS 'internal: the owner of a relation';

CREATE FUNCTION idgen._has_expressions(tbl regclass) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
BEGIN
  RETURN EXISTS (SELECT FROM idgen._family(tbl) f WHERE
    EXISTS (SELECT FROM pg_constraint WHERE conrelid = f.member AND contype = 'c')
    OR EXISTS (SELECT FROM pg_index WHERE indrelid = f.member AND num_nonnulls(indexprs, indpred) > 0)
    OR EXISTS (SELECT FROM pg_statistic_ext WHERE stxrelid = f.member AND stxexprs IS NOT NULL)
    OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = f.member AND attgenerated <> ''))
    OR EXISTS (SELECT FROM pg_partitioned_table WHERE partexprs IS NOT NULL AND pg_partition_root(partrelid) = pg_partition_root(tbl));
END
$$;
COMMENT ON FUNCTION idgen._has_expressions IS 'internal: whether reading or altering a table could run its owner''s code';

CREATE FUNCTION idgen._as_role(role regrole, statement text) RETURNS text
AS 'MODULE_PATHNAME', 'idgen_as_role' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._as_role IS
  'internal: runs a statement with only the rights of one of the caller''s roles, and returns its first value';

CREATE FUNCTION idgen._qualified_name(rel regclass) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (pg_identify_object('pg_class'::regclass, rel, 0)).identity;
END
$$;
COMMENT ON FUNCTION idgen._qualified_name IS 'internal: a name with its schema, even a temporary one';

CREATE FUNCTION idgen._column_default(tbl regclass, col name) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  RETURN (SELECT coalesce(pg_get_expr(d.adbin, 0), pg_get_expr(t.typdefaultbin, 0))
          FROM pg_attribute a
          JOIN pg_type t ON t.oid = a.atttypid
          LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
          WHERE a.attrelid = tbl AND a.attname = col AND a.attidentity = '' AND a.attgenerated = '');
END
$$;
COMMENT ON FUNCTION idgen._column_default IS 'internal: the default of a column or of its domain';

-- The owner of the extension's schema can rename it, and put other functions under its old name. So
-- no function's text names that schema: these bodies are bound to their callees once and for all.
CREATE FUNCTION idgen._new_id() RETURNS bigint
LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE RETURN @extschema@.next_snowflake();
COMMENT ON FUNCTION idgen._new_id IS 'internal: next_snowflake()';

CREATE FUNCTION idgen._lowest_id(ts timestamptz) RETURNS bigint
LANGUAGE sql STABLE STRICT PARALLEL SAFE RETURN @extschema@.snowflake_min(ts);
COMMENT ON FUNCTION idgen._lowest_id IS 'internal: snowflake_min()';

CREATE FUNCTION idgen._highest_id(ts timestamptz) RETURNS bigint
LANGUAGE sql STABLE STRICT PARALLEL SAFE RETURN @extschema@.snowflake_max(ts);
COMMENT ON FUNCTION idgen._highest_id IS 'internal: snowflake_max()';

CREATE FUNCTION idgen._generator_name() RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off
RETURN rtrim('@extschema@.next_snowflake()'::regprocedure::text, '()');
COMMENT ON FUNCTION idgen._generator_name IS 'internal: next_snowflake, with its schema';

-- The default names any layout but the default one, so that a dump of the table alone carries it.
CREATE FUNCTION idgen._snowflake_default() RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp
RETURN format('%s(%s)', idgen._generator_name(),
              quote_literal(nullif(idgen.layout()::text, 'default'::@extschema@.snowflake_layout::text)) || '::text');
COMMENT ON FUNCTION idgen._snowflake_default IS 'internal: the default of an adopted column';

CREATE FUNCTION idgen._is_snowflake_default(expression text) RETURNS boolean
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN coalesce(expression ^@ (idgen._generator_name() || '('), false);
END
$$;
COMMENT ON FUNCTION idgen._is_snowflake_default IS 'internal: whether a default is a call of next_snowflake';

CREATE FUNCTION idgen._is_adopted(tbl regclass, col name) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN NOT EXISTS (
    SELECT FROM idgen._family(tbl) f
    WHERE NOT idgen._is_snowflake_default(idgen._column_default(f.member, col)));
END
$$;
COMMENT ON FUNCTION idgen._is_adopted IS
  'internal: whether a column defaults to next_snowflake() in a table and all its descendants';

-- Raises unless the arguments name a column that the caller may move.
CREATE FUNCTION idgen._check_target(tbl regclass, col name) RETURNS void
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  target record;
BEGIN
  IF NOT EXISTS (SELECT FROM pg_class c WHERE c.oid = tbl AND c.relkind IN ('r', 'p')) THEN
    RAISE wrong_object_type USING MESSAGE = format('%s is not a table', tbl);
  END IF;
  IF NOT idgen._is_owner(tbl) THEN
    RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', tbl);
  END IF;

  SELECT a.atttypid::regtype AS type_id, a.attinhcount, a.attgenerated INTO target
  FROM pg_attribute a
  WHERE a.attrelid = tbl AND a.attname = col AND a.attnum > 0 AND NOT a.attisdropped;
  IF NOT FOUND THEN
    RAISE undefined_column USING MESSAGE = format('column %s.%I does not exist', tbl, col),
      HINT = 'Give the name as it is stored: in its own letter case, without double quotes.';
  ELSIF idgen._integer_type(target.type_id) IS NULL THEN
    RAISE datatype_mismatch USING
      MESSAGE = format('column %s.%I is of type %s, not an integer', tbl, col, target.type_id);
  ELSIF target.attgenerated <> '' THEN
    RAISE wrong_object_type USING MESSAGE = format('column %s.%I is a generated column', tbl, col);
  ELSIF target.attinhcount > 0 THEN
    RAISE wrong_object_type USING MESSAGE = format('column %s.%I is inherited', tbl, col),
      HINT = format('Name table %s instead: its descendants move with it.',
                    (SELECT min(t::text) FROM idgen._declaring_tables(tbl, col) t));
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._check_target IS 'internal: checks the column given to adopt or unadopt';
