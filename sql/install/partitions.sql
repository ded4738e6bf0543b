-- idgen.maintain_partitions() turns calendar periods into ranges of IDs, subtracts the ranges of the
-- partitions that exist, and makes what is left. It keeps no table of settings and moves no row. A
-- partition counts as its own only while the partition's comment names its present range, so a lost
-- comment can keep a partition but never drop one.

-- The IDs whose times lie from one instant up to another. The largest bigint is never issued.
CREATE FUNCTION idgen._ids_between(starts timestamptz, ends timestamptz) RETURNS int8range
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
  SELECT int8range(coalesce(idgen._first_id(starts, true), 9223372036854775807),
                   coalesce(idgen._first_id(ends, true), 9223372036854775807))
$$;
COMMENT ON FUNCTION idgen._ids_between(timestamptz, timestamptz) IS 'internal: the IDs of a span of time';

CREATE FUNCTION idgen._first_hour() RETURNS int8range
LANGUAGE sql STABLE STRICT PARALLEL SAFE
RETURN (SELECT idgen._ids_between(epoch, epoch + interval '1 hour') FROM @extschema@.snowflake_layout_info());
COMMENT ON FUNCTION idgen._first_hour() IS 'internal: the IDs of the layout''s first hour';

-- Periods count from Monday, 1 January 2001, and years from year 0, so every call finds the same ones.
CREATE FUNCTION idgen._calendar_periods(every interval, ahead integer, present timestamptz)
RETURNS TABLE (label text, ids int8range)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' AS $$
DECLARE
  months numeric := extract(year FROM every) * 12 + extract(month FROM every);
  hours numeric := extract(epoch FROM every - date_trunc('month', every)) / 3600;
  first_start timestamptz;
  pattern text;
BEGIN
  IF months BETWEEN 1 AND 1200 AND hours = 0 THEN
    first_start := date_trunc('month', present) - interval '1 month'
                   * ((extract(year FROM present) * 12 + extract(month FROM present) - 1) % months);
    pattern := CASE WHEN months % 12 = 0 THEN 'YYYY' ELSE 'YYYY_MM' END;
  ELSIF months = 0 AND hours BETWEEN 1 AND 876600 AND hours % 1 = 0 THEN
    first_start := date_bin(every, present, '2001-01-01');
    pattern := CASE WHEN hours % 168 = 0 THEN 'IYYY_"w"IW'
                    WHEN hours % 24 = 0 THEN 'YYYY_MM_DD' ELSE 'YYYY_MM_DD_HH24' END;
  ELSE
    RAISE invalid_parameter_value USING
      MESSAGE = 'every must be a whole number of hours, days, weeks, months or years',
      DETAIL = format('It is %s. The least is an hour, and the most is 100 years.', every);
  END IF;
  RETURN QUERY
    SELECT to_char(first_start + every * n, pattern),
           idgen._ids_between(first_start + every * n, first_start + every * (n + 1))
    FROM generate_series(0, ahead) AS n;
END
$$;
COMMENT ON FUNCTION idgen._calendar_periods(interval, integer, timestamptz) IS
  'internal: the present period in UTC and those that follow it';

CREATE FUNCTION idgen._partition_key(tbl regclass) RETURNS name
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  key name;
BEGIN
  SELECT a.attname INTO key
  FROM pg_partitioned_table AS p
  JOIN pg_attribute AS a ON (a.attrelid, a.attnum) = (p.partrelid, p.partattrs[0])
  JOIN pg_opclass AS c ON c.oid = p.partclass[0]
  WHERE p.partrelid = tbl AND p.partstrat = 'r' AND p.partnatts = 1
    AND c.opcintype = 'bigint'::regtype AND c.opcdefault;
  IF NOT FOUND THEN
    RAISE wrong_object_type USING
      MESSAGE = format('%s is not partitioned by range on one bigint column', tbl),
      HINT = 'Create the table with PARTITION BY RANGE (id), where id is a snowflake or a bigint.';
  END IF;
  RETURN key;
END
$$;
COMMENT ON FUNCTION idgen._partition_key(regclass) IS 'internal: the ID column that a table is partitioned by';

-- The comment names the range, so it no longer counts if someone attaches the table for other keys.
CREATE FUNCTION idgen._partition_comment(ids int8range) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
  SELECT format('made by idgen.maintain_partitions() for %s', ids)
$$;
COMMENT ON FUNCTION idgen._partition_comment(int8range) IS
  'internal: the comment by which idgen.maintain_partitions() knows its own partitions';

-- The default partition has no range. MINVALUE and MAXVALUE have no digits, and so become open ends.
CREATE FUNCTION idgen._partitions(tbl regclass) RETURNS TABLE (member regclass, ids int8range)
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
  SELECT c.oid, CASE WHEN bounds <> 'DEFAULT' THEN
    int8range(substring(split_part(bounds, ' TO ', 1), '-?[0-9]+')::bigint,
              substring(split_part(bounds, ' TO ', 2), '-?[0-9]+')::bigint) END
  FROM pg_inherits AS i JOIN pg_class AS c ON c.oid = i.inhrelid, pg_get_expr(c.relpartbound, c.oid) AS bounds
  WHERE i.inhparent = tbl
