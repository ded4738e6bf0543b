-- The one transaction that stops readers and writers: the tables become bigint, and get the rows
-- of their twins. All that can be prepared is prepared before it takes the lock.

-- While ALTER TYPE runs, a table has the empty storage of its stand-in, which keeps its rows
-- meanwhile. Afterwards it gets the storage of its successor: its twin, or, if it only refers to
-- the key, the stand-in again.
CREATE TYPE idgen_online._exchange AS (
  rel regclass,
  stand_in regclass,
  successor regclass,
  final_file oid  -- the relfilenode that rel must end up with
);
COMMENT ON TYPE idgen_online._exchange IS 'internal: where the rows of a table go during the swap';

CREATE FUNCTION idgen_online._prepare_exchange(rel regclass, twin regclass)
RETURNS idgen_online._exchange
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  stand_in regclass := idgen_online._clone(rel, format('stand_in_%s', rel::oid)::name, '{}');
BEGIN
  PERFORM idgen_online._clone_indexes(rel, stand_in);
  RETURN (rel, stand_in, coalesce(twin, stand_in), pg_relation_filenode(coalesce(twin, rel)));
END
$$;
COMMENT ON FUNCTION idgen_online._prepare_exchange IS 'internal: creates the stand-in of a table';

CREATE TYPE idgen_online._planned AS (phase text, statement text);
COMMENT ON TYPE idgen_online._planned IS 'internal: one statement of the plan';

-- idgen's statements, and room for large values in the key's sequence.
CREATE FUNCTION idgen_online._plan(columns idgen._column[]) RETURNS idgen_online._planned[]
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(SELECT (s.phase, s.statement)::idgen_online._planned FROM idgen._widening_steps(columns) s)
    || ARRAY(
      SELECT ('alter', format('ALTER SEQUENCE %s AS bigint', own.seq))::idgen_online._planned
      FROM unnest(columns) n, idgen._own_sequences(n.tbl, n.col) own WHERE NOT own.is_identity);
END
$$;
COMMENT ON FUNCTION idgen_online._plan IS 'internal: the statements that widen empty tables';

CREATE FUNCTION idgen_online._run_phase(plan idgen_online._planned[], phase text) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  planned idgen_online._planned;
BEGIN
  FOREACH planned IN ARRAY plan LOOP
    IF planned.phase = phase THEN
      PERFORM idgen._run(planned.statement);
    END IF;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_online._run_phase IS 'internal: runs the statements of one phase, in order';

-- The tables must be locked. A transaction that committed just before may have logged too much to
-- copy while everyone waits.
CREATE FUNCTION idgen_online._drain(job idgen_online._job) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  most CONSTANT integer := 2000;
BEGIN
  IF pg_relation_size(job.backlog) > 0 OR pg_relation_size(job.log) > pg_size_bytes('1 MB')
    OR (idgen_online._replay(job.log, '(0,0)', most)).taken = most
  THEN
    RAISE lock_not_available USING MESSAGE = 'too many changes arrived at the last moment';
  END IF;
END
$$;
COMMENT ON FUNCTION idgen_online._drain IS 'internal: copies the last changes, under the lock';

-- pg_dump and a subscriber's first copy take their snapshot before they lock a table. A swap in between
-- would have them read the twin as it was then, without the last changes.
CREATE FUNCTION idgen_online._check_no_export() RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM pg_stat_clear_snapshot();
  IF EXISTS (SELECT FROM pg_stat_activity a
             WHERE a.datname = current_database() AND a.application_name = 'pg_dump') THEN
    RAISE lock_not_available USING MESSAGE = 'pg_dump is running';
  -- The copy's slot is idle once it has the snapshot, but its sender is in startup until it streams.
  ELSIF EXISTS (SELECT FROM pg_stat_activity a JOIN pg_stat_replication r USING (pid)
                WHERE a.datname = current_database() AND a.state <> 'idle' AND r.state = 'startup') THEN
    RAISE lock_not_available USING MESSAGE = 'a subscriber is copying a table';
  END IF;
