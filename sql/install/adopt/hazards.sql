-- What moving some keys would break elsewhere: references, partitions and code. It is worked out for all
-- keys in one pass over the database.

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

CREATE FUNCTION idgen._partition_problem(tbl regclass, col name) RETURNS text
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  id bigint := idgen._lowest_id(clock_timestamp());
  attnum smallint := idgen._column_number(tbl, col);
  catch_all regclass;
BEGIN
  SELECT nullif(p.partdefid, 0) INTO catch_all FROM pg_partitioned_table p
  WHERE p.partrelid = tbl AND p.partattrs[0] = attnum AND p.partstrat <> 'h';
  IF NOT FOUND OR EXISTS (SELECT FROM pg_inherits i WHERE i.inhparent = tbl AND idgen._bound_takes(i.inhrelid, id))
    OR EXISTS (  -- new rows never come to a part of an old range
      SELECT FROM pg_inherits i JOIN pg_partitioned_table above ON above.partrelid = i.inhparent
      WHERE i.inhrelid = tbl AND above.partattrs[0] = idgen._column_number(i.inhparent, col)
        AND NOT idgen._bound_takes(tbl, id))
  THEN
    RETURN NULL;
  END IF;
  RETURN CASE WHEN catch_all IS NULL THEN format('No partition of %s will take new IDs as %I.', tbl, col)
    ELSE format('The default partition %s would take all new rows of %s.', catch_all, tbl) END
    || ' Create a partition that begins at snowflake_min(now()) first.';
END
$$;
COMMENT ON FUNCTION idgen._partition_problem IS 'internal: why a table that is partitioned by a column has no range for new IDs';

CREATE FUNCTION idgen._reference_obstacles(reference idgen._column) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  type_id regtype := idgen._column_type(reference.tbl, reference.col);
  why text := format('%s.%I looks like a reference.', reference.tbl, reference.col);
BEGIN
  IF idgen._wide_type(type_id) IS NULL THEN
    RETURN NEXT ROW('blocker', format('%s Its type, %s, cannot hold an ID exactly. Make it bigint, or name it in leave.', why, type_id),
      format('ALTER TABLE %s ALTER COLUMN %I TYPE bigint;', reference.tbl, reference.col))::idgen._obstacle;
    RETURN;
  END IF;
  RETURN QUERY
  WITH found AS MATERIALIZED (SELECT * FROM idgen._width_obstacles(ARRAY[reference]))
  SELECT CASE o.kind WHEN 'narrow' THEN o.kind ELSE 'blocker' END, format('%s %s If it is none, name it in leave.', why, o.problem), o.fix
  FROM found o WHERE o.kind <> 'narrow' OR NOT EXISTS (SELECT FROM found f WHERE f.kind <> 'narrow');
END
$$;
COMMENT ON FUNCTION idgen._reference_obstacles IS 'internal: that a reference must be widened, or why it cannot be';

-- The next two are read by src/pg/adopt/analyze.cpp, by the order of their columns.
CREATE FUNCTION idgen._analysed_columns(columns idgen._column[], leave idgen._column[], keys idgen._column[])
RETURNS TABLE (tbl oid, attnum smallint, holds_ids boolean, seq oid)
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
  SELECT c.tbl, idgen._column_number(c.tbl, c.col), false, NULL::oid FROM unnest(leave) c
  UNION ALL
  SELECT c.tbl, idgen._column_number(c.tbl, c.col), true, NULL FROM unnest(columns) c
  UNION ALL
  SELECT own.tbl, idgen._column_number(own.tbl, k.col), true, own.seq FROM unnest(keys) k, idgen._own_sequences(k.tbl, k.col) own
$$;
COMMENT ON FUNCTION idgen._analysed_columns IS 'internal: the columns and sequences that the analysis knows of';

