-- A widening is a series of steps, each in a transaction of its own. A step finds what to do in
-- _job and _copy, so any later call can take the next one.

-- What one CALL remembers from one transaction to the next.
CREATE TYPE idgen_online._run AS (
  tbl regclass,
  col name,
  batch_size integer,
  pause interval,
  lock_timeout interval,
  leave idgen._column[],
  force boolean,
  task text,               -- begin, announce, work, abort, discard or done
  failure text,            -- why the copy was given up
  job integer,
  caught_up boolean,       -- the last step emptied the log
  failed_locks integer,    -- attempts in a row
  wait interval,           -- before the next step
  reported_at timestamptz,
  lock_order text          -- see _lock_all()
);
COMMENT ON TYPE idgen_online._run IS 'internal: the arguments and state of one call';

CREATE FUNCTION idgen_online._announce(job idgen_online._job, leave idgen._column[]) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  columns idgen._column[] := idgen_online._columns(job);
  view regclass;
BEGIN
  PERFORM idgen._name_other_references(columns || leave);
  RAISE NOTICE 'widening %', (SELECT string_agg(format('%s.%I', n.tbl, n.col), ', ') FROM unnest(columns) n);
  -- With its padding, a widened value may take 8 bytes more in the table, and in an index.
  RAISE NOTICE 'this needs up to % of free disk, and writes about as much WAL', (
    SELECT pg_size_pretty(coalesce(
      sum(pg_total_relation_size(c.rel) + 16 * cardinality(c.widened) * c.rows_expected), 0))
    FROM idgen_online._copy c WHERE c.job = job.id);
  FOR view IN
    SELECT c.oid FROM idgen._dependent_relations(columns) r JOIN pg_class c ON c.oid = r
    WHERE c.relkind = 'm' AND c.relispopulated
  LOOP
    RAISE WARNING 'materialized view % (%) will be copied while the tables are locked',
      view, pg_size_pretty(pg_total_relation_size(view))
      USING HINT = 'If it is large, empty it with REFRESH MATERIALIZED VIEW ... WITH NO DATA until the widening ends.';
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_online._announce IS 'internal: says what will widen, and what that needs';

-- Returns null if there is nothing to widen.
CREATE FUNCTION idgen_online._start(run idgen_online._run) RETURNS integer
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  hazards idgen._hazard[] := ARRAY(SELECT h FROM idgen._hazards(
    ARRAY[ROW(run.tbl, run.col)::idgen._column], '{}', run.leave, widen => true, adopts => false) h);
  more idgen._column[] := idgen._references_to_widen(hazards);
  columns idgen._column[] := idgen._columns_to_widen(run.tbl, run.col, more);
  job idgen_online._job;
