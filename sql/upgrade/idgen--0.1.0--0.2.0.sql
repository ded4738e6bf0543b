\echo Use "ALTER EXTENSION idgen UPDATE" to load this file. \quit

-- The sections follow the folders of sql/install. Functions and views that users may depend on are
-- replaced in place.

-- == Schema

-- The script finds objects by their schema's name. Whoever owns the extension's schema could have
-- renamed it and put another in its place, and may not do so meanwhile.
DO $$
DECLARE
  callers_path CONSTANT text := pg_catalog.current_setting('search_path');
  home CONSTANT name := pg_catalog.current_schema();
BEGIN
  PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
  PERFORM FROM pg_namespace WHERE nspname = 'idgen' FOR SHARE;
  PERFORM FROM pg_extension AS e
  JOIN pg_namespace AS n ON n.oid = e.extnamespace AND n.nspname = home
  WHERE e.extname = 'idgen' FOR SHARE OF n;
  IF NOT FOUND OR NOT EXISTS (
    SELECT FROM pg_extension WHERE extname = 'idgen' AND to_regclass('idgen.lease')::oid = ANY (extconfig))
  THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = 'schema "idgen" does not hold the extension''s tables',
      HINT = 'Give the schema that holds them its name back.';
  END IF;

  -- For the last section. Unlogged, so that no publication sends it.
  CREATE UNLOGGED TABLE idgen._old_members USING heap AS
    SELECT d.classid, d.objid, i.initprivs
    FROM pg_depend AS d
    JOIN pg_extension AS e ON (e.tableoid, e.oid) = (d.refclassid, d.refobjid)
    LEFT JOIN pg_init_privs AS i ON (i.classoid, i.objoid, i.objsubid) = (d.classid, d.objid, 0)
    WHERE e.extname = 'idgen' AND d.deptype = 'e';
  PERFORM set_config('search_path', callers_path, true);
END
$$;


-- == Types

-- A layout is often put together in SQL, or comes from a driver as a string. Where text and
-- a layout would both fit, PostgreSQL prefers text, so comparisons of strings stay what they are.
CREATE CAST (pg_catalog.text AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;
CREATE CAST (pg_catalog.varchar AS @extschema@.snowflake_layout) WITH INOUT AS IMPLICIT;


-- == Storage

COMMENT ON FUNCTION idgen.guard_lease() IS 'keeps grants and quarantines that have not run out from being removed';

-- == Generator

-- Where the extension was created. It tells a copy from its origin even if neither has made an ID.
CREATE FUNCTION idgen._this_place() RETURNS bigint
AS 'MODULE_PATHNAME', 'idgen_this_place' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._this_place() IS 'internal: a hash of where this server runs, and of its timeline';

CREATE SEQUENCE idgen._birthplace MINVALUE 0 START 0;
COMMENT ON SEQUENCE idgen._birthplace IS 'internal: where the extension was created';
SELECT pg_catalog.setval('idgen._birthplace'::pg_catalog.regclass, idgen._this_place());

CREATE FUNCTION next_snowflake(layout snowflake_layout) RETURNS bigint
AS 'MODULE_PATHNAME', 'idgen_next_snowflake_of_layout' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION next_snowflake(snowflake_layout) IS
  'a new ID of this layout, which a database that was never configured or used is given first';

-- A literal picks this form, so a column's default is printed as it was written. Frameworks compare
-- that text with their models.
CREATE FUNCTION next_snowflake(layout text) RETURNS bigint
AS 'MODULE_PATHNAME', 'idgen_next_snowflake_of_text' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION next_snowflake(text) IS
  'a new ID of this layout, which a database that was never configured or used is given first';


-- == Reading

-- snowflake_make() for bigint fields, such as row_number(). Next to the integer forms, plain bigint
-- forms would make a call with smallints, quoted numbers or untyped parameters ambiguous. PostgreSQL
-- prefers timestamptz to a domain over it, so these are chosen only where the others do not fit.
CREATE DOMAIN idgen._timestamptz AS pg_catalog.timestamptz;
COMMENT ON DOMAIN idgen._timestamptz IS 'internal: a timestamptz that loses ties between overloaded functions';

CREATE FUNCTION @extschema@.snowflake_make(ts idgen._timestamptz, worker bigint, sequence bigint) RETURNS bigint
  AS 'MODULE_PATHNAME', 'snowflake_make_bigint' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_make(idgen._timestamptz, bigint, bigint) IS
  'the ID with these fields, which may be in use, in this database''s layout';

CREATE FUNCTION @extschema@.snowflake_make(
  ts idgen._timestamptz, worker bigint, sequence bigint, layout @extschema@.snowflake_layout
) RETURNS bigint
  AS 'MODULE_PATHNAME', 'snowflake_make_bigint' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_make(idgen._timestamptz, bigint, bigint, @extschema@.snowflake_layout) IS
  'the ID with these fields, which may be in use, in the given layout';

-- The planner compares the key with these bounds, where a query compares snowflake_timestamp(id)
-- with a timestamptz, a timestamp or a date.

CREATE FUNCTION idgen._first_id(since anyelement, inclusive boolean) RETURNS bigint
  AS 'MODULE_PATHNAME', 'idgen_first_id' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen._first_id(anyelement, boolean) IS
  'internal: the lowest ID from a time on, or null if no bigint is that late';

CREATE FUNCTION idgen._last_id(until anyelement, inclusive boolean) RETURNS bigint
  AS 'MODULE_PATHNAME', 'idgen_last_id' LANGUAGE c STABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen._last_id(anyelement, boolean) IS
  'internal: the highest ID up to a time, or -1 if there is none';

CREATE FUNCTION idgen._timestamp_support(internal) RETURNS internal
  AS 'MODULE_PATHNAME', 'idgen_timestamp_support' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION idgen._timestamp_support(internal) IS
  'internal: has the planner turn conditions on an ID''s time into conditions on the ID';

ALTER FUNCTION @extschema@.snowflake_timestamp(bigint) SUPPORT idgen._timestamp_support;

-- IDs as encrypted tokens. The key is an argument, so the extension stores no secret.

CREATE FUNCTION @extschema@.snowflake_to_token(id bigint, kind text, key bytea) RETURNS text
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_to_token(bigint, text, bytea) IS
  'an ID as a token that shows neither its time nor its order';

CREATE FUNCTION @extschema@.snowflake_from_token(token text, kind text, VARIADIC keys bytea[]) RETURNS bigint
  AS 'MODULE_PATHNAME' LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION @extschema@.snowflake_from_token(text, text, bytea[]) IS
  'the ID in a token of this kind that one of the keys made, or else null';


-- == Registry


-- == Operations


-- == Adoption

SET LOCAL search_path = pg_catalog, pg_temp;

-- For a moment the view uses none of the functions that go.
CREATE OR REPLACE VIEW idgen.adoptable AS
SELECT NULL::regclass AS tbl, NULL::name AS col, NULL::regtype AS type, NULL::text AS state,
  NULL::boolean AS indexed, NULL::text[] AS problems, NULL::text[] AS fixes;
DROP FUNCTION idgen._adoption_candidates, idgen._adoption_statements, idgen._announce_adoption,
  idgen._can_stand_in, idgen._column_default, idgen._constraint_obstacles, idgen._dependent_obstacles,
  idgen._diagnose, idgen._drop_identity_statements, idgen._family, idgen._greatest_key_ahead,
  idgen._is_adopted, idgen._key_obstacles, idgen._limit_lock_wait, idgen._narrow_columns, idgen._obstacles,
  idgen._own_sequences, idgen._refuse_if_blocked, idgen._rejects, idgen._sequence_obstacles,
  idgen._snowflake_default, idgen._succession_statements, idgen._unadoption_statements,
  idgen._widening_statements, idgen._width_obstacles;
DROP TYPE idgen._obstacle;

CREATE TYPE idgen._column AS (tbl regclass, col name);
COMMENT ON TYPE idgen._column IS 'internal: a column of a table';

CREATE TYPE idgen._obstacle AS (kind text, problem text, fix text);
COMMENT ON TYPE idgen._obstacle IS 'internal: one thing that stands in the way of adopting a column';

CREATE FUNCTION idgen._column_number(tbl regclass, col name) RETURNS smallint
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT a.attnum FROM pg_attribute a WHERE a.attrelid = tbl AND a.attname = col COLLATE "C");
END
$$;
COMMENT ON FUNCTION idgen._column_number IS 'internal: the attnum of a column, or null';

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

CREATE FUNCTION idgen._can_replace(rel regclass) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT has_schema_privilege(c.relowner, c.relnamespace, 'CREATE') OR r.rolsuper
          FROM pg_class c, pg_roles r WHERE c.oid = rel AND r.rolname = current_user);
END
$$;
COMMENT ON FUNCTION idgen._can_replace IS 'internal: whether the caller can create a relation like this one';

CREATE FUNCTION idgen._column_default(tbl regclass, col name) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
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

CREATE OR REPLACE FUNCTION idgen._wait_for_next_tick() RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  present bigint := idgen._highest_id(clock_timestamp());
BEGIN
  FOR sleeps IN 1..1000 LOOP
    EXIT WHEN idgen._lowest_id(clock_timestamp()) > present;
    PERFORM pg_sleep(0.001);
  END LOOP;
END
$$;

CREATE FUNCTION idgen._snowflake_default() RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off
RETURN '@extschema@.next_snowflake()'::regprocedure::text;
COMMENT ON FUNCTION idgen._snowflake_default IS 'internal: the default of an adopted column';

CREATE FUNCTION idgen._is_snowflake_default(expression text) RETURNS boolean
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN coalesce(expression ^@ rtrim(idgen._snowflake_default(), ')'), false);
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

CREATE FUNCTION idgen._is_narrow(type_id regtype) RETURNS boolean
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN type_id = ANY ('{smallint,integer,smallint[],integer[]}'::regtype[]);
COMMENT ON FUNCTION idgen._is_narrow IS 'internal: whether a type is too narrow for an ID or a list of IDs';

