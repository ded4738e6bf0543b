-- The twin of a table: creating, filling and indexing it, and following the table's changes.

-- Once a twin is verified, nothing else would notice that someone emptied it or a log, say for the space.
CREATE FUNCTION idgen_online._guard_work_table() RETURNS trigger
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF current_setting('idgen_online._in_step', true) IS DISTINCT FROM 'on' THEN
    RAISE object_in_use USING MESSAGE = format('%s is part of an unfinished widening', TG_RELID::regclass),
      HINT = 'To remove it, call idgen_online.abort() for the key that idgen_online.progress names.';
  END IF;
  RETURN NULL;
END
$$;
COMMENT ON FUNCTION idgen_online._guard_work_table IS 'internal: lets only a step change a twin or a log';

CREATE FUNCTION idgen_online._create_work_table(model regclass, table_name name, widened smallint[])
RETURNS regclass
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  clone regclass := idgen_online._clone(model, table_name, widened);
BEGIN
  EXECUTE format('CREATE TRIGGER guard BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s '
                 'EXECUTE FUNCTION idgen_online._guard_work_table()', clone);
  -- A twin lacks the policies of its table, so it shows no rows to anyone whom those bind.
  EXECUTE format('ALTER TABLE %s SET (autovacuum_enabled = false), ENABLE ALWAYS TRIGGER guard, '
                 'ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', clone);
  EXECUTE format('ALTER EXTENSION idgen_online ADD TABLE %s', clone);
  -- Logical decoding passes over a table with this mark, which CLUSTER gives to its own copy.
  UPDATE pg_class c SET relrewrite = model WHERE c.oid = clone;
  RETURN clone;
END
$$;
COMMENT ON FUNCTION idgen_online._create_work_table IS
  'internal: creates a twin or a log, which no dump holds and DROP EXTENSION removes';

CREATE FUNCTION idgen_online._drop_work_table(rel regclass) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  EXECUTE format('ALTER EXTENSION idgen_online DROP TABLE %s', rel);
  EXECUTE format('DROP TABLE %s', rel);
END
$$;
COMMENT ON FUNCTION idgen_online._drop_work_table IS 'internal: drops a twin or a log';

CREATE FUNCTION idgen_online._cloned_index(original regclass, clone regclass) RETURNS regclass
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN to_regclass(format('idgen_online.index_%s_%s', original::oid, clone::oid));
END
$$;
COMMENT ON FUNCTION idgen_online._cloned_index IS
  'internal: the index on a clone that stands for an index of its table, or null';

-- The library's functions are strict: given a null, they would copy nothing and find no difference.
CREATE FUNCTION idgen_online._twin_key_index(copy idgen_online._copy) RETURNS regclass
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  twin_index regclass := idgen_online._cloned_index(copy.key_index, copy.twin);
BEGIN
  IF twin_index IS NULL THEN
    PERFORM idgen_online._give_up(format('The copy of %s has lost its index.', copy.rel));
  END IF;
  RETURN twin_index;
END
$$;
COMMENT ON FUNCTION idgen_online._twin_key_index IS
  'internal: the index by which the rows of a twin are found; gives up if it is gone';

CREATE FUNCTION idgen_online._clone_index(original regclass, clone regclass) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp
SET standard_conforming_strings = on SET array_nulls = on AS $$
BEGIN
  PERFORM idgen_online._build_index(original, clone, idgen._definition('pg_class'::regclass, original),
                                    format('index_%s_%s', original::oid, clone::oid)::name);
END
$$;
COMMENT ON FUNCTION idgen_online._clone_index IS 'internal: builds an index of a table on its clone';

CREATE FUNCTION idgen_online._clone_indexes(rel regclass, clone regclass) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  PERFORM idgen_online._clone_index(i.indexrelid, clone) FROM pg_index i WHERE i.indrelid = rel;
END
$$;
COMMENT ON FUNCTION idgen_online._clone_indexes IS 'internal: builds all indexes of a table on its clone';

CREATE FUNCTION idgen_online._copy_batch(job idgen_online._job, batch_size integer) RETURNS boolean
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  copy idgen_online._copy;
  batch record;
BEGIN
  SELECT * INTO copy FROM idgen_online._copy c
  WHERE c.job = job.id AND c.next_block < c.end_block ORDER BY c.rel LIMIT 1;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  PERFORM idgen_online._check_unchanged(copy);
  -- Bounded in blocks too, as a bloated table may have long stretches without a row.
  batch := idgen_online._copy_blocks(copy.rel, copy.twin, copy.next_block,
                                     least(copy.end_block, copy.next_block + batch_size), batch_size);
  UPDATE idgen_online._copy c
  SET next_block = batch.next_block, rows_done = c.rows_done + batch.copied_rows
  WHERE c.rel = copy.rel;
  RETURN true;
END
$$;
COMMENT ON FUNCTION idgen_online._copy_batch IS 'internal: copies a batch; false if none was left';