-- A trigger function comes once for each of its tables. target is the column of a default.
CREATE FUNCTION idgen._code_objects()
RETURNS TABLE (subject text, routine oid, path text, tbl oid, target smallint, tree text, old_rows text, new_rows text)
LANGUAGE sql STABLE PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off SET enable_seqscan = on AS $$
  WITH object (classid, objid, objsubid, holder, triggers, routine, path, tbl, target, tree, old_rows, new_rows) AS (
    SELECT p.tableoid, p.oid, 0, p.oid, t.names, p.oid,
      (SELECT substr(setting, 13) FROM unnest(p.proconfig) setting WHERE setting ^@ 'search_path='),
      t.tgrelid, NULL::smallint, p.prosqlbody::text, t.tgoldtable::text, t.tgnewtable::text
    FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang AND l.lanname NOT IN ('c', 'internal')
    LEFT JOIN (SELECT tgfoid, tgrelid, tgoldtable, tgnewtable, string_agg(quote_ident(tgname), ', ' ORDER BY tgname) AS names
               FROM pg_trigger WHERE tgparentid = 0 AND NOT tgisinternal GROUP BY 1, 2, 3, 4) t ON t.tgfoid = p.oid
    WHERE p.prorettype <> 'event_trigger'::regtype AND (p.prorettype <> 'trigger'::regtype OR t.tgfoid IS NOT NULL)
      AND NOT pg_is_other_temp_schema(p.pronamespace)
    UNION ALL
    SELECT o.classid, o.objid, o.objsubid, o.holder, NULL, NULL, NULL, o.holder, o.target, tree::text, NULL, NULL
    FROM (SELECT CASE ev_type WHEN '1' THEN 'pg_class'::regclass ELSE tableoid END, CASE ev_type WHEN '1' THEN ev_class ELSE oid END,
            0, ev_class, NULL::smallint, ev_action, ev_qual FROM pg_rewrite
          UNION ALL SELECT tableoid, oid, 0, polrelid, NULL, polqual, polwithcheck FROM pg_policy
          UNION ALL SELECT tableoid, oid, 0, conrelid, NULL, conbin, NULL FROM pg_constraint WHERE conrelid <> 0 AND conislocal
          UNION ALL SELECT tableoid, oid, 0, tgrelid, NULL, tgqual, NULL FROM pg_trigger WHERE tgparentid = 0
          UNION ALL SELECT 'pg_class'::regclass, indexrelid, 0, indrelid, NULL, indexprs, indpred FROM pg_index
          UNION ALL  -- defaults that use a sequence are in sequences.sql
          SELECT 'pg_class'::regclass, a.adrelid, a.adnum, a.adrelid, a.adnum, a.adbin, NULL FROM pg_attrdef a WHERE NOT EXISTS (
            SELECT FROM pg_depend d JOIN pg_sequence s ON s.seqrelid = d.refobjid WHERE (d.classid, d.objid) = (a.tableoid, a.oid))
         ) o (classid, objid, objsubid, holder, target, first_tree, second_tree),
      LATERAL (VALUES (o.first_tree), (o.second_tree)) trees (tree)
    WHERE tree::text <> '<>'
  )
  SELECT concat(upper(left(name, 1)), substr(name, 2), ' in trigger ' || o.triggers || ' on ' || o.tbl::regclass),
    o.routine, o.path, o.tbl, o.target, o.tree, o.old_rows, o.new_rows
  FROM object o, pg_describe_object(o.classid, o.objid, o.objsubid) name
  WHERE o.holder >= 16384 AND name IS NOT NULL AND o.holder NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e')
$$;
COMMENT ON FUNCTION idgen._code_objects IS 'internal: the functions and stored expressions of the database';

CREATE FUNCTION idgen._analyze(columns idgen._column[], leave idgen._column[], keys idgen._column[])
RETURNS TABLE (tbl oid, attnum smallint, is_certain boolean, problem text)
AS 'MODULE_PATHNAME', 'idgen_analyze' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '10ms' SET client_min_messages = error;
COMMENT ON FUNCTION idgen._analyze IS 'internal: the code that would break if the columns held IDs, and the keys had no sequences';

