-- Which tables take part, and what forbids a widening. idgen says which columns must
-- widen and what depends on them; this file adds only what copying demands.

CREATE FUNCTION idgen_online._columns(job idgen_online._job) RETURNS idgen._column[]
LANGUAGE plpgsql STABLE PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN idgen._columns_to_widen(job.tbl, job.col, ARRAY(
    SELECT reached FROM unnest(job.reference_tables, job.reference_columns) r (tbl, col), idgen._reached_columns(r.tbl, r.col) reached));
END
$$;
COMMENT ON FUNCTION idgen_online._columns IS 'internal: the columns of a widening that are still narrow';

CREATE FUNCTION idgen_online._narrow_tables(columns idgen._column[])
RETURNS TABLE (rel regclass, has_rows boolean, widened smallint[])
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT f.member, (SELECT c.relkind <> 'p' FROM pg_class c WHERE c.oid = f.member),
    array_agg(DISTINCT (SELECT a.attnum FROM pg_attribute a
                        WHERE a.attrelid = f.member AND a.attname = n.col))
  FROM unnest(columns) n, idgen._family(n.tbl) f
  GROUP BY f.member;
END
$$;
COMMENT ON FUNCTION idgen_online._narrow_tables IS
  'internal: the tables and partitions that have those columns, and their numbers in each';

-- ALTER TYPE makes each foreign key on a widened column anew. That locks the tables at both its
-- ends, and checks the rows of the one that refers. So that one must seem empty meanwhile, even if
-- it is bigint already.
CREATE FUNCTION idgen_online._touched_tables(columns idgen._column[])
RETURNS TABLE (rel regclass, emptied boolean)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 3 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT t.id, bool_or(t.is_read) AND (SELECT c.relkind <> 'p' FROM pg_class c WHERE c.oid = t.id)
  FROM idgen_online._narrow_tables(columns) n, LATERAL (
    SELECT n.rel, true
    UNION ALL
    SELECT ends.*
    FROM pg_depend d JOIN pg_constraint k ON k.oid = d.objid AND k.contype = 'f',
      LATERAL (VALUES (k.conrelid::regclass, true), (k.confrelid::regclass, false)) ends
    WHERE d.classid = 'pg_constraint'::regclass AND d.refclassid = 'pg_class'::regclass
      AND d.refobjid = n.rel AND d.refobjsubid = ANY (n.widened)
  ) t (id, is_read)
  GROUP BY t.id;
END
$$;
COMMENT ON FUNCTION idgen_online._touched_tables IS
  'internal: the tables that ALTER TYPE locks, and whether it would read their rows';

CREATE FUNCTION idgen_online._key_index(rel regclass) RETURNS regclass
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT i.indexrelid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid
    WHERE i.indrelid = rel AND i.indisunique AND i.indisvalid AND i.indpred IS NULL
      AND i.indexprs IS NULL AND c.relam = (SELECT m.oid FROM pg_am m WHERE m.amname = 'btree')
      AND NOT EXISTS (
        SELECT FROM pg_attribute a
        WHERE a.attrelid = rel AND a.attnum = ANY (i.indkey[:i.indnkeyatts - 1]) AND NOT a.attnotnull)
    ORDER BY i.indisprimary DESC, i.indnkeyatts, i.indexrelid LIMIT 1);
END
$$;
COMMENT ON FUNCTION idgen_online._key_index IS
  'internal: the index by which changed rows are found again, or null';

CREATE FUNCTION idgen_online._problems(job idgen_online._job) RETURNS SETOF text
LANGUAGE plpgsql VOLATILE PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  columns idgen._column[] := idgen_online._columns(job);
BEGIN
  RETURN QUERY SELECT concat_ws(' ', o.problem, o.fix) FROM idgen._width_obstacles(columns) o WHERE o.kind <> 'narrow';

  IF current_setting('wal_level') = 'minimal' THEN
    RETURN NEXT 'The server runs with wal_level = minimal. Set it to replica.';
  END IF;
  RETURN QUERY
  SELECT format('Publication %I would publish the copies, and so stop its subscribers. '
                'Publish the tables by name or by schema instead.', p.pubname)
  FROM pg_publication p
  WHERE p.puballtables OR p.oid IN (SELECT s.pnpubid FROM pg_publication_namespace s
                                    WHERE s.pnnspid = 'idgen_online'::regnamespace);

  RETURN QUERY
  SELECT problem
  FROM idgen_online._touched_tables(columns) t
  JOIN pg_class c ON c.oid = t.rel
  LEFT JOIN idgen_online._narrow_tables(columns) n USING (rel),
  LATERAL (
    SELECT CASE
      WHEN c.relpersistence = 't' THEN format('%s is a temporary table.', t.rel)
      WHEN c.relkind = 'f' THEN format('%s is a foreign table.', t.rel)
      WHEN c.relam <> (SELECT m.oid FROM pg_am m WHERE m.amname = 'heap')
        THEN format('%s does not use the access method heap.', t.rel)
      WHEN n.rel IS NOT NULL AND idgen_online._key_index(t.rel) IS NULL
        THEN format('%s has no key by which to follow its rows. Give it a primary key, or a unique '
                    'index on columns that are NOT NULL.', t.rel)
    END
    UNION ALL
    SELECT format('Index %s is not valid. Drop it or rebuild it.', i.indexrelid::regclass)
    FROM pg_index i WHERE i.indrelid = t.rel AND NOT i.indisvalid
    UNION ALL
    SELECT format('%s is being copied for %s.%I. Finish or abort that first.', t.rel, j.tbl, j.col)
    FROM idgen_online._copy other JOIN idgen_online._job j ON j.id = other.job
    WHERE other.rel = n.rel AND j.id <> ($1).id
  ) found (problem)
  WHERE t.emptied AND problem IS NOT NULL
  ORDER BY t.rel;
