-- Bounded lock waits. _step() catches a timeout or a deadlock, and tries again later.

-- The relations share one timeout, as the first stays locked while the others are awaited.
CREATE FUNCTION idgen_online._lock_all(rels regclass[], mode text, wait interval) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '1ms' AS $$
DECLARE
  deadline timestamptz := clock_timestamp() + wait;
  rel regclass;
BEGIN
  FOREACH rel IN ARRAY rels LOOP
    PERFORM idgen._limit_lock_wait(least(greatest(deadline - clock_timestamp(), '1 ms'), wait));
    PERFORM idgen_online._lock(rel, mode);
  END LOOP;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
  RAISE lock_not_available USING MESSAGE = format('%s is in use', rel);
END
$$;
COMMENT ON FUNCTION idgen_online._lock_all IS 'internal: locks relations in turn, within one timeout';

-- Readers and writers go on under this lock, and do not queue behind it. Autovacuum gives way.
CREATE FUNCTION idgen_online._hold_off_ddl(rels regclass[]) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM idgen_online._lock_all(rels, 'ShareUpdateExclusiveLock', '500 ms');
END
$$;
COMMENT ON FUNCTION idgen_online._hold_off_ddl IS 'internal: locks relations against DDL and vacuum';

-- A statement locks a partitioned table before its partitions. In which order an application
-- takes its tables is not known, so each attempt tries another.
CREATE FUNCTION idgen_online._in_locking_order(tables regclass[]) RETURNS regclass[]
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  seed bigint := random() * 1e9;
BEGIN
  RETURN ARRAY(
    SELECT t FROM unnest(tables) t
    ORDER BY hashoidextended(coalesce(pg_partition_root(t), t), seed),
      (SELECT count(*) FROM pg_partition_ancestors(t)), t);
END
$$;
COMMENT ON FUNCTION idgen_online._in_locking_order IS
  'internal: tables in a random order, but parents before their partitions';
