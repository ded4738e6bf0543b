-- Carries out the plan, a transaction for each task. It stores nothing: the catalogs show what is left.

-- Raises the warnings, and returns the rest.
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

-- Returns why the task was skipped, or null. An error that is not about this one table ends the call.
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

-- A procedure that commits can have no SET clause. So this one uses no operator, and names the schema
-- of every type and function: the caller's search_path plays no part.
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
