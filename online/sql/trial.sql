-- What would go wrong only after hours of copying, or never be noticed, is looked for on clones.

-- The functions that a tree calls, but for PostgreSQL's own that give the same for integers of any width.
CREATE FUNCTION idgen_online._calls(tree text) RETURNS SETOF regprocedure
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
  SELECT p.oid FROM regexp_matches(tree, ':(?:op)?funcid ([0-9]+)', 'g') m (id) JOIN pg_proc p ON p.oid = m.id[1]::oid
  WHERE p.oid >= 16384 OR p.proname !~ '^(int[248]+(eq|ne|lt|le|gt|ge|pl|mi|mul|div|mod|um|up|and|or|xor|not|abs)?|abs|mod|numeric)$'
$$;
COMMENT ON FUNCTION idgen_online._calls IS 'internal: the functions in a tree whose results may depend on a type';

CREATE FUNCTION idgen_online._sees_types(routine regprocedure) RETURNS boolean
LANGUAGE sql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
  SELECT EXISTS (SELECT FROM pg_proc p JOIN pg_type t ON t.oid = ANY (p.proargtypes) AND t.typtype = 'p'
                 WHERE p.oid = routine AND (p.oid >= 16384 OR p.proname IN ('pg_column_size', 'pg_typeof')))
$$;
COMMENT ON FUNCTION idgen_online._sees_types IS 'internal: whether one and the same function may treat a bigint differently';

-- ALTER TYPE binds checks and indexes to the bigint form of a function, and checks no row against it,
-- as the tables are empty then.
CREATE FUNCTION idgen_online._unchecked_rules(job idgen_online._job) RETURNS SETOF text
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on
SET array_nulls = on SET DateStyle = ISO SET IntervalStyle = postgres SET extra_float_digits = 3 AS $$
BEGIN
  RETURN QUERY
  SELECT DISTINCT format('%s of %s would come to use function %s, and the rows cannot be checked against that. '
                         'Drop it first and create it again afterwards.', rule.name, c.rel, added)
  FROM idgen_online._copy c, LATERAL (
    SELECT format('Constraint %I', k.conname), k.conbin, true FROM pg_constraint k
    WHERE k.conrelid = c.rel AND k.contype = 'c' AND k.convalidated AND k.conkey && c.widened
    UNION ALL
    SELECT format('Index %s', i.indexrelid::regclass), e.tree, EXISTS (
      SELECT FROM pg_depend d WHERE (d.classid, d.objid, d.refobjid) = ('pg_class'::regclass, i.indexrelid, c.rel) AND d.refobjsubid = ANY (c.widened))
    FROM pg_index i, LATERAL (VALUES (i.indexprs), (i.indpred)) e (tree)
    WHERE i.indrelid = c.rel AND (i.indisunique OR i.indisexclusion)
  ) rule (name, tree, has_key), LATERAL (
    SELECT idgen_online._calls(idgen_online._parse(c.twin, pg_get_expr(rule.tree, c.rel)))
    EXCEPT ALL SELECT f FROM idgen_online._calls(rule.tree) f WHERE NOT (rule.has_key AND idgen_online._sees_types(f))) calls (added)
  WHERE c.job = job.id;
END
$$;
COMMENT ON FUNCTION idgen_online._unchecked_rules IS 'internal: the checks and unique indexes that would mean something else';

-- A function that needs the caller's search_path may do so only for some rows, so it is run on all.
CREATE FUNCTION idgen_online._try_index_functions(rel regclass) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp SET standard_conforming_strings = on
SET enable_indexscan = off SET enable_bitmapscan = off AS $$
BEGIN
  PERFORM idgen._run(format('SELECT count(ROW(%s)) FROM ONLY %s WHERE %s', pg_get_expr(i.indexprs, rel), rel,
                            coalesce(pg_get_expr(i.indpred, rel), 'true')), idgen._owner(rel))
  FROM pg_index i WHERE i.indrelid = rel AND has_table_privilege(idgen._owner(rel), rel, 'SELECT')
    AND has_schema_privilege(idgen._owner(rel), (SELECT c.relnamespace FROM pg_class c WHERE c.oid = rel), 'USAGE') AND EXISTS (
    SELECT FROM idgen_online._calls(concat(i.indexprs, i.indpred)) f JOIN pg_proc p ON p.oid = f
    JOIN pg_language l ON l.oid = p.prolang AND l.lanname NOT IN ('c', 'internal')
    WHERE p.oid >= 16384 AND NOT EXISTS (SELECT FROM unnest(p.proconfig) setting WHERE setting ^@ 'search_path='));
END
$$;
COMMENT ON FUNCTION idgen_online._try_index_functions IS 'internal: runs the functions in a table''s indexes on its rows';

-- With some rows, since a function in an index may fail only when it runs.
CREATE FUNCTION idgen_online._try_indexes(job idgen_online._job) RETURNS void
LANGUAGE plpgsql VOLATILE PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  copy idgen_online._copy;
  clone regclass;
  detail text;
BEGIN
  FOR copy IN SELECT * FROM idgen_online._copy c WHERE c.job = job.id AND EXISTS (
    SELECT FROM pg_index i WHERE i.indrelid = c.rel AND i.indexrelid <> c.key_index)
  LOOP
    clone := idgen_online._clone(copy.rel, format('trial_%s', copy.rel::oid)::name, copy.widened);
    PERFORM idgen_online._copy_blocks(copy.rel, clone, 0, 10000, 1000);
    PERFORM idgen_online._clone_indexes(copy.rel, clone);
    PERFORM idgen_online._try_index_functions(copy.rel);
  END LOOP;
  RAISE SQLSTATE 'U0RBK';
EXCEPTION
  WHEN SQLSTATE 'U0RBK' THEN
    NULL;
  WHEN lock_not_available OR deadlock_detected THEN
    RAISE;
  WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    PERFORM idgen_online._refuse(job.tbl, job.col, concat_ws(' ',
      format('A trial with the rows of %s failed: %s.', copy.rel, SQLERRM), nullif(detail, ''),
      CASE WHEN SQLSTATE IN ('42883', '42P01', '42704') THEN 'A function in an index needs a search_path of its own.' END));
END
$$;
COMMENT ON FUNCTION idgen_online._try_indexes IS 'internal: builds the indexes over a few rows, and undoes it';