CREATE FUNCTION idgen._plain_code(source text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  executes boolean := source ~* $re$\mexecute\s+(?!function\M|procedure\M)$re$;
BEGIN
  RETURN (
    SELECT string_agg(CASE
      WHEN m.token[1] ~ '^(--|/[*])' THEN ' '
      WHEN m.token[1] ^@ '"' THEN btrim(m.token[1], '"')
      WHEN m.token[1] ^@ '''' THEN translate(lower(m.token[1] COLLATE "C"), CASE
        WHEN executes AND m.token[1] ~* $re$\m(select|into|table|values|set|where|and|returning)\M$re$ THEN ';'
        ELSE '()[],;' END, '      ')
      ELSE lower(m.token[1] COLLATE "C") END, '' ORDER BY m.position)
    FROM regexp_matches(source, $re$--[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/|'[^']*'|"[^"]*"|[^-/'"]+|.$re$, 'g')
      WITH ORDINALITY m (token, position));
END
$$;
COMMENT ON FUNCTION idgen._plain_code IS 'internal: code without comments, and with names as stored';

CREATE FUNCTION idgen._stages(code text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  stages text[];
BEGIN
  code := translate(regexp_replace(code, $re$(?<=\w)(?<!\marray)\[[^][]*\]$re$, '', 'g'), '[]', '()');
  LOOP
    stages := stages || code;
    -- Brackets mark this stage's parentheses. Two spaces before one mean that it is no call.
    code := regexp_replace(code, $re$\(([^()]*)\)$re$, $re$[\1]$re$, 'g');
    EXIT WHEN strpos(code, '[') = 0 OR cardinality(stages) > 40;
    code := regexp_replace(code, $re$\m(?:filter|distinct\s+on)\s*\[[^]]*\]$re$, '', 'g');
    code := regexp_replace(code, $re$\mcast ?\[([^]]*)\sas\s$re$, $re$  [\1::$re$, 'g');
    code := regexp_replace(code,
      $re$\m(?:(?:abs|any|array(?:_agg|_append)?|coalesce|greatest|least|max|min|nullif|unnest)$re$
      || '|(and|as|distinct|from|if|in|not|on|or|query|return|select|then|using|where)) ?[[]', $re$\1  [$re$, 'g');
    code := regexp_replace(code, $re$(\w) ?\[[^]]*\]$re$, E'\\1$', 'g');
    code := regexp_replace(code, $re$\[(?:\s|select\M|distinct\M)*([\w.$]+(?:\s*(?:::\s*\w+|[-+*/%]\s*\d+))?)$re$
                                 || $re$\s*(?:(?:,|\mfrom\M|\morder\M)[^]]*)?\]$re$, $re$ \1 $re$, 'g');
    code := regexp_replace(code, $re$\[[^]]*\]$re$, ' 0 ', 'g');
  END LOOP;
  RETURN stages;
END
$$;
COMMENT ON FUNCTION idgen._stages IS 'internal: code with ever fewer parentheses';

CREATE FUNCTION idgen._listed_names(list text) RETURNS text[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  stages text[] := idgen._stages(list);
BEGIN
  list := regexp_replace(stages[cardinality(stages)], $re$(?:\)|\m(?:from|into|loop|union|using|where)\M).*$re$, '');
  RETURN ARRAY(
    SELECT substring(item FROM
      $re$^(?:\s|distinct\M)*([\w.$]+)(?:\s*::\s*\w*int\w*)?(?:\s+(?:as\s+)?[\w$]+)?[\s']*\Z$re$)
    FROM string_to_table(list, ',') item WHERE list !~ $re$\*\s*,$re$);
END
$$;
COMMENT ON FUNCTION idgen._listed_names IS 'internal: the names in the list with which some code begins';

CREATE FUNCTION idgen._callees(schema_name text, function_name text, arguments integer, place integer, parameter text,
                               home oid)
RETURNS TABLE (callee regprocedure, "position" integer, is_narrow boolean)
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT p.oid::regprocedure, a.n, idgen._is_narrow(base)
  FROM pg_proc p,
    LATERAL (SELECT CASE WHEN parameter IS NULL THEN place ELSE array_position(p.proargnames, parameter) END) a (n),
    pg_type t, coalesce(nullif(t.typbasetype, 0), t.oid) base
  WHERE p.proname = function_name::name COLLATE "C" AND t.oid = p.proargtypes[a.n - 1]
    AND (schema_name IS NULL OR p.pronamespace = to_regnamespace(quote_ident(schema_name)))
    AND arguments BETWEEN p.pronargs - p.pronargdefaults AND greatest(p.pronargs, cardinality(p.proallargtypes))
    AND (idgen._is_narrow(base) OR t.typtype = 'p'
         OR base = ANY ('{bigint,bigint[],numeric,real,double precision}'::regtype[]))
  ORDER BY p.pronamespace <> home, 3, CASE WHEN idgen._is_narrow(base) THEN p.oid END FETCH FIRST ROW WITH TIES;
END
$$;
COMMENT ON FUNCTION idgen._callees IS 'internal: the functions that a call may resolve to, given a bigint';

CREATE FUNCTION idgen._passed_names(stages text[], home oid)
RETURNS TABLE (reference text, callee regprocedure, "position" integer, is_narrow boolean)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT a.parts[2], c.*
  FROM unnest(stages) stage, regexp_matches(stage, $re$(?:(\w+)\.)?(\w+) ?\(([^()]*)\)$re$, 'g') m (call),
    string_to_array(m.call[3], ',') l (list),
    unnest(l.list) WITH ORDINALITY i (item, place),
    regexp_matches(i.item, $re$^\s*(?:(\w+)\s*(?:=>|:=)\s*)?((?!\d)[\w.$]+)\s*(?:[-+*/%]\s*\d+\s*)?\Z$re$) a (parts),
    idgen._callees(m.call[1], m.call[2], cardinality(l.list), i.place::integer, a.parts[1], home) c;
END
$$;
COMMENT ON FUNCTION idgen._passed_names IS 'internal: the names that code passes to numeric parameters';

CREATE FUNCTION idgen._narrow_casts(stages text[]) RETURNS SETOF text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT m[1] FROM unnest(stages) stage,
    regexp_matches(stage, $re$([\w.$]+)(?:\s*[-+]\s*\d+\s)?\s*::\s*(?:smallint|integer|int[24]?)\M$re$, 'g') m;
END
$$;
COMMENT ON FUNCTION idgen._narrow_casts IS 'internal: the names that code casts to a narrow type';

CREATE FUNCTION idgen._moved_names(stages text[], results text[]) RETURNS TABLE (source text, target text)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  flat text := stages[cardinality(stages)];
  receiver text[] := regexp_match(flat, $re$(?:(?<!insert )\minto(?:\s+strict)?|\mfor(?=[\w\s,]+\min\M))$re$
                                        || $re$\s+([\w.]+(?:\s*,\s*[\w.]+)*)$re$);
  outputs text := coalesce(substring(flat FROM $re$\mreturning\M(.*)$re$), substring(flat FROM $re$\mselect\M(.*)$re$),
                           substring(flat FROM $re$\mreturn(?: next)?\M(.*)$re$));
BEGIN
  RETURN QUERY
  SELECT p.* FROM unnest(stages) stage,
    regexp_matches(stage, $re$([\w.$]+)\s*(:=|=|<>|!=|\min(?:\s+array)?\M|\mis (?:not )?distinct from\M)$re$
                          || $re$[\s'|]*([\w.$]+)(?![\w.$]|\s*[(%/&>])$re$, 'g') m,
    LATERAL (SELECT m[3], m[1] UNION ALL SELECT m[1], m[3] WHERE m[2] <> ':=') p
  UNION
  SELECT * FROM unnest(
    idgen._listed_names(regexp_replace(outputs, $re$^\s*into\s+(?:strict\s+)?[\w.]+(?:\s*,\s*[\w.]+)*$re$, '')),
    coalesce(string_to_array(translate(receiver[1], E' \t\r\n', ''), ','), results));
END
$$;
COMMENT ON FUNCTION idgen._moved_names IS 'internal: the names that a statement assigns or compares';

CREATE FUNCTION idgen._tables_named(schema_name text, table_name text, home oid) RETURNS SETOF regclass
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.oid::regclass FROM pg_class c
  WHERE c.relname = table_name::name COLLATE "C"
    AND (schema_name IS NULL OR c.relnamespace = to_regnamespace(quote_ident(schema_name)))
  ORDER BY c.relnamespace <> home FETCH FIRST ROW WITH TIES;
END
$$;
COMMENT ON FUNCTION idgen._tables_named IS 'internal: the relations that a name in code may refer to';

CREATE FUNCTION idgen._subqueries(code text) RETURNS SETOF text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  subquery CONSTANT text := $re$\(\s*select\M[^()]*\)$re$;
BEGIN
  FOR depth IN 1..40 LOOP
    EXIT WHEN code !~ $re$\([^()]*\)$re$;
    RETURN QUERY SELECT m[1] FROM regexp_matches(code, subquery, 'g') m;
    code := regexp_replace(regexp_replace(code, subquery, ' ', 'g'),
                           $re$\((?!\s*select\M)([^()]*)\)$re$, $re$ \1 $re$, 'g');
  END LOOP;
  RETURN NEXT code;
END
$$;
COMMENT ON FUNCTION idgen._subqueries IS 'internal: a statement and its subqueries, each without those inside it';

CREATE FUNCTION idgen._qualified_columns(code text, row_tables regclass[], home oid)
RETURNS TABLE (reference text, tbl regclass, col name)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  words text[] := ARRAY(SELECT m[1] FROM regexp_matches(code, $re$[\w.]+|[^\w.\s]+$re$, 'g') m WHERE m[1] <> 'as');
  -- Any word may be the name of a table, or an alias of the word before it.
  meanings jsonb := (
    SELECT jsonb_object_agg(a.word, a.list) FROM (
      SELECT v.word, jsonb_agg(DISTINCT v.meaning) AS list
      FROM unnest(words, ''::text || words) w (word, previous),
        LATERAL (VALUES (split_part(w.word, '.', -1), w.word), (w.word, w.previous)) v (word, meaning)
      WHERE v.word IS NOT NULL GROUP BY v.word) a);
BEGIN
  RETURN QUERY
  SELECT DISTINCT w.word, t.id, c
  FROM (SELECT DISTINCT word FROM unnest(words) word WHERE word ~ $re$\w\.\w$re$) w,
    split_part(w.word, '.', -2) qualifier, CAST(split_part(w.word, '.', -1) COLLATE "C" AS name) c,
    LATERAL (SELECT unnest(row_tables) WHERE qualifier IN ('new', 'old')
             UNION ALL
             SELECT idgen._tables_named(nullif(split_part(m, '.', -2), ''), split_part(m, '.', -1), home)
             FROM jsonb_array_elements_text(meanings -> qualifier) m WHERE qualifier NOT IN ('new', 'old')) t (id)
  WHERE idgen._column_number(t.id, c) IS NOT NULL;
END
$$;
COMMENT ON FUNCTION idgen._qualified_columns IS 'internal: the columns that names such as o.id in a statement may mean';

CREATE FUNCTION idgen._visible_columns(code text, home oid) RETURNS SETOF idgen._column
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT v.tbl, v.col FROM (
    SELECT t AS tbl, c AS col, rank() OVER (PARTITION BY c ORDER BY words ? c DESC)
    FROM idgen._subqueries(code) query, regexp_split_to_array(query, $re$[^\w.]+$re$) list,
      jsonb_object(list, list) words,
      regexp_matches(query, $re$(?:\m(?:from|join|update|into|only|using)\M|,)\s*(?:(\w+)\.)?(?!only\M)(\w+)$re$, 'g') m,
      idgen._tables_named(m[1], m[2], home) t, unnest(idgen._column_names(t)) c) v
  WHERE v.rank = 1;
END
$$;
COMMENT ON FUNCTION idgen._visible_columns IS 'internal: the columns that bare names in a statement may mean';

CREATE FUNCTION idgen._named_columns(code text, own regclass) RETURNS TABLE (reference text, tbl regclass, col name)
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT * FROM idgen._qualified_columns(code, ARRAY[own], 0)
  UNION
  SELECT v.col::text COLLATE "default", v.* FROM idgen._visible_columns(code, 0) v
  UNION
  SELECT c::text COLLATE "default", own, c FROM unnest(idgen._column_names(own)) c WHERE code !~ $re$\mfrom\M$re$;
END
$$;
COMMENT ON FUNCTION idgen._named_columns IS 'internal: the columns that the names in a definition may mean';

CREATE FUNCTION idgen._column_names(rel regclass) RETURNS name[]
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(SELECT a.attname FROM pg_attribute a
               WHERE a.attrelid = rel AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum);
END
$$;
COMMENT ON FUNCTION idgen._column_names IS 'internal: the columns of a relation, in order';

CREATE FUNCTION idgen._inserted_names(statement text, home oid) RETURNS TABLE (reference text, tbl regclass, col name)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  parts text[] := regexp_match(statement,
    $re$\minsert\s+into\s+(?:(\w+)\.)?(\w+)(?:\s+as\s+\w+)?\s*(?:\(([\w\s,]*)\))?[\s(]*(?:values\s*\(|select\M)(.*)$re$);
BEGIN
  RETURN QUERY
  SELECT v.value, t, v.name
  FROM (SELECT) one LEFT JOIN idgen._tables_named(parts[1], parts[2], home) t ON true,
    unnest(idgen._listed_names(parts[4]),
           coalesce(idgen._listed_names(parts[3])::name[] COLLATE "C", idgen._column_names(t))) v (value, name);
END
$$;
COMMENT ON FUNCTION idgen._inserted_names IS 'internal: the names that an INSERT stores, and where';

CREATE FUNCTION idgen._bound_statement(statement text) RETURNS text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  template_on text := substring(statement FROM $re$\mformat\s*\((.*)$re$);
  names text[] := idgen._listed_names(substring(template_on FROM $re$['$]\s*,(.*)$re$));
BEGIN
  FOR n IN 1..coalesce(cardinality(names), 0) LOOP
    statement := regexp_replace(regexp_replace(statement, '%[sil]', coalesce(names[n], '0')),
                                format('%%%s[$][sil]', n), coalesce(names[n], '0'), 'g');
  END LOOP;
  names := idgen._listed_names(substring(statement FROM $re$^.*\musing\M(.*)$re$));
  -- Dynamic SQL has a $1 of its own, which must not be mistaken for one that stands after USING.
  statement := regexp_replace(statement, $re$\$(\d+)(?=.*\musing\M)$re$, $re${\1}$re$, 'g');
  FOR n IN 1..coalesce(cardinality(names), 0) LOOP
    statement := replace(statement, format('{%s}', n), coalesce(names[n], '0'));
  END LOOP;
  RETURN regexp_replace(statement, $re$\mformat\s*\($re$, '');
END
$$;
COMMENT ON FUNCTION idgen._bound_statement IS 'internal: an EXECUTE with its arguments filled in';

CREATE FUNCTION idgen._statements(code text, row_tables regclass[])
RETURNS TABLE (statement text, is_dynamic boolean, tables regclass[])
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  executed text[] := ARRAY(SELECT m[1] FROM regexp_matches(code, $re$\mexecute\s+(\w+)$re$, 'g') m);
  built text := '';
  test text;
BEGIN
  tables := row_tables;
  -- A declaration with a value becomes an assignment.
  FOREACH statement IN ARRAY string_to_array(regexp_replace(code,
    $re$(?:\s+constant)?\s+(?:smallint|integer|bigint|int[248]?|text|[\w.]+%type)[][\s]*(?::?=|default\M)$re$,
    ' :=', 'g'), ';')
  LOOP
    test := substring(statement FROM $re$if\s+tg_(?:table_name|relname)\s*(?:=|like|in)([\s(]*(?:'[^']*'[\s,)]*)+)then$re$);
    IF test IS NOT NULL THEN
      tables := ARRAY(SELECT DISTINCT t FROM unnest(row_tables) t, regexp_matches(test, $re$'([^']*)'$re$, 'g') m
                      WHERE (SELECT c.relname ILIKE m[1] ESCAPE '' FROM pg_class c WHERE c.oid = t));
    ELSIF statement ~ $re$^\s*(?:end|else|elsif)\M$re$ THEN
      tables := row_tables;
    END IF;
    IF substring(statement FROM $re$(?:^|\m(?:begin|declare|then|else|loop)\M)\s*(\w+)\s*:?=$re$) = ANY (executed) THEN
      built := built || ' ' || statement;
      CONTINUE;
    END IF;
    is_dynamic := false;
    IF statement ~ $re$\mexecute\M$re$ THEN
      statement := idgen._bound_statement(built || ' ' || statement);
      is_dynamic := statement ~ $re$\m(select|insert|update|delete)\M$re$;
      built := '';
    END IF;
    RETURN NEXT;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._statements IS 'internal: the statements of a function';

CREATE TYPE idgen._dependent AS (classid regclass, objid oid, rel regclass, kind text, depth integer,
                                 origin text);
COMMENT ON TYPE idgen._dependent IS 'internal: an object that must go before a column can change its type';

CREATE FUNCTION idgen._dependents(columns idgen._column[]) RETURNS SETOF idgen._dependent
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 5
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
  deepest CONSTANT integer := 200;
BEGIN
  RETURN QUERY
  WITH RECURSIVE direct AS (
    SELECT d.classid, d.objid, format('%s.%I', c.tbl, c.col) COLLATE "C" AS origin
    FROM unnest(columns) c, idgen._family(c.tbl) f, idgen._column_number(f.member, c.col) attnum,
      LATERAL (SELECT 'pg_class'::regclass::oid, f.member::oid, attnum::integer
               UNION ALL  -- GROUP BY and ON CONFLICT can rest on a constraint, which is made anew
               SELECT k.tableoid, k.oid, 0 FROM pg_constraint k
               WHERE k.conrelid = f.member AND attnum = ANY (k.conkey)) used (classid, objid, objsubid)
    JOIN pg_depend d ON (d.refclassid, d.refobjid, d.refobjsubid) = (used.classid, used.objid, used.objsubid)
    WHERE d.deptype = 'n' AND d.classid = ANY (
      '{pg_rewrite,pg_trigger,pg_policy,pg_proc,pg_attrdef,pg_publication_rel}'::regclass[])
  ), reached (classid, objid, origin, depth) AS (
    SELECT o.*, d.origin, 1 FROM direct d, idgen._whole_object(d.classid, d.objid) o
    UNION
    SELECT o.*, r.origin, r.depth + 1
    FROM reached r JOIN pg_class v ON r.classid = v.tableoid AND v.oid = r.objid AND v.relkind IN ('v', 'm')
    JOIN pg_type t ON t.oid = v.reltype,
      LATERAL (VALUES (v.tableoid, v.oid), (t.tableoid, t.oid), (t.tableoid, t.typarray)) used (classid, objid)
    JOIN pg_depend d ON (d.refclassid, d.refobjid) = (used.classid, used.objid) AND d.deptype <> 'i',
      idgen._whole_object(d.classid, d.objid) o
    WHERE o.objid <> v.oid AND r.depth < deepest
  )
  SELECT r.classid::regclass, r.objid, idgen._relation_of(r.classid, r.objid),
    (pg_identify_object(r.classid, r.objid, 0)).type COLLATE "default", nullif(max(r.depth), deepest),
    string_agg(DISTINCT r.origin, ' and ') COLLATE "default"
  FROM reached r
  GROUP BY r.classid, r.objid
  ORDER BY max(r.depth), r.objid;
END
$$;
COMMENT ON FUNCTION idgen._dependents IS
  'internal: the views, triggers and the like that use the columns, in an order for creating them';

CREATE FUNCTION idgen._whole_object(INOUT classid oid, INOUT objid oid) RETURNS SETOF record
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF classid = 'pg_trigger'::regclass AND (SELECT t.tgparentid <> 0 FROM pg_trigger t WHERE t.oid = objid) THEN
    RETURN;  -- a partition's copy of a trigger goes with the original
  ELSIF classid = 'pg_rewrite'::regclass AND (SELECT r.ev_type = '1' FROM pg_rewrite r WHERE r.oid = objid) THEN
    objid := idgen._relation_of(classid, objid);
    classid := 'pg_class'::regclass;
  END IF;
  RETURN NEXT;
END
$$;
COMMENT ON FUNCTION idgen._whole_object IS 'internal: the object that is dropped to be rid of this one';

CREATE FUNCTION idgen._relation_of(classid oid, objid oid) RETURNS regclass
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN CASE classid::regclass::text
    WHEN 'pg_class' THEN coalesce((SELECT i.indrelid FROM pg_index i WHERE i.indexrelid = objid), objid)
    WHEN 'pg_rewrite' THEN (SELECT r.ev_class FROM pg_rewrite r WHERE r.oid = objid)
    WHEN 'pg_trigger' THEN (SELECT t.tgrelid FROM pg_trigger t WHERE t.oid = objid)
    WHEN 'pg_policy' THEN (SELECT p.polrelid FROM pg_policy p WHERE p.oid = objid)
    WHEN 'pg_attrdef' THEN (SELECT d.adrelid FROM pg_attrdef d WHERE d.oid = objid)
    WHEN 'pg_constraint' THEN (SELECT k.conrelid FROM pg_constraint k WHERE k.oid = objid)
    WHEN 'pg_statistic_ext' THEN (SELECT s.stxrelid FROM pg_statistic_ext s WHERE s.oid = objid)
  END;
END
$$;
COMMENT ON FUNCTION idgen._relation_of IS 'internal: the table or view that an object is, or is on';

CREATE FUNCTION idgen._why_not_rebuilt(dependent idgen._dependent) RETURNS text
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  rel pg_class := (SELECT c FROM pg_class c WHERE c.oid = dependent.rel);
  is_view boolean := dependent.kind IN ('view', 'materialized view');
BEGIN
  RETURN CASE
    WHEN NOT (is_view OR dependent.kind IN ('rule', 'trigger', 'policy', 'index', 'statistics object')
              OR dependent.kind = 'default value' AND rel.relkind = 'v')
      OR dependent.kind IN ('index', 'statistics object') AND rel.relkind <> 'm'
      THEN 'idgen does not rebuild such an object'
    WHEN dependent.depth IS NULL THEN 'It is part of a circle of views'
    WHEN pg_is_other_temp_schema(rel.relnamespace) THEN 'It belongs to another session'
    WHEN NOT idgen._is_owner(rel.oid) THEN format('Only role %s can rebuild it', rel.relowner::regrole)
    WHEN NOT is_view THEN NULL
    WHEN idgen._is_extension_member('pg_class'::regclass, rel.oid) THEN 'It belongs to an extension'
    WHEN NOT idgen._can_replace(rel.oid)
      THEN format('Role %s may not create it in schema %s', rel.relowner::regrole, rel.relnamespace::regnamespace)
    ELSE (SELECT format('Only role %s can give its grants again', min(g.grantor::regrole::text))
          FROM idgen._grants(rel.oid) g
          WHERE g.grantor <> rel.relowner AND NOT (pg_has_role(session_user, g.grantor, 'MEMBER')
            AND has_schema_privilege(g.grantor, rel.relnamespace, 'USAGE'))
          HAVING count(*) > 0)
  END;
END
$$;
COMMENT ON FUNCTION idgen._why_not_rebuilt IS 'internal: why the caller cannot make an object again';

CREATE FUNCTION idgen._wide_form_advice(fn regprocedure) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT CASE WHEN p.pronamespace = 'pg_catalog'::regnamespace THEN 'Change that definition first.' ELSE format(
      'Create %s.%I(%s) beside it, with the same body, and call again.', p.pronamespace::regnamespace, p.proname,
      array_to_string(ARRAY(SELECT regexp_replace(t::regtype::text, '^(smallint|integer)', 'bigint')
                            FROM unnest(p.proargtypes) t), ',')) END
    FROM pg_proc p WHERE p.oid = fn);
END
$$;
COMMENT ON FUNCTION idgen._wide_form_advice IS 'internal: what to do about a call that cannot take bigint';

CREATE FUNCTION idgen._call_blockers(columns idgen._column[], dependents idgen._dependent[])
RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH widened AS MATERIALIZED (
    SELECT f.member, c.col FROM unnest(columns) c, idgen._family(c.tbl) f
  ), parsed AS MATERIALIZED (
    SELECT d.classid::oid, d.objid FROM unnest(dependents) d WHERE d.classid <> 'pg_proc'::regclass
    UNION
    SELECT k.tableoid, k.oid FROM widened w JOIN pg_constraint k ON k.conrelid = w.member
    WHERE k.contype = 'c' AND k.conislocal
    UNION
    SELECT 'pg_class'::regclass, i.indexrelid FROM widened w JOIN pg_index i ON i.indrelid = w.member
    WHERE i.indexprs IS NOT NULL OR i.indpred IS NOT NULL
  )
  SELECT DISTINCT 'blocker',
    format('%s passes %s.%I to function %s, which does not take bigint. %s',
           pg_describe_object(p.classid, p.objid, 0), n.tbl, n.col, c.callee, idgen._wide_form_advice(c.callee)
    ) COLLATE "default", NULL
  FROM parsed p, idgen._plain_code(idgen._definition_unless_locked(p.classid, p.objid)) code,
    idgen._passed_names(idgen._stages(code), 0) c,
    idgen._named_columns(code, idgen._relation_of(p.classid, p.objid)) n
  WHERE c.is_narrow AND c.reference = n.reference
    AND EXISTS (SELECT FROM widened w WHERE w.col = n.col
                AND (w.member = n.tbl OR n.tbl IN (SELECT d.objid FROM unnest(dependents) d)));
END
$$;
COMMENT ON FUNCTION idgen._call_blockers IS 'internal: definitions that would not parse over bigint';

CREATE FUNCTION idgen._dependent_blockers(columns idgen._column[]) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  dependents idgen._dependent[] := ARRAY(SELECT d FROM idgen._dependents(columns) d);
BEGIN
  RETURN QUERY
  SELECT 'blocker',
    format('%s depends on %s, which must be widened. %s. Drop it first and create it again afterwards.',
           pg_describe_object(d.classid, d.objid, 0), d.origin, reason),
    CASE WHEN d.kind = 'function' OR d.kind = 'procedure' THEN idgen._drop_statement(d.classid, d.objid) END
  FROM unnest(dependents) d, idgen._why_not_rebuilt(d) reason
  WHERE reason IS NOT NULL
  ORDER BY d.depth DESC, d.objid;

  -- PostgreSQL cannot convert rows that are stored as values.
  RETURN QUERY
  SELECT DISTINCT 'blocker',
    format('%s stores whole rows of %s, whose type must change. Drop it first and create it again afterwards.',
           pg_describe_object(d.classid, d.objid, d.objsubid), changed.rel), NULL
  FROM (SELECT f.member FROM unnest(columns) c, idgen._family(c.tbl) f
        UNION SELECT v.rel FROM unnest(dependents) v WHERE v.kind ~ 'view') changed (rel),
    LATERAL (SELECT unnest(ARRAY[t.oid, t.typarray]) FROM pg_type t
             WHERE t.oid = (SELECT r.reltype FROM pg_class r WHERE r.oid = changed.rel)) row_type (id)
  JOIN pg_depend d ON d.refclassid = 'pg_type'::regclass AND d.refobjid = row_type.id
  WHERE d.classid = 'pg_class'::regclass AND d.objsubid > 0
    AND (SELECT r.relkind IN ('r', 'p', 'm') FROM pg_class r WHERE r.oid = d.objid);

  RETURN QUERY SELECT * FROM idgen._call_blockers(columns, dependents);
END
$$;
COMMENT ON FUNCTION idgen._dependent_blockers IS
  'internal: what uses the columns and cannot be rebuilt faithfully';

CREATE FUNCTION idgen._run(statement text) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
SET standard_conforming_strings = on SET array_nulls = on SET xmloption = content
SET default_tablespace = '' AS $$
BEGIN
  EXECUTE statement;
END
$$;
COMMENT ON FUNCTION idgen._run IS 'internal: runs a statement of the planner';

CREATE FUNCTION idgen._definition(classid oid, objid oid) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp
SET standard_conforming_strings = on SET quote_all_identifiers = off SET DateStyle = ISO
SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
BEGIN
  RETURN rtrim(CASE classid::regclass::text
    WHEN 'pg_class' THEN coalesce(pg_get_indexdef(objid), pg_get_viewdef(objid))
    WHEN 'pg_rewrite' THEN pg_get_ruledef(objid)
    WHEN 'pg_trigger' THEN pg_get_triggerdef(objid)
    WHEN 'pg_constraint' THEN pg_get_constraintdef(objid)
    WHEN 'pg_statistic_ext' THEN pg_get_statisticsobjdef(objid)
    WHEN 'pg_proc' THEN pg_get_function_sqlbody(objid)
    WHEN 'pg_attrdef' THEN (
      SELECT format('ALTER VIEW %s ALTER COLUMN %I SET DEFAULT %s', d.adrelid::regclass, a.attname,
                    pg_get_expr(d.adbin, d.adrelid))
      FROM pg_attrdef d JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum)
      WHERE d.oid = objid)
    WHEN 'pg_policy' THEN (
      SELECT concat(
        format('CREATE POLICY %I ON %s AS %s FOR %s TO %s', p.polname, p.polrelid::regclass,
               CASE WHEN p.polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
               CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                 WHEN 'd' THEN 'DELETE' WHEN '*' THEN 'ALL' END,
               array_to_string(ARRAY(SELECT idgen._role_name(r) FROM unnest(p.polroles) r), ', ')),
        ' USING (' || pg_get_expr(p.polqual, p.polrelid) || ')',
        ' WITH CHECK (' || pg_get_expr(p.polwithcheck, p.polrelid) || ')')
      FROM pg_policy p WHERE p.oid = objid)
  END, ';');
END
$$;
COMMENT ON FUNCTION idgen._definition IS 'internal: the query of a view, or the text of another object';

CREATE FUNCTION idgen._definition_unless_locked(classid oid, objid oid) RETURNS text
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET lock_timeout = '10ms' AS $$
DECLARE
  definition text;
BEGIN
  definition := idgen._definition(classid, objid);
  RAISE SQLSTATE 'P0RBK';
EXCEPTION WHEN SQLSTATE 'P0RBK' OR lock_not_available THEN
  RETURN definition;
END
$$;
COMMENT ON FUNCTION idgen._definition_unless_locked IS
  'internal: the text of an object, or null if a lock hides it; keeps no lock';

CREATE FUNCTION idgen._drop_statement(classid oid, objid oid) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT format('DROP %s %s;', idgen._keyword(o.type), o.identity)
          FROM pg_identify_object(classid, objid, 0) o);
END
$$;
COMMENT ON FUNCTION idgen._drop_statement IS 'internal: the statement that drops an object';

CREATE FUNCTION idgen._keyword(kind text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN CASE WHEN kind ~ 'column$' THEN 'COLUMN' WHEN kind = 'table constraint' THEN 'CONSTRAINT'
  WHEN kind = 'statistics object' THEN 'STATISTICS' ELSE upper(kind COLLATE "C") COLLATE "default" END;
COMMENT ON FUNCTION idgen._keyword IS 'internal: the SQL for a type that pg_identify_object() gives';

CREATE FUNCTION idgen._option_list(options text[], prefix text DEFAULT '') RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN (SELECT string_agg(format('%s%I = %L', prefix, o.option_name, o.option_value), ', ')
        FROM pg_options_to_table(options) o);
COMMENT ON FUNCTION idgen._option_list IS 'internal: stored options, as SQL';

CREATE FUNCTION idgen._grants(rel regclass)
RETURNS TABLE (col name, grantor oid, grantee oid, privilege text, is_grantable boolean)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 10 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT o.attname, g.grantor, g.grantee, g.privilege_type, g.is_grantable
  FROM (SELECT 0, NULL::name, coalesce(c.relacl, acldefault('r', c.relowner)) FROM pg_class c WHERE c.oid = rel
        UNION ALL
        SELECT a.attnum, a.attname, a.attacl FROM pg_attribute a WHERE a.attrelid = rel
       ) o (attnum, attname, acl), aclexplode(nullif(o.acl, '{}')) WITH ORDINALITY g
  ORDER BY o.attnum, g.ordinality;
END
$$;
COMMENT ON FUNCTION idgen._grants IS 'internal: the grants on a relation and its columns, in their order';

CREATE FUNCTION idgen._grants_digest(rel regclass) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off
RETURN (SELECT left(encode(sha256(convert_to(concat(string_agg(line, ' ' ORDER BY line)), 'UTF8')), 'hex'), 16)
        FROM idgen._grants(rel) g, LATERAL (SELECT ROW(g.col, g.grantor::regrole, g.grantee::regrole,
                                                       g.privilege, g.is_grantable)::text COLLATE "C") l (line));
COMMENT ON FUNCTION idgen._grants_digest IS 'internal: a digest of the grants on a relation';

CREATE FUNCTION idgen._check_grants(rel regclass, digest text) RETURNS void
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF idgen._grants_digest(rel) <> digest THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('the grants on %s could not be given again as they were', rel),
      HINT = 'If they have just changed, try again. Otherwise drop the view first and create it again afterwards.';
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._check_grants IS 'internal: raises unless a rebuilt view has its old grants';

CREATE FUNCTION idgen._check_grants_statement(rel regclass) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN format('SELECT idgen._check_grants(%L::regclass, %L::text);', rel, idgen._grants_digest(rel));
END
$$;
COMMENT ON FUNCTION idgen._check_grants_statement IS 'internal: the statement that checks for the present grants';

CREATE FUNCTION idgen._grant_statements(rel pg_class) RETURNS SETOF text
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  by_default oid[] := ARRAY(
    SELECT DISTINCT g.grantee FROM pg_default_acl d LEFT JOIN aclexplode(nullif(d.defaclacl, '{}')) g ON true
    WHERE pg_get_userbyid(d.defaclrole) = current_user AND d.defaclobjtype = 'r'
      AND d.defaclnamespace IN (0, rel.relnamespace));
  starts_afresh boolean := rel.relacl IS NOT NULL OR by_default <> '{}';
  has_options boolean := EXISTS (SELECT FROM idgen._grants(rel.oid) g WHERE g.is_grantable);
BEGIN
  IF starts_afresh THEN
    RETURN QUERY
    SELECT format('REVOKE ALL ON %s FROM %s;', rel.oid::regclass, string_agg(DISTINCT idgen._role_name(r), ', '))
    FROM unnest(by_default || rel.relowner) r;
  END IF;
  RETURN QUERY
  SELECT format(CASE WHEN has_options THEN 'SET LOCAL ROLE %5$s; GRANT %1$s ON %2$s TO %3$s%4$s; SET LOCAL ROLE %6$L;'
                  ELSE 'GRANT %1$s ON %2$s TO %3$s;' END,
    string_agg(concat(g.privilege, ' (' || quote_ident(g.col) || ')'), ', ' ORDER BY g.ordinality),
    rel.oid::regclass, idgen._role_name(g.grantee), CASE WHEN g.is_grantable THEN ' WITH GRANT OPTION' END,
    g.grantor::regrole, current_setting('role'))
  FROM idgen._grants(rel.oid) WITH ORDINALITY g
  WHERE starts_afresh OR g.col IS NOT NULL
  GROUP BY g.col, g.grantor, g.grantee, g.is_grantable
  ORDER BY min(g.ordinality);
  RETURN NEXT idgen._check_grants_statement(rel.oid);
END
$$;
COMMENT ON FUNCTION idgen._grant_statements IS 'internal: the statements that give a view its grants again';

CREATE FUNCTION idgen._label_statements(classid oid, objid oid) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE part (class, id) AS (
    SELECT $1, $2
    UNION
    SELECT d.classid, d.objid FROM part p JOIN pg_depend d ON (d.refclassid, d.refobjid) = (p.class, p.id)
    WHERE d.deptype IN ('i', 'P')
  )
  SELECT format(l.template, idgen._keyword(o.type), o.identity, l.value, l.provider)
  FROM part p, LATERAL (
      SELECT 'COMMENT ON %s %s IS %L;', d.objsubid, d.description, NULL
      FROM pg_description d WHERE (d.classoid, d.objoid) = (p.class, p.id)
      UNION ALL
      SELECT 'SECURITY LABEL FOR %4$I ON %1$s %2$s IS %3$L;', s.objsubid, s.label COLLATE "C", s.provider
      FROM pg_seclabel s WHERE (s.classoid, s.objoid) = (p.class, p.id)
      UNION ALL
      SELECT 'ALTER %s %s DEPENDS ON EXTENSION %I;', 0, e.extname::text, NULL
      FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
      WHERE (d.classid, d.objid, d.deptype) = (p.class, p.id, 'x')
    ) l (template, objsubid, value, provider),
    pg_identify_object(p.class, p.id, l.objsubid) o;
END
$$;
COMMENT ON FUNCTION idgen._label_statements IS
  'internal: the statements that restore the comments, security labels and ties to extensions of an object';

CREATE FUNCTION idgen._tuning_statements(rel pg_class) RETURNS SETOF text
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT format('ALTER %s %s ALTER COLUMN %s %s;', CASE rel.relkind WHEN 'm' THEN 'TABLE' ELSE 'INDEX' END,
                rel.oid::regclass,
                CASE rel.relkind WHEN 'm' THEN quote_ident(a.attname) ELSE a.attnum::text END, setting)
  FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid, unnest(
    ARRAY['SET STATISTICS ' || nullif(a.attstattarget, -1)] || CASE WHEN rel.relkind = 'm' THEN ARRAY[
      'SET (' || idgen._option_list(a.attoptions) || ')',
      'SET COMPRESSION ' || CASE a.attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
      'SET STORAGE ' || CASE nullif(a.attstorage, t.typstorage)
        WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END] END) setting
  WHERE a.attrelid = rel.oid AND a.attnum > 0 AND setting IS NOT NULL;

  RETURN QUERY
  SELECT format('ALTER TABLE %s REPLICA IDENTITY FULL;', rel.oid::regclass)
  WHERE rel.relkind = 'm' AND rel.relreplident = 'f'
  UNION ALL
  SELECT format('ALTER TABLE %s %s %I;', i.indrelid::regclass, s.role, rel.relname)
  FROM pg_index i, LATERAL (VALUES ('CLUSTER ON', i.indisclustered),
                                   ('REPLICA IDENTITY USING INDEX', i.indisreplident)) s (role, applies)
  WHERE i.indexrelid = rel.oid AND s.applies
  UNION ALL
  SELECT format('ALTER INDEX %s SET TABLESPACE %I;', rel.oid::regclass, s.spcname)
  FROM pg_tablespace s
  WHERE s.oid = rel.reltablespace AND rel.relkind = 'i'
    AND (SELECT t.relkind = 'm' FROM pg_class t WHERE t.oid = idgen._relation_of('pg_class'::regclass, rel.oid));
END
$$;
COMMENT ON FUNCTION idgen._tuning_statements IS
  'internal: the statements that restore the settings of a materialized view or an index';

CREATE FUNCTION idgen._setting_statements(classid oid, objid oid) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  rel pg_class := (SELECT c FROM pg_class c WHERE (c.tableoid, c.oid) = (classid, objid));
BEGIN
  IF rel.relkind IN ('v', 'm') THEN
    RETURN NEXT format('ALTER TABLE %s OWNER TO %s;', rel.oid::regclass, rel.relowner::regrole);
    RETURN QUERY SELECT idgen._grant_statements(rel);
  END IF;
  IF rel.relkind IN ('m', 'i', 'I') THEN
    RETURN QUERY SELECT idgen._tuning_statements(rel);
  END IF;

  RETURN QUERY
  WITH RECURSIVE copy (id) AS (
    SELECT objid WHERE classid = 'pg_trigger'::regclass
    UNION ALL
    SELECT d.objid FROM copy c
    JOIN pg_depend d ON (d.refclassid, d.refobjid, d.deptype) = ('pg_trigger'::regclass, c.id, 'P')
  )
  SELECT format('ALTER TABLE ONLY %s %s %s %I;', o.tbl::regclass,
    CASE o.state WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END, o.kind, o.name)
  FROM (SELECT t.tgrelid, t.tgenabled, 'TRIGGER', t.tgname FROM pg_trigger t
        WHERE t.oid = ANY (ARRAY(SELECT c.id FROM copy c))
        UNION ALL
        SELECT r.ev_class, r.ev_enabled, 'RULE', r.rulename FROM pg_rewrite r
        WHERE (r.tableoid, r.oid) = ($1, $2)) o (tbl, state, kind, name)
  WHERE o.state <> 'O'
  UNION ALL
  SELECT format('ALTER STATISTICS %s.%I %s;', s.stxnamespace::regnamespace, s.stxname, setting)
  FROM pg_statistic_ext s, unnest(ARRAY['OWNER TO ' || s.stxowner::regrole,
                                        'SET STATISTICS ' || nullif(s.stxstattarget, -1)]) setting
  WHERE (s.tableoid, s.oid) = ($1, $2) AND setting IS NOT NULL;

  RETURN QUERY SELECT idgen._label_statements(classid, objid);
END
$$;
COMMENT ON FUNCTION idgen._setting_statements IS
  'internal: the statements that restore all of an object that its definition leaves out';

CREATE FUNCTION idgen._check_no_overloads(schemas regnamespace[], owner regrole) RETURNS void
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  overload text := (
    SELECT min(pg_describe_object(o.classid, o.objid, 0))
    FROM (SELECT p.tableoid, p.oid, p.proowner FROM pg_proc p
          WHERE p.pronamespace = ANY (schemas) AND p.proname IN (
            SELECT b.proname FROM pg_proc b WHERE b.pronamespace = 'pg_catalog'::regnamespace)
          UNION ALL
          SELECT p.tableoid, p.oid, p.oprowner FROM pg_operator p WHERE p.oprnamespace = ANY (schemas)
         ) o (classid, objid, creator)
    WHERE NOT pg_has_role(o.creator, owner::oid, 'USAGE'));
BEGIN
  IF overload IS NOT NULL THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('%s of another role could change the meaning of a rebuilt definition', overload),
      HINT = 'Drop the view, rule or policy first, and create it again afterwards.';
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._check_no_overloads IS 'internal: raises if others have overloads in the schemas';

CREATE FUNCTION idgen._create_statement(classid oid, objid oid) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  rel pg_class := (SELECT c FROM pg_class c WHERE (c.tableoid, c.oid) = (classid, objid));
  statement text := idgen._definition(classid, objid);
  operator_schemas regnamespace[];
BEGIN
  IF rel.relkind IN ('v', 'm') THEN
    statement := concat(
      CASE rel.relkind WHEN 'v' THEN 'CREATE VIEW ' ELSE 'CREATE MATERIALIZED VIEW ' END,
      idgen._qualified_name(rel.oid),
      (SELECT format(' USING %I', m.amname) FROM pg_am m WHERE m.oid = rel.relam),
      ' WITH (' || nullif(concat_ws(', ', idgen._option_list(rel.reloptions),
        (SELECT idgen._option_list(t.reloptions, 'toast.') FROM pg_class t
         WHERE t.oid = rel.reltoastrelid)), '') || ')',
      (SELECT format(' TABLESPACE %I', s.spcname) FROM pg_tablespace s WHERE s.oid = rel.reltablespace),
      E' AS\n', statement, CASE rel.relkind WHEN 'm' THEN E'\nWITH NO DATA' END);
    SELECT r.tableoid, r.oid INTO classid, objid FROM pg_rewrite r WHERE r.ev_class = rel.oid AND r.ev_type = '1';
  END IF;

  -- USING, NULLIF and IS DISTINCT FROM have no place for their operator's schema. Without it they would
  -- silently compare citext as text.
  SELECT array_agg(DISTINCT o.oprnamespace::regnamespace) INTO operator_schemas
  FROM pg_depend d JOIN pg_operator o ON (o.tableoid, o.oid) = (d.refclassid, d.refobjid)
  WHERE (d.classid, d.objid) = ($1, $2) AND o.oprname = '='
    AND statement ~ $re$\m(USING|NULLIF|DISTINCT FROM|CASE|IN)\M$re$;
  RETURN format(CASE WHEN operator_schemas IS NULL THEN '%s;'
    ELSE 'SELECT idgen._check_no_overloads(%3$L::regnamespace[], %4$L::regrole); '
      'SET LOCAL search_path = pg_catalog, %2$s, pg_temp; %1$s; SET LOCAL search_path = pg_catalog, pg_temp;' END,
    statement, array_to_string(operator_schemas, ', '), operator_schemas,
    (SELECT c.relowner::regrole FROM pg_class c WHERE c.oid = idgen._relation_of(classid, objid)));
END
$$;
COMMENT ON FUNCTION idgen._create_statement IS 'internal: the statement that creates an object again';

CREATE FUNCTION idgen._fill_materialized_view(view regclass, query text) RETURNS void
AS 'MODULE_PATHNAME', 'idgen_fill_materialized_view' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._fill_materialized_view IS
  'internal: gives a materialized view that was just created WITH NO DATA the rows of a query';

CREATE FUNCTION idgen._restore_rows(view regclass, saved regclass) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
BEGIN
  PERFORM idgen._fill_materialized_view(view, format('SELECT %s FROM %s', string_agg(
    format('%I::%s', a.attname, format_type(a.atttypid, a.atttypmod)), ', ' ORDER BY a.attnum), saved))
  FROM pg_attribute a WHERE a.attrelid = view AND a.attnum > 0;
END
$$;
COMMENT ON FUNCTION idgen._restore_rows IS 'internal: fills a rebuilt materialized view with its old rows';

CREATE FUNCTION idgen._name_partition_index(partition regclass, parent_index regclass, index_name name)
RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  present pg_class := (
    SELECT c FROM pg_index i JOIN pg_inherits h ON h.inhrelid = i.indexrelid JOIN pg_class c ON c.oid = i.indexrelid
    WHERE i.indrelid = partition AND h.inhparent = parent_index);
  holder regclass := (SELECT c.oid FROM pg_class c WHERE c.relname = index_name COLLATE "C"
                        AND c.relnamespace = present.relnamespace AND c.relispartition);
BEGIN
  IF holder <> present.oid THEN
    EXECUTE format('ALTER INDEX %s RENAME TO idgen_replaced_%s', holder, holder::oid);
  END IF;
  IF present.relname <> index_name COLLATE "C" THEN
    EXECUTE format('ALTER INDEX %s RENAME TO %I', present.oid::regclass, index_name);
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._name_partition_index IS 'internal: gives the index of a partition its old name';

CREATE FUNCTION idgen._name_partition_key(partition regclass, parent_key name, key_name name) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  present name := (SELECT k.conname FROM pg_constraint k JOIN pg_constraint p ON p.oid = k.conparentid
                   WHERE k.conrelid = partition AND p.conrelid <> partition AND p.conname = parent_key COLLATE "C");
  holder oid := (SELECT k.oid FROM pg_constraint k WHERE k.conrelid = partition AND k.conname = key_name COLLATE "C");
BEGIN
  IF present <> key_name COLLATE "C" THEN
    IF holder IS NOT NULL THEN
      EXECUTE format('ALTER TABLE %s RENAME CONSTRAINT %I TO idgen_replaced_%s', partition, key_name, holder);
    END IF;
    EXECUTE format('ALTER TABLE %s RENAME CONSTRAINT %I TO %I', partition, present, key_name);
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._name_partition_key IS 'internal: gives the foreign key of a partition its old name';

CREATE FUNCTION idgen._repair_statements(columns idgen._column[]) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH on_column AS MATERIALIZED (
    SELECT d.classid, d.objid
    FROM unnest(columns) c, idgen._family(c.tbl) f, idgen._column_number(f.member, c.col) attnum, pg_depend d
    WHERE (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, f.member, attnum)
      AND (d.classid = ANY ('{pg_constraint,pg_statistic_ext}'::regclass[])
           OR d.classid = 'pg_class'::regclass AND EXISTS (SELECT FROM pg_index i WHERE i.indexrelid = d.objid))
  ), remade AS MATERIALIZED (
    SELECT o.*, tbl, (SELECT count(*) FROM pg_partition_ancestors(tbl)) AS depth
    FROM (TABLE on_column
          UNION
          SELECT 'pg_class'::regclass, k.conindid
          FROM on_column o JOIN pg_constraint k ON (k.tableoid, k.oid) = (o.classid, o.objid)
          WHERE k.contype IN ('p', 'u', 'x')) o, idgen._relation_of(o.classid, o.objid) tbl
    WHERE idgen._is_owner(tbl)
  ), step (stage, depth, statement) AS (
    SELECT s.stage, r.depth, s.statement
    FROM remade r JOIN pg_class i ON (i.tableoid, i.oid) = (r.classid, r.objid)
    JOIN pg_inherits h ON h.inhrelid = i.oid
    JOIN pg_class root ON root.oid = pg_partition_root(i.oid),
      LATERAL (VALUES
        (1, format('SELECT idgen._name_partition_index(%L::regclass, %L::regclass, %L::name);',
                   r.tbl, h.inhparent::regclass, i.relname)),
        (2, CASE i.relkind WHEN 'i' THEN
          'ALTER INDEX ' || i.oid::regclass || ' SET (' || idgen._option_list(i.reloptions) || ');' END),
        (2, (SELECT 'ALTER INDEX ' || i.oid::regclass || ' RESET ('
               || string_agg(quote_ident(o.option_name), ', ') || ');'
             FROM pg_options_to_table(root.reloptions) o
             WHERE i.relkind = 'i'
               AND o.option_name NOT IN (SELECT option_name FROM pg_options_to_table(i.reloptions)))),
        (2, (SELECT format('ALTER INDEX %s SET TABLESPACE %I;', i.oid::regclass, t.spcname)
             FROM pg_database b JOIN pg_tablespace t ON t.oid = coalesce(nullif(i.reltablespace, 0), b.dattablespace)
             WHERE b.datname = current_database() AND i.reltablespace <> root.reltablespace))
      ) s (stage, statement)
    UNION
    SELECT 1, r.depth, format('SELECT idgen._name_partition_key(%L::regclass, %L::name, %L::name);',
                              r.tbl, p.conname, k.conname)
    FROM remade r JOIN pg_constraint k ON (k.tableoid, k.oid) = (r.classid, r.objid) AND k.contype = 'f'
    JOIN pg_constraint p ON p.oid = k.conparentid AND p.conrelid <> k.conrelid
    UNION
    SELECT 2, 0, idgen._setting_statements(r.classid, r.objid) FROM remade r
  )
  SELECT s.statement FROM step s WHERE s.statement IS NOT NULL ORDER BY s.stage, s.depth, s.statement COLLATE "C";
END
$$;
COMMENT ON FUNCTION idgen._repair_statements IS
  'internal: the statements that restore what ALTER TYPE forgets';

CREATE FUNCTION idgen._reached_columns(tbl regclass, col name) RETURNS SETOF idgen._column
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE fed (attrelid, attname) AS (
    SELECT tbl::oid, col COLLATE "C"
    UNION
    SELECT onward.*
    FROM fed JOIN pg_attribute a USING (attrelid, attname), LATERAL (
      SELECT i.inhrelid, a.attname FROM pg_inherits i WHERE i.inhparent = a.attrelid
      UNION ALL
      SELECT source.attrelid, source.attname
      FROM pg_depend d  -- indexed by the referenced column, as pg_constraint is not
      JOIN pg_constraint k ON k.oid = d.objid AND k.confrelid = a.attrelid
      JOIN pg_attribute source ON source.attrelid = k.conrelid
        AND source.attnum = k.conkey[array_position(k.confkey, a.attnum)]
      WHERE d.classid = 'pg_constraint'::regclass AND d.refclassid = 'pg_class'::regclass
        AND d.refobjid = a.attrelid AND d.refobjsubid = a.attnum
    ) onward
  )
  SELECT fed.attrelid::regclass, fed.attname FROM fed;
END
$$;
COMMENT ON FUNCTION idgen._reached_columns IS 'internal: a key and the columns that its values reach';

CREATE FUNCTION idgen._narrow_columns(tbl regclass, col name)
RETURNS TABLE (narrow_table regclass, narrow_column name, type_id regtype)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT declaring, a.attname, a.atttypid::regtype
  FROM idgen._reached_columns(tbl, col) r JOIN pg_attribute a ON (a.attrelid, a.attname) = (r.tbl, r.col),
    idgen._declaring_tables(a.attrelid, a.attname) declaring
  WHERE idgen._integer_type(a.atttypid) <> 'bigint'::regtype;
END
$$;
COMMENT ON FUNCTION idgen._narrow_columns IS
  'internal: the columns narrower than bigint that the values of a key reach';

CREATE FUNCTION idgen._columns_to_widen(tbl regclass, col name) RETURNS idgen._column[]
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(SELECT ROW(n.narrow_table, n.narrow_column)::idgen._column FROM idgen._narrow_columns(tbl, col) n
               ORDER BY n.narrow_table <> tbl, n.narrow_table::text COLLATE "C", n.narrow_column COLLATE "C");
END
$$;
COMMENT ON FUNCTION idgen._columns_to_widen IS 'internal: the narrow columns of a key, its own first';

CREATE FUNCTION idgen._alter_statements(columns idgen._column[]) RETURNS TABLE (tbl regclass, statement text)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.tbl, format('ALTER TABLE %s %s;', c.tbl,
                       string_agg(format('ALTER COLUMN %I TYPE bigint', c.col), ', ' ORDER BY c.col))
  FROM unnest(columns) WITH ORDINALITY c
  GROUP BY c.tbl
  ORDER BY min(c.ordinality);
END
$$;
COMMENT ON FUNCTION idgen._alter_statements IS 'internal: the statements that change the columns to bigint';

CREATE FUNCTION idgen._widening_steps(columns idgen._column[])
RETURNS TABLE (phase text, tbl regclass, statement text)
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH dependent AS MATERIALIZED (
    SELECT d.*, d.kind IN ('index', 'statistics object') AS needs_rows FROM idgen._dependents(columns) WITH ORDINALITY d
  ), populated AS MATERIALIZED (
    SELECT d.rel, d.ordinality, format('%s.idgen_saved_%s', c.relnamespace::regnamespace, c.oid) AS saved
    FROM dependent d JOIN pg_class c ON c.oid = d.objid
    WHERE d.kind = 'materialized view' AND c.relispopulated
  ), step (phase, object, place, tbl, statement) AS (
    SELECT 'save', p.ordinality, 0::bigint, p.rel, format('CREATE UNLOGGED TABLE %s AS TABLE %s;', p.saved, p.rel)
    FROM populated p
    UNION ALL
    SELECT 'drop', -d.ordinality, 0, d.rel, idgen._check_grants_statement(d.rel) FROM dependent d WHERE d.kind ~ 'view'
    UNION ALL
    SELECT 'drop', -d.ordinality, 1, d.rel, CASE d.kind
      WHEN 'default value' THEN (
        SELECT format('ALTER VIEW %s ALTER COLUMN %I DROP DEFAULT;', d.rel, a.attname)
        FROM pg_attrdef v JOIN pg_attribute a ON (a.attrelid, a.attnum) = (v.adrelid, v.adnum) WHERE v.oid = d.objid)
      ELSE idgen._drop_statement(d.classid, d.objid) END
    FROM dependent d
    UNION ALL
    SELECT 'alter', a.ordinality, 0, a.tbl, a.statement FROM idgen._alter_statements(columns) WITH ORDINALITY a
    UNION ALL
    SELECT 'create', 0, r.place, NULL, r.statement
    FROM idgen._repair_statements(columns) WITH ORDINALITY r (statement, place)
    UNION ALL
    SELECT CASE WHEN d.needs_rows THEN 'refresh' ELSE 'create' END, d.ordinality, s.place, d.rel, s.statement
    FROM dependent d, unnest(idgen._create_statement(d.classid, d.objid)
      || ARRAY(SELECT idgen._setting_statements(d.classid, d.objid))) WITH ORDINALITY s (statement, place)
    UNION ALL
    SELECT s.phase, p.ordinality, s.place, p.rel, s.statement
    FROM populated p, LATERAL (VALUES
      ('refresh', 1, format('SELECT idgen._restore_rows(%L::regclass, %L::regclass);', p.rel, p.saved)),
      ('refresh', 2, format('DROP TABLE %s;', p.saved)),
      ('analyze', 1, format('ANALYZE %s;', p.rel))) s (phase, place, statement)
    UNION ALL
    SELECT DISTINCT 'analyze', 0, f.member::oid::bigint, f.member, format('ANALYZE %s;', f.member)
    FROM unnest(columns) c, idgen._family(c.tbl) f
    WHERE (SELECT NOT r.relispartition OR f.depth = 0 FROM pg_class r WHERE r.oid = f.member)
  )
  SELECT s.phase, s.tbl, s.statement FROM step s
  ORDER BY array_position('{save,drop,alter,create,refresh,analyze}', s.phase), s.object, s.place;
END
$$;
COMMENT ON FUNCTION idgen._widening_steps IS
  'internal: the statements that widen columns and rebuild what uses them, in running order';

CREATE FUNCTION idgen._width_obstacles(columns idgen._column[]) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  narrow record;
BEGIN
  IF columns = '{}' THEN
    RETURN;
  END IF;
  RETURN QUERY SELECT * FROM idgen._dependent_blockers(columns);

  FOR narrow IN
    SELECT c.tbl, a.atttypid::regtype AS type_id, idgen._integer_type(a.atttypid) AS base,
      format('%s.%I', c.tbl, c.col) AS label,
      -- The bare ALTER would fail on what widen => true rebuilds.
      CASE WHEN NOT EXISTS (SELECT FROM idgen._dependents(columns)) THEN w.statement END AS fix,
      EXISTS (  -- a column of a partition key is an internal part of its table
        SELECT FROM idgen._family(c.tbl) f
        JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = f.member
          AND d.objsubid = idgen._column_number(f.member, c.col) AND d.refobjid = f.member AND d.deptype = 'i'
      ) AS partitions,
      (SELECT bool_and(idgen._is_owner(f.member)) FROM idgen._family(c.tbl) f) AS is_owner
    FROM unnest(columns) WITH ORDINALITY c
    JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.tbl, c.col)
    JOIN idgen._alter_statements(columns) w ON w.tbl = c.tbl
    ORDER BY c.ordinality
  LOOP
    RETURN NEXT CASE
      WHEN narrow.partitions THEN ROW('blocker',
        format('%s is %s and in a partition key, so it cannot be widened. '
               'Copy the rows to a table in which it is bigint.', narrow.label, narrow.base), NULL)::idgen._obstacle
      WHEN narrow.type_id <> narrow.base THEN ROW('blocker',
        format('%s is of domain %s over %s. As bigint it will lose the rules of the domain.',
               narrow.label, narrow.type_id, narrow.base), narrow.fix)::idgen._obstacle
      WHEN NOT narrow.is_owner THEN ROW('blocker',
        format('%s is %s, and only its owner can widen it.', narrow.label, narrow.base), narrow.fix)::idgen._obstacle
      ELSE ROW('narrow',
        format('%s is %s, narrower than bigint.', narrow.label, narrow.base), narrow.fix)::idgen._obstacle
    END;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._width_obstacles IS 'internal: the narrow columns, and what pins them';

CREATE FUNCTION idgen._widening_blockers(tbl regclass, col name) RETURNS TABLE (problem text, fix text)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT o.problem, o.fix FROM idgen._width_obstacles(idgen._columns_to_widen(tbl, col)) o WHERE o.kind = 'blocker';
END
$$;
COMMENT ON FUNCTION idgen._widening_blockers IS 'internal: why the columns that a key reaches cannot be widened';

CREATE FUNCTION idgen._greatest_keys(tbl regclass, col name, OUT ahead bigint, OUT beyond bigint)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_indexscan = on SET jit = off SET row_security = off AS $$
BEGIN
  EXECUTE format(CASE WHEN idgen._is_indexed(tbl, col)
    THEN 'SELECT (SELECT max(%2$I) FROM %1$s WHERE %2$I BETWEEN $1 AND $2), max(%2$I) FROM %1$s WHERE %2$I > $2'
    ELSE 'SELECT max(%2$I) FILTER (WHERE %2$I <= $2), max(%2$I) FILTER (WHERE %2$I > $2) FROM %1$s WHERE %2$I >= $1'
    END, tbl, col)
  INTO ahead, beyond
  USING idgen._lowest_id(clock_timestamp()), idgen._highest_id('infinity'::timestamptz);
END
$$;
COMMENT ON FUNCTION idgen._greatest_keys IS
  'internal: the greatest key between the present tick and the end of the layout, and the greatest beyond';

CREATE FUNCTION idgen._key_obstacles(tbl regclass, col name, may_scan boolean)
RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  greatest_key bigint;
  beyond bigint;
  present bigint;
  fix text;
BEGIN
  IF NOT has_column_privilege(tbl, col, 'SELECT') OR NOT has_schema_privilege(
    (SELECT c.relnamespace FROM pg_class c WHERE c.oid = tbl), 'USAGE')
  THEN
    RETURN NEXT ROW('blocker', format('Role %I may not read the keys of %s.%I.', current_user, tbl, col),
                    NULL)::idgen._obstacle;
  ELSIF row_security_active(tbl) THEN
    RETURN NEXT ROW('blocker',
      format('Row-level security may hide keys of %s.%I. Use a role with BYPASSRLS, or lift FORCE '
             'and restore it in the same transaction.', tbl, col),
      format('ALTER TABLE %s NO FORCE ROW LEVEL SECURITY;', tbl))::idgen._obstacle;
  ELSIF may_scan OR idgen._is_indexed(tbl, col) THEN
    SELECT * INTO greatest_key, beyond FROM idgen._greatest_keys(tbl, col);
    present := idgen._highest_id(clock_timestamp());
  END IF;

  IF greatest_key > present THEN
    fix := format('UPDATE %1$s SET %2$I = %3$s WHERE %2$I > %4$s AND %2$I <= %5$s;',
                  tbl, col, idgen._snowflake_default(), present, greatest_key);
    IF (SELECT a.attidentity = 'a' FROM pg_attribute a WHERE a.attrelid = tbl AND a.attname = col)
    THEN
      fix := format(E'%1$s BY DEFAULT;\n%2$s\n%1$s ALWAYS;',
                    format('ALTER TABLE %s ALTER COLUMN %I SET GENERATED', tbl, col), fix);
    END IF;
    RETURN NEXT ROW('blocker',
      format('%s.%I has keys up to %s, and new IDs will rise from %s. If the keys are IDs of another '
             'layout, choose that one with idgen.configure(). Otherwise renumber them.',
             tbl, col, greatest_key, present),
      fix)::idgen._obstacle;
  END IF;
  IF beyond IS NOT NULL THEN
    RETURN NEXT ROW('warning',
      format('%s.%I has keys up to %s, which the layout cannot hold, so new rows will sort below them. '
             'Choose a layout with more bits with idgen.configure(), or renumber them.', tbl, col, beyond),
      NULL)::idgen._obstacle;
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._key_obstacles IS 'internal: keys that new IDs would meet, or hidden keys';

CREATE FUNCTION idgen._rejects(condition text, operand text, id bigint) RETURNS boolean
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on AS $$
DECLARE
  on_parameter text := replace(condition, '(' || operand, '($1');
  accepted boolean;
BEGIN
  IF on_parameter ~ ('^([<>=()0-9 '',[\]]|(?<=[''(,])-|\$1[ )]|AND|OR|NOT|IS|NULL|ANY|ARRAY'
                     '|::(smallint|integer|bigint|numeric))+$') THEN
    -- Without the casts of the operand, which the ID might overflow.
    EXECUTE 'SELECT ' || regexp_replace(on_parameter, '(?<=\(\$1\))::\w+', '', 'g')
    INTO accepted USING id;
  END IF;
  RETURN accepted IS FALSE;
END
$$;
COMMENT ON FUNCTION idgen._rejects IS 'internal: whether a condition is sure to be false for an ID';

CREATE FUNCTION idgen._foreign_key_obstacles(tbl regclass, col name) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  attnum smallint := idgen._column_number(tbl, col);
BEGIN
  RETURN QUERY
  SELECT 'blocker',
    format('%s.%I takes its values from %s, by foreign key %I. Adopt the key of that table.',
           tbl, col, k.confrelid::regclass, k.conname), NULL
  FROM pg_constraint k
  WHERE k.conrelid = tbl AND k.contype = 'f' AND k.conparentid = 0 AND attnum = ANY (k.conkey)
    AND (k.confrelid, k.confkey[array_position(k.conkey, attnum)]) <> (tbl, attnum);
END
$$;
COMMENT ON FUNCTION idgen._foreign_key_obstacles IS 'internal: the foreign keys that fill a column';

CREATE FUNCTION idgen._constraint_obstacles(tbl regclass, col name) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET quote_all_identifiers = off AS $$
DECLARE
  new_id bigint := idgen._lowest_id(clock_timestamp());
  target pg_attribute;
BEGIN
  SELECT * INTO target FROM pg_attribute a WHERE a.attrelid = tbl AND a.attname = col;

  RETURN QUERY
  SELECT 'blocker',
    format('Constraint %I on %s rejects %s as %s.%I.', c.conname, c.holder, new_id, tbl, col),
    format('ALTER %s %s DROP CONSTRAINT %I;', c.kind, c.holder, c.conname)
  FROM (
    SELECT k.conname, 'TABLE' AS kind, tbl::text AS holder
    FROM pg_constraint k
    WHERE k.conrelid = tbl AND k.conkey = ARRAY[target.attnum]
      AND to_jsonb(k) -> 'conenforced' IS DISTINCT FROM 'false'  -- a column from PostgreSQL 18 on
      AND idgen._rejects(pg_get_expr(k.conbin, k.conrelid), quote_ident(col), new_id)
    UNION ALL
    SELECT k.conname, 'DOMAIN', t::text
    FROM idgen._type_and_bases(target.atttypid) t JOIN pg_constraint k ON k.contypid = t
    WHERE idgen._rejects(pg_get_expr(k.conbin, 0), 'VALUE', new_id)
  ) c;

  RETURN QUERY
  SELECT 'blocker',
    format('No partition of %s takes %s as %I. Create one for the new IDs.', tbl, new_id, col), NULL
  FROM idgen._family(tbl) f JOIN pg_class c ON c.oid = f.member
  WHERE f.depth > 0 AND c.relispartition AND c.relkind <> 'p'
  HAVING bool_and(idgen._rejects(pg_get_partition_constraintdef(c.oid), quote_ident(col), new_id));
END
$$;
COMMENT ON FUNCTION idgen._constraint_obstacles IS
  'internal: the constraints and partition bounds that would reject a new ID';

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

CREATE FUNCTION idgen._column_label(tbl regclass, col name) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN tbl::oid::text || ' ' || col::text;
COMMENT ON FUNCTION idgen._column_label IS 'internal: a column as the key of a map';

CREATE FUNCTION idgen._labelled_column(label text) RETURNS idgen._column
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN ROW(split_part(label, ' ', 1)::oid::regclass, substr(label, strpos(label, ' ') + 1)::name)::idgen._column;
COMMENT ON FUNCTION idgen._labelled_column IS 'internal: the column that has a label';

CREATE FUNCTION idgen._keys_reaching(reach jsonb, tbl regclass, col name) RETURNS SETOF idgen._column
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE ROWS 1
BEGIN ATOMIC
  SELECT k.* FROM jsonb_array_elements_text(reach -> idgen._column_label($2, $3)) label, idgen._labelled_column(label) k;
END;
COMMENT ON FUNCTION idgen._keys_reaching IS 'internal: the keys whose values a column holds';

CREATE FUNCTION idgen._snake_case(name text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN lower(regexp_replace(regexp_replace(name COLLATE "C", '([a-z0-9])([A-Z])', $re$\1_\2$re$, 'g'),
                            ':+|[. ]', '_', 'g'));
COMMENT ON FUNCTION idgen._snake_case IS 'internal: orderLineId as order_line_id';

CREATE FUNCTION idgen._table_names(noun text) RETURNS SETOF text
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  WHILE noun <> '' LOOP
    RETURN QUERY SELECT DISTINCT unnest(ARRAY[noun, noun || 's', noun || 'es', regexp_replace(noun, 'y$', 'ies'),
                                              regexp_replace(noun, 'person$', 'people')]);
    noun := substring(noun FROM '_(.*)');
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._table_names IS 'internal: the names that a table of such things may have, best first';

CREATE FUNCTION idgen._keys_named_like(slot text, home oid) RETURNS SETOF idgen._column
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT c.oid::regclass, a.attname
  FROM idgen._table_names(substring(idgen._snake_case(slot) FROM '^_*(.*)_ids?$')) WITH ORDINALITY n (name, rank)
  JOIN pg_class c ON c.relname = n.name::name COLLATE "C"
  JOIN pg_constraint k ON k.conrelid = c.oid AND k.contype = 'p'
  JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.conkey[1]
  ORDER BY c.relnamespace <> home, n.rank FETCH FIRST ROW WITH TIES;
END
$$;
COMMENT ON FUNCTION idgen._keys_named_like IS 'internal: the primary key that a name such as customer_id suggests';

CREATE TYPE idgen._flow AS (fn regprocedure, source text, target text, how text, is_guess boolean);
COMMENT ON TYPE idgen._flow IS 'internal: a way that values take in a function';

CREATE FUNCTION idgen._slot_label(fn oid, slot text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN 'f' || fn::text || ' ' || slot;
COMMENT ON FUNCTION idgen._slot_label IS 'internal: a parameter, variable or result as the key of a map';

CREATE FUNCTION idgen._slots(fn pg_proc, code text) RETURNS TABLE (name text, label text, how text, output bigint)
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE ROWS 5 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH parameter AS MATERIALIZED (
    SELECT nullif(p.name, '') AS name, p.place, p.mode IN ('o', 'b', 't') AS is_output,
      idgen._is_narrow(coalesce(idgen._integer_type(p.type_id), p.type_id)) AND NOT EXISTS (
        SELECT FROM idgen._callees(NULL, fn.proname, fn.pronargs, p.place::integer, NULL, fn.pronamespace) c
        WHERE NOT c.is_narrow AND c.callee <> fn.oid AND p.place <= fn.pronargs) AS is_narrow
    FROM unnest(coalesce(fn.proallargtypes, fn.proargtypes::oid[]), fn.proargnames, fn.proargmodes)
      WITH ORDINALITY p (type_id, name, mode, place)
    WHERE p.type_id IS NOT NULL
  ), variable AS (
    SELECT m[2] AS name, CASE WHEN m[1] IN ('(', ',') THEN 'column ' ELSE 'variable ' END AS kind,
      m[3] ~ '^(smallint|integer|int[24]?)$' AS is_narrow
    FROM regexp_matches(code, $re$([;(,]|\mdeclare\M)\s*(?!declare\M)(\w+)\s+(?:constant\s+(?!\w+\s*:?=\s*\d+\s*;))?$re$
                              || $re$(smallint|integer|bigint|int[248]?|[\w.]+%type)\M$re$, 'g') m
  )
  SELECT n, idgen._slot_label(fn.oid, '$' || p.place),
    CASE WHEN p.is_narrow THEN 'parameter ' || coalesce(p.name, '$' || p.place) END COLLATE "default",
    CASE WHEN p.is_output AND n ^@ '$' THEN p.place END
  FROM parameter p, unnest(ARRAY[p.name COLLATE "default", '$' || p.place]) n WHERE n IS NOT NULL
  UNION ALL
  SELECT v.name, idgen._slot_label(fn.oid, v.name), CASE WHEN v.is_narrow THEN v.kind || v.name END, NULL
  FROM variable v WHERE NOT EXISTS (SELECT FROM parameter p WHERE p.name = v.name COLLATE "C")
  UNION ALL
  SELECT 'return', idgen._slot_label(fn.oid, 'return'), CASE WHEN idgen._is_narrow(fn.prorettype) THEN 'its result' END, 1
  WHERE NOT EXISTS (SELECT FROM parameter p WHERE p.is_output);
END
$$;
COMMENT ON FUNCTION idgen._slots IS 'internal: the parameters, integer variables and result of a function';

CREATE FUNCTION idgen._labels(reference text, slots jsonb, columns jsonb, home oid) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF slots ? reference THEN
    RETURN NEXT slots ->> reference;
  END IF;
  IF columns ? reference THEN
    RETURN QUERY SELECT jsonb_array_elements_text(columns -> reference);
  ELSIF right(reference, 1) = '$' THEN
    RETURN QUERY
    SELECT idgen._slot_label(p.oid, coalesce('$' || array_position(p.proargmodes, 'o'), 'return')) FROM pg_proc p
    WHERE p.proname = rtrim(split_part(reference, '.', -1), '$')::name COLLATE "C"
      AND p.pronamespace <> 'pg_catalog'::regnamespace
    ORDER BY p.pronamespace <> home FETCH FIRST ROW WITH TIES;
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._labels IS 'internal: the slots and columns that a name in a function may refer to';

CREATE FUNCTION idgen._tables_by_ending(code text, home oid) RETURNS regclass[]
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(
    SELECT d.objid::regclass
    FROM (SELECT DISTINCT m[1] FROM regexp_matches(code, $re$(?:'|%[si])(_\w+)$re$, 'g') m) e (ending), LATERAL (
      SELECT d.objid FROM pg_depend d  -- indexed by the schema, as pg_class is not
      WHERE (d.refclassid, d.refobjid, d.classid) = ('pg_namespace'::regclass, home, 'pg_class'::regclass)
        AND (SELECT c.relkind IN ('r', 'p') AND right(c.relname, length(e.ending)) = e.ending COLLATE "C"
             FROM pg_class c WHERE c.oid = d.objid) OFFSET 0) d);
END
$$;
COMMENT ON FUNCTION idgen._tables_by_ending IS 'internal: the tables whose names dynamic SQL may put together';

CREATE FUNCTION idgen._guessed_flows(statement text, results text[], slots jsonb, tables regclass[], any_table boolean)
RETURNS TABLE (source text, target text)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  key_name CONSTANT text := '(^|[_.])ids?$';
BEGIN
  RETURN QUERY
  SELECT CASE WHEN t IS NULL AND any_table AND is_key THEN 'any' ELSE idgen._column_label(t, coalesce(
      (SELECT d.other::name WHERE idgen._column_number(t, d.other) IS NOT NULL),
      (SELECT a.attname FROM pg_constraint k JOIN pg_attribute a ON (a.attrelid, a.attnum) = (k.conrelid, k.conkey[1])
       WHERE k.conrelid = t AND k.contype = 'p' AND is_key))) END COLLATE "default", slots ->> d.slot
  FROM (SELECT m.target, m.source FROM idgen._moved_names(idgen._stages(statement), results) m WHERE m.source <> m.target
        UNION
        SELECT word, '' FROM regexp_split_to_table(statement, $re$[^\w.]+$re$) word WHERE word ~ key_name) d (slot, other)
  CROSS JOIN coalesce(d.slot ~ key_name OR d.other ~ key_name) is_key LEFT JOIN unnest(tables) t ON true
  WHERE slots ? d.slot;
END
$$;
COMMENT ON FUNCTION idgen._guessed_flows IS 'internal: the columns that the slots in dynamic SQL may meet';

CREATE FUNCTION idgen._statement_flows(statement text, results text[], slots jsonb, columns jsonb, home oid)
RETURNS TABLE (source text, target text, how text)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  stages text[] := idgen._stages(statement);
BEGIN
  RETURN QUERY
  SELECT label, u.target COLLATE "default", u.how COLLATE "default" FROM (
    SELECT p.reference, idgen._slot_label(p.callee, '$' || p.position),
      CASE WHEN p.is_narrow THEN 'a call of ' || p.callee END
    FROM idgen._passed_names(stages, home) p
    UNION ALL
    SELECT c, NULL, 'a cast' FROM idgen._narrow_casts(stages) c
    UNION ALL
    SELECT i.reference, coalesce(idgen._column_label(i.tbl, i.col), slots ->> i.col::text),
      CASE WHEN idgen._is_loose(i.tbl, i.col) THEN format('column %s.%I', i.tbl, i.col) END
    FROM idgen._inserted_names(statement, home) i WHERE strpos(statement, 'insert') > 0
    UNION ALL
    SELECT m.source, label, NULL
    FROM idgen._moved_names(stages, results) m, idgen._labels(m.target, slots, columns, home) label
    WHERE m.source <> m.target
  ) u (reference, target, how), idgen._labels(u.reference, slots, columns, home) label;
END
$$;
COMMENT ON FUNCTION idgen._statement_flows IS 'internal: the ways that values take in one statement';

CREATE FUNCTION idgen._flows(fn pg_proc) RETURNS SETOF idgen._flow
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL RESTRICTED ROWS 5
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
DECLARE
  id regprocedure := fn.oid;
  home oid := fn.pronamespace;
  code text := idgen._plain_code(CASE WHEN fn.prosqlbody IS NULL THEN fn.prosrc
                                   ELSE idgen._definition_unless_locked('pg_proc'::regclass, fn.oid) END);
  is_sql boolean := (SELECT l.lanname = 'sql' FROM pg_language l WHERE l.oid = fn.prolang);
  row_type regclass := (SELECT nullif(t.typrelid, 0) FROM pg_type t WHERE t.oid = fn.prorettype);
  row_tables regclass[] := ARRAY(
    SELECT DISTINCT idgen._relation_of(d.classid, d.objid) FROM pg_depend d
    WHERE (d.refclassid, d.refobjid, d.classid) = ('pg_proc'::regclass, fn.oid, 'pg_trigger'::regclass));
  any_table boolean := code ~ $re$\m(?:from|join|update|into)\s+[\w. "]*(?:%|'\s*(?:\|\||,)|\$\w*\$\s*\|\|)$re$;
  by_ending regclass[];
  slots jsonb;
  results text[];
  s record;
  returned text[];
  columns jsonb;
  filled text;           -- the variable that a statement fills
  fields jsonb := '{}';  -- of records, by the query that last filled each
BEGIN
  SELECT coalesce(jsonb_object_agg(v.name, v.label), '{}'),
    array_agg(v.name ORDER BY v.output) FILTER (WHERE v.output IS NOT NULL)
  INTO slots, results FROM idgen._slots(fn, code) v;
  -- A name such as customer_id speaks for itself.
  RETURN QUERY
  SELECT id, v.label, NULL, v.how, false FROM idgen._slots(fn, code) v WHERE v.how IS NOT NULL
  UNION ALL
  SELECT id, idgen._column_label(k.tbl, k.col), v.label, NULL, false
  FROM jsonb_each_text(slots) v (name, label), idgen._keys_named_like(v.name, home) k;
  IF row_type IS NOT NULL THEN
    SELECT slots || coalesce(jsonb_object_agg('$' || c, idgen._column_label(row_type, c)), '{}'), array_agg('$' || c)
    INTO slots, results FROM unnest(idgen._column_names(row_type)) c;
  END IF;

  FOR s IN SELECT * FROM idgen._statements(code, row_tables) LOOP
    columns := '{}';
    IF s.statement ~ $re$\m(?:from|update|into)\M|\w\.\w$re$ THEN
      SELECT coalesce(jsonb_object_agg(n.reference, n.labels), '{}') INTO columns FROM (
        SELECT c.reference, jsonb_agg(idgen._column_label(c.tbl, c.col)) AS labels
        FROM (SELECT * FROM idgen._qualified_columns(s.statement, s.tables, home)
              UNION ALL SELECT v.col::text, v.* FROM idgen._visible_columns(s.statement, home) v) c
        GROUP BY c.reference) n;
    END IF;
    filled := substring(s.statement FROM $re$\m(?:for|into(?:\s+strict)?)\s+(\w+)$re$);
    IF columns <> '{}' AND strpos(code, filled || '.') > 0 THEN
      fields := fields || (SELECT jsonb_object_agg(filled || '.' || c.key, c.value) FROM jsonb_each(columns) c);
    END IF;
    returned := CASE WHEN is_sql OR s.statement ~ $re$\mreturn\M$re$ THEN coalesce(results, '{}') ELSE '{}' END;
    RETURN QUERY SELECT id, f.*, false FROM idgen._statement_flows(s.statement, returned, slots, fields || columns, home) f;
    IF s.is_dynamic THEN
      by_ending := coalesce(by_ending, idgen._tables_by_ending(code, home));
      RETURN QUERY
      SELECT id, g.*, NULL::text, true
      FROM idgen._guessed_flows(s.statement, returned, slots, s.tables || by_ending, any_table) g WHERE g.source IS NOT NULL;
    END IF;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._flows IS 'internal: the ways that values take in a function';

CREATE FUNCTION idgen._all_flows() RETURNS idgen._flow[]
LANGUAGE plpgsql VOLATILE PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  RETURN ARRAY(
    WITH fn AS MATERIALIZED (
      SELECT p FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang AND l.lanname IN ('sql', 'plpgsql')
      WHERE p.pronamespace <> ALL ('{pg_catalog,information_schema}'::regnamespace[])
        AND NOT idgen._is_extension_member(p.tableoid, p.oid)
    )
    SELECT DISTINCT k.flow FROM (
      -- Something is known of a slot that a column or a caller feeds.
      SELECT f AS flow,
        bool_or(NOT f.is_guess AND NOT f.source ^@ split_part(f.target, ' ', 1)) OVER (PARTITION BY f.target) AS is_known
      FROM fn, idgen._flows(fn.p) f) k
    WHERE NOT ((k.flow).is_guess AND k.is_known));
END
$$;
COMMENT ON FUNCTION idgen._all_flows IS 'internal: the ways that values take in the functions of the database';

CREATE FUNCTION idgen._holders(flows idgen._flow[], reach jsonb) RETURNS TABLE (label text, origin text)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  onward jsonb := (
    SELECT jsonb_object_agg(e.start, e.ends) FROM (
      SELECT d.start, jsonb_agg(DISTINCT d.finish) AS ends
      FROM unnest(flows) f, LATERAL (VALUES ('>' || f.source, f.target), ('<' || f.target, f.source),
        -- What is stored in a column is that column's kind of value.
        (CASE WHEN NOT f.target ^@ 'f' THEN '>' || f.target END, f.source)) d (start, finish)
      WHERE d.start IS NOT NULL AND d.finish IS NOT NULL GROUP BY d.start) e);
BEGIN
  RETURN QUERY
  WITH RECURSIVE held (label, origin, direction) AS (
    SELECT DISTINCT l, l, d FROM unnest(flows) f, unnest(ARRAY[f.source, f.target]) l, unnest('{>,<}'::text[]) d
    WHERE reach ? l OR l = 'any'
    UNION
    SELECT l, h.origin, h.direction FROM held h, jsonb_array_elements_text(onward -> (h.direction || h.label)) l
    WHERE (h.label ^@ 'f' OR h.label = h.origin) AND NOT reach ? l AND l <> 'any'
  )
  SELECT DISTINCT h.label, h.origin FROM held h;
END
$$;
COMMENT ON FUNCTION idgen._holders IS 'internal: the slots and columns that hold the values of the reached columns';

CREATE FUNCTION idgen._flow_warnings(flows idgen._flow[], reach jsonb) RETURNS TABLE (subject text, warning text)
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  origins jsonb := (SELECT jsonb_object_agg(o.label, o.list) FROM (
    SELECT h.label, jsonb_agg(h.origin) AS list FROM idgen._holders(flows, reach) h GROUP BY h.label) o);
BEGIN
  RETURN QUERY
  SELECT coalesce(idgen._column_label(k.tbl, k.col), 'any'), format(
    'Function %s%s %s through integer, in %s. Change that to bigint.', f.fn,
    ', run by trigger ' || min(quote_ident(t.tgname))
      || coalesce(' and ' || nullif(count(DISTINCT t.tgname) - 1, 0) || ' more', '') || ',',
    coalesce('takes ' || k.tbl || '.' || quote_ident(k.col), 'may take the keys of any table'),
    string_agg(DISTINCT f.how COLLATE "C", ' and ')) COLLATE "default"
  FROM unnest(flows) f, jsonb_array_elements_text(origins -> f.source) origin
  LEFT JOIN idgen._labelled_column(nullif(origin, 'any')) c ON true
  LEFT JOIN idgen._keys_reaching(reach, c.tbl, c.col) k ON true
  LEFT JOIN LATERAL (SELECT * FROM pg_trigger g WHERE g.tgrelid = c.tbl AND g.tgfoid = f.fn OFFSET 0) t ON true
  WHERE f.how IS NOT NULL AND (f.source ^@ 'f' OR f.source = origin AND f.source IS DISTINCT FROM f.target)
  GROUP BY f.fn, k.tbl, k.col;

  RETURN QUERY
  SELECT idgen._column_label(k.tbl, k.col), idgen._copy_warning(copy.tbl, copy.col, k.tbl)
  FROM jsonb_each(origins) o, jsonb_array_elements_text(o.value) origin,
    idgen._labelled_column(CASE WHEN o.key ~ '^[0-9]' AND o.key <> origin THEN o.key END) copy,
    idgen._labelled_column(nullif(origin, 'any')) c, idgen._keys_reaching(reach, c.tbl, c.col) k
  WHERE idgen._is_loose(copy.tbl, copy.col);
END
$$;
COMMENT ON FUNCTION idgen._flow_warnings IS 'internal: the narrow slots and columns that functions bring a key to';

CREATE FUNCTION idgen._cast_warnings(columns idgen._column[]) RETURNS TABLE (tbl regclass, col name, warning text)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH definition AS MATERIALIZED (
    SELECT DISTINCT o.classid, o.objid
    FROM unnest(columns) c, LATERAL (
        SELECT d.classid, d.objid FROM pg_depend d
        WHERE (d.refclassid, d.refobjid, d.refobjsubid)
            = ('pg_class'::regclass, c.tbl, idgen._column_number(c.tbl, c.col))
          AND (d.deptype = 'n' AND d.classid = ANY ('{pg_rewrite,pg_trigger,pg_policy}'::regclass[])
               OR EXISTS (SELECT FROM pg_constraint k WHERE (k.tableoid, k.oid, k.contype) = (d.classid, d.objid, 'c'))
               OR EXISTS (SELECT FROM pg_index i WHERE i.indexrelid = d.objid AND i.indexprs IS NOT NULL))
        OFFSET 0) d,
      idgen._whole_object(d.classid, d.objid) o
  )
  SELECT DISTINCT n.tbl, n.col, format('%s casts %s.%I to a narrower type than bigint. Remove the cast.',
                                       pg_describe_object(d.classid, d.objid, 0), n.tbl, n.col) COLLATE "default"
  FROM definition d, idgen._plain_code(idgen._definition_unless_locked(d.classid, d.objid)) code,
    LATERAL (SELECT array_agg(c) FROM idgen._narrow_casts(idgen._stages(code)) c HAVING count(*) > 0) casts (names),
    idgen._named_columns(code, idgen._relation_of(d.classid, d.objid)) n
  WHERE n.reference = ANY (casts.names);
END
$$;
COMMENT ON FUNCTION idgen._cast_warnings IS 'internal: the views, rules and the like that cast a column to integer';

CREATE FUNCTION idgen._is_loose(tbl regclass, col name) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (
      SELECT FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid JOIN pg_type t ON t.oid = a.atttypid
      WHERE c.oid = tbl AND c.relkind IN ('r', 'p', 'f', 'c') AND c.relpersistence <> 't'
        AND c.relnamespace <> ALL ('{pg_catalog,information_schema}'::regnamespace[])
        AND a.attname = col COLLATE "C" AND a.attidentity = ''
        AND idgen._is_narrow(coalesce(nullif(t.typbasetype, 0), t.oid))
        AND NOT idgen._is_extension_member('pg_type'::regclass, c.reltype))
    AND NOT idgen._is_extension_member('pg_class'::regclass, tbl)
    AND coalesce(idgen._column_default(tbl, col), '') !~ 'nextval[(]' AND NOT idgen._has_foreign_key(tbl, col);
END
$$;
COMMENT ON FUNCTION idgen._is_loose IS 'internal: whether a column is narrow, and neither a foreign key nor generated';

CREATE FUNCTION idgen._loose_columns(names jsonb) RETURNS TABLE (tbl regclass, col name, home oid, noun text)
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH named AS MATERIALIZED (
    SELECT a.attrelid, a.attnum, a.attname, regexp_replace(idgen._snake_case(a.attname), '_?ids?$', '') AS noun
    FROM pg_attribute a
    WHERE (a.attname ~* 'ids?$' OR names ?| ARRAY[a.attname::text, '.' || a.attname])
      AND a.attinhcount = 0 AND a.attnum > 0
      AND a.atttypid IN (SELECT t.oid FROM pg_type t WHERE idgen._is_narrow(coalesce(nullif(t.typbasetype, 0), t.oid)))
  )
  SELECT n.attrelid::regclass, n.attname, c.relnamespace,
    coalesce(nullif(n.noun, ''), substring(idgen._snake_case(c.relname) FROM '(.*)_'), '') COLLATE "default"
  FROM named n, LATERAL (SELECT * FROM pg_class c WHERE c.oid = n.attrelid OFFSET 0) c
  WHERE n.attname <> c.relname AND idgen._is_loose(n.attrelid, n.attname)
    AND (n.noun <> '' OR c.relkind <> 'c' AND NOT EXISTS (
      SELECT FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype = 'p' AND k.conkey = ARRAY[n.attnum]));
END
$$;
COMMENT ON FUNCTION idgen._loose_columns IS
  'internal: the narrow columns named x_id, or as a table, that nothing ties to a key';

CREATE FUNCTION idgen._has_foreign_key(tbl regclass, col name) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN EXISTS (SELECT FROM idgen._family(tbl) f JOIN pg_constraint k ON k.conrelid = f.member
                 WHERE k.contype = 'f' AND idgen._column_number(f.member, col) = ANY (k.conkey));
END
$$;
COMMENT ON FUNCTION idgen._has_foreign_key IS 'internal: whether a column is part of a foreign key';

CREATE FUNCTION idgen._type_column(tbl regclass, key name, noun text, suggests boolean)
RETURNS TABLE (col name, nouns text[])
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 1 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT a.attname, (
    SELECT array_agg(DISTINCT idgen._snake_case(v.value)) FROM (
      SELECT e.enumlabel::text FROM pg_enum e WHERE e.enumtypid = a.atttypid
      UNION ALL
      SELECT unnest(s.most_common_vals::text::text[] || s.histogram_bounds::text::text[]) COLLATE "C"
      FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      JOIN pg_stats s ON (s.schemaname, s.tablename, s.attname) = (n.nspname, c.relname, a.attname)
      WHERE c.oid = tbl) v (value))
  FROM pg_attribute a, idgen._snake_case(a.attname) word
  WHERE a.attrelid = tbl AND NOT a.attisdropped AND (
    word IN (noun || '_type', noun || '_table', noun || '_table_name') OR (noun, word) = ('object', 'content_type_id')
    OR NOT suggests AND idgen._snake_case(key) ~ '(^|_)ids?$'
      AND (abs(a.attnum - idgen._column_number(tbl, key)) = 1 OR noun IN ('row', 'record'))
      AND (word ~ '^(table|tbl)_?(name)?$' OR key = 'id' AND word ~ '_type$'))
  ORDER BY a.attnum LIMIT 1;
END
$$;
COMMENT ON FUNCTION idgen._type_column IS 'internal: the column that says which table an x_id points into';

CREATE FUNCTION idgen._suggested_tables(noun text, asking regclass, home oid, names jsonb) RETURNS oid[]
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  prefix text := (SELECT substring(idgen._snake_case(c.relname) FROM '^[^_]*_') FROM pg_class c WHERE c.oid = asking);
  by_schema jsonb := (
    SELECT names -> f.form
    FROM idgen._table_names(noun) WITH ORDINALITY n (name, rank),
      unnest(ARRAY[n.name, prefix || n.name, prefix || replace(n.name, '_', '')]) WITH ORDINALITY f (form, rank)
    WHERE names ? f.form ORDER BY NOT names -> f.form ? home::text, n.rank, f.rank LIMIT 1);
BEGIN
  RETURN ARRAY(SELECT jsonb_path_query(coalesce(by_schema -> home::text, jsonb_path_query_array(by_schema, '$.*[*]')),
                                       '$[*]')::bigint::oid);
END
$$;
COMMENT ON FUNCTION idgen._suggested_tables IS 'internal: the tables that a name such as customer may mean';

CREATE FUNCTION idgen._table_directory(keys idgen._column[]) RETURNS jsonb
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off SET jit = off AS $$
BEGIN
  RETURN (
    WITH named (name, home, id) AS (
      SELECT idgen._snake_case(c.relname), c.relnamespace, c.oid FROM pg_class c
      WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
      UNION
      SELECT substring(idgen._snake_case(k.col) FROM '^(.+)_id$'),
        (SELECT c.relnamespace FROM pg_class c WHERE c.oid = k.tbl), k.tbl
      FROM unnest(keys) k
      UNION
      -- Most columns of this name are foreign keys, all to one table.
      SELECT '.' || a.attname, c.relnamespace, min(k.confrelid)
      FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND a.attname <> 'id'
      LEFT JOIN LATERAL (SELECT k.confrelid FROM pg_constraint k WHERE k.conrelid = c.oid AND k.contype = 'f'
                         AND k.conkey = ARRAY[a.attnum] ORDER BY k.conparentid LIMIT 1) k ON true
      WHERE c.relkind IN ('r', 'p') AND NOT c.relispartition
        AND a.atttypid = ANY ('{smallint,integer,bigint}'::regtype[])
      GROUP BY a.attname, c.relnamespace HAVING count(DISTINCT k.confrelid) = 1 AND 2 * count(k.confrelid) > count(*)
    ), by_schema AS (
      SELECT n.name, n.home, jsonb_agg(n.id::bigint) AS tables FROM named n
      WHERE n.name IS NOT NULL AND n.home IS NOT NULL GROUP BY n.name, n.home
    ), by_name AS (
      SELECT s.name, jsonb_object_agg(s.home, s.tables) AS schemas FROM by_schema s GROUP BY s.name
    )
    SELECT jsonb_object_agg(n.name, n.schemas) FROM by_name n);
END
$$;
COMMENT ON FUNCTION idgen._table_directory IS 'internal: the tables by the names that may stand for them';

CREATE FUNCTION idgen._copy_warning(tbl regclass, col name, original regclass) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN format('%s.%I is %s and looks like a copy of the key of %s, but has no foreign key. If it is one, widen it.',
    tbl, col, (SELECT a.atttypid::regtype FROM pg_attribute a WHERE (a.attrelid, a.attname) = (tbl, col)), original);
END
$$;
COMMENT ON FUNCTION idgen._copy_warning IS 'internal: the warning about a copy of a key';

CREATE FUNCTION idgen._copy_warnings(keys idgen._column[], flows idgen._flow[])
RETURNS TABLE (subject text, warning text)
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  names jsonb := idgen._table_directory(keys);
  fed jsonb := (SELECT coalesce(jsonb_object_agg(f.target, true), '{}') FROM unnest(flows) f
                WHERE f.target IS NOT NULL AND f.source <> 'any');
  filled jsonb := (SELECT coalesce(jsonb_object_agg(f.target, true), '{}') FROM unnest(flows) f
                   WHERE f.target IS NOT NULL AND f.how IS NOT NULL AND (NOT f.source ^@ 'f' OR fed ? f.source));
BEGIN
  RETURN QUERY
  WITH loose AS MATERIALIZED (
    SELECT l.*, t.col AS type_col, coalesce(
      (SELECT array_agg(DISTINCT id) FROM unnest(t.nouns) named
       LEFT JOIN unnest(idgen._suggested_tables(named, l.tbl, l.home, names)) id ON true
       HAVING bool_and(id IS NOT NULL)), own) AS tables
    FROM idgen._loose_columns(names) l
    CROSS JOIN coalesce(translate(names #>> ARRAY['.' || l.col, l.home::text], '[]', '{}')::oid[],
                        idgen._suggested_tables(l.noun, l.tbl, l.home, names)) own
    LEFT JOIN idgen._type_column(l.tbl, l.col, l.noun, own <> '{}') t ON true
  ), polymorphic (home, warning) AS (
    SELECT l.home, format('%s may hold the keys of any table. If so, widen it.', string_agg(
      format('%s.%I (%s, beside %I)', l.tbl, l.col, a.type_id, l.type_col), ' or ' ORDER BY l.tbl::text, l.col))
    FROM loose l, LATERAL (SELECT a.atttypid::regtype FROM pg_attribute a
                           WHERE (a.attrelid, a.attname) = (l.tbl, l.col) OFFSET 0) a (type_id)
    WHERE l.tables = '{}' AND l.type_col IS NOT NULL AND NOT filled ? idgen._column_label(l.tbl, l.col) GROUP BY l.home
  ), neighbour (home, subjects) AS MATERIALIZED (
    SELECT n.home, array_agg(DISTINCT 'table ' || n.id)
    FROM (SELECT l.home, unnest(l.tables) FROM loose l
          UNION ALL SELECT k.connamespace, k.confrelid FROM pg_constraint k WHERE k.contype = 'f') n (home, id)
    GROUP BY n.home
  )
  -- A column that is named as its own table, as vote.vote is, holds a value. So do its namesakes.
  SELECT 'table ' || id, idgen._copy_warning(l.tbl, l.col, id) COLLATE "default" FROM loose l, unnest(l.tables) id
  WHERE l.col ~* 'ids?$' OR NOT idgen._is_loose(id, l.col)
  UNION ALL
  SELECT unnest(n.subjects || ('schema ' || p.home)), p.warning FROM polymorphic p LEFT JOIN neighbour n USING (home);
END
$$;
COMMENT ON FUNCTION idgen._copy_warnings IS 'internal: the narrow columns that look like copies of the keys';

CREATE FUNCTION idgen._bound_takes(partition regclass, id bigint) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (SELECT id BETWEEN replace(b.ends[1], 'MINVALUE', '-inf')::numeric
                        AND replace(b.ends[2], 'MAXVALUE', 'inf')::numeric
          FROM pg_class c, regexp_match(translate(pg_get_expr(c.relpartbound, 0), '''', ''),
            $re$^FOR VALUES FROM \((-?\d+|MINVALUE)[,)].* TO \((-?\d+|MAXVALUE)[,)]$re$) b (ends)
          WHERE c.oid = partition);
END
$$;
COMMENT ON FUNCTION idgen._bound_takes IS 'internal: whether a range partition begins below an ID and ends above';

CREATE FUNCTION idgen._partition_warnings() RETURNS TABLE (tbl regclass, col name, warning text)
LANGUAGE plpgsql VOLATILE PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH keyed AS MATERIALIZED (
    SELECT p.partrelid::regclass AS parent, nullif(p.partdefid, 0)::regclass AS catch_all, a.attname,
      idgen._lowest_id(clock_timestamp()) AS id
    FROM pg_partitioned_table p JOIN pg_attribute a ON (a.attrelid, a.attnum) = (p.partrelid, p.partattrs[0])
    WHERE p.partstrat <> 'h' AND idgen._integer_type(a.atttypid) IS NOT NULL
  )
  SELECT k.parent, k.attname,
    CASE WHEN k.catch_all IS NULL THEN format('No partition of %s will take new IDs as %I.', k.parent, k.attname)
      ELSE format('The default partition %s will take all new rows of %s.', k.catch_all, k.parent) END
    || ' Create a partition that begins at snowflake_min(now()) first.' COLLATE "default"
  FROM keyed k
  WHERE (k.catch_all IS NOT NULL OR idgen._has_foreign_key(k.parent, k.attname))
    AND NOT EXISTS (SELECT FROM pg_inherits i WHERE i.inhparent = k.parent AND idgen._bound_takes(i.inhrelid, k.id))
    AND NOT EXISTS (  -- new rows never come to a part of an old range
      SELECT FROM pg_inherits i JOIN keyed above ON above.parent = i.inhparent AND above.attname = k.attname
      WHERE i.inhrelid = k.parent AND NOT idgen._bound_takes(k.parent, k.id));
END
$$;
COMMENT ON FUNCTION idgen._partition_warnings IS 'internal: the partitioned tables with no range for new IDs';

CREATE FUNCTION idgen._warnings(keys idgen._column[]) RETURNS jsonb
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on SET jit = off
SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  reach jsonb;
  reached idgen._column[];
  flows idgen._flow[];
  by_subject jsonb;
BEGIN
  IF keys = '{}' THEN
    RETURN '{}';
  END IF;
  SELECT jsonb_object_agg(idgen._column_label(c.tbl, c.col), c.keys), array_agg(ROW(c.tbl, c.col)::idgen._column)
  INTO reach, reached
  FROM (SELECT r.tbl, r.col, jsonb_agg(idgen._column_label(k.tbl, k.col)) AS keys
        FROM unnest(keys) k, idgen._reached_columns(k.tbl, k.col) r GROUP BY r.tbl, r.col) c;
  flows := idgen._all_flows();
  SELECT jsonb_object_agg(s.subject, s.list) INTO by_subject FROM (
    SELECT w.subject, jsonb_agg(w.warning) AS list
    FROM (SELECT * FROM idgen._flow_warnings(flows, reach)
          UNION ALL
          SELECT * FROM idgen._copy_warnings(keys, flows)
          UNION ALL
          SELECT idgen._column_label(k.tbl, k.col), c.warning
          FROM (SELECT * FROM idgen._cast_warnings(reached) UNION ALL SELECT * FROM idgen._partition_warnings()) c,
            idgen._keys_reaching(reach, c.tbl, c.col) k) w
    GROUP BY w.subject) s;
  RETURN (
    SELECT coalesce(jsonb_object_agg(by_key.label, by_key.list), '{}') FROM (
      SELECT label, jsonb_agg(DISTINCT warning COLLATE "C") AS list
      FROM unnest(keys) k, idgen._column_label(k.tbl, k.col) label,
        -- A counter beside the primary key is not what other tables point at.
        unnest(label || CASE WHEN k.col ~* 'id$' OR NOT EXISTS (
            SELECT FROM pg_constraint p WHERE p.conrelid = k.tbl AND p.contype = 'p'
              AND idgen._column_number(k.tbl, k.col) <> ALL (p.conkey))
          THEN ARRAY['any', 'table ' || k.tbl::oid, (SELECT 'schema ' || c.relnamespace FROM pg_class c WHERE c.oid = k.tbl)]
        END) subject,
        jsonb_array_elements_text(by_subject -> subject) warning
      GROUP BY label) by_key);
END
$$;
COMMENT ON FUNCTION idgen._warnings IS 'internal: the warnings of each of the keys that has any';

CREATE FUNCTION idgen._warnings_of(warnings jsonb, tbl regclass, col name) RETURNS text[]
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN ARRAY(SELECT jsonb_array_elements_text(warnings -> idgen._column_label(tbl, col)));
COMMENT ON FUNCTION idgen._warnings_of IS 'internal: the warnings of one key';

CREATE FUNCTION idgen._adoption_candidates() RETURNS TABLE (tbl regclass, col name, type regtype)
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
  RETURN QUERY
  WITH generated_value AS MATERIALIZED (
    SELECT a.attrelid, a.attnum, a.attname, a.atttypid, a.attidentity,
      idgen._column_default(a.attrelid, a.attname) AS expression
    FROM pg_class c
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attinhcount = 0 AND NOT a.attisdropped
    JOIN pg_type t ON t.oid = a.atttypid AND t.typcategory = 'N'
    WHERE c.relkind IN ('r', 'p') AND NOT pg_is_other_temp_schema(c.relnamespace)
      AND (a.attidentity <> '' OR a.atthasdef OR t.typdefaultbin IS NOT NULL)
  )
  SELECT v.attrelid::regclass, v.attname, v.atttypid::regtype
  FROM generated_value v
  WHERE idgen._integer_type(v.atttypid) IS NOT NULL
    AND NOT idgen._is_extension_member('pg_class'::regclass, v.attrelid)
    AND (v.attidentity <> '' OR v.expression ~ $re$\mnextval\($re$
         OR idgen._is_snowflake_default(v.expression)
         OR v.expression ~ '[(]' AND EXISTS (
           SELECT FROM pg_constraint k
           WHERE k.conrelid = v.attrelid AND k.contype = 'p' AND v.attnum = ANY (k.conkey)))
  ORDER BY v.attrelid::regclass::text COLLATE "C", v.attnum;
END
$$;
COMMENT ON FUNCTION idgen._adoption_candidates IS 'internal: the columns that idgen.adoptable lists';

CREATE FUNCTION idgen._obstacles(tbl regclass, col name, reads text) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY SELECT * FROM idgen._width_obstacles(idgen._columns_to_widen(tbl, col));
  IF idgen._is_adopted(tbl, col) THEN
    RETURN;
  END IF;

  RETURN QUERY
  SELECT 'blocker', format('Only role %s can alter %s.', c.relowner::regrole, f.member), NULL
  FROM idgen._family(tbl) f JOIN pg_class c ON c.oid = f.member
  WHERE NOT idgen._is_owner(f.member);
  RETURN QUERY SELECT * FROM idgen._sequence_obstacles(tbl, col);
  RETURN QUERY SELECT * FROM idgen._foreign_key_obstacles(tbl, col);
  IF reads = 'nothing' THEN
    RETURN NEXT ROW('warning', format('%s is locked, so its keys and constraints were not checked. '
                                      'Look again later; adopting it checks them too.', tbl), NULL)::idgen._obstacle;
    RETURN;
  END IF;
  RETURN QUERY SELECT * FROM idgen._constraint_obstacles(tbl, col);
  IF idgen._is_owner(tbl) THEN
    RETURN QUERY SELECT * FROM idgen._key_obstacles(tbl, col, may_scan => reads = 'table');
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._obstacles IS 'internal: all that keeps a column from being adopted';

CREATE TYPE idgen._diagnosis AS (blocked boolean, problems text[], fixes text[], warnings text[]);
COMMENT ON TYPE idgen._diagnosis IS 'internal: the obstacles of a column, gathered in one row';

CREATE FUNCTION idgen._diagnose(tbl regclass, col name, widen boolean, reads text) RETURNS idgen._diagnosis
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  obstacle idgen._obstacle;
  result idgen._diagnosis := ROW(false, '{}', '{}', '{}')::idgen._diagnosis;
BEGIN
  FOR obstacle IN SELECT * FROM idgen._obstacles(tbl, col, reads) LOOP
    IF obstacle.kind = 'warning' THEN
      result.warnings := result.warnings || obstacle.problem;
    ELSIF obstacle.kind = 'blocker' OR NOT widen THEN
      result.blocked := result.blocked OR obstacle.kind = 'blocker';
      result.problems := result.problems || obstacle.problem;
      IF obstacle.fix IS NOT NULL AND obstacle.fix <> ALL (result.fixes) THEN
        result.fixes := result.fixes || obstacle.fix;
      END IF;
    END IF;
  END LOOP;
  RETURN result;
END
$$;
COMMENT ON FUNCTION idgen._diagnose IS 'internal: the diagnosis of a column';

CREATE FUNCTION idgen._survey(tbl regclass, col name, widen boolean) RETURNS idgen._diagnosis
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET lock_timeout = '10ms' SET jit = off
SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  result idgen._diagnosis;
BEGIN
  result := idgen._diagnose(tbl, col, widen, reads => 'index');
  RAISE SQLSTATE 'P0RBK';
EXCEPTION
  WHEN SQLSTATE 'P0RBK' THEN
    RETURN result;
  WHEN lock_not_available OR undefined_table THEN
    RETURN idgen._diagnose(tbl, col, widen, reads => 'nothing');
END
$$;
COMMENT ON FUNCTION idgen._survey IS 'internal: a diagnosis that neither waits for a lock nor keeps one';

CREATE TYPE idgen._task AS (action text, tbl regclass, cols name[], message text);
COMMENT ON TYPE idgen._task IS 'internal: one part of the work of adopt_all';

CREATE FUNCTION idgen._task_columns(task idgen._task) RETURNS idgen._column[]
LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
RETURN ARRAY(SELECT ROW((task).tbl, col)::idgen._column FROM unnest((task).cols) col);
COMMENT ON FUNCTION idgen._task_columns IS 'internal: the columns that a task is about';

CREATE FUNCTION idgen._is_finished(tbl regclass, col name) RETURNS boolean
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN idgen._is_adopted(tbl, col) AND idgen._columns_to_widen(tbl, col) = '{}'
    AND NOT EXISTS (SELECT FROM idgen._default_statements(tbl, col));
END
$$;
COMMENT ON FUNCTION idgen._is_finished IS 'internal: whether adopting a column would change nothing';

CREATE FUNCTION idgen._schema_named(schema_name text) RETURNS oid
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  id oid := (SELECT n.oid FROM pg_namespace n
             WHERE schema_name COLLATE "C" IN (n.nspname, '"' || replace(n.nspname, '"', '""') || '"')
               OR n.nspname = lower(schema_name COLLATE "C")
             ORDER BY n.nspname <> schema_name COLLATE "C" LIMIT 1);
BEGIN
  IF id IS NULL THEN
    RAISE invalid_schema_name USING MESSAGE = format('schema %L does not exist', schema_name),
      HINT = 'Give each schema as an element of its own, as in ''{public,billing}'', or null for all.';
  END IF;
  RETURN id;
END
$$;
COMMENT ON FUNCTION idgen._schema_named IS 'internal: the schema of that name';

CREATE FUNCTION idgen._tasks(schemas text[], widen boolean) RETURNS SETOF idgen._task
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  homes oid[] := ARRAY(SELECT idgen._schema_named(s) FROM unnest(schemas) s);
BEGIN
  IF widen IS NULL THEN
    RAISE null_value_not_allowed USING MESSAGE = 'widen may not be null';
  END IF;
  RETURN QUERY
  WITH unfinished AS MATERIALIZED (
    SELECT c.* FROM idgen._adoption_candidates() WITH ORDINALITY c
    WHERE CASE WHEN schemas IS NULL OR (SELECT r.relnamespace FROM pg_class r WHERE r.oid = c.tbl) = ANY (homes)
      THEN NOT idgen._is_finished(c.tbl, c.col) END
  ), key AS MATERIALIZED (
    SELECT u.*, d.*, d.problems = '{}' AS moves FROM unfinished u, idgen._survey(u.tbl, u.col, widen) d
  ), task (stage, place, action, tbl, cols, message) AS (
    SELECT 1, min(k.ordinality), 'warn', NULL::regclass, NULL::name[], warning COLLATE "C"
    FROM key k, unnest(k.warnings || idgen._warnings_of(
      (SELECT idgen._warnings(ARRAY(SELECT ROW(m.tbl, m.col)::idgen._column FROM key m WHERE m.moves))),
      k.tbl, k.col)) warning
    WHERE k.moves GROUP BY warning COLLATE "C"
    UNION ALL
    SELECT 2, min(k.ordinality), 'widen', c.tbl, array_agg(DISTINCT c.col), NULL
    FROM key k, unnest(idgen._columns_to_widen(k.tbl, k.col)) c WHERE k.moves GROUP BY c.tbl
    UNION ALL
    SELECT 3, k.ordinality, 'adopt', k.tbl, ARRAY[k.col], NULL FROM key k WHERE k.moves
    UNION ALL
    SELECT 4, k.ordinality, 'skip', k.tbl, ARRAY[k.col], format('skipped %s.%I: %s', k.tbl, k.col,
      array_to_string(k.problems || CASE WHEN NOT k.blocked THEN 'Pass widen => true.' END, ' ')) COLLATE "C"
    FROM key k WHERE NOT k.moves
  )
  SELECT t.action COLLATE "default", t.tbl, t.cols, t.message COLLATE "default" FROM task t
  ORDER BY t.stage, t.place, t.tbl::text COLLATE "C", t.message;
END
$$;
COMMENT ON FUNCTION idgen._tasks IS 'internal: the work of adopt_all, in order';

CREATE FUNCTION idgen._task_statements(task idgen._task) RETURNS text[]
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET lock_timeout = '10ms' SET enable_seqscan = off AS $$
DECLARE
  statements text[];
BEGIN
  statements := CASE task.action
    WHEN 'widen' THEN ARRAY(SELECT s.statement FROM idgen._widening_steps(idgen._task_columns(task)) s)
    ELSE ARRAY(SELECT idgen._default_statements(task.tbl, task.cols[1])) END;
  RAISE SQLSTATE 'P0RBK';
EXCEPTION WHEN SQLSTATE 'P0RBK' OR lock_not_available THEN
  RETURN statements;
END
$$;
COMMENT ON FUNCTION idgen._task_statements IS 'internal: the statements of a task, as things stand now';

CREATE FUNCTION idgen.adoption_plan(schemas text[] DEFAULT NULL, widen boolean DEFAULT false)
RETURNS TABLE (step integer, transaction integer, tbl regclass, statement text)
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  task idgen._task;
  statements text[];
  -- The tables whose widening is left out. A key that reaches one must be left out too.
  locked regclass[] := '{}';
BEGIN
  SELECT 0, 0 INTO step, transaction;
  FOR task IN SELECT * FROM idgen._tasks(schemas COLLATE "default", widen) LOOP
    IF task.message IS NOT NULL THEN
      RAISE NOTICE '%', task.message;
      CONTINUE;
    END IF;
    tbl := task.tbl;
    statements := idgen._task_statements(task);
    IF statements IS NULL THEN
      locked := locked || tbl;
      RAISE WARNING 'the plan leaves out % and the keys that reach it', tbl USING
        DETAIL = 'The table, or one that its views use, is locked.', HINT = 'Ask again later.';
    END IF;
    CONTINUE WHEN coalesce(statements, '{}') = '{}' OR task.action = 'adopt' AND locked <> '{}'
      AND locked && ARRAY(SELECT n.narrow_table FROM idgen._narrow_columns(tbl, task.cols[1]) n);
    transaction := transaction + 1;
    FOREACH statement IN ARRAY statements LOOP
      step := step + 1;
      RETURN NEXT;
    END LOOP;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.adoption_plan IS 'the statements that idgen.adopt_all() would run, in order';

CREATE FUNCTION idgen._check_lock_timeout(wait interval) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF wait NOT BETWEEN '1 ms' AND '1 day' THEN
    RAISE invalid_parameter_value USING MESSAGE = 'lock_timeout must be between 1 ms and 1 day';
  ELSIF wait > '1 min' THEN
    RAISE WARNING 'lock_timeout is % seconds', trim_scale(extract(epoch FROM wait)) USING
      DETAIL = 'Queries on a table queue for as long as its lock is awaited.',
      HINT = 'A number without a unit means seconds here. For milliseconds, write ''500 ms''.';
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._check_lock_timeout IS 'internal: refuses an unbounded wait, and warns of a long one';

CREATE FUNCTION idgen._limit_lock_wait(wait interval) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM set_config('lock_timeout', ceil(extract(epoch FROM wait) * 1000)::text, true);
END
$$;
COMMENT ON FUNCTION idgen._limit_lock_wait IS 'internal: sets lock_timeout for the calling function';

CREATE FUNCTION idgen._dependent_relations(columns idgen._column[]) RETURNS SETOF regclass
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY SELECT d.rel FROM idgen._dependents(columns) d WHERE d.rel IS NOT NULL
  GROUP BY d.rel ORDER BY max(d.depth) FILTER (WHERE d.kind ~ 'view') DESC NULLS LAST, d.rel;
END
$$;
COMMENT ON FUNCTION idgen._dependent_relations IS
  'internal: the views and tables that a widening rebuilds something of, outermost view first';

CREATE FUNCTION idgen._lock_dependents(columns idgen._column[], views_only boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  locked regclass[] := '{}';
  pending regclass[];
  rel regclass;
BEGIN
  LOOP
    pending := ARRAY(SELECT r FROM idgen._dependent_relations(columns) WITH ORDINALITY d (r)
                     JOIN pg_class c ON c.oid = r
                     WHERE r <> ALL (locked) AND (c.relkind IN ('v', 'm') OR NOT views_only) ORDER BY ordinality);
    EXIT WHEN pending = '{}';
    -- An old snapshot would miss the latest grants, definitions and rows.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
      RAISE invalid_transaction_state USING
        MESSAGE = 'views, rules, policies and triggers can be rebuilt only under READ COMMITTED',
        HINT = 'Begin the transaction with BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;
    FOREACH rel IN ARRAY pending LOOP
      EXECUTE (SELECT format('ALTER TABLE %s OWNER TO %s', rel, c.relowner::regrole) FROM pg_class c WHERE c.oid = rel);
    END LOOP;
    locked := locked || pending;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._lock_dependents IS 'internal: locks what a widening rebuilds, against all use';

CREATE FUNCTION idgen._lock_for_widening(columns idgen._column[], wait interval) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM idgen._lock_dependents(columns, views_only => true);
  PERFORM idgen._lock_families(exclusive => true, wait => wait, tables => ARRAY(
    SELECT t.id::regclass
    FROM unnest(columns) c, idgen._family(c.tbl) f, LATERAL (
      SELECT c.tbl::oid, 0
      UNION ALL
      SELECT ends.* FROM pg_depend d JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid),
        LATERAL (VALUES (k.conrelid, -1), (k.confrelid, 1)) ends
      WHERE (d.refclassid, d.refobjid, d.refobjsubid)
          = ('pg_class'::regclass, f.member, idgen._column_number(f.member, c.col))
        AND k.contype = 'f') t (id, height)
    GROUP BY t.id ORDER BY min(t.height) + max(t.height), t.id));
END
$$;
COMMENT ON FUNCTION idgen._lock_for_widening IS 'internal: locks the views and tables that a widening changes';

CREATE FUNCTION idgen._refuse_if_blocked(tbl regclass, col name, widen boolean, reads text) RETURNS text[]
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  diagnosis idgen._diagnosis;
BEGIN
  PERFORM idgen._check_target(tbl, col);
  diagnosis := idgen._diagnose(tbl, col, widen, reads);
  IF diagnosis.problems <> '{}' THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('cannot adopt column %s.%I', tbl, col),
      DETAIL = array_to_string(diagnosis.problems, E'\n'),
      HINT = array_to_string(CASE
        WHEN diagnosis.blocked AND diagnosis.fixes = '{}' THEN 'Resolve that, then call again.'
        WHEN diagnosis.blocked THEN 'Review these statements, and run them first:'
        WHEN diagnosis.fixes = '{}' THEN 'Pass widen => true, which rewrites these tables and rebuilds what uses them.'
        ELSE 'Pass widen => true, which rewrites these tables, or run:'
      END || diagnosis.fixes, E'\n');
  END IF;
  RETURN diagnosis.warnings;
END
$$;
COMMENT ON FUNCTION idgen._refuse_if_blocked IS 'internal: raises if a column cannot be adopted';

CREATE FUNCTION idgen._raise_warnings(warnings text[]) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  warning text;
BEGIN
  FOREACH warning IN ARRAY warnings LOOP
    RAISE WARNING '%', warning;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._raise_warnings IS 'internal: tells the caller what will probably break';

CREATE FUNCTION idgen._announce_adoption(tbl regclass, col name) RETURNS void
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  own idgen._own_sequence := (SELECT s FROM idgen._own_sequences(tbl, col) s WHERE s.tbl = $1);
  former_default text := idgen._column_default(tbl, col);
  way_back text;
BEGIN
  IF own.is_identity AND own.generated = 'ALWAYS' THEN
    RAISE NOTICE '%.% will accept explicit values, which GENERATED ALWAYS refuses',
      tbl, quote_ident(col);
  END IF;

  IF own.is_identity AND own.generated IS NOT NULL AND NOT idgen._can_replace(own.seq) THEN
    way_back := format(E'ALTER TABLE %1$s ALTER COLUMN %2$I DROP DEFAULT;\n%3$s\n'
                       'SELECT pg_catalog.setval(%4$L, max(%2$I)) FROM %1$s;',
                       tbl, col, idgen._identity_statement(own, col), own.seq);
  ELSIF former_default <> format('nextval(%L::regclass)', own.seq)
    AND NOT idgen._is_snowflake_default(former_default)
  THEN
    way_back := format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s;', tbl, col, former_default);
  END IF;
  IF way_back IS NOT NULL THEN
    RAISE NOTICE 'idgen.unadopt() will not know how %.% was filled', tbl, quote_ident(col)
      USING HINT = E'To go back, run:\n' || way_back;
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._announce_adoption IS 'internal: the notices of adopt';

CREATE FUNCTION idgen._widen(columns idgen._column[]) RETURNS SETOF text
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  statement text;
BEGIN
  PERFORM idgen._lock_dependents(columns);
  FOREACH statement IN ARRAY ARRAY(SELECT s.statement FROM idgen._widening_steps(columns) s) LOOP
    PERFORM idgen._run(statement);
    RETURN NEXT statement;
  END LOOP;
EXCEPTION WHEN syntax_error_or_access_rule_violation THEN
  RAISE object_not_in_prerequisite_state USING
    MESSAGE = format('cannot widen %s.%I: %s', (columns[1]).tbl, (columns[1]).col, SQLERRM),
    DETAIL = concat('Nothing was changed.', ' This statement failed: ' || statement),
    HINT = 'Change that definition so that it accepts bigint, or drop it and create it again afterwards.';
END
$$;
COMMENT ON FUNCTION idgen._widen IS 'internal: widens columns and rebuilds what uses them';

CREATE FUNCTION idgen._adopt(tbl regclass, col name, widen boolean, dry_run boolean, wait interval, warned boolean)
RETURNS SETOF text
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  statement text;
  reads_keys boolean;
  scans boolean;
  warnings text[];
BEGIN
  -- Reads and writes go on under this lock. Two callers queue here and so do not deadlock later.
  IF NOT dry_run THEN
    PERFORM idgen._lock_families(ARRAY[tbl], exclusive => false, wait => wait);
  END IF;
  reads_keys := NOT idgen._is_adopted(tbl, col);
  scans := reads_keys AND NOT idgen._is_indexed(tbl, col);
  IF scans THEN
    RAISE NOTICE 'scanning %, as no index begins with %', tbl, quote_ident(col);
  END IF;
  warnings := idgen._refuse_if_blocked(tbl, col, widen, reads => 'table');
  IF NOT warned THEN
    warnings := warnings || idgen._warnings_of(idgen._warnings(ARRAY[ROW(tbl, col)::idgen._column]), tbl, col);
  END IF;
  PERFORM idgen._raise_warnings(warnings) WHERE scans OR NOT warned;
  PERFORM idgen._announce_adoption(tbl, col);

  IF dry_run THEN
    RETURN QUERY SELECT s.statement FROM idgen._widening_steps(idgen._columns_to_widen(tbl, col)) s;
  ELSE
    -- Proves that inserts will get IDs, and freezes the layout that the keys were checked against.
    PERFORM idgen._new_id();
    PERFORM idgen._wait_for_next_tick() WHERE scans;
    PERFORM idgen._lock_for_widening(nullif(idgen._columns_to_widen(tbl, col), '{}'), wait);
    PERFORM idgen._lock_families(ARRAY[tbl], exclusive => true, wait => wait);
    -- Again, for what was committed meanwhile.
    PERFORM idgen._refuse_if_blocked(tbl, col, widen, reads => 'index');
    IF reads_keys AND NOT scans AND (idgen._greatest_keys(tbl, col)).ahead IS NOT NULL THEN
      PERFORM idgen._wait_for_next_tick();
    END IF;
    RETURN QUERY SELECT idgen._widen(nullif(idgen._columns_to_widen(tbl, col), '{}'));
  END IF;

  FOREACH statement IN ARRAY ARRAY(SELECT idgen._default_statements(tbl, col)) LOOP
    PERFORM idgen._run(statement) WHERE NOT dry_run;
    RETURN NEXT statement;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._adopt IS 'internal: checks a column, and adopts it';

CREATE OR REPLACE FUNCTION idgen.adopt(tbl regclass, col name, widen boolean DEFAULT false,
                            dry_run boolean DEFAULT false, lock_timeout interval DEFAULT '3 s')
RETURNS SETOF text
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' SET jit = off AS $$
DECLARE
  -- Arguments take the caller's collation, which may clash with that of the catalogs.
  key name COLLATE "C" := col;
BEGIN
  IF num_nulls(tbl, col, widen, dry_run, lock_timeout) > 0 THEN
    RAISE null_value_not_allowed USING MESSAGE = 'no argument of idgen.adopt() may be null';
  END IF;
  PERFORM idgen._check_lock_timeout(lock_timeout);
  PERFORM idgen._limit_lock_wait(lock_timeout);
  PERFORM idgen._check_target(tbl, key);
  IF idgen._is_finished(tbl, key) THEN
    RAISE NOTICE '%.% is adopted already', tbl, quote_ident(key);
    RETURN;
  END IF;
  RETURN QUERY SELECT idgen._adopt(tbl, key, widen, dry_run, lock_timeout, warned => false);
END
$$;
COMMENT ON FUNCTION idgen.adopt IS
  'moves a serial or identity column to next_snowflake(), and returns the statements that do it';

CREATE FUNCTION idgen._begin_adoption(schemas text[], widen boolean, wait interval,
                                      OUT tasks idgen._task[], OUT skipped text[])
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  warnings text[];
BEGIN
  IF wait IS NULL THEN
    RAISE null_value_not_allowed USING MESSAGE = 'lock_timeout may not be null';
  END IF;
  PERFORM idgen._check_lock_timeout(wait);
  SELECT coalesce(array_agg(t) FILTER (WHERE t.message IS NULL), '{}'),
    coalesce(array_agg(t.message) FILTER (WHERE t.action = 'skip'), '{}'),
    array_agg(t.message) FILTER (WHERE t.action = 'warn')
  INTO tasks, skipped, warnings
  FROM idgen._tasks(schemas COLLATE "default", widen) t;
  PERFORM idgen._raise_warnings(warnings);
  -- No table is rewritten for a generator that cannot issue.
  PERFORM idgen._new_id() WHERE tasks <> '{}';
END
$$;
COMMENT ON FUNCTION idgen._begin_adoption IS 'internal: plans the work of adopt_all';

CREATE FUNCTION idgen._widen_table(task idgen._task, wait interval) RETURNS void
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  columns idgen._column[];
  problems text;
BEGIN
  PERFORM idgen._lock_families(ARRAY[task.tbl], exclusive => false, wait => wait);
  PERFORM idgen._lock_for_widening(idgen._task_columns(task), wait);
  -- The plan may be hours old.
  columns := ARRAY(SELECT c FROM unnest(idgen._task_columns(task)) c
                   JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.tbl, c.col)
                   WHERE idgen._integer_type(a.atttypid) <> 'bigint'::regtype);
  SELECT string_agg(o.problem, ' ') INTO problems FROM idgen._width_obstacles(columns) o WHERE o.kind = 'blocker';
  IF problems IS NOT NULL THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = problems;
  END IF;
  PERFORM idgen._widen(columns);
END
$$;
COMMENT ON FUNCTION idgen._widen_table IS 'internal: locks one table and widens its columns';

CREATE FUNCTION idgen._carry_out(task idgen._task, number integer, total integer, wait interval) RETURNS text
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' SET jit = off AS $$
DECLARE
  columns text := (SELECT string_agg(quote_ident(c), ', ') FROM unnest(task.cols) c);
  subject text := CASE task.action WHEN 'widen' THEN format('widening %s (%s)', task.tbl, columns)
                    ELSE format('%s.%s', task.tbl, columns) END;
  detail text;
BEGIN
  RAISE NOTICE '% of %: %', number, total, CASE task.action WHEN 'widen' THEN subject ELSE 'adopting ' || subject END;
  PERFORM idgen._limit_lock_wait(wait);
  PERFORM idgen._check_target(task.tbl, c) FROM unnest(task.cols) c;
  IF task.action = 'widen' THEN
    PERFORM idgen._widen_table(task, wait);
  ELSE
    PERFORM idgen._adopt(task.tbl, task.cols[1], widen => false, dry_run => false, wait => wait, warned => true);
  END IF;
  RETURN NULL;
EXCEPTION WHEN object_not_in_prerequisite_state OR deadlock_detected OR syntax_error_or_access_rule_violation
  OR feature_not_supported OR dependent_privilege_descriptors_still_exist OR integrity_constraint_violation
  OR data_exception THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
  RETURN format('skipped %s: %s', subject, concat_ws('. ', SQLERRM, nullif(translate(detail, E'\n', ' '), '')));
END
$$;
COMMENT ON FUNCTION idgen._carry_out IS 'internal: does one task of adopt_all';

CREATE FUNCTION idgen._end_adoption(tasks idgen._task[], failures text[], skipped text[]) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  done record;
BEGIN
  SELECT count(*) FILTER (WHERE t.action = 'widen' AND t.failure IS NULL) AS tables,
    count(*) FILTER (WHERE t.action = 'adopt' AND t.failure IS NULL) AS keys,
    count(*) FILTER (WHERE t.action = 'adopt' AND t.failure IS NOT NULL) + cardinality(skipped) AS left_over
  INTO done FROM unnest(tasks, failures) t (action, tbl, cols, message, failure);
  RAISE NOTICE 'keys adopted: %, tables widened: %, keys skipped: %', done.keys, done.tables, done.left_over;
  PERFORM idgen._raise_warnings(array_remove(failures, NULL) || skipped);
END
$$;
COMMENT ON FUNCTION idgen._end_adoption IS 'internal: sums up the work of adopt_all';

CREATE PROCEDURE idgen.adopt_all(schemas text[] DEFAULT NULL, widen boolean DEFAULT false,
                                 lock_timeout interval DEFAULT '3 s')
LANGUAGE plpgsql AS $$
DECLARE
  tasks idgen._task[];
  task idgen._task;
  skipped pg_catalog.text[];
  failures pg_catalog.text[] := '{}';
  number pg_catalog.int4 := 0;
BEGIN
  -- Inside a transaction block, this fails before any work is done.
  COMMIT;
  SELECT * INTO tasks, skipped FROM idgen._begin_adoption(schemas, widen, lock_timeout);
  FOREACH task IN ARRAY tasks LOOP
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    number := pg_catalog.int4pl(number, 1);
    failures[number] := idgen._carry_out(task, number, pg_catalog.cardinality(tasks), lock_timeout);
  END LOOP;
  COMMIT;
  PERFORM idgen._end_adoption(tasks, failures, skipped);
END
$$;
COMMENT ON PROCEDURE idgen.adopt_all IS 'moves every adoptable key to next_snowflake(), committing as it goes';

CREATE FUNCTION idgen._unadoption_statements(tbl regclass, col name, small_keys boolean)
RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  detached idgen._own_sequence[] := ARRAY(SELECT s FROM idgen._detached_sequences(tbl, col) s);
  sequences idgen._own_sequence[] := ARRAY(
    SELECT s FROM unnest(detached || ARRAY(SELECT o FROM idgen._own_sequences($1, col) o)) s
    JOIN idgen._family($1) f ON f.member = s.tbl ORDER BY f.depth, f.member);
  own idgen._own_sequence;
BEGIN
  IF (sequences[1]).tbl IS DISTINCT FROM tbl THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('column %s.%I has no sequence of its own to go back to', tbl, col),
      DETAIL = 'It never had one, the sequence or its comment was dropped, or the table was moved.',
      HINT = format('Give it one with CREATE or ALTER SEQUENCE ... OWNED BY %s.%I, and call again.', tbl, col);
  END IF;

  FOREACH own IN ARRAY sequences LOOP
    IF own = ANY (detached) AND own.generated IS NULL THEN
      RETURN QUERY
      SELECT format('ALTER SEQUENCE %s OWNER TO %s;', own.seq, t.relowner::regrole)
      FROM pg_class t, pg_class s WHERE t.oid = own.tbl AND s.oid = own.seq AND s.relowner <> t.relowner;
      RETURN NEXT format('ALTER SEQUENCE %s OWNED BY %s.%I;', own.seq, own.tbl, col);
    END IF;
    IF own.generated IS NULL THEN
      RETURN NEXT format('COMMENT ON SEQUENCE %s IS %L;', own.seq, own.remark);
      RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT pg_catalog.nextval(%L);',
                         own.tbl, col, own.seq);
    ELSIF NOT own.is_identity THEN
      RETURN QUERY SELECT unnest(idgen._restore_identity_statements(own, col));
    END IF;

    CONTINUE WHEN small_keys
      OR (SELECT s.seqincrement < 0 FROM pg_sequence s WHERE s.seqrelid = own.seq);
    -- The ALTER also makes the setval() after it roll back with the transaction.
    RETURN NEXT format('ALTER SEQUENCE %s AS bigint NO MAXVALUE;', own.seq);
    RETURN NEXT format('SELECT pg_catalog.setval(%1$L, max(%2$I)) FROM %3$s '
                       'WHERE %2$I BETWEEN (SELECT last_value FROM %1$s) AND %4$s;',
                       own.seq, col, own.tbl, idgen._highest_id('infinity'::timestamptz));
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._unadoption_statements IS 'internal: the statements that undo adopt';

