-- Carries out the plan, a transaction for each task. It stores nothing: the catalogs show what is left.

CREATE FUNCTION idgen._in_transaction_block() RETURNS boolean
AS 'MODULE_PATHNAME', 'idgen_in_transaction_block' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._in_transaction_block IS 'internal: whether the session is between BEGIN and COMMIT';

-- Stops for what the work would break, raises the warnings, and returns the rest.
CREATE FUNCTION idgen._begin_adoption(schemas text[], widen boolean, wait interval, leave text[], force boolean,
                                      OUT tasks idgen._task[], OUT skipped text[])
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  obstacles idgen._obstacle[];
BEGIN
  IF num_nulls(wait, force) > 0 THEN
    RAISE null_value_not_allowed USING MESSAGE = 'lock_timeout and force may not be null';
  END IF;
  PERFORM idgen._check_lock_timeout(wait);
  SELECT coalesce(array_agg(t) FILTER (WHERE t.action IN ('widen', 'adopt')), '{}'),
    coalesce(array_agg((t.obstacle).problem) FILTER (WHERE t.action = 'skip'), '{}'),
    coalesce(array_agg(t.obstacle) FILTER (WHERE t.action IN ('stop', 'warn')), '{}')
  INTO tasks, skipped, obstacles
  FROM idgen._tasks(schemas COLLATE "default", widen, leave COLLATE "default", reads => 'table') t;
  PERFORM idgen._refuse_if_blocked('adopt these keys without breaking something', obstacles, widen OR force, force);
  PERFORM idgen._raise_warnings(idgen._problems(obstacles, 'blocker', 'narrow', 'warning'));
  PERFORM idgen._announce_large_keys()
  WHERE EXISTS (SELECT FROM unnest(tasks) t WHERE t.action = 'adopt' AND NOT idgen._is_adopted(t.tbl, t.cols[1]));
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
  PERFORM idgen._hold_off_ddl(task.tbl, wait);
  PERFORM idgen._lock_for_change(idgen._task_columns(task), '{}', wait);
  -- The plan may be hours old.
  columns := ARRAY(SELECT c FROM unnest(idgen._task_columns(task)) c
                   JOIN pg_attribute a ON (a.attrelid, a.attname) = (c.tbl, c.col)
                   WHERE idgen._wide_type(a.atttypid) IS NOT NULL);
  SELECT string_agg(o.problem, ' ') INTO problems FROM idgen._width_obstacles(columns) o WHERE o.kind = 'immovable';
  IF problems IS NOT NULL THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = problems;
  END IF;
  PERFORM idgen._widen(columns);
END
$$;
COMMENT ON FUNCTION idgen._widen_table IS 'internal: locks one table and widens its columns';

-- Returns why the task was skipped, or null. An error that is not about this one table ends the call.
CREATE FUNCTION idgen._carry_out(task idgen._task, number integer, total integer, wait interval, force boolean,
                                 lacks_references boolean) RETURNS text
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
  IF task.action = 'widen' THEN
    PERFORM idgen._widen_table(task, wait);
  ELSIF lacks_references AND NOT force THEN
    RETURN format('skipped %s: A column that may refer to it could not be widened.', subject);
  ELSE
    PERFORM idgen._adopt(task.tbl, task.cols[1], widen => false, dry_run => false, wait => wait, force => force, leave => NULL);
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
  INTO done FROM unnest(tasks, failures) t (action, tbl, cols, obstacle, has_references, failure);
  PERFORM idgen._announce_new_types() WHERE done.tables > 0;
  RAISE NOTICE 'keys adopted: %, tables widened: %, keys skipped: %', done.keys, done.tables, done.left_over;
  PERFORM idgen._raise_warnings(array_remove(failures, NULL) || skipped);
END
$$;
COMMENT ON FUNCTION idgen._end_adoption IS 'internal: sums up the work of adopt_all';

-- A procedure that commits can have no SET clause. So this one uses no operator, and names the schema
-- of every type and function: the caller's search_path plays no part.
CREATE PROCEDURE idgen.adopt_all(schemas text[] DEFAULT NULL, widen boolean DEFAULT false,
                                 lock_timeout interval DEFAULT '3 s', leave text[] DEFAULT NULL,
                                 force boolean DEFAULT false)
LANGUAGE plpgsql AS $$
DECLARE
  tasks idgen._task[];
  task idgen._task;
  skipped pg_catalog.text[];
  failures pg_catalog.text[] := '{}';
  number pg_catalog.int4 := 0;
  lacks_references boolean := false;
BEGIN
  IF idgen._in_transaction_block() THEN
    RAISE invalid_transaction_termination USING
      MESSAGE = 'idgen.adopt_all() cannot run inside a transaction block',
      DETAIL = 'It commits after each table.',
      HINT = 'Send the CALL on its own. In a migration tool, turn the transaction off for this migration.';
  END IF;
  COMMIT;
  SELECT * INTO tasks, skipped FROM idgen._begin_adoption(schemas, widen, lock_timeout, leave, force);
  FOREACH task IN ARRAY tasks LOOP
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    number := pg_catalog.int4pl(number, 1);
    failures[number] := idgen._carry_out(task, number, pg_catalog.cardinality(tasks), lock_timeout, force,
                                         lacks_references);
    lacks_references := lacks_references OR task.has_references AND failures[number] IS NOT NULL;
  END LOOP;
  COMMIT;
  PERFORM idgen._end_adoption(tasks, failures, skipped);
END
$$;
COMMENT ON PROCEDURE idgen.adopt_all IS 'moves every adoptable key to next_snowflake(), committing as it goes';
