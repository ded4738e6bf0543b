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
