-- idgen.maintain_partitions() turns calendar periods into ranges of IDs, subtracts the ranges of the
-- partitions that exist, and makes what is left. It keeps no table of settings and moves no row. A
-- partition counts as its own only while the partition's comment names its present range, so a lost
-- comment can keep a partition but never drop one.

-- The IDs whose times lie from one instant up to another. The largest bigint is never issued.
CREATE FUNCTION idgen._ids_between(starts timestamptz, ends timestamptz) RETURNS int8range
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
  SELECT int8range(least(idgen._last_id(starts, false), 9223372036854775806) + 1,
                   least(idgen._last_id(ends, false), 9223372036854775806) + 1)
$$;
COMMENT ON FUNCTION idgen._ids_between(timestamptz, timestamptz) IS 'internal: the IDs of a span of time';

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
BEGIN
  RETURN idgen._as_role(idgen._owner(tbl), format('SELECT max(%1$I) FROM %2$s WHERE %1$I >= %3$s AND %1$I < %4$s',
                                     key, tbl, lower(ids), upper(ids)));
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

-- A partition's index has its name only once the partition is attached.
CREATE FUNCTION idgen._copy_replica_identity(tbl regclass, member regclass) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  EXECUTE format('ALTER TABLE %s REPLICA IDENTITY %s', member, (
    SELECT CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' ELSE coalesce((
      SELECT format('USING INDEX %I', c.relname)
      FROM pg_index AS i JOIN pg_class AS c ON c.oid = i.indexrelid
      JOIN pg_inherits AS h ON h.inhrelid = c.oid JOIN pg_index AS parent ON parent.indexrelid = h.inhparent
      WHERE i.indrelid = member AND parent.indisreplident), 'DEFAULT') END
    FROM pg_class WHERE oid = tbl));
END
$$;
COMMENT ON FUNCTION idgen._copy_replica_identity(regclass, regclass) IS
  'internal: gives a partition the replica identity of its parent';