END
$$;
COMMENT ON FUNCTION idgen_online._problems IS 'internal: why a column cannot be widened online';

CREATE FUNCTION idgen_online._refuse(tbl regclass, col name, problems text) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RAISE object_not_in_prerequisite_state USING
    MESSAGE = format('cannot widen column %s.%I online', tbl, col), DETAIL = problems,
    HINT = 'No table was changed. Resolve that, then call again.';
END
$$;
COMMENT ON FUNCTION idgen_online._refuse IS 'internal: raises, unless problems is null';

-- OIDs stand for definitions, which read the same under any setting. The trigger's xmin shows that
-- it was disabled for a while, even if it is enabled again. An index may be rebuilt because its function has changed.
CREATE FUNCTION idgen_online._definition(rel regclass) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN (
    SELECT ROW(c.relfilenode, c.relowner, c.reltablespace,
      (SELECT toast.reloptions FROM pg_class toast WHERE toast.oid = c.reltoastrelid),
      ARRAY(SELECT ROW(a.attname, a.atttypid, a.atttypmod, a.attcollation, a.attgenerated,
                       a.attstorage, a.attcompression)
            FROM pg_attribute a WHERE a.attrelid = rel AND a.attnum > 0 ORDER BY a.attnum),
      ARRAY(SELECT ROW(x.oid, x.relfilenode, x.reltablespace, x.reloptions)
            FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid
            WHERE i.indrelid = rel ORDER BY x.oid),
      ARRAY(SELECT ROW(t.oid, t.xmin) FROM pg_trigger t
            WHERE t.tgrelid = rel AND t.tgfoid = ANY ('{idgen_online._log_change,idgen_online._mirror_change}'::regproc[])
            ORDER BY t.oid))::text
    FROM pg_class c WHERE c.oid = rel);
END
$$;
COMMENT ON FUNCTION idgen_online._definition IS
  'internal: all of a table that must stay the same while it is copied';

-- Only the lock keeps the answer true.
CREATE FUNCTION idgen_online._check_unchanged(copy idgen_online._copy) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM idgen._lock_all(ARRAY[copy.rel], 'AccessShareLock', '500 ms');
  IF idgen_online._definition(copy.rel) IS DISTINCT FROM copy.definition THEN
    PERFORM idgen_online._give_up(
      format('Table %s was altered, truncated, rewritten, reindexed or dropped meanwhile.', copy.rel));
  END IF;
END
$$;
COMMENT ON FUNCTION idgen_online._check_unchanged IS
  'internal: locks a table against rewrites, and gives up if DDL has changed it';

CREATE FUNCTION idgen_online._check_all_unchanged(job idgen_online._job) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  newcomer regclass;
BEGIN
  PERFORM idgen_online._check_unchanged(c) FROM idgen_online._copy c WHERE c.job = job.id;
  SELECT rel INTO newcomer
  FROM (SELECT * FROM idgen_online._narrow_tables(idgen_online._columns(job))
        WHERE has_rows) n
  FULL JOIN (SELECT * FROM idgen_online._copy c WHERE c.job = job.id) c USING (rel)
  WHERE n.widened IS DISTINCT FROM c.widened;
  IF FOUND THEN
    PERFORM idgen_online._give_up(
      format('A foreign key or a partition came or went meanwhile, which affects %s.', newcomer));
  END IF;
  IF job.mirrored_since IS NOT NULL THEN
    EXECUTE format('SELECT rel FROM %s LIMIT 1', job.log) INTO newcomer;
    PERFORM idgen_online._give_up('Table ' || newcomer || ' was altered for a while.');
  END IF;
END
$$;
COMMENT ON FUNCTION idgen_online._check_all_unchanged IS
  'internal: gives up unless the copies are still those of the tables that must widen';

-- _step() catches this SQLSTATE, which never reaches a client.
CREATE FUNCTION idgen_online._give_up(reason text) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RAISE SQLSTATE 'U0STP' USING MESSAGE = reason;
END
$$;
COMMENT ON FUNCTION idgen_online._give_up IS
  'internal: ends the step, and has the copies discarded; does nothing if reason is null';