CREATE OR REPLACE FUNCTION idgen.unadopt(tbl regclass, col name, small_keys boolean DEFAULT false,
                              dry_run boolean DEFAULT false, lock_timeout interval DEFAULT '3 s')
RETURNS SETOF text
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' SET jit = off
SET enable_seqscan = off SET row_security = off AS $$
DECLARE
  -- Arguments take the caller's collation, which may clash with that of the catalogs.
  key name COLLATE "C" := col;
  statement text;
BEGIN
  IF num_nulls(tbl, col, small_keys, dry_run, lock_timeout) > 0 THEN
    RAISE null_value_not_allowed USING MESSAGE = 'no argument of idgen.unadopt() may be null';
  END IF;
  PERFORM idgen._check_lock_timeout(lock_timeout);
  PERFORM idgen._limit_lock_wait(lock_timeout);
  PERFORM idgen._check_target(tbl, key);

  IF NOT dry_run AND idgen._is_snowflake_default(idgen._column_default(tbl, key)) THEN
    PERFORM idgen._lock_families(ARRAY[tbl], exclusive => false, wait => lock_timeout);
    PERFORM idgen._lock_families(ARRAY[tbl], exclusive => true, wait => lock_timeout);
  END IF;
  IF NOT idgen._is_snowflake_default(idgen._column_default(tbl, key)) THEN
    RAISE NOTICE '%.% is not adopted', tbl, quote_ident(key);
    RETURN;
  END IF;

  FOREACH statement IN ARRAY ARRAY(SELECT idgen._unadoption_statements(tbl, key, small_keys)) LOOP
    PERFORM idgen._run(statement) WHERE NOT dry_run;
    RETURN NEXT statement;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.unadopt IS
  'moves an adopted column back to its sequence, and returns the statements that do it';

