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
  statements text[];
  warnings text[];
  line text;
  locked boolean := false;
BEGIN
  IF num_nulls(tbl, every, ahead, drop_old, dry_run, lock_timeout) > 0 THEN
    RAISE null_value_not_allowed USING MESSAGE = 'no argument but keep may be null';
  ELSIF ahead NOT BETWEEN 0 AND 1000 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'ahead must be between 0 and 1000';
  ELSIF cutoff > present THEN
    RAISE invalid_parameter_value USING MESSAGE = 'keep must not be negative';
  ELSIF keep < '1 day' AND keep <> date_trunc('hour', keep) THEN
    -- Almost surely a slip, and one that would retire every finished partition.
    RAISE invalid_parameter_value USING
      MESSAGE = format('keep is only %s seconds', trim_scale(extract(epoch FROM keep))),
      DETAIL = 'A number without a unit means seconds, and "m" means minutes.',
      HINT = 'Spell the unit out, as in ''6 months''. Less than a day must be whole hours.';
  ELSIF drop_old AND keep IS NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = 'drop_old needs keep, which says what is old';
  ELSIF NOT pg_has_role((SELECT relowner FROM pg_class WHERE oid = tbl), 'USAGE') THEN
    RAISE insufficient_privilege USING MESSAGE = format('must be owner of table %s', tbl);
  END IF;
  PERFORM idgen._check_lock_timeout(lock_timeout);
  PERFORM idgen._limit_lock_wait(lock_timeout);

  -- Most calls find nothing to do, and must not block the table. The others plan again under the
  -- lock, since another call or a row for the default partition may have come between.
  LOOP
    SELECT array_agg(statement) FILTER (WHERE statement IS NOT NULL),
           array_agg(warning) FILTER (WHERE warning IS NOT NULL)
    INTO statements, warnings
    FROM (SELECT * FROM idgen._partitions_to_create(tbl, every, ahead, present)
          UNION ALL
          SELECT * FROM idgen._partitions_to_retire(tbl, cutoff, drop_old)) AS plan;
    EXIT WHEN locked OR dry_run OR statements IS NULL;
    EXECUTE format('LOCK TABLE ONLY %s IN ACCESS EXCLUSIVE MODE', tbl);
    locked := true;
  END LOOP;

  FOREACH line IN ARRAY coalesce(warnings, '{}') LOOP
    RAISE WARNING '%', line;
  END LOOP;
  FOREACH line IN ARRAY coalesce(statements, '{}') LOOP
    IF NOT dry_run THEN
      EXECUTE line;
    END IF;
    RETURN NEXT line;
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

