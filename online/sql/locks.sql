-- Bounded lock waits. _step() catches a timeout or a deadlock, and tries again later.

-- It begins with the order at which the last attempt of this call had arrived.
CREATE FUNCTION idgen_online._lock_all(rels regclass[], mode text, wait interval) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  learnt oid[] := nullif(current_setting('idgen_online_step.lock_order', true), '');
BEGIN
  PERFORM idgen._lock_all(ARRAY(SELECT r.rel FROM unnest(rels) WITH ORDINALITY r (rel)
                                ORDER BY array_position(learnt, r.rel::oid), r.ordinality), mode, wait);
END
$$;
COMMENT ON FUNCTION idgen_online._lock_all IS 'internal: locks relations, within one timeout';

-- Readers and writers go on under this lock, and do not queue behind it. Autovacuum gives way.
CREATE FUNCTION idgen_online._hold_off_ddl(rels regclass[]) RETURNS void
LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE RETURN idgen._lock_all(rels, 'ShareUpdateExclusiveLock', '500 ms');
COMMENT ON FUNCTION idgen_online._hold_off_ddl IS 'internal: locks relations against DDL and vacuum';

CREATE FUNCTION idgen_online._stop_writers(job idgen_online._job, lock_timeout interval) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  columns idgen._column[] := idgen_online._columns(job);
  tables regclass[] := ARRAY(SELECT r FROM unnest(idgen._changed_relations(columns, '{}')) r
                             WHERE r IN (SELECT n.rel FROM idgen_online._narrow_tables(columns) n));
BEGIN
  PERFORM idgen_online._hold_off_ddl(tables);
  PERFORM idgen_online._lock_all(tables, 'ShareRowExclusiveLock', lock_timeout);
END
$$;
COMMENT ON FUNCTION idgen_online._stop_writers IS 'internal: locks the tables of a widening against writes';

-- Null if there are none. Each attempt at the lock would stop readers again, and can fail a parallel dump.
CREATE FUNCTION idgen_online._lasting_users(job idgen_online._job, since timestamptz) RETURNS text
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  tables regclass[] := idgen._changed_relations(idgen_online._columns(job), '{}');
BEGIN
  RETURN (
    SELECT string_agg(idgen._process_name(a.pid), ', ' ORDER BY a.pid) FROM pg_stat_activity a
    WHERE a.xact_start < since AND a.datname = current_database() AND a.backend_type = 'client backend' AND a.pid <> pg_backend_pid()
      AND a.pid IN (SELECT l.pid FROM pg_locks l WHERE l.relation = ANY (tables)));
END
$$;
COMMENT ON FUNCTION idgen_online._lasting_users IS 'internal: who has kept a transaction on the tables open since that time';