CREATE OR REPLACE VIEW idgen.adoptable AS
SELECT c.tbl, c.col, c.type,
  CASE
    WHEN d.blocked THEN 'blocked'
    WHEN d.problems <> '{}' THEN 'needs widening'
    WHEN idgen._is_adopted(c.tbl, c.col) THEN 'adopted'
    ELSE 'ready'
  END AS state,
  idgen._is_indexed(c.tbl, c.col) AS indexed,
  d.problems,
  d.fixes,
  d.warnings || idgen._warnings_of(
    (SELECT idgen._warnings(ARRAY(SELECT ROW(k.tbl, k.col)::idgen._column FROM idgen._adoption_candidates() k))),
    c.tbl, c.col) AS warnings
FROM idgen._adoption_candidates() c,
  idgen._survey(c.tbl, c.col, widen => false) d;
COMMENT ON VIEW idgen.adoptable IS 'the columns that idgen.adopt() could move, and what blocks the others';

-- Columns that 0.1.0 adopted still own their sequences, which frameworks would set to an issued ID. This
-- does what idgen.adopt() now does, without calling into the schema idgen. Each sequence stays locked
-- until the update ends, so only as many are taken as always fit.
DO $$
DECLARE
  own record;
  done integer := 0;
BEGIN
  FOR own IN
    SELECT s.seqrelid::regclass AS seq, obj_description(s.seqrelid, 'pg_class') AS note,
      format('%s.%I', a.attrelid::regclass, a.attname) AS column_name,
      (SELECT quote_ident(c.relname) FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
       WHERE i.indrelid = a.attrelid AND i.indkey[0] = a.attnum
       ORDER BY i.indisprimary DESC, c.relname LIMIT 1) AS index_name
    FROM pg_sequence s
    JOIN pg_class q ON q.oid = s.seqrelid AND q.relpersistence <> 't'
    JOIN pg_depend d ON (d.classid, d.objid, d.refclassid, d.deptype) = (q.tableoid, q.oid, q.tableoid, 'a')
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
    JOIN pg_attrdef v ON (v.adrelid, v.adnum) = (a.attrelid, a.attnum)
    WHERE CASE WHEN v.adbin::text ^@ '{FUNCEXPR' AND v.adbin::text !~ '[{]VAR'
      THEN pg_get_expr(v.adbin, 0) = '@extschema@.next_snowflake()'::regprocedure::text END
  LOOP
    IF done = 1000 THEN
      RAISE WARNING 'some adopted columns still own their old sequences'
        USING HINT = 'Call idgen.adopt() again for each column whose state in idgen.adoptable is adopted.';
      EXIT;
    END IF;
    EXECUTE format('ALTER SEQUENCE %s OWNED BY NONE', own.seq);
    EXECUTE format('COMMENT ON SEQUENCE %s IS %L', own.seq, concat(
      CASE WHEN own.note ~ 'idgen: was GENERATED (ALWAYS|BY DEFAULT) AS IDENTITY$' THEN own.note
        ELSE concat(own.note || E'\n', 'idgen: was the sequence') END,
      ' of ', own.column_name, ' in index ' || own.index_name));
    done := done + 1;
  END LOOP;