$$;
COMMENT ON FUNCTION idgen._partitions(regclass) IS 'internal: a table''s partitions and their ranges';

CREATE FUNCTION idgen._greatest_key_in(tbl regclass, key name, ids int8range) RETURNS bigint
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET row_security = off AS $$
DECLARE
  found_key bigint;
BEGIN
  EXECUTE format('SELECT max(%1$I) FROM %2$s WHERE %1$I >= $1 AND %1$I < $2', key, tbl)
    INTO found_key USING lower(ids), upper(ids);
  RETURN found_key;
END
$$;
COMMENT ON FUNCTION idgen._greatest_key_in(regclass, name, int8range) IS
  'internal: the greatest key of a table within a range';

-- Shortens the table's name, never the label, and counts on while the name is taken.
CREATE FUNCTION idgen._partition_name(tbl regclass, label text, planned text[]) RETURNS text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  stem text;
  schema regnamespace;
  part integer := 1;
  suffix text := '_' || label;
  candidate text;
BEGIN
  SELECT relname, relnamespace INTO stem, schema FROM pg_class WHERE oid = tbl;
  LOOP
    WHILE (stem || suffix)::name::text <> stem || suffix LOOP
      stem := left(stem, -1);
    END LOOP;
    candidate := format('%s.%I', schema, stem || suffix);
    IF to_regclass(candidate) IS NULL AND candidate <> ALL (planned) THEN
      RETURN candidate;
    END IF;
    part := part + 1;
    suffix := format('_%s_part%s', label, part);
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._partition_name(regclass, text, text[]) IS 'internal: a free name for a new partition';

-- Each period gets a partition for whatever no other partition covers. That is all of it, unless
-- someone made partitions by hand or changed the length of a period.
CREATE FUNCTION idgen._partitions_to_create(tbl regclass, every interval, ahead integer, present timestamptz)
RETURNS TABLE (statement text, warning text)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  key name := idgen._partition_key(tbl);
  owner regrole := (SELECT relowner FROM pg_class WHERE oid = tbl);
  default_partition regclass := (SELECT nullif(partdefid, 0) FROM pg_partitioned_table WHERE partrelid = tbl);
  covered int8multirange := coalesce((SELECT range_agg(ids) FROM idgen._partitions(tbl)), '{}');
  planned text[] := '{}';
  label text;
  gap int8range;
  stray_key bigint;
  new_name text;
BEGIN
  FOR label, gap IN
    SELECT p.label, unnest(multirange(p.ids) - covered) FROM idgen._calendar_periods(every, ahead, present) AS p
  LOOP
    -- Moving rows would fire the table's triggers and cascade through foreign keys.
    stray_key := idgen._greatest_key_in(default_partition, key, gap);
    IF stray_key IS NOT NULL THEN
      RETURN QUERY SELECT NULL, format('rows of period %s stay in the default partition %s', label, default_partition);
      gap := int8range(stray_key + 1, upper(gap));
    END IF;
    CONTINUE WHEN isempty(gap);

    new_name := idgen._partition_name(tbl, label, planned);
    planned := planned || new_name;
    RETURN QUERY VALUES
      (format('CREATE TABLE %s PARTITION OF %s FOR VALUES FROM (%s) TO (%s);', new_name, tbl, lower(gap), upper(gap)),
       NULL::text),
      (format('COMMENT ON TABLE %s IS %L;', new_name, idgen._partition_comment(gap)), NULL);
    IF pg_get_userbyid(owner) <> current_user THEN
      RETURN QUERY SELECT format('ALTER TABLE %s OWNER TO %s;', new_name, owner), NULL;
    END IF;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._partitions_to_create(regclass, interval, integer, timestamptz) IS
  'internal: the statements that make the missing partitions';

CREATE FUNCTION idgen._partitions_to_retire(tbl regclass, cutoff timestamptz, drop_old boolean)
RETURNS TABLE (statement text, warning text)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  key name := idgen._partition_key(tbl);
  expired int8range := idgen._ids_between('-infinity', cutoff);
  -- A sequence's keys tell no age. They fit an integer, or else read as the layout's first hour.
  serial_keys int8range := int8range(0, 2147483648) + idgen._first_hour();
  member regclass;
  ids int8range;
BEGIN
  FOR member, ids IN
    SELECT p.member, p.ids FROM idgen._partitions(tbl) AS p
    WHERE p.ids <@ expired AND obj_description(p.member, 'pg_class') = idgen._partition_comment(p.ids)
    ORDER BY p.ids
  LOOP
    IF ids && serial_keys AND idgen._greatest_key_in(member, key, serial_keys) IS NOT NULL THEN
      RETURN QUERY SELECT NULL, format('%s is kept, because it holds keys that may be from a sequence', member);
      CONTINUE;
    END IF;
    RETURN QUERY SELECT format('ALTER TABLE %s DETACH PARTITION %s;', tbl, member), NULL;
    IF drop_old THEN
      RETURN QUERY SELECT format('DROP TABLE %s;', member), NULL;
    END IF;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._partitions_to_retire(regclass, timestamptz, boolean) IS
  'internal: the statements that detach or drop the partitions that ended before a time';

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