END
$$;
COMMENT ON FUNCTION idgen_online._check_no_export IS 'internal: puts the swap off while tables are being exported';

-- ALTER TYPE binds checks and indexes to the bigint form of a function, and checks no row against it,
-- as the tables are empty then. PostgreSQL records no dependency on its own functions.
CREATE FUNCTION idgen_online._enforced_calls(tables regclass[]) RETURNS text[]
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(
    SELECT format('%s on %s', pg_describe_object(d.refclassid, d.refobjid, 0), t)
    FROM unnest(tables) t, LATERAL (
      SELECT k.tableoid, k.oid FROM pg_constraint k WHERE k.conrelid = t AND k.contype = 'c' AND k.convalidated
      UNION ALL
      SELECT 'pg_class'::regclass, i.indexrelid FROM pg_index i
      WHERE i.indrelid = t AND (i.indisunique OR i.indisexclusion)
    ) rule (classid, objid)
    JOIN pg_depend d USING (classid, objid)
    WHERE d.refclassid = ANY ('{pg_proc,pg_operator}'::regclass[]));
END
$$;
COMMENT ON FUNCTION idgen_online._enforced_calls IS
  'internal: the functions and operators that checks and unique or exclusion indexes call';

-- The table seems empty while it is altered. What an event trigger inserts then would be lost, and so
-- would an UPDATE or a DELETE, which finds no row and leaves no trace but its lock.
CREATE FUNCTION idgen_online._written_while_empty(tables regclass[]) RETURNS SETOF regclass
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT t FROM unnest(tables) t
  WHERE pg_relation_size(t) > 0
    OR EXISTS (SELECT FROM pg_event_trigger e
               WHERE e.evtenabled <> 'D' AND e.evttags && '{ALTER TABLE,ALTER SEQUENCE}' IS NOT FALSE)
    AND t IN (SELECT l.relation FROM pg_locks l WHERE l.pid = pg_backend_pid() AND l.mode = 'RowExclusiveLock');
END
$$;
COMMENT ON FUNCTION idgen_online._written_while_empty IS
  'internal: the tables that an event trigger may have written to while they were altered';

-- A rehearsal leaves out what takes time, and drops nothing. Its caller must roll it back.
CREATE FUNCTION idgen_online._swap(job idgen_online._job, lock_timeout interval, rehearsal boolean)
RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '500ms' AS $$
DECLARE
  columns idgen._column[] := idgen._columns_to_widen(job.tbl, job.col);
  tables regclass[] := idgen_online._in_locking_order(
    ARRAY(SELECT t.rel FROM idgen_online._touched_tables(columns) t));
  -- A query locks a view before the tables beneath it.
  locked regclass[] := ARRAY(SELECT r FROM idgen._dependent_relations(columns) r WHERE r <> ALL (tables))
    || tables || ARRAY(SELECT c.twin FROM idgen_online._copy c WHERE c.job = job.id) || job.log || job.backlog;
  exchanges idgen_online._exchange[];
  exchange idgen_online._exchange;
  plan idgen_online._planned[];
  calls text[];