END
$$;


-- == Partitions

-- Works out what idgen.maintain_partitions() has to do. Nothing here changes anything.

-- The IDs whose times lie from one instant up to another. The largest bigint is never issued.
CREATE FUNCTION idgen._ids_between(starts timestamptz, ends timestamptz) RETURNS int8range
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
  SELECT int8range(coalesce(idgen._first_id(starts, true), 9223372036854775807),
                   coalesce(idgen._first_id(ends, true), 9223372036854775807))
$$;
COMMENT ON FUNCTION idgen._ids_between(timestamptz, timestamptz) IS 'internal: the IDs of a span of time';

CREATE FUNCTION idgen._first_hour() RETURNS int8range
LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN (SELECT idgen._ids_between(epoch, epoch + interval '1 hour') FROM @extschema@.snowflake_layout_info());
COMMENT ON FUNCTION idgen._first_hour() IS 'internal: the IDs of the layout''s first hour';

-- Periods count from Monday, 1 January 2001, and years from year 0, so every call finds the same ones.
CREATE FUNCTION idgen._calendar_periods(every interval, ahead integer, present timestamptz)
RETURNS TABLE (label text, ids int8range)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' AS $$
DECLARE
  months numeric := extract(year FROM every) * 12 + extract(month FROM every);
  hours numeric := extract(epoch FROM every - date_trunc('month', every)) / 3600;
  first_start timestamptz;
  pattern text;