BEGIN
  IF columns = '{}' THEN
    RETURN NULL;
  END IF;
  PERFORM idgen_online._hold_off_ddl(ARRAY(SELECT n.rel FROM idgen_online._narrow_tables(columns) n));
  -- As for the twins, this mark has logical decoding pass over them.
  UPDATE pg_class c SET relrewrite = c.oid WHERE c.oid IN ('idgen_online._job'::regclass, 'idgen_online._copy'::regclass) AND c.relrewrite = 0;
  INSERT INTO idgen_online._job (tbl, col, reference_tables, reference_columns)
  VALUES (run.tbl, run.col, ARRAY(SELECT m.tbl FROM unnest(more) m), ARRAY(SELECT m.col FROM unnest(more) m)) RETURNING * INTO job;
  PERFORM idgen_online._refuse(run.tbl, run.col, string_agg(p, E'\n'))
  FROM (SELECT idgen_online._problems(job) UNION ALL
        SELECT (h.obstacle).problem FROM unnest(hazards) h WHERE (h.obstacle).kind = 'blocker' AND NOT run.force) found (p);

  UPDATE idgen_online._job j SET
    log = idgen_online._create_work_table('idgen_online._log', format('log_%s', j.id)::name, '{}'),
    backlog = idgen_online._create_work_table('idgen_online._log', format('backlog_%s', j.id)::name, '{}')
  WHERE j.id = job.id RETURNING * INTO job;
  INSERT INTO idgen_online._copy (rel, job, widened, key_index, twin)
  SELECT n.rel, job.id, n.widened, idgen_online._key_index(n.rel),
    idgen_online._create_work_table(n.rel, format('twin_%s', n.rel::oid)::name, n.widened)
  FROM idgen_online._narrow_tables(columns) n WHERE n.has_rows;

  -- Creating the twins has fired the event triggers of ALTER TABLE.
  PERFORM idgen_online._refuse_event_writes(
    job, ARRAY(SELECT t.rel FROM idgen_online._touched_tables(columns) t WHERE t.emptied), are_empty => false);
  PERFORM idgen_online._try_indexes(job);
  PERFORM idgen_online._refuse(run.tbl, run.col, string_agg(p, E'\n')) FROM idgen_online._unchecked_rules(job) p;

  -- Once no writer is at work, each row is either before end_block or will be logged.
  PERFORM idgen_online._stop_writers(job, run.lock_timeout);
  PERFORM idgen_online._start_logging(c.key_index, job.log)
  FROM idgen_online._copy c WHERE c.job = job.id;
  UPDATE idgen_online._copy c SET definition = idgen_online._definition(c.rel),
    end_block = pg_relation_size(c.rel) / current_setting('block_size')::integer,
    -- A table that was never analyzed is taken to have rows of 100 bytes.
    rows_expected = CASE WHEN t.relpages > 0 AND t.reltuples >= 0
      THEN t.reltuples / t.relpages * pg_relation_size(c.rel) / current_setting('block_size')::integer
      ELSE pg_relation_size(c.rel) / 100 END
  FROM pg_class t WHERE t.oid = c.rel AND c.job = job.id;
  PERFORM idgen._raise_warnings(idgen._problems(ARRAY(SELECT h.obstacle FROM unnest(hazards) h), 'blocker', 'warning'));
  RETURN job.id;
END
$$;
COMMENT ON FUNCTION idgen_online._start IS
  'internal: checks a widening, creates its twins and starts its log; returns its id';

CREATE FUNCTION idgen_online._discard(job idgen_online._job, lock_timeout interval) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  -- Dropping the log drops the triggers, which locks their tables.
  logged regclass[] := ARRAY(
    SELECT c.rel FROM idgen_online._copy c WHERE c.job = job.id AND job.log IS NOT NULL);
BEGIN
  PERFORM idgen_online._hold_off_ddl(logged);
  PERFORM idgen_online._lock_all(logged || array_remove(ARRAY[job.log], NULL), 'AccessExclusiveLock', lock_timeout);
  PERFORM idgen_online._drop_work_table(job.log);
  PERFORM idgen_online._drop_work_table(job.backlog);
  PERFORM idgen_online._drop_work_table(c.twin) FROM idgen_online._copy c WHERE c.job = job.id;
  DELETE FROM idgen_online._job j WHERE j.id = job.id;
END
$$;
COMMENT ON FUNCTION idgen_online._discard IS 'internal: removes the twins, logs and triggers of a widening';

CREATE FUNCTION idgen_online._begin(INOUT run idgen_online._run, job idgen_online._job)
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF job.id IS NOT NULL THEN
    IF job.phase <> 'analyzing' THEN
      PERFORM idgen_online._check_all_unchanged(job);
    END IF;
    -- Anything may have happened to the twins since the last call verified them.
    UPDATE idgen_online._copy c SET verified = false WHERE c.job = job.id AND c.verified;
    UPDATE idgen_online._job j SET phase = 'verifying' WHERE j.id = job.id AND j.phase IN ('waiting', 'swapping');
    RAISE NOTICE 'resuming the widening of %.%: %', run.tbl, quote_ident(run.col), job.phase;
    run.job := job.id;
    run.task := 'work';
    run.reported_at := '-infinity';
    RETURN;
  END IF;
  run.job := idgen_online._start(run);
  run.task := CASE WHEN run.job IS NULL THEN 'done' ELSE 'announce' END;
  IF run.job IS NULL THEN
    RAISE NOTICE '%.% and all that refers to it are bigint already', run.tbl, quote_ident(run.col);
  END IF;
