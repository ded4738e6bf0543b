-- A twin's rows bear the IDs of the transactions that copied them, so a snapshot would see the wrong ones.
-- Before the swap, therefore, writers begin to change both tables at once, and older snapshots are outwaited.

-- A transaction that committed just before the lock may have logged too much to copy while writers wait.
CREATE FUNCTION idgen_online._start_mirrors(job idgen_online._job, lock_timeout interval) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  most CONSTANT integer := 2000;
BEGIN
  PERFORM idgen_online._replay(job.log, '(0,0)', 10000);
  PERFORM idgen_online._stop_writers(job, lock_timeout);
  PERFORM idgen_online._check_unchanged(c) FROM idgen_online._copy c WHERE c.job = job.id;
  IF pg_relation_size(job.backlog) > 0 OR pg_relation_size(job.log) > pg_size_bytes('1 MB')
    OR (idgen_online._replay(job.log, '(0,0)', most)).taken = most
  THEN
    RAISE lock_not_available USING MESSAGE = 'too many changes arrived at the last moment';
  END IF;
  -- Dropping the old trigger would stop readers too. Creating the new one tells all sessions of both.
  UPDATE pg_trigger t SET tgenabled = 'D' FROM idgen_online._copy c
  WHERE c.job = job.id AND (t.tgrelid, t.tgfoid) = (c.rel, 'idgen_online._log_change'::regproc);
  PERFORM idgen_online._start_mirroring(c.key_index, job.log, idgen_online._twin_key_index(c))
  FROM idgen_online._copy c WHERE c.job = job.id;
  UPDATE idgen_online._copy c SET definition = idgen_online._definition(c.rel) WHERE c.job = job.id;
  UPDATE idgen_online._job j SET mirrored_since = pg_current_xact_id() WHERE j.id = job.id;
END
$$;
COMMENT ON FUNCTION idgen_online._start_mirrors IS 'internal: copies the last logged changes, and has writers make the next';

-- Null if there are none. While an older transaction is writing, in whatever database, even new snapshots
-- count as old, so then that one is named too.
CREATE FUNCTION idgen_online._older_snapshots(job idgen_online._job) RETURNS text
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  horizon numeric := pg_current_xact_id()::text::numeric - job.mirrored_since::text::numeric;
BEGIN
  PERFORM pg_stat_clear_snapshot();
  RETURN (
    SELECT string_agg(holder.name, ', ' ORDER BY holder.is_reader, holder.name) FROM (
      SELECT idgen._process_name(a.pid),
        age(a.backend_xmin) >= horizon AND (a.datname <> current_database()) IS NOT TRUE
      FROM pg_stat_activity a
      WHERE a.pid <> pg_backend_pid() AND a.pid NOT IN (SELECT v.pid FROM pg_stat_progress_vacuum v) AND a.backend_type <> 'autovacuum worker'
        AND (age(a.backend_xid) >= horizon OR age(a.backend_xmin) >= horizon AND (a.datname <> current_database()) IS NOT TRUE)
      UNION ALL  -- a logical slot that is being created is about to give out a snapshot
      SELECT format('replication slot %I', s.slot_name), true FROM pg_replication_slots s
      WHERE age(s.xmin) >= horizon OR s.database = current_database() AND s.confirmed_flush_lsn IS NULL
      UNION ALL
      SELECT format('prepared transaction %L', p.gid), false FROM pg_prepared_xacts p WHERE age(p.transaction) >= horizon
    ) holder (name, is_reader)
    HAVING bool_or(holder.is_reader));
END
$$;
COMMENT ON FUNCTION idgen_online._older_snapshots IS 'internal: who may still read with a snapshot from before the mirroring';