BEGIN
  IF months BETWEEN 1 AND 1200 AND hours = 0 THEN
    first_start := date_trunc('month', present) - interval '1 month'
                   * ((extract(year FROM present) * 12 + extract(month FROM present) - 1) % months);
    pattern := CASE WHEN months % 12 = 0 THEN 'YYYY' ELSE 'YYYY_MM' END;
  ELSIF months = 0 AND hours BETWEEN 1 AND 876600 AND hours % 1 = 0 THEN
    first_start := date_bin(every, present, '2001-01-01');
    pattern := CASE WHEN hours % 168 = 0 THEN 'IYYY_"w"IW'
                    WHEN hours % 24 = 0 THEN 'YYYY_MM_DD' ELSE 'YYYY_MM_DD_HH24' END;
  ELSE
    RAISE invalid_parameter_value USING
      MESSAGE = 'every must be a whole number of hours, days, weeks, months or years',
      DETAIL = format('It is %s. The least is an hour, and the most is 100 years.', every);
  END IF;
  RETURN QUERY
    SELECT to_char(first_start + every * n, pattern),
           idgen._ids_between(first_start + every * n, first_start + every * (n + 1))
    FROM generate_series(0, ahead) AS n;
END
$$;
COMMENT ON FUNCTION idgen._calendar_periods(interval, integer, timestamptz) IS
  'internal: the present period in UTC and those that follow it';

