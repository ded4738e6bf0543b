-- The columns that must become bigint before a key can hold Snowflake IDs, and what prevents it.

-- curable: adopt(widen => true) removes the obstacle. fix: SQL that removes it, or null.
CREATE TYPE idgen._obstacle AS (problem text, fix text, curable boolean);
COMMENT ON TYPE idgen._obstacle IS 'internal: one reason why a column cannot be adopted';

-- Values flow to descendants and along foreign keys, also through columns that are wide enough.
CREATE FUNCTION idgen._narrow_columns(tbl regclass, col name)
RETURNS TABLE (narrow_table regclass, narrow_column name, type_id regtype)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE fed (attrelid, attname) AS (
    SELECT tbl::oid, col
    UNION
    SELECT onward.*
    FROM fed JOIN pg_attribute a USING (attrelid, attname), LATERAL (
      SELECT i.inhrelid, a.attname FROM pg_inherits i WHERE i.inhparent = a.attrelid
      UNION ALL
      SELECT source.attrelid, source.attname
      FROM pg_depend d  -- indexed by the referenced column, as pg_constraint is not
      JOIN pg_constraint k ON k.oid = d.objid AND k.confrelid = a.attrelid
      JOIN pg_attribute source ON source.attrelid = k.conrelid
        AND source.attnum = k.conkey[array_position(k.confkey, a.attnum)]
      WHERE d.classid = 'pg_constraint'::regclass AND d.refclassid = 'pg_class'::regclass
        AND d.refobjid = a.attrelid AND d.refobjsubid = a.attnum
    ) onward
  )
  SELECT DISTINCT declaring, a.attname, a.atttypid::regtype
  FROM fed JOIN pg_attribute a USING (attrelid, attname),
    idgen._declaring_tables(a.attrelid, a.attname) declaring
  WHERE idgen._integer_type(a.atttypid) <> 'bigint'::regtype;
END
$$;
COMMENT ON FUNCTION idgen._narrow_columns IS
  'internal: the columns narrower than bigint that the values of a key reach';

-- One statement for each table, so that none is rewritten twice.
CREATE FUNCTION idgen._widening_statements(tbl regclass, col name)
RETURNS TABLE (narrow_table regclass, statement text)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE ROWS 2 SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  SELECT n.narrow_table, format('ALTER TABLE %s %s;', n.narrow_table, string_agg(
    format('ALTER COLUMN %I TYPE bigint', n.narrow_column), ', ' ORDER BY n.narrow_column))
  FROM idgen._narrow_columns(tbl, col) n
  GROUP BY n.narrow_table
  ORDER BY n.narrow_table <> tbl, n.narrow_table::text COLLATE "C";
END
$$;
COMMENT ON FUNCTION idgen._widening_statements IS
  'internal: the statements that widen a key and the columns that it reaches';

-- What makes PostgreSQL refuse ALTER COLUMN TYPE, and the views built on that, in dropping order.
CREATE FUNCTION idgen._dependent_obstacles(tbl regclass, col name) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY
  WITH RECURSIVE dependent (classid, objid, objsubid, origin) AS (
    SELECT a.tableoid, a.attrelid, a.attnum::integer,
      format('%s.%I', n.narrow_table, n.narrow_column) COLLATE "C"
    FROM idgen._narrow_columns(tbl, col) n, idgen._family(n.narrow_table) f
    JOIN pg_attribute a ON a.attrelid = f.member
    WHERE a.attname = n.narrow_column
    UNION ALL
    SELECT DISTINCT CASE WHEN r.oid IS NULL THEN d.classid ELSE d.refclassid END,
      coalesce(r.ev_class, d.objid), 0, used.origin
    FROM dependent used
    JOIN pg_depend d ON d.refclassid = 'pg_class'::regclass AND d.refobjid = used.objid
      AND used.objsubid IN (0, d.refobjsubid)
    LEFT JOIN pg_rewrite r ON d.classid = r.tableoid AND d.objid = r.oid AND r.rulename = '_RETURN'
    WHERE used.classid IN ('pg_attribute'::regclass, 'pg_class'::regclass)
      AND d.deptype = 'n' AND r.ev_class IS DISTINCT FROM used.objid
      AND d.classid = ANY (
        '{pg_rewrite,pg_trigger,pg_policy,pg_proc,pg_attrdef,pg_publication_rel}'::regclass[])
      AND NOT EXISTS (  -- a partition's copy of a trigger goes with the original
        SELECT FROM pg_depend p WHERE (p.classid, p.objid, p.deptype) = (d.classid, d.objid, 'P'))
  ) CYCLE classid, objid SET looped USING path
  SELECT
    format('%s depends on %s, which must be widened. Drop it first and create it again afterwards.',
           pg_describe_object(d.classid, d.objid, 0), string_agg(DISTINCT d.origin, ' and ')),
    (SELECT format('DROP %s %s;', upper(o.type COLLATE "C"), o.identity)
     FROM pg_identify_object(d.classid, d.objid, 0) o
     WHERE d.classid <> ALL ('{pg_attrdef,pg_publication_rel}'::regclass[])),
    false
  FROM dependent d
  WHERE d.objsubid = 0 AND NOT d.looped
  GROUP BY d.classid, d.objid
  ORDER BY max(cardinality(d.path)) DESC, d.objid;
END
$$;
COMMENT ON FUNCTION idgen._dependent_obstacles IS
  'internal: the views, triggers and the like that use a column to be widened';

CREATE FUNCTION idgen._width_obstacles(tbl regclass, col name) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  narrow record;
BEGIN
  IF NOT EXISTS (SELECT FROM idgen._narrow_columns(tbl, col)) THEN
    RETURN;
  END IF;
  RETURN QUERY SELECT * FROM idgen._dependent_obstacles(tbl, col);

  FOR narrow IN
    SELECT n.*, w.statement, idgen._integer_type(n.type_id) AS base,
      format('%s.%I', n.narrow_table, n.narrow_column) COLLATE "C" AS label,
      EXISTS (  -- a column of a partition key is an internal part of its table
        SELECT FROM idgen._family(n.narrow_table) f
        JOIN pg_attribute a ON a.attrelid = f.member AND a.attname = n.narrow_column
        JOIN pg_depend d ON d.classid = 'pg_class'::regclass AND d.objid = a.attrelid
          AND d.objsubid = a.attnum AND d.refobjid = a.attrelid AND d.deptype = 'i'
      ) AS partitions
    FROM idgen._narrow_columns(tbl, col) n
    JOIN idgen._widening_statements(tbl, col) w USING (narrow_table)
    ORDER BY n.narrow_table <> tbl, label
  LOOP
    RETURN NEXT CASE
      WHEN narrow.partitions THEN ROW(
        format('%s is %s and in a partition key, so it cannot be widened. '
               'Copy the rows to a table in which it is bigint.', narrow.label, narrow.base),
        NULL, false)::idgen._obstacle
      WHEN narrow.type_id <> narrow.base THEN ROW(
        format('%s is of domain %s over %s. As bigint it will lose the rules of the domain.',
               narrow.label, narrow.type_id, narrow.base),
        narrow.statement, false)::idgen._obstacle
      WHEN NOT idgen._is_owner(narrow.narrow_table) THEN ROW(
        format('%s is %s, and only its owner can widen it.', narrow.label, narrow.base),
        narrow.statement, false)::idgen._obstacle
      ELSE ROW(
        format('%s is %s, narrower than bigint.', narrow.label, narrow.base),
        narrow.statement, true)::idgen._obstacle
    END;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._width_obstacles IS 'internal: the narrow columns, and what pins them';