END
$$;
COMMENT ON FUNCTION idgen_online._begin IS 'internal: the first step of widen: resumes or starts';

-- Verifying and the start of the mirrors alternate with catching up, so that they find a small log and no backlog.
CREATE FUNCTION idgen_online._work(INOUT run idgen_online._run, job idgen_online._job)
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  next_phase text;
  readers text;
BEGIN
  IF job.phase = 'copying' THEN
    IF idgen_online._copy_batch(job, run.batch_size) THEN
      run.wait := run.pause;
    ELSE
      next_phase := 'indexing';
    END IF;
  ELSIF job.phase = 'indexing' THEN
    next_phase := CASE WHEN NOT idgen_online._build_next_index(job) THEN 'catching up' END;
  ELSIF job.phase = 'analyzing' THEN
    PERFORM idgen._run(statement) FROM unnest(job.last_statements) statement;
    PERFORM idgen_online._discard(job, run.lock_timeout);
    PERFORM idgen._announce_new_types();
    RAISE NOTICE '%.% is widened', run.tbl, quote_ident(run.col);
    run.task := 'done';
  ELSIF job.mirrored_since IS NULL AND (NOT run.caught_up OR pg_relation_size(job.backlog) > 0) THEN
    run.caught_up := idgen_online._catch_up(job, run.lock_timeout);
    next_phase := CASE WHEN run.caught_up AND job.phase = 'catching up' THEN 'verifying' END;
  ELSIF job.phase = 'verifying' THEN
    run.caught_up := false;
    next_phase := CASE WHEN NOT idgen_online._verify_next(job) THEN 'waiting' END;
  ELSIF job.mirrored_since IS NULL THEN
    PERFORM idgen_online._start_mirrors(job, run.lock_timeout);
    run.wait := '20 ms';
    run.reported_at := '-infinity';
  ELSIF job.phase = 'waiting' THEN
    PERFORM idgen_online._check_all_unchanged(job);
    -- Twice, since a snapshot can be handed from one session to another during a look.
    readers := coalesce(idgen_online._older_snapshots(job), idgen_online._older_snapshots(job));
    IF readers IS NULL THEN
      PERFORM idgen_online._cancel_on_standbys(c.rel, job.mirrored_since) FROM idgen_online._copy c WHERE c.job = job.id LIMIT 1;
      next_phase := 'swapping';
    END IF;
  ELSE
    -- Once a transaction has lasted for a second, another attempt is unlikely to see it end.
    IF run.failed_locks > 0 THEN
      readers := idgen_online._lasting_users(job, clock_timestamp() - greatest(run.lock_timeout, '1 s'));
    END IF;
    IF readers IS NULL THEN
      PERFORM idgen_online._swap(job, run.lock_timeout);
      next_phase := 'analyzing';
    END IF;
  END IF;

  run.wait := CASE WHEN readers IS NULL THEN run.wait ELSE '100 ms' END;
  IF next_phase IS NOT NULL THEN
    UPDATE idgen_online._job j SET phase = next_phase WHERE j.id = job.id;
    RAISE NOTICE '%', next_phase;
  ELSIF readers IS NOT NULL AND run.reported_at < clock_timestamp() - interval '10 s' THEN
    RAISE NOTICE 'waiting for older transactions to end: %', readers;
    run.reported_at := clock_timestamp();
  ELSIF job.phase = 'copying' AND run.reported_at < clock_timestamp() - interval '10 s' THEN
    RAISE NOTICE '%', (SELECT format('copied %s rows, about %s are left', p.rows_done, p.rows_left)
                       FROM idgen_online.progress p WHERE (p.table_name, p.column_name) = (job.tbl, job.col));
    run.reported_at := clock_timestamp();
  END IF;
END
$$;
COMMENT ON FUNCTION idgen_online._work IS 'internal: takes a widening one step further';