-- An obstacle of a key. For the kind narrow, reference is the column to widen.
CREATE TYPE idgen._hazard AS (tbl regclass, col name, obstacle idgen._obstacle, reference idgen._column, is_guess boolean);
COMMENT ON TYPE idgen._hazard IS 'internal: something that a key''s move would break elsewhere';

-- A warning that concerns no key in particular goes with the first.
CREATE FUNCTION idgen._hazards(keys idgen._column[], schemas oid[], leave idgen._column[], widen boolean, adopts boolean)
RETURNS SETOF idgen._hazard
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH link AS MATERIALIZED (
    SELECT l.*, a.attnum, a.attinhcount, a.atttypid
    FROM idgen._links(keys, schemas, leave, widen) l,
      LATERAL (SELECT * FROM pg_attribute a WHERE (a.attrelid, a.attname) = (l.tbl, l.col) OFFSET 0) a
  ), finding AS MATERIALIZED (
    SELECT DISTINCT * FROM idgen._analyze(
      ARRAY(SELECT DISTINCT ROW(l.tbl, l.col)::idgen._column FROM link l), leave, CASE WHEN adopts THEN keys ELSE '{}' END)
  ), reference AS MATERIALIZED (
    SELECT r.tbl, r.col, o AS obstacle
    FROM (SELECT DISTINCT l.tbl, l.col FROM link l
          WHERE l.how <> 'key' AND l.attinhcount = 0 AND idgen._scalar_type(l.atttypid) <> 'bigint'::regtype) r,
      idgen._reference_obstacles(ROW(r.tbl, r.col)::idgen._column) o
  ), hazard (tbl, col, kind, problem, fix, reference, is_guess) AS (
    SELECT l.key_tbl, l.key_col, (r.obstacle).*, ROW(l.tbl, l.col)::idgen._column, l.how = 'guess'
    FROM reference r JOIN link l ON (l.tbl, l.col) = (r.tbl, r.col) AND l.how <> 'key'
    UNION
    SELECT l.key_tbl, l.key_col, 'blocker', format('%s.%I is in leave, but takes its values from the key.', l.tbl, l.col), NULL, NULL, false
    FROM link l JOIN unnest(leave) c ON (c.tbl, c.col) = (l.tbl, l.col)
    WHERE l.how = 'key' AND idgen._wide_type(l.atttypid) IS NOT NULL
    UNION
    SELECT l.key_tbl, l.key_col, 'blocker', problem, NULL, NULL, false
    FROM link l JOIN pg_partitioned_table p ON p.partrelid = l.tbl AND p.partattrs[0] = l.attnum,
      idgen._partition_problem(l.tbl, l.col) problem
    WHERE adopts AND l.how IN ('key', 'name') AND problem IS NOT NULL
      -- The key's own table with no partition at all for new IDs cannot move in the first place.
      AND (p.partdefid <> 0 OR l.tbl NOT IN (SELECT f.member FROM idgen._family(l.key_tbl) f))
    UNION
    SELECT coalesce(l.key_tbl, (keys[1]).tbl), coalesce(l.key_col, (keys[1]).col),
      CASE WHEN f.is_certain THEN 'blocker' ELSE 'warning' END, f.problem, NULL, NULL, false
    FROM finding f LEFT JOIN link l ON (l.tbl::oid, l.attnum) = (f.tbl, f.attnum)
  )
  SELECT h.tbl, h.col, ROW(h.kind, h.problem, h.fix)::idgen._obstacle, h.reference, h.is_guess
  FROM hazard h ORDER BY h.problem COLLATE "C";
END
$$;
COMMENT ON FUNCTION idgen._hazards IS 'internal: what moving or widening the keys would break elsewhere';

CREATE FUNCTION idgen._references_to_widen(hazards idgen._hazard[]) RETURNS idgen._column[]
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN ARRAY(SELECT DISTINCT h.reference FROM unnest(hazards) h WHERE (h.obstacle).kind = 'narrow');
COMMENT ON FUNCTION idgen._references_to_widen IS 'internal: the references among some hazards that can be widened';