BEGIN
  PERFORM idgen_online._hold_off_ddl(locked);
  IF columns <> idgen._columns_to_widen(job.tbl, job.col)
    OR NOT locked @> ARRAY(SELECT t.rel FROM idgen_online._touched_tables(columns) t)
  THEN
    RAISE lock_not_available USING MESSAGE = 'a table was altered at the last moment';
  END IF;
  IF NOT rehearsal THEN
    PERFORM idgen_online._check_no_export();
    PERFORM idgen_online._check_all_unchanged(job);
    PERFORM idgen_online._refuse(job.tbl, job.col, string_agg(p, E'\n'))
    FROM idgen_online._problems(job.tbl, job.col) p;
  END IF;

  plan := idgen_online._plan(columns);
  calls := idgen_online._enforced_calls(tables);
  exchanges := ARRAY(
    SELECT idgen_online._prepare_exchange(t.rel, c.twin)
    FROM idgen_online._touched_tables(columns) t
    LEFT JOIN idgen_online._copy c ON c.rel = t.rel AND c.job = job.id
    WHERE t.emptied);
  IF NOT rehearsal THEN
    PERFORM idgen_online._run_phase(plan, 'save');
    PERFORM idgen_online._replay(job.log, '(0,0)', 10000);
  END IF;

  PERFORM idgen_online._lock_all(locked, 'AccessExclusiveLock', lock_timeout);
  PERFORM idgen._limit_lock_wait(lock_timeout);
  -- Dropping comes first, as it fires event triggers, which may write to the tables.
  PERFORM idgen_online._run_phase(plan, 'drop');
  PERFORM idgen_online._drain(job);
  PERFORM idgen_online._swap_storage(e.rel, e.stand_in) FROM unnest(exchanges) e;
  PERFORM idgen_online._run_phase(plan, 'alter');
  PERFORM idgen_online._refuse(job.tbl, job.col, string_agg(format(
    'A constraint or unique index would come to use %s, and the rows cannot be checked against that. '
    'Drop it first and create it again afterwards.', added), E'\n'))
  FROM (SELECT unnest(idgen_online._enforced_calls(tables)) EXCEPT ALL SELECT unnest(calls)) c (added);
  PERFORM idgen_online._refuse(job.tbl, job.col, string_agg(format(
    'An event trigger writes to %s while it is altered. Disable it for the widening.', written), E'\n'))
  FROM idgen_online._written_while_empty(ARRAY(SELECT e.rel FROM unnest(exchanges) e)) written;
  PERFORM idgen_online._swap_storage(e.rel, e.successor) FROM unnest(exchanges) e;
  PERFORM idgen_online._run_phase(plan, 'create');

  -- From here on the old rows are gone for good.
  IF EXISTS (SELECT FROM unnest(exchanges) e WHERE pg_relation_filenode(e.rel) <> e.final_file) THEN
    RAISE internal_error USING MESSAGE = 'a table did not end up with the storage meant for it';
  END IF;
  IF NOT rehearsal THEN
    PERFORM idgen_online._run_phase(plan, 'refresh');
    FOREACH exchange IN ARRAY exchanges LOOP
      EXECUTE format('DROP TABLE %s', exchange.stand_in);
    END LOOP;
    PERFORM idgen_online._drop_work_table(job.log);
    UPDATE idgen_online._job j
    SET log = NULL, last_statements = ARRAY(SELECT p.statement FROM unnest(plan) p WHERE p.phase = 'analyze')
    WHERE j.id = job.id;
    PERFORM idgen_online._check_no_export();
  END IF;
END
$$;
COMMENT ON FUNCTION idgen_online._swap IS
  'internal: alters the tables to bigint, and gives them the rows of their twins';

-- Whatever PostgreSQL or the library would refuse after hours of copying, it refuses here.
CREATE FUNCTION idgen_online._rehearse(job idgen_online._job, lock_timeout interval) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  detail text;
BEGIN
  PERFORM idgen_online._clone_indexes(c.rel, c.twin) FROM idgen_online._copy c WHERE c.job = job.id;
  PERFORM idgen_online._swap(job, lock_timeout, rehearsal => true);
  RAISE SQLSTATE 'U0RBK';
EXCEPTION
  WHEN SQLSTATE 'U0RBK' THEN
    NULL;
  WHEN lock_not_available OR deadlock_detected THEN
    RAISE;
  WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    PERFORM idgen_online._refuse(job.tbl, job.col, concat_ws(' ',
      format('A trial on empty tables failed: %s.', SQLERRM), nullif(detail, '')));
END
$$;
COMMENT ON FUNCTION idgen_online._rehearse IS 'internal: tries the swap with empty twins, and undoes it';
