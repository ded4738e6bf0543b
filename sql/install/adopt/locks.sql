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

CREATE FUNCTION idgen._try_locks(rels regclass[], mode text, deadline timestamptz) RETURNS oid[]
AS 'MODULE_PATHNAME', 'idgen_try_locks' LANGUAGE c VOLATILE STRICT PARALLEL UNSAFE;
COMMENT ON FUNCTION idgen._try_locks IS 'internal: locks relations, and gives way in a deadlock; null if it succeeds';

CREATE FUNCTION idgen._process_name(pid integer) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
  SELECT concat('process ', $1, ' (' || nullif(concat_ws(', ', nullif(a.application_name, ''), 'role ' || a.usesysid::regrole,
                                                          'since ' || date_trunc('second', a.xact_start)), '') || ')')
  FROM (SELECT) always LEFT JOIN pg_stat_get_activity($1) a ON true
$$;
COMMENT ON FUNCTION idgen._process_name IS 'internal: a session, as far as the caller may see it';

-- PostgreSQL's timeout is for each lock. Here the relations share one, as the first stays locked while the
-- others are awaited. The error's field CONSTRAINT has a better order for the next attempt.
CREATE FUNCTION idgen._lock_all(rels regclass[], mode text, wait interval) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  failed oid[] := idgen._try_locks(rels, mode, clock_timestamp() + wait);
BEGIN
  IF failed IS NOT NULL THEN
    RAISE lock_not_available USING
      MESSAGE = format('could not lock %s within %s ms', coalesce(pg_describe_object('pg_class'::regclass, failed[1], 0), failed[1]::text),
                       round(extract(epoch FROM wait) * 1000)),
      DETAIL = concat('Nothing was changed.', (
        SELECT ' It is in use by ' || string_agg(DISTINCT CASE WHEN l.pid IS NULL THEN 'a prepared transaction'
                                                            ELSE idgen._process_name(l.pid) END, ', ') || '.'
        FROM pg_locks l JOIN pg_database d ON d.oid = l.database AND d.datname = current_database()
        WHERE l.relation = failed[1] AND l.granted AND l.pid IS DISTINCT FROM pg_backend_pid())),
      HINT = 'Try again when the transactions that use it have ended, or pass a longer lock_timeout.',
      CONSTRAINT = failed::text;
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._lock_all IS 'internal: locks relations, within one timeout';

CREATE FUNCTION idgen._owned_families(VARIADIC tables regclass[]) RETURNS regclass[]
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN ARRAY(SELECT f.member FROM unnest(tables) WITH ORDINALITY t (root, position), idgen._family(t.root) f
               WHERE idgen._is_owner(f.member) GROUP BY f.member ORDER BY min(ARRAY[t.position, f.depth]), f.member);
END
$$;
COMMENT ON FUNCTION idgen._owned_families IS 'internal: those of some relations and their descendants that the caller may lock';

-- Reads and writes go on under this lock. Two callers queue here, and so do not deadlock later.
CREATE FUNCTION idgen._hold_off_ddl(tbl regclass, wait interval) RETURNS void
LANGUAGE sql VOLATILE STRICT PARALLEL UNSAFE
RETURN idgen._lock_all(idgen._owned_families(tbl), 'ShareUpdateExclusiveLock', wait);
COMMENT ON FUNCTION idgen._hold_off_ddl IS 'internal: locks a table and its descendants against DDL and vacuum';

CREATE FUNCTION idgen._dependent_relations(columns idgen._column[]) RETURNS SETOF regclass
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY SELECT d.rel FROM idgen._dependents(columns) d WHERE d.rel IS NOT NULL
  GROUP BY d.rel ORDER BY max(d.depth) FILTER (WHERE d.kind ~ 'view') DESC NULLS LAST, d.rel;
END
$$;
COMMENT ON FUNCTION idgen._dependent_relations IS
  'internal: the views and tables that a widening rebuilds something of, outermost view first';

-- ALTER TYPE also locks both ends of each foreign key of the columns. The order is that of queries and
-- inserts: views before tables, children before parents, and then sequences.
CREATE FUNCTION idgen._changed_relations(widened idgen._column[], keys idgen._column[]) RETURNS regclass[]
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  tables regclass[] := ARRAY(
    SELECT t.id::regclass
    FROM unnest(widened) c, idgen._family(c.tbl) f, LATERAL (
      SELECT c.tbl::oid, 0
      UNION ALL
      SELECT ends.* FROM pg_depend d JOIN pg_constraint k ON (k.tableoid, k.oid) = (d.classid, d.objid),
        LATERAL (VALUES (k.conrelid, -1), (k.confrelid, 1)) ends
      WHERE (d.refclassid, d.refobjid, d.refobjsubid) = ('pg_class'::regclass, f.member, idgen._column_number(f.member, c.col))
        AND k.contype = 'f') t (id, height)
    GROUP BY t.id ORDER BY min(t.height) + max(t.height), pg_partition_root(t.id) <> t.id, t.id);
BEGIN
  RETURN idgen._owned_families(VARIADIC
    ARRAY(SELECT r FROM idgen._dependent_relations(widened) r WHERE r <> ALL (tables)) || tables
    || ARRAY(SELECT k.tbl FROM unnest(keys) k)
    || ARRAY(SELECT own.seq FROM unnest(widened || keys) c, idgen._all_sequences(c.tbl, c.col) own));
END
$$;
COMMENT ON FUNCTION idgen._changed_relations IS 'internal: all that widening some columns and moving some keys will lock';

-- Waiting for a lock may let in a new dependent, so this looks again.
CREATE FUNCTION idgen._lock_for_change(widened idgen._column[], keys idgen._column[], wait interval) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  locked regclass[] := '{}';
  wanted regclass[];
BEGIN
  LOOP
    wanted := idgen._changed_relations(widened, keys);
    EXIT WHEN locked @> wanted;
    PERFORM idgen._lock_all(wanted, 'AccessExclusiveLock', wait);
    locked := locked || wanted;
  END LOOP;
  -- An old snapshot would miss the latest grants, definitions and rows.
  IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') AND EXISTS (SELECT FROM idgen._dependent_relations(widened)) THEN
    RAISE invalid_transaction_state USING
      MESSAGE = 'views, rules, policies and triggers can be rebuilt only under READ COMMITTED',
      HINT = 'Begin the transaction with BEGIN ISOLATION LEVEL READ COMMITTED.';
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._lock_for_change IS 'internal: locks all of that, against all use';
