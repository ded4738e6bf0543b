-- Bounded lock waits. adopt() and unadopt() have a SET lock_timeout clause, which gives the caller
-- back the session's own setting when they return.

CREATE FUNCTION idgen._check_lock_timeout(wait interval) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF wait NOT BETWEEN '1 ms' AND '1 day' THEN
    RAISE invalid_parameter_value USING MESSAGE = 'lock_timeout must be between 1 ms and 1 day';
  ELSIF wait > '1 min' THEN
    RAISE WARNING 'lock_timeout is % seconds', trim_scale(extract(epoch FROM wait)) USING
      DETAIL = 'Queries on a table queue for as long as its lock is awaited.',
      HINT = 'A number without a unit means seconds here. For milliseconds, write ''500 ms''.';
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._check_lock_timeout IS 'internal: refuses an unbounded wait, and warns of a long one';

CREATE FUNCTION idgen._limit_lock_wait(wait interval) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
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

CREATE FUNCTION idgen._dependent_relations(columns idgen._column[]) RETURNS SETOF regclass
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY SELECT d.rel FROM idgen._dependents(columns) d WHERE d.rel IS NOT NULL
  GROUP BY d.rel ORDER BY max(d.depth) FILTER (WHERE d.kind ~ 'view') DESC NULLS LAST, d.rel;
END
$$;
COMMENT ON FUNCTION idgen._dependent_relations IS
  'internal: the views and tables that a widening rebuilds something of, outermost view first';

-- LOCK refuses a materialized view, and on a view takes the tables beneath as well. Giving a relation to
-- its owner changes nothing and takes just the one lock. Waiting for one may let in a new dependent.
CREATE FUNCTION idgen._lock_dependents(columns idgen._column[], views_only boolean DEFAULT false) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  locked regclass[] := '{}';
  pending regclass[];
  rel regclass;
BEGIN
  LOOP
    pending := ARRAY(SELECT r FROM idgen._dependent_relations(columns) WITH ORDINALITY d (r)
                     JOIN pg_class c ON c.oid = r
                     WHERE r <> ALL (locked) AND (c.relkind IN ('v', 'm') OR NOT views_only) ORDER BY ordinality);
    EXIT WHEN pending = '{}';
    -- An old snapshot would miss the latest grants, definitions and rows.
    IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
      RAISE invalid_transaction_state USING
        MESSAGE = 'views, rules, policies and triggers can be rebuilt only under READ COMMITTED',
        HINT = 'Begin the transaction with BEGIN ISOLATION LEVEL READ COMMITTED.';
    END IF;
    FOREACH rel IN ARRAY pending LOOP
      EXECUTE (SELECT format('ALTER TABLE %s OWNER TO %s', rel, c.relowner::regrole) FROM pg_class c WHERE c.oid = rel);
    END LOOP;
    locked := locked || pending;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._lock_dependents IS 'internal: locks what a widening rebuilds, against all use';

-- ALTER TYPE also locks both ends of each foreign key of the columns. Taking the locks in the order of
-- queries and inserts, views before tables and children before parents, avoids most deadlocks.
CREATE FUNCTION idgen._lock_for_widening(columns idgen._column[], wait interval) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM idgen._lock_dependents(columns, views_only => true);
  PERFORM idgen._lock_families(exclusive => true, wait => wait, tables => ARRAY(
    SELECT t.id::regclass
    FROM unnest(columns) c, idgen._family(c.tbl) f, LATERAL (
      SELECT c.tbl::oid, 0
      UNION ALL
      SELECT ends.* FROM pg_depend d JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid),
        LATERAL (VALUES (k.conrelid, -1), (k.confrelid, 1)) ends
      WHERE (d.refclassid, d.refobjid, d.refobjsubid)
          = ('pg_class'::regclass, f.member, idgen._column_number(f.member, c.col))
        AND k.contype = 'f') t (id, height)
    GROUP BY t.id ORDER BY min(t.height) + max(t.height), t.id));
END
$$;
COMMENT ON FUNCTION idgen._lock_for_widening IS 'internal: locks the views and tables that a widening changes';
