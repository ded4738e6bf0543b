-- Carries out what plan.sql works out. Most calls find nothing to do, and take no more than a reader's locks.

-- The parent must be locked against all use. Queries queue behind a wait for that, so each wait is short.
CREATE FUNCTION idgen._lock_for_detaching(tbl regclass, wait interval) RETURNS boolean
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET lock_timeout = '100ms' AS $$
DECLARE
  deadline timestamptz := clock_timestamp() + wait;
BEGIN
  LOOP
    BEGIN
      EXECUTE format('LOCK TABLE ONLY %s IN ACCESS EXCLUSIVE MODE', tbl);
      RETURN true;
    EXCEPTION WHEN lock_not_available THEN
      EXIT WHEN clock_timestamp() >= deadline;
      PERFORM pg_sleep(0.1);
    END;
  END LOOP;
  RETURN false;
END
$$;
COMMENT ON FUNCTION idgen._lock_for_detaching(regclass, interval) IS 'internal: tries to lock a partitioned table';

-- A partition that cannot go must not keep the coming ones from being made.
CREATE FUNCTION idgen._retire_partition(tbl regclass, member regclass, drop_old boolean, dry_run boolean)
RETURNS SETOF text
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  statements text[] := ARRAY[format('ALTER TABLE %s DETACH PARTITION %s;', tbl, member)]
    || CASE WHEN drop_old THEN ARRAY[format('DROP TABLE %s;', member)] END;
  detail text;
BEGIN
  PERFORM idgen._as_role(idgen._owner(tbl), array_to_string(statements, ' ')) WHERE NOT dry_run;
  RETURN QUERY SELECT unnest(statements);
EXCEPTION WHEN foreign_key_violation OR dependent_objects_still_exist OR lock_not_available THEN
  GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
  RAISE WARNING '% is kept: %', member, SQLERRM USING DETAIL = detail;
END
$$;
COMMENT ON FUNCTION idgen._retire_partition IS 'internal: detaches or drops a partition, or says why not';

-- The SET clause gives the caller back the session's own lock_timeout.
CREATE FUNCTION idgen.maintain_partitions(
  tbl regclass, every interval, ahead integer DEFAULT 4, keep interval DEFAULT NULL,
  drop_old boolean DEFAULT false, dry_run boolean DEFAULT false, lock_timeout interval DEFAULT '3 s'
) RETURNS SETOF text
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' SET TimeZone = 'UTC' AS $$
DECLARE
  present timestamptz := clock_timestamp();
  cutoff timestamptz := present - keep;
  expired regclass[];
  step record;
BEGIN
  IF num_nulls(tbl, every, ahead, drop_old, dry_run, lock_timeout) > 0 THEN
    RAISE null_value_not_allowed USING MESSAGE = 'no argument but keep may be null';
  ELSIF ahead NOT BETWEEN 0 AND 1000 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'ahead must be between 0 and 1000';
  ELSIF cutoff > present THEN
    RAISE invalid_parameter_value USING MESSAGE = 'keep must not be negative';
  ELSIF keep < every OR keep < '1 day' AND keep <> date_trunc('hour', keep) THEN
    -- Almost surely a slip, and one that would retire every finished partition.
    RAISE invalid_parameter_value USING
      MESSAGE = format('keep is only %s seconds', trim_scale(extract(epoch FROM keep))),
      DETAIL = 'A number without a unit means seconds, and "m" means minutes.',
      HINT = 'Spell the unit out, as in ''6 months''. It must be at least every, and whole hours if less than a day.';
  ELSIF drop_old AND keep IS NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = 'drop_old needs keep, which says what is old';
  ELSIF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = tbl), 'USAGE') THEN
    RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', tbl);
  END IF;
  PERFORM idgen._check_lock_timeout(lock_timeout);
  PERFORM idgen._limit_lock_wait(lock_timeout);

  PERFORM idgen._partition_key(tbl), idgen._calendar_periods(every, 0, present);

  -- The first ID freezes the layout, on which the meaning of the bounds rests.
  PERFORM idgen._new_id() WHERE NOT dry_run AND pg_sequence_last_value('idgen.seal_shape') IS NULL;

  -- Retiring comes first, so that its waits hold no lock. Each half looks again under its lock, since
  -- another call may have come between.
  expired := ARRAY(SELECT idgen._expired_partitions(tbl, cutoff));
  IF dry_run OR expired = '{}' OR idgen._lock_for_detaching(tbl, lock_timeout) THEN
    RETURN QUERY
    SELECT idgen._retire_partition(tbl, p.member, drop_old, dry_run) FROM idgen._own_partitions(tbl) AS p
    WHERE expired <> '{}' AND p.member = ANY (expired);
  ELSE
    RAISE WARNING 'kept %, because table % is in use', array_to_string(expired, ', '), tbl
      USING HINT = 'A later call will try again.';
  END IF;

  IF NOT dry_run AND EXISTS (
    SELECT FROM idgen._partitions_to_create(tbl, every, ahead, present) WHERE statement IS NOT NULL)
  THEN
    EXECUTE format('LOCK TABLE ONLY %s IN SHARE UPDATE EXCLUSIVE MODE', tbl);
  END IF;
  FOR step IN SELECT * FROM idgen._partitions_to_create(tbl, every, ahead, present) LOOP
    IF step.warning IS NOT NULL THEN
      RAISE WARNING '%', step.warning;
      CONTINUE;
    END IF;
    RETURN NEXT step.statement;
    PERFORM idgen._run(step.statement, CASE WHEN NOT step.as_caller THEN idgen._owner(tbl) END) WHERE NOT dry_run;
  END LOOP;
EXCEPTION WHEN lock_not_available THEN
  RAISE lock_not_available USING
    MESSAGE = format('could not lock table %s or a related table within %s ms', tbl,
                     round(extract(epoch FROM lock_timeout) * 1000)),
    DETAIL = 'Nothing was changed.',
    HINT = 'Try again when the transactions that use it have ended, or pass a longer lock_timeout.';
END
$$;
COMMENT ON FUNCTION idgen.maintain_partitions(regclass, interval, integer, interval, boolean, boolean, interval) IS
  'makes a table''s coming partitions by the calendar, and retires its old ones';