CREATE FUNCTION idgen._partition_key(tbl regclass) RETURNS name
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  key name;
BEGIN
  SELECT a.attname INTO key
  FROM pg_partitioned_table AS p
  JOIN pg_attribute AS a ON (a.attrelid, a.attnum) = (p.partrelid, p.partattrs[0])
  JOIN pg_opclass AS c ON c.oid = p.partclass[0]
  WHERE p.partrelid = tbl AND p.partstrat = 'r' AND p.partnatts = 1
    AND c.opcintype = 'bigint'::regtype AND c.opcdefault;
  IF NOT FOUND THEN
    RAISE wrong_object_type USING
      MESSAGE = format('%s is not partitioned by range on one bigint column', tbl),
      HINT = 'Create the table with PARTITION BY RANGE (id), where id is a snowflake or a bigint.';
  END IF;
  RETURN key;
END
$$;
COMMENT ON FUNCTION idgen._partition_key(regclass) IS 'internal: the ID column that a table is partitioned by';

-- The comment names the range, so it no longer counts if someone attaches the table for other keys.
CREATE FUNCTION idgen._partition_comment(ids int8range) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
  SELECT format('made by idgen.maintain_partitions() for %s', ids)
$$;
COMMENT ON FUNCTION idgen._partition_comment(int8range) IS
  'internal: the comment by which idgen.maintain_partitions() knows its own partitions';

