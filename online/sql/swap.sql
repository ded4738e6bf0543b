-- The one transaction that stops readers: the tables become bigint, and get the rows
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

CREATE TYPE idgen_online._planned AS (phase text, statement text, role regrole);
COMMENT ON TYPE idgen_online._planned IS 'internal: one statement of the plan';

-- idgen's statements, and room for large values in the key's sequence.
CREATE FUNCTION idgen_online._plan(columns idgen._column[]) RETURNS idgen_online._planned[]
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(SELECT (s.phase, s.statement, s.role)::idgen_online._planned FROM idgen._widening_steps(columns) s)
    || ARRAY(
      SELECT ('alter', format('ALTER SEQUENCE %s AS bigint', own.seq), NULL)::idgen_online._planned
      FROM unnest(columns) n, idgen._own_sequences(n.tbl, n.col) own WHERE NOT idgen._is_identity(own));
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
      PERFORM idgen._run(planned.statement, planned.role);
    END IF;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_online._run_phase IS 'internal: runs the statements of one phase, in order';

-- The table seems empty while it is altered. What an event trigger inserts then would be lost, and so
-- would an UPDATE or a DELETE, which finds no row and leaves no trace but its lock.
CREATE FUNCTION idgen_online._refuse_event_writes(job idgen_online._job, tables regclass[], are_empty boolean) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM idgen_online._refuse(job.tbl, job.col, string_agg(format(
    'An event trigger writes to %s while it is altered. Disable it for the widening.', t), E'\n'))
  FROM unnest(tables) t
  WHERE are_empty AND pg_relation_size(t) > 0
    OR EXISTS (SELECT FROM pg_event_trigger e
               WHERE e.evtenabled <> 'D' AND e.evtname <> 'idgen_guard_foreign_keys'
                 AND e.evttags && '{ALTER TABLE,ALTER SEQUENCE}' IS NOT FALSE)
    AND t IN (SELECT l.relation FROM pg_locks l WHERE l.pid = pg_backend_pid()
                AND (l.mode = 'RowExclusiveLock' OR l.mode = 'AccessExclusiveLock' AND NOT are_empty));
END
$$;
COMMENT ON FUNCTION idgen_online._refuse_event_writes IS
  'internal: raises if an event trigger may have written to the tables in this transaction';

CREATE FUNCTION idgen_online._swap(job idgen_online._job, lock_timeout interval) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '500ms' AS $$
DECLARE
  columns idgen._column[] := idgen_online._columns(job);
  locked regclass[] := idgen._changed_relations(columns, '{}')
    || ARRAY(SELECT c.twin FROM idgen_online._copy c WHERE c.job = job.id) || job.log;
  exchanges idgen_online._exchange[];
  plan idgen_online._planned[];
BEGIN
  PERFORM idgen_online._hold_off_ddl(locked);
  IF columns <> idgen_online._columns(job) OR NOT locked @> idgen._changed_relations(columns, '{}') THEN
    RAISE lock_not_available USING MESSAGE = 'a table was altered at the last moment';
  END IF;
  PERFORM idgen_online._check_all_unchanged(job);
  PERFORM idgen_online._refuse(job.tbl, job.col, string_agg(p, E'\n'))
  FROM (SELECT idgen_online._problems(job) UNION ALL SELECT idgen_online._unchecked_rules(job)) found (p);

  plan := idgen_online._plan(columns);
  exchanges := ARRAY(
    SELECT idgen_online._prepare_exchange(t.rel, c.twin)
    FROM idgen_online._touched_tables(columns) t
    LEFT JOIN idgen_online._copy c ON c.rel = t.rel AND c.job = job.id
    WHERE t.emptied);
  PERFORM idgen_online._run_phase(plan, 'save');

  PERFORM idgen_online._lock_all(locked, 'AccessExclusiveLock', lock_timeout);
  PERFORM idgen._limit_lock_wait(lock_timeout);
  -- Dropping comes first, as it fires event triggers, which may write to the tables.
  PERFORM idgen_online._run_phase(plan, 'drop');
  PERFORM idgen_online._swap_storage(e.rel, e.stand_in) FROM unnest(exchanges) e;
  PERFORM idgen_online._run_phase(plan, 'alter');
  PERFORM idgen_online._refuse_event_writes(job, ARRAY(SELECT e.rel FROM unnest(exchanges) e), are_empty => true);
  PERFORM idgen_online._swap_storage(e.rel, e.successor) FROM unnest(exchanges) e;
  PERFORM idgen_online._run_phase(plan, 'create');

  -- From here on the old rows are gone for good.
  IF EXISTS (SELECT FROM unnest(exchanges) e WHERE pg_relation_filenode(e.rel) <> e.final_file) THEN
    RAISE internal_error USING MESSAGE = 'a table did not end up with the storage meant for it';
  END IF;
  PERFORM idgen_online._run_phase(plan, 'refresh');
  PERFORM idgen._run('DROP TABLE ' || string_agg(e.stand_in::text, ', ')) FROM unnest(exchanges) e HAVING count(*) > 0;
  PERFORM idgen_online._drop_work_table(job.log);
  UPDATE idgen_online._job j
  SET log = NULL, last_statements = ARRAY(SELECT p.statement FROM unnest(plan) p WHERE p.phase = 'analyze')
  WHERE j.id = job.id;
END
$$;
COMMENT ON FUNCTION idgen_online._swap IS
  'internal: alters the tables to bigint, and gives them the rows of their twins';
