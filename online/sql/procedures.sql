-- The public procedures. One that commits can have no SET clause, so their bodies name the schema of
-- everything and use no operator.

CREATE FUNCTION idgen_online._new_run(task text, tbl regclass, col name, batch_size integer,
                                      pause interval, lock_timeout interval, leave text[], force boolean)
RETURNS idgen_online._run
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM idgen_online._check_caller();
  IF (SELECT count(DISTINCT extversion) FROM pg_extension WHERE extname IN ('idgen', 'idgen_online')) > 1 THEN
    RAISE object_not_in_prerequisite_state USING MESSAGE = 'idgen_online needs the same version of idgen in this database',
      HINT = 'Run ALTER EXTENSION idgen_online UPDATE.';
  END IF;
  IF num_nulls(tbl, col, batch_size, pause, lock_timeout, force) > 0 THEN
    RAISE null_value_not_allowed USING MESSAGE = 'no argument but leave may be null';
  ELSIF batch_size < 1 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'batch_size must be at least 1';
  ELSIF pause NOT BETWEEN '0' AND '1 min' THEN
    RAISE invalid_parameter_value USING MESSAGE = 'pause must be between 0 and 1 min',
      HINT = 'A number without a unit means seconds here. For milliseconds, write ''100 ms''.';
  ELSIF lock_timeout NOT BETWEEN '1 ms' AND '1 day' THEN
    RAISE invalid_parameter_value USING MESSAGE = 'lock_timeout must be between 1 ms and 1 day';
  ELSIF lock_timeout >= current_setting('deadlock_timeout')::interval THEN
    RAISE WARNING 'lock_timeout is % seconds', trim_scale(extract(epoch FROM lock_timeout)) USING
      DETAIL = 'Queries queue for as long as a lock is awaited, and one may end in a deadlock with it.',
      HINT = 'A number without a unit means seconds here. For milliseconds, write ''50 ms''.';
  END IF;
  -- A table that was dropped midway can still be named, by its OID, to abort.
  IF task <> 'abort' THEN
    PERFORM idgen._check_target(tbl, col);
  END IF;
  RETURN (tbl, col, batch_size, pause, lock_timeout, idgen._columns_named(leave COLLATE "default"), force, task,
          NULL::text, NULL::integer, false, 0, interval '0', clock_timestamp(), NULL::text);
END
$$;
COMMENT ON FUNCTION idgen_online._new_run IS 'internal: checks the arguments of a call';

CREATE FUNCTION idgen_online._is_over(run idgen_online._run) RETURNS boolean
LANGUAGE plpgsql VOLATILE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF run.task = 'done' AND run.failure IS NOT NULL THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('stopped widening column %s.%I', run.tbl, run.col), DETAIL = run.failure,
      HINT = 'The copies are removed, and no table was changed. Call again to start over.';
  END IF;
  RETURN run.task = 'done';
END
$$;
COMMENT ON FUNCTION idgen_online._is_over IS 'internal: whether a call has ended; raises if it failed';

CREATE PROCEDURE idgen_online._take_steps(run idgen_online._run)
LANGUAGE plpgsql AS $$
BEGIN
  -- A step must see what was committed while it waited for a lock, whatever the session's default.
  COMMIT;
  SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
  LOOP
    run := idgen_online._step(run);
    COMMIT AND CHAIN;
    EXIT WHEN idgen_online._is_over(run);
    PERFORM pg_catalog.pg_sleep(pg_catalog.date_part('epoch', run.wait));
  END LOOP;
END
$$;
COMMENT ON PROCEDURE idgen_online._take_steps IS 'internal: takes steps, and commits after each';

CREATE PROCEDURE idgen_online.widen(tbl regclass, col name, batch_size integer DEFAULT 10000,
                                    pause interval DEFAULT '0', lock_timeout interval DEFAULT '50 ms',
                                    leave text[] DEFAULT NULL, force boolean DEFAULT false)
LANGUAGE plpgsql AS $$
BEGIN
  CALL idgen_online._take_steps(idgen_online._new_run('begin', tbl, col, batch_size, pause, lock_timeout, leave, force));
END
$$;
COMMENT ON PROCEDURE idgen_online.widen IS
  'widens a key, and the columns that refer to it, to bigint while reads and writes go on';

CREATE PROCEDURE idgen_online.abort(tbl regclass, col name, lock_timeout interval DEFAULT '50 ms')
LANGUAGE plpgsql AS $$
BEGIN
  CALL idgen_online._take_steps(idgen_online._new_run('abort', tbl, col, 1, '0', lock_timeout, NULL, false));
END
$$;
COMMENT ON PROCEDURE idgen_online.abort IS 'gives up an unfinished widening, and removes its copies';

-- Only superusers widen.
REVOKE ALL ON ALL ROUTINES IN SCHEMA idgen_online FROM PUBLIC;
