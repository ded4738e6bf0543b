-- Bounded lock waits. adopt() and unadopt() have a SET lock_timeout clause, which gives the caller
-- back the session's own setting when they return.

CREATE FUNCTION idgen._limit_lock_wait(wait interval) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF wait NOT BETWEEN '1 ms' AND '1 day' THEN
    RAISE invalid_parameter_value USING MESSAGE = 'lock_timeout must be between 1 ms and 1 day';
  END IF;
  PERFORM set_config('lock_timeout', ceil(extract(epoch FROM wait) * 1000)::text, true);
END
$$;
COMMENT ON FUNCTION idgen._limit_lock_wait IS 'internal: sets lock_timeout for the calling function';

-- PostgreSQL's timeout is for each lock. Here the tables share one, as the first stays locked while
-- the others are awaited.
CREATE FUNCTION idgen._lock_families(tables regclass[], exclusive boolean, wait interval)
RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  deadline timestamptz := clock_timestamp() + wait;
  member regclass;
BEGIN
  FOR member IN
    SELECT f.member
    FROM unnest(tables) WITH ORDINALITY t (root, position), idgen._family(t.root) f
    JOIN pg_class c ON c.oid = f.member AND c.relkind <> 'f'
    WHERE idgen._is_owner(f.member)
    ORDER BY t.position, f.depth, f.member
  LOOP
    PERFORM idgen._limit_lock_wait(least(greatest(deadline - clock_timestamp(), '1 ms'), wait));
    EXECUTE format('LOCK TABLE ONLY %s IN %s EXCLUSIVE MODE', member,
                   CASE WHEN exclusive THEN 'ACCESS' ELSE 'SHARE UPDATE' END);
  END LOOP;
  PERFORM idgen._limit_lock_wait(wait);
EXCEPTION WHEN lock_not_available THEN
  RAISE lock_not_available USING
    MESSAGE = format('could not lock table %s within %s ms', member, round(extract(epoch FROM wait) * 1000)),
    DETAIL = 'Nothing was changed.',
    HINT = 'Try again when the transactions that use it have ended, or pass a longer lock_timeout.';
END
$$;
COMMENT ON FUNCTION idgen._lock_families IS
  'internal: locks tables and their descendants, against all use or only against DDL and vacuum';