CREATE FUNCTION idgen_online._build_next_index(job idgen_online._job) RETURNS boolean
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  next record;
BEGIN
  SELECT c AS copy, i.indexrelid INTO next
  FROM idgen_online._copy c JOIN pg_index i ON i.indrelid = c.rel
  WHERE c.job = job.id AND idgen_online._cloned_index(i.indexrelid, c.twin) IS NULL
  ORDER BY c.rel, i.indexrelid LIMIT 1;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  PERFORM idgen_online._check_unchanged(next.copy);
  PERFORM idgen_online._clone_index(next.indexrelid, (next.copy).twin);
  RETURN true;
END
$$;
COMMENT ON FUNCTION idgen_online._build_next_index IS
  'internal: builds one index on a twin; false if none was left';

-- The entries go in the transaction that copies their rows, so a crash loses none.
CREATE FUNCTION idgen_online._replay(log regclass, start tid, most integer,
                                     OUT taken integer, OUT last tid)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
  changed record;
  copy idgen_online._copy;
BEGIN
  taken := 0;
  FOR changed IN EXECUTE format(
    'WITH entry AS (
       DELETE FROM %1$s WHERE ctid = ANY (ARRAY(SELECT ctid FROM %1$s WHERE ctid > $1 LIMIT $2))
       RETURNING ctid AS place, rel, key)
     SELECT rel, array_agg(DISTINCT key) AS keys, count(*) AS entries, max(place) AS last
     FROM entry GROUP BY rel', log) USING start, most
  LOOP
    SELECT * INTO STRICT copy FROM idgen_online._copy c WHERE c.rel = changed.rel;
    PERFORM idgen_online._check_unchanged(copy);
    PERFORM idgen_online._copy_keys(copy.key_index, idgen_online._twin_key_index(copy), changed.keys);
    taken := taken + changed.entries;
    last := greatest(last, changed.last);
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen_online._replay IS
  'internal: takes entries from a log, and copies their rows again';

-- The last replay reads the whole log while writers wait, dead entries too. So a log that has grown large is
-- exchanged for an empty one, and worked off as the backlog.
CREATE FUNCTION idgen_online._catch_up(job idgen_online._job, lock_timeout interval) RETURNS boolean
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  batch CONSTANT integer := 10000;
  small_log CONSTANT bigint := pg_size_bytes('256 kB');
  replayed record;
BEGIN
  IF pg_relation_size(job.backlog) > 0 THEN
    replayed := idgen_online._replay(job.backlog, job.backlog_position, batch);
    -- Only a pass from the beginning that finds nothing proves that it is empty.
    IF replayed.taken = 0 AND job.backlog_position = '(0,0)' THEN
      -- Logical decoding would report a TRUNCATE.
      PERFORM idgen_online._drop_work_table(job.backlog);
      job.backlog := idgen_online._create_work_table('idgen_online._log', format('backlog_%s', job.id)::name, '{}');
    END IF;
    UPDATE idgen_online._job j SET backlog = job.backlog, backlog_position = coalesce(replayed.last, '(0,0)')
    WHERE j.id = job.id;
    RETURN false;
  ELSIF pg_relation_size(job.log) > small_log THEN
    PERFORM idgen_online._lock_all(ARRAY[job.backlog, job.log], 'AccessExclusiveLock', lock_timeout);
    PERFORM idgen_online._swap_storage(job.log, job.backlog);
    RETURN false;
  END IF;
  RETURN (idgen_online._replay(job.log, '(0,0)', batch)).taken < batch;
END
$$;
COMMENT ON FUNCTION idgen_online._catch_up IS
  'internal: replays a batch of changes; true if the twins have all that was logged before';

-- The backlog must be empty. The keys and the table are read by one statement, with one snapshot.
CREATE FUNCTION idgen_online._verify_next(job idgen_online._job) RETURNS boolean
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  copy idgen_online._copy;
  difference text;
BEGIN
  SELECT * INTO copy FROM idgen_online._copy c
  WHERE c.job = job.id AND NOT c.verified ORDER BY c.rel LIMIT 1;
  IF NOT FOUND THEN
    RETURN false;
  END IF;
  PERFORM idgen_online._check_unchanged(copy);
  EXECUTE format('SELECT idgen_online._verify($1, $2, ARRAY(SELECT DISTINCT key FROM %s WHERE rel = $3))',
                 job.log)
  INTO difference USING copy.key_index, idgen_online._twin_key_index(copy), copy.rel;
  IF difference IS NOT NULL THEN
    PERFORM idgen_online._check_unchanged(copy);
    PERFORM idgen_online._give_up(format('The copy of %s %s.', copy.rel, difference));
  END IF;
  UPDATE idgen_online._copy c SET verified = true WHERE c.rel = copy.rel;
  RETURN true;
END
$$;
COMMENT ON FUNCTION idgen_online._verify_next IS
  'internal: compares one twin with its table, by count and hash; false if none was left';