-- The default partition has no range. MINVALUE and MAXVALUE have no digits, and so become open ends.
CREATE FUNCTION idgen._partitions(tbl regclass) RETURNS TABLE (member regclass, ids int8range)
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
  SELECT c.oid, CASE WHEN bounds <> 'DEFAULT' THEN
    int8range(substring(split_part(bounds, ' TO ', 1), '-?[0-9]+')::bigint,
              substring(split_part(bounds, ' TO ', 2), '-?[0-9]+')::bigint) END
  FROM pg_inherits AS i JOIN pg_class AS c ON c.oid = i.inhrelid, pg_get_expr(c.relpartbound, c.oid) AS bounds
  WHERE i.inhparent = tbl
$$;
COMMENT ON FUNCTION idgen._partitions(regclass) IS 'internal: a table''s partitions and their ranges';

CREATE FUNCTION idgen._greatest_key_in(tbl regclass, key name, ids int8range) RETURNS bigint
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
  found_key bigint;
BEGIN
  EXECUTE format('SELECT max(%1$I) FROM %2$s WHERE %1$I >= $1 AND %1$I < $2', key, tbl)
    INTO found_key USING lower(ids), upper(ids);
  RETURN found_key;
END
$$;
COMMENT ON FUNCTION idgen._greatest_key_in(regclass, name, int8range) IS
  'internal: the greatest key of a table within a range';

-- Shortens the table's name, never the label, and counts on while the name is taken.
CREATE FUNCTION idgen._partition_name(tbl regclass, label text, planned text[]) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  stem text;
  schema regnamespace;
  part integer := 1;
  suffix text := '_' || label;
  candidate text;
BEGIN
  SELECT relname, relnamespace INTO stem, schema FROM pg_class WHERE oid = tbl;
  LOOP
    WHILE (stem || suffix)::name::text <> stem || suffix LOOP
      stem := left(stem, -1);
    END LOOP;
    candidate := format('%s.%I', schema, stem || suffix);
    IF to_regclass(candidate) IS NULL AND candidate <> ALL (planned) THEN
      RETURN candidate;
    END IF;
    part := part + 1;
    suffix := format('_%s_part%s', label, part);
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._partition_name(regclass, text, text[]) IS 'internal: a free name for a new partition';

-- Each period gets a partition for whatever no other partition covers. That is all of it, unless
-- someone made partitions by hand or changed the length of a period.
CREATE FUNCTION idgen._partitions_to_create(tbl regclass, every interval, ahead integer, present timestamptz)
RETURNS TABLE (statement text, warning text)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  key name := idgen._partition_key(tbl);
  owner regrole := (SELECT relowner FROM pg_class WHERE oid = tbl);
  default_partition regclass := (SELECT nullif(partdefid, 0) FROM pg_partitioned_table WHERE partrelid = tbl);
  covered int8multirange := coalesce((SELECT range_agg(ids) FROM idgen._partitions(tbl)), '{}');
  planned text[] := '{}';
  label text;
  gap int8range;
  stray_key bigint;
  new_name text;
BEGIN
  FOR label, gap IN
    SELECT p.label, unnest(multirange(p.ids) - covered) FROM idgen._calendar_periods(every, ahead, present) AS p
  LOOP
    -- Moving rows would fire the table's triggers and cascade through foreign keys.
    stray_key := idgen._greatest_key_in(default_partition, key, gap);
    IF stray_key IS NOT NULL THEN
      RETURN QUERY SELECT NULL, format('rows of period %s stay in the default partition %s', label, default_partition);
      gap := int8range(stray_key + 1, upper(gap));
    END IF;
    CONTINUE WHEN isempty(gap);

    new_name := idgen._partition_name(tbl, label, planned);
    planned := planned || new_name;
    RETURN QUERY VALUES
      (format('CREATE TABLE %s PARTITION OF %s FOR VALUES FROM (%s) TO (%s);', new_name, tbl, lower(gap), upper(gap)),
       NULL::text),
      (format('COMMENT ON TABLE %s IS %L;', new_name, idgen._partition_comment(gap)), NULL);
    IF pg_get_userbyid(owner) <> current_user THEN
      RETURN QUERY SELECT format('ALTER TABLE %s OWNER TO %s;', new_name, owner), NULL;
    END IF;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._partitions_to_create(regclass, interval, integer, timestamptz) IS
  'internal: the statements that make the missing partitions';

CREATE FUNCTION idgen._partitions_to_retire(tbl regclass, cutoff timestamptz, drop_old boolean)
RETURNS TABLE (statement text, warning text)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  key name := idgen._partition_key(tbl);
  expired int8range := idgen._ids_between('-infinity', cutoff);
  -- A sequence's keys tell no age. They fit an integer, or else read as the layout's first hour.
  serial_keys int8range := int8range(0, 2147483648) + idgen._first_hour();
  member regclass;
  ids int8range;
BEGIN
  FOR member, ids IN
    SELECT p.member, p.ids FROM idgen._partitions(tbl) AS p
    WHERE p.ids <@ expired AND obj_description(p.member, 'pg_class') = idgen._partition_comment(p.ids)
    ORDER BY p.ids
  LOOP
    IF ids && serial_keys AND idgen._greatest_key_in(member, key, serial_keys) IS NOT NULL THEN
      RETURN QUERY SELECT NULL, format('%s is kept, because it holds keys that may be from a sequence', member);
      CONTINUE;
    END IF;
    RETURN QUERY SELECT format('ALTER TABLE %s DETACH PARTITION %s;', tbl, member), NULL;
    IF drop_old THEN
      RETURN QUERY SELECT format('DROP TABLE %s;', member), NULL;
    END IF;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._partitions_to_retire(regclass, timestamptz, boolean) IS
  'internal: the statements that detach or drop the partitions that ended before a time';

-- The SET clause gives the caller back the session's own lock_timeout.
CREATE FUNCTION idgen.maintain_partitions(
  tbl regclass, every interval, ahead integer DEFAULT 4, keep interval DEFAULT NULL,
  drop_old boolean DEFAULT false, dry_run boolean DEFAULT false, lock_timeout interval DEFAULT '3 s'
) RETURNS SETOF text
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' SET TimeZone = 'UTC' AS $$
DECLARE
  present timestamptz := clock_timestamp();
  cutoff timestamptz := present - keep;
  statements text[];
  warnings text[];
  line text;
  locked boolean := false;
BEGIN
  IF num_nulls(tbl, every, ahead, drop_old, dry_run, lock_timeout) > 0 THEN
    RAISE null_value_not_allowed USING MESSAGE = 'no argument but keep may be null';
  ELSIF ahead NOT BETWEEN 0 AND 1000 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'ahead must be between 0 and 1000';
  ELSIF cutoff > present THEN
    RAISE invalid_parameter_value USING MESSAGE = 'keep must not be negative';
  ELSIF keep < '1 day' AND keep <> date_trunc('hour', keep) THEN
    -- Almost surely a slip, and one that would retire every finished partition.
    RAISE invalid_parameter_value USING
      MESSAGE = format('keep is only %s seconds', trim_scale(extract(epoch FROM keep))),
      DETAIL = 'A number without a unit means seconds, and "m" means minutes.',
      HINT = 'Spell the unit out, as in ''6 months''. Less than a day must be whole hours.';
  ELSIF drop_old AND keep IS NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = 'drop_old needs keep, which says what is old';
  ELSIF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = tbl), 'USAGE') THEN
    RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', tbl);
  END IF;
  PERFORM idgen._check_lock_timeout(lock_timeout);
  PERFORM idgen._limit_lock_wait(lock_timeout);

  -- Most calls find nothing to do, and must not block the table. The others plan again under the
  -- lock, since another call or a row for the default partition may have come between.
  LOOP
    SELECT array_agg(statement) FILTER (WHERE statement IS NOT NULL),
           array_agg(warning) FILTER (WHERE warning IS NOT NULL)
    INTO statements, warnings
    FROM (SELECT * FROM idgen._partitions_to_create(tbl, every, ahead, present)
          UNION ALL
          SELECT * FROM idgen._partitions_to_retire(tbl, cutoff, drop_old)) AS plan;
    EXIT WHEN locked OR dry_run OR statements IS NULL;
    EXECUTE format('LOCK TABLE ONLY %s IN ACCESS EXCLUSIVE MODE', tbl);
    locked := true;
  END LOOP;

  FOREACH line IN ARRAY coalesce(warnings, '{}') LOOP
    RAISE WARNING '%', line;
  END LOOP;
  FOREACH line IN ARRAY coalesce(statements, '{}') LOOP
    IF NOT dry_run THEN
      EXECUTE line;
    END IF;
    RETURN NEXT line;
  END LOOP;
EXCEPTION WHEN lock_not_available THEN
  RAISE lock_not_available USING
    MESSAGE = format('could not lock table %s or a related table within %s ms', tbl,
                     round(extract(epoch FROM lock_timeout) * 1000)),
    DETAIL = 'Nothing was changed.',
    HINT = 'Try again when the transactions that use it have ended, or pass a longer lock_timeout.';
END
$$;
COMMENT ON FUNCTION idgen.maintain_partitions(regclass, interval, integer, interval, boolean, boolean, interval) IS
  'makes a table''s coming partitions by the calendar, and retires its old ones';


-- == Privileges

SET LOCAL search_path = pg_catalog, pg_temp;

-- As in a fresh install, default privileges are undone for the new objects. Their grants follow.
DO $$
DECLARE
  member record;
  grantee text;
BEGIN
  FOR member IN
    SELECT object.kind, object.owner, object.acl, (pg_identify_object(d.classid, d.objid, 0)).identity
    FROM (SELECT 'TABLE', tableoid, oid, relowner, relacl FROM pg_class
          UNION ALL SELECT 'ROUTINE', tableoid, oid, proowner, proacl FROM pg_proc
          UNION ALL SELECT 'TYPE', tableoid, oid, typowner, typacl FROM pg_type
          UNION ALL SELECT 'SCHEMA', tableoid, oid, nspowner, nspacl FROM pg_namespace
         ) AS object (kind, classid, objid, owner, acl)
    JOIN pg_depend AS d USING (classid, objid)
    JOIN pg_extension AS e ON (e.tableoid, e.oid) = (d.refclassid, d.refobjid)
    WHERE e.extname = 'idgen' AND d.deptype = 'e' AND object.acl IS NOT NULL
      AND (d.classid, d.objid) NOT IN (SELECT classid, objid FROM idgen._old_members)
  LOOP
    FOR grantee IN
      SELECT DISTINCT CASE a.grantee WHEN 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
      FROM aclexplode(member.acl) AS a WHERE a.grantee <> member.owner
    LOOP
      EXECUTE format('REVOKE ALL ON %s %s FROM %s', member.kind, member.identity, grantee);
    END LOOP;
    IF member.kind IN ('ROUTINE', 'TYPE') THEN
      EXECUTE format('GRANT ALL ON %s %s TO PUBLIC', member.kind, member.identity);
    END IF;
  END LOOP;
END
$$;

REVOKE EXECUTE ON FUNCTION idgen._this_place() FROM PUBLIC;
GRANT SELECT ON idgen._birthplace TO PUBLIC;

GRANT EXECUTE ON FUNCTION idgen.configure, idgen.retire_worker(),
  idgen.current_status(), idgen.recent_events() TO pg_database_owner;
GRANT SELECT ON idgen.status, idgen.events TO pg_database_owner;
GRANT INSERT ON idgen.stored_layout, idgen.lease TO pg_database_owner;
GRANT UPDATE ON SEQUENCE idgen.checkpoint TO pg_database_owner;

-- Where next_snowflake() was kept from some roles, so are its new forms. That is the users' choice,
-- and not an initial privilege, so that dumps carry it.
DO $$
DECLARE
  plain CONSTANT regprocedure := '@extschema@.next_snowflake()';
  form regprocedure;
  grantee regrole;
BEGIN
  IF has_function_privilege('public', plain::oid, 'EXECUTE') THEN
    RETURN;
  END IF;
  FOREACH form IN ARRAY ARRAY['@extschema@.next_snowflake(pg_catalog.text)',
                              '@extschema@.next_snowflake(@extschema@.snowflake_layout)']::regprocedure[] LOOP
    EXECUTE format('REVOKE EXECUTE ON FUNCTION %s FROM PUBLIC', form);
    FOR grantee IN SELECT a.grantee FROM pg_proc AS p, aclexplode(p.proacl) AS a WHERE p.oid = plain LOOP
      EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', form, grantee);
    END LOOP;
    DELETE FROM pg_init_privs WHERE (classoid, objoid) = ('pg_proc'::regclass::oid, form::oid);
    INSERT INTO idgen._old_members VALUES ('pg_proc'::regclass, form, NULL);
  END LOOP;
END
$$;

-- A GRANT in this script records all of an object's privileges as the extension's own, and pg_dump
-- would then leave out those that users had granted. So the record is put back, with only the
-- database owner's added. From 17 on, pg_shdepend lists the roles in it too.
UPDATE pg_init_privs AS i
SET initprivs = m.initprivs || ARRAY(SELECT item FROM unnest(i.initprivs) AS item
                                     WHERE starts_with(item::text, 'pg_database_owner='))
FROM idgen._old_members AS m
WHERE (i.classoid, i.objoid, i.objsubid) = (m.classid, m.objid, 0)
  AND i.initprivs::text <> m.initprivs::text;
DELETE FROM pg_shdepend AS s USING idgen._old_members AS m
WHERE s.dbid = (SELECT oid FROM pg_database WHERE datname = current_database())
  AND (s.classid, s.objid, s.objsubid, s.deptype) = (m.classid, m.objid, 0, 'i')
  AND NOT EXISTS (SELECT FROM aclexplode(m.initprivs) AS a WHERE s.refobjid IN (a.grantor, a.grantee));

DROP TABLE idgen._old_members;

