-- Moving many keys. First each table is widened, once, for all the keys that reach it: a foreign key
-- holds between integer and bigint, so the tables need not change together. Then each key gets its default.

-- action is widen or adopt, each one transaction, or else skip or warn, with a message.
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

-- A name is taken as it is stored, or else as SQL would read it.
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

-- Null if a lock hides a definition. The rollback gives back the locks that reading them takes.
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
