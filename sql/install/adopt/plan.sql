-- Moving many keys. First each table is widened, once, for all the keys that reach it: a foreign key
-- holds between integer and bigint, so the tables need not change together. Then each key gets its default.

-- action is widen or adopt, each one transaction; or else stop, skip or warn, with an obstacle.
-- has_references: no key may move unless this widening succeeds.
CREATE TYPE idgen._task AS (action text, tbl regclass, cols name[], obstacle idgen._obstacle, has_references boolean);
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

CREATE FUNCTION idgen._tasks(schemas text[], widen boolean, leave text[], reads text) RETURNS SETOF idgen._task
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
  homes oid[] := CASE WHEN schemas IS NULL THEN ARRAY(SELECT n.oid FROM pg_namespace n)
                   ELSE ARRAY(SELECT idgen._schema_named(s) FROM unnest(schemas) s) END;
  left_alone idgen._column[] := idgen._columns_named(leave);
  halting text[] := ARRAY['immovable', CASE WHEN NOT widen THEN 'narrow' END];
BEGIN
  IF widen IS NULL THEN
    RAISE null_value_not_allowed USING MESSAGE = 'widen may not be null';
  END IF;
  RETURN QUERY
  WITH candidate AS MATERIALIZED (
    SELECT c.*, idgen._is_finished(c.tbl, c.col) AS is_finished FROM idgen._adoption_candidates() WITH ORDINALITY c
    WHERE (SELECT r.relnamespace FROM pg_class r WHERE r.oid = c.tbl) = ANY (homes)
      AND (c.tbl, c.col) NOT IN (SELECT * FROM unnest(left_alone))
  ), surveyed AS MATERIALIZED (
    SELECT c.*, CASE WHEN c.is_finished THEN '{}' ELSE idgen._survey(c.tbl, c.col, reads) END AS obstacles FROM candidate c
  ), hazard AS MATERIALIZED (
    SELECT h.tbl, h.col, array_agg(h.obstacle) AS obstacles, array_agg(h.reference) FILTER (WHERE (h.obstacle).kind = 'narrow') AS narrow,
      array_agg(h.obstacle) FILTER (WHERE h.is_guess AND (h.obstacle).kind = 'narrow') AS guesses
    FROM idgen._hazards(ARRAY(SELECT ROW(s.tbl, s.col)::idgen._column FROM surveyed s
                              WHERE idgen._problems(s.obstacles, VARIADIC halting) = '{}' ORDER BY s.ordinality),
                        homes, left_alone, widen, adopts => true) h
    GROUP BY h.tbl, h.col
  ), key AS MATERIALIZED (
    SELECT s.tbl, s.col, s.ordinality, s.is_finished, o.obstacles, coalesce(h.narrow, '{}') AS narrow, h.guesses,
      idgen._problems(o.obstacles, VARIADIC halting) AS halts
    FROM surveyed s LEFT JOIN hazard h ON (h.tbl, h.col) = (s.tbl, s.col), LATERAL (SELECT s.obstacles || h.obstacles) o (obstacles)
    WHERE NOT s.is_finished OR h.narrow IS NOT NULL
  ), task (stage, place, action, tbl, cols, obstacle, has_references) AS (
    SELECT 0, min(k.ordinality), CASE o.kind WHEN 'warning' THEN 'warn' ELSE 'stop' END, NULL::regclass, NULL::name[], o, false
    FROM key k, unnest(k.obstacles) o WHERE k.halts = '{}' AND o.kind IN ('blocker', 'warning') GROUP BY o, o.kind
    UNION ALL  -- a narrow column that may point at any key is in the way of all
    SELECT 0, k.ordinality, 'stop', NULL, NULL, o, false
    FROM key k, unnest(k.guesses) o WHERE NOT widen AND EXISTS (SELECT FROM key m WHERE m.halts = '{}')
    UNION ALL
    SELECT 1, min(k.ordinality), 'widen', c.tbl, array_agg(DISTINCT c.col), NULL, bool_or(c = ANY (k.narrow))
    FROM key k, unnest(idgen._columns_to_widen(k.tbl, k.col, k.narrow)) c WHERE k.halts = '{}' GROUP BY c.tbl
    UNION ALL  -- a key whose sequence other keys use comes after those
    SELECT 2 + (EXISTS (SELECT FROM idgen._own_sequences(k.tbl, k.col) own, idgen._borrowers(own.seq, own.tbl, k.col)))::integer,
      k.ordinality, 'adopt', k.tbl, ARRAY[k.col], NULL, false
    FROM key k WHERE k.halts = '{}' AND NOT k.is_finished
    UNION ALL
    SELECT 4, k.ordinality, 'skip', k.tbl, ARRAY[k.col], ROW('warning', format('skipped %s.%I: %s', k.tbl, k.col, array_to_string(
      k.halts || CASE WHEN idgen._problems(k.obstacles, 'immovable') = '{}' THEN 'Pass widen => true.' END, ' ')), NULL)::idgen._obstacle, false
    FROM key k WHERE k.halts <> '{}'
  )
  SELECT t.action COLLATE "default", t.tbl, t.cols, t.obstacle, t.has_references FROM task t
  ORDER BY t.stage, t.place, t.tbl::text COLLATE "C", (t.obstacle).problem COLLATE "C";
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

CREATE FUNCTION idgen.adoption_plan(schemas text[] DEFAULT NULL, widen boolean DEFAULT false,
                                    leave text[] DEFAULT NULL, force boolean DEFAULT false)
RETURNS TABLE (step integer, transaction integer, tbl regclass, statement text)
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  task idgen._task;
  statements text[];
  -- The tables whose widening is left out. A key that reaches one must be left out too.
  locked regclass[] := '{}';
  lacks_references boolean := false;
BEGIN
  SELECT 0, 0 INTO step, transaction;
  FOR task IN SELECT * FROM idgen._tasks(schemas COLLATE "default", widen, leave COLLATE "default", reads => 'index') LOOP
    IF task.action = 'stop' AND force IS NOT TRUE THEN
      RAISE WARNING 'idgen.adopt_all() would stop: %', (task.obstacle).problem;
    ELSIF task.action IN ('stop', 'skip', 'warn') THEN
      RAISE NOTICE '%', (task.obstacle).problem;
    END IF;
    CONTINUE WHEN task.action NOT IN ('widen', 'adopt');
    tbl := task.tbl;
    statements := idgen._task_statements(task);
    IF statements IS NULL THEN
      locked := locked || tbl;
      lacks_references := lacks_references OR task.has_references;
      RAISE WARNING 'the plan leaves out % and the keys that reach it', tbl USING
        DETAIL = 'The table, or one that its views use, is locked.', HINT = 'Ask again later.';
    END IF;
    CONTINUE WHEN coalesce(statements, '{}') = '{}' OR task.action = 'adopt' AND locked <> '{}'
      AND (lacks_references OR locked && ARRAY(SELECT n.tbl FROM unnest(idgen._columns_to_widen(adoption_plan.tbl, task.cols[1])) n));
    transaction := transaction + 1;
    FOREACH statement IN ARRAY statements LOOP
      step := step + 1;
      RETURN NEXT;
    END LOOP;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.adoption_plan IS 'the statements that idgen.adopt_all() would run, in order';