-- A query that names a partition is checked against the partition alone. So it keeps only the grants that
-- its parent has too, and under row security it gets no policy, and shows no row. present is the
-- partition's row in pg_class, or null if it is yet to be made.
CREATE FUNCTION idgen._conforming_statements(tbl regclass, member text, present pg_class) RETURNS SETOF text
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  parent pg_class := (SELECT c FROM pg_class AS c WHERE c.oid = tbl);
BEGIN
  RETURN QUERY
  SELECT format('REVOKE %s ON %s FROM %s CASCADE;', string_agg(DISTINCT g.privilege_type, ', '), member,
                idgen._role_name(g.grantee))
  FROM (SELECT present.relacl
        UNION ALL
        SELECT defaclacl FROM pg_default_acl
        WHERE present.oid IS NULL AND pg_get_userbyid(defaclrole) = current_user AND defaclobjtype = 'r'
          AND defaclnamespace IN (0, parent.relnamespace)) AS source (acl), aclexplode(nullif(source.acl, '{}')) AS g
  WHERE g.grantee <> coalesce(present.relowner, parent.relowner) AND NOT EXISTS (
    SELECT FROM aclexplode(nullif(parent.relacl, '{}')) AS p
    WHERE (p.grantee, p.privilege_type) = (g.grantee, g.privilege_type) AND p.is_grantable >= g.is_grantable)
  GROUP BY g.grantee ORDER BY g.grantee;

  RETURN QUERY
  SELECT step.statement FROM (VALUES
    (parent.relrowsecurity AND present.relrowsecurity IS NOT TRUE,
     format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY;', member)),
    (parent.relforcerowsecurity AND present.relforcerowsecurity IS NOT TRUE,
     format('ALTER TABLE %s FORCE ROW LEVEL SECURITY;', member)),
    (parent.relreplident <> 'd' AND coalesce(present.relreplident, 'd') = 'd',
     format('SELECT idgen._copy_replica_identity(%L::regclass, %L::regclass);', tbl, member))
  ) AS step (is_needed, statement) WHERE is_needed;
END
$$;
COMMENT ON FUNCTION idgen._conforming_statements(regclass, text, pg_class) IS
  'internal: the statements that make a partition no more open than its parent, and replicated alike';

-- The table is made apart and then attached, which blocks no reader or writer of the parent. Its checks
-- are added on their own, since adding one can run the owner's functions. The statements that run as the
-- caller run none, and work even if the owner may not create in the schema.
CREATE FUNCTION idgen._partition_statements(tbl regclass, member text, ids int8range)
RETURNS TABLE (statement text, as_caller boolean)
LANGUAGE plpgsql STABLE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  parent pg_class := (SELECT c FROM pg_class AS c WHERE c.oid = tbl);
BEGIN
  RETURN QUERY SELECT format(
    'CREATE %sTABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION)%s%s;',
    CASE parent.relpersistence WHEN 't' THEN 'TEMPORARY ' END, member, tbl,
    (SELECT format(' USING %I', amname) FROM pg_am WHERE oid = parent.relam),
    (SELECT format(' TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = parent.reltablespace)), true;
  RETURN QUERY SELECT format('ALTER TABLE %s OWNER TO %s;', member, parent.relowner::regrole), true
  WHERE pg_get_userbyid(parent.relowner) <> current_user;
  RETURN QUERY SELECT format('ALTER TABLE %s ADD CONSTRAINT %I %s;', member, k.conname,
                             regexp_replace(idgen._definition(k.tableoid, k.oid), ' NOT VALID$', '')), false
  FROM pg_constraint AS k WHERE k.conrelid = tbl AND k.contype = 'c' ORDER BY k.conname;
  RETURN QUERY VALUES
    (format('ALTER TABLE %s ATTACH PARTITION %s FOR VALUES FROM (%s) TO (%s);', tbl, member, lower(ids), upper(ids)), false),
    (format('COMMENT ON TABLE %s IS %L;', member, idgen._partition_comment(ids)), false);
  RETURN QUERY SELECT idgen._conforming_statements(tbl, member, NULL), false;
END
$$;
COMMENT ON FUNCTION idgen._partition_statements(regclass, text, int8range) IS
  'internal: the statements that make one partition';

CREATE FUNCTION idgen._own_partitions(tbl regclass) RETURNS TABLE (member regclass, ids int8range)
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
  SELECT * FROM idgen._partitions(tbl) AS p
  WHERE obj_description(p.member, 'pg_class') = idgen._partition_comment(p.ids) ORDER BY p.ids
$$;
COMMENT ON FUNCTION idgen._own_partitions(regclass) IS 'internal: the partitions that idgen.maintain_partitions() has made';

-- Each period gets a partition for whatever no other partition covers. That is all of it, unless
-- someone made partitions by hand or changed the length of a period.
CREATE FUNCTION idgen._partitions_to_create(tbl regclass, every interval, ahead integer, present timestamptz)
RETURNS TABLE (statement text, as_caller boolean, warning text)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  key name := idgen._partition_key(tbl);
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
      RETURN QUERY SELECT NULL, false,
        format('rows of period %s stay in the default partition %s', label, default_partition);
      gap := int8range(stray_key + 1, upper(gap));
    END IF;
    CONTINUE WHEN isempty(gap);

    new_name := idgen._partition_name(tbl, label, planned);
    planned := planned || new_name;
    RETURN QUERY SELECT *, NULL FROM idgen._partition_statements(tbl, new_name, gap);
  END LOOP;

  RETURN QUERY SELECT idgen._conforming_statements(tbl, p.member::text, c), false, NULL
  FROM idgen._own_partitions(tbl) AS p JOIN pg_class AS c ON c.oid = p.member
  WHERE c.relacl IS NOT NULL
    OR (SELECT relrowsecurity OR relforcerowsecurity OR relreplident <> 'd' FROM pg_class WHERE oid = tbl);
END
$$;
COMMENT ON FUNCTION idgen._partitions_to_create(regclass, interval, integer, timestamptz) IS
  'internal: the statements that make the missing partitions, and bring the others into line with their parent';

CREATE FUNCTION idgen._expired_partitions(tbl regclass, cutoff timestamptz) RETURNS SETOF regclass
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  timeless int8range := int8range(0, idgen._first_id('-infinity'::timestamptz, true));
  own record;
BEGIN
  FOR own IN SELECT * FROM idgen._own_partitions(tbl) AS p WHERE p.ids <@ idgen._ids_between('-infinity', cutoff) LOOP
    IF own.ids && timeless AND (row_security_active(own.member)
                                OR idgen._greatest_key_in(own.member, idgen._partition_key(tbl), timeless) IS NOT NULL) THEN
      RAISE WARNING '% is kept, because it holds keys that may be from a sequence', own.member;
    ELSE
      RETURN NEXT own.member;
    END IF;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._expired_partitions(regclass, timestamptz) IS
  'internal: the partitions whose rows are all older than a time';