CREATE FUNCTION idgen_online._abort(INOUT run idgen_online._run, job idgen_online._job)
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF job.id IS NULL THEN
    PERFORM idgen._check_target(run.tbl, run.col);
    RAISE NOTICE '%.% is not being widened', run.tbl, quote_ident(run.col);
  ELSE
    PERFORM idgen_online._discard(job, run.lock_timeout);
  END IF;
  IF job.phase = 'analyzing' THEN
    RAISE WARNING '%.% was widened already, and stays bigint', run.tbl, quote_ident(run.col)
      USING HINT = 'Only the statistics are missing. Run: ' || array_to_string(job.last_statements, ' ');
  END IF;
  run.task := 'done';
END
$$;
COMMENT ON FUNCTION idgen_online._abort IS 'internal: the step of abort';

-- The short deadlock_timeout makes this session, not the application's, the one that finds a
-- deadlock and gives way. It also makes autovacuum yield in time.
CREATE FUNCTION idgen_online._step(INOUT run idgen_online._run)
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
SET lock_timeout = 0 SET deadlock_timeout = '10ms' SET jit = off SET idgen_online._in_step = on AS $$
DECLARE
  job idgen_online._job;
  lock_order text;
  detail text;
BEGIN
  run.wait := '0';
  PERFORM set_config('idgen_online_step.lock_order', run.lock_order, true);
  -- Calls for the same table take turns. A row lock would not do: it goes to whoever is fastest, so
  -- a running call could keep an abort waiting until the swap.
  PERFORM pg_advisory_xact_lock('idgen_online._job'::regclass::integer, run.tbl::integer);
  UPDATE idgen_online._job j SET pid = pg_backend_pid(), updated_at = clock_timestamp()
  WHERE j.id = run.job OR (run.job IS NULL AND (j.tbl, j.col) = (run.tbl, run.col))
  RETURNING * INTO job;
  IF run.job IS NOT NULL AND job.id IS NULL THEN
    run.failure := CASE WHEN idgen._columns_to_widen(run.tbl, run.col) <> '{}'
      THEN 'Another session has aborted it.' END;
    run.task := 'done';
    RETURN;
  END IF;

  SET LOCAL lock_timeout = '500ms';
  BEGIN
    CASE run.task
      WHEN 'begin' THEN
        run := idgen_online._begin(run, job);
      WHEN 'announce' THEN
        PERFORM idgen_online._announce(job, run.leave);
        run.task := 'work';
      WHEN 'work' THEN
        run := idgen_online._work(run, job);
      WHEN 'abort' THEN
        run := idgen_online._abort(run, job);
      WHEN 'discard' THEN
        PERFORM idgen_online._discard(job, run.lock_timeout);
        run.job := NULL;
        run.task := CASE WHEN run.failure IS NULL THEN 'begin' ELSE 'done' END;
    END CASE;
    -- Catching up or waiting between two attempts at a lock does not end a series of failures.
    run.failed_locks := CASE WHEN job.phase = 'swapping' OR job.phase = 'waiting' AND job.mirrored_since IS NULL
                          THEN run.failed_locks ELSE 0 END;
  EXCEPTION
    WHEN lock_not_available OR deadlock_detected THEN
      GET STACKED DIAGNOSTICS lock_order = CONSTRAINT_NAME, detail = PG_EXCEPTION_DETAIL;
      IF run.failed_locks = 0 OR run.reported_at < clock_timestamp() - interval '10 s' THEN
        RAISE NOTICE 'trying again: %', concat(SQLERRM, '. ' || nullif(detail, ''));
        run.reported_at := clock_timestamp();
      END IF;
      run.lock_order := coalesce(nullif(lock_order, ''), run.lock_order);
      run.caught_up := false;
      run.failed_locks := run.failed_locks + 1;
      run.wait := run.lock_timeout * (1 + random() * least(run.failed_locks, 20));
    WHEN SQLSTATE 'U0STP' THEN
      IF run.task = 'begin' THEN
        RAISE NOTICE 'starting over' USING DETAIL = SQLERRM;
      ELSE
        run.failure := SQLERRM;
      END IF;
      run.job := job.id;
      run.task := 'discard';
  END;
END
$$;
COMMENT ON FUNCTION idgen_online._step IS 'internal: does what one transaction of a call does';
