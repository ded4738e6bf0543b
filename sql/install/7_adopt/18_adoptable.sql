-- The columns that could be adopted, and what blocks the others. It scans no table.

-- Integer columns that are an identity, draw on a sequence, are adopted, or are a primary key with
-- some other default, such as a function that makes IDs.
CREATE FUNCTION idgen._adoption_candidates() RETURNS TABLE (tbl regclass, col name, type regtype)
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp SET jit = off AS $$
BEGIN
  RETURN QUERY
  WITH generated_value AS MATERIALIZED (
    SELECT a.attrelid, a.attnum, a.attname, a.atttypid, a.attidentity,
      idgen._column_default(a.attrelid, a.attname) AS expression
    FROM pg_class c
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attinhcount = 0 AND NOT a.attisdropped
    JOIN pg_type t ON t.oid = a.atttypid AND t.typcategory = 'N'
    WHERE c.relkind IN ('r', 'p') AND NOT pg_is_other_temp_schema(c.relnamespace)
      AND (a.attidentity <> '' OR a.atthasdef OR t.typdefaultbin IS NOT NULL)
      AND NOT EXISTS (SELECT FROM pg_depend d
                      WHERE (d.classid, d.objid, d.deptype) = (c.tableoid, c.oid, 'e'))
  )
  SELECT v.attrelid::regclass, v.attname, v.atttypid::regtype
  FROM generated_value v
  WHERE idgen._integer_type(v.atttypid) IS NOT NULL
    AND (v.attidentity <> '' OR v.expression ~ '\mnextval\('
         OR v.expression = idgen._snowflake_default()
         OR v.expression ~ '\(' AND EXISTS (
           SELECT FROM pg_constraint k
           WHERE k.conrelid = v.attrelid AND k.contype = 'p' AND v.attnum = ANY (k.conkey)))
  ORDER BY v.attrelid::regclass::text COLLATE "C", v.attnum;
END
$$;
COMMENT ON FUNCTION idgen._adoption_candidates IS 'internal: the columns that idgen.adoptable lists';

CREATE VIEW idgen.adoptable AS
SELECT c.tbl, c.col, c.type,
  CASE
    WHEN NOT d.curable THEN 'blocked'
    WHEN d.problems <> '{}' THEN 'needs widening'
    WHEN idgen._is_adopted(c.tbl, c.col) THEN 'adopted'
    ELSE 'ready'
  END AS state,
  idgen._is_indexed(c.tbl, c.col) AS indexed,
  d.problems,
  d.fixes
FROM idgen._adoption_candidates() c,
  idgen._diagnose(c.tbl, c.col, widen => false, may_scan => false) d;
COMMENT ON VIEW idgen.adoptable IS 'the columns that idgen.adopt() could move, and what blocks the others';
