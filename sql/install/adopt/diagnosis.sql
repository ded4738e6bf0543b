-- Which columns could be adopted, and what stands in the way of each.

-- Integer columns that are an identity, draw on a sequence, are adopted, or are a primary key with
-- some other default, such as a function that makes IDs.
CREATE FUNCTION idgen._adoption_candidates() RETURNS TABLE (tbl regclass, col name, type regtype)
LANGUAGE plpgsql STABLE PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET jit = off SET plan_cache_mode = force_generic_plan AS $$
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
  )
  SELECT v.attrelid::regclass, v.attname, v.atttypid::regtype
  FROM generated_value v
  WHERE idgen._integer_type(v.atttypid) IS NOT NULL
    AND NOT idgen._is_extension_member('pg_class'::regclass, v.attrelid)
    AND (v.attidentity <> '' OR v.expression ~ $re$\mnextval\($re$
         OR idgen._is_snowflake_default(v.expression)
         OR v.expression ~ '[(]' AND EXISTS (
           SELECT FROM pg_constraint k
           WHERE k.conrelid = v.attrelid AND k.contype = 'p' AND v.attnum = ANY (k.conkey)))
  ORDER BY v.attrelid::regclass::text COLLATE "C", v.attnum;
END
$$;
COMMENT ON FUNCTION idgen._adoption_candidates IS 'internal: the columns that idgen.adoptable lists';

-- In the order in which their fixes must run. reads says how much of the table may be read: nothing,
-- which takes no lock, its index, or the table.
CREATE FUNCTION idgen._obstacles(tbl regclass, col name, reads text) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY SELECT * FROM idgen._width_obstacles(idgen._columns_to_widen(tbl, col));
  IF idgen._is_adopted(tbl, col) THEN
    RETURN;
  END IF;

  RETURN QUERY
  SELECT 'blocker', format('Only role %s can alter %s.', c.relowner::regrole, f.member), NULL
  FROM idgen._family(tbl) f JOIN pg_class c ON c.oid = f.member
  WHERE NOT idgen._is_owner(f.member);
  RETURN QUERY SELECT * FROM idgen._sequence_obstacles(tbl, col);
  RETURN QUERY SELECT * FROM idgen._foreign_key_obstacles(tbl, col);
  IF reads = 'nothing' THEN
    RETURN NEXT ROW('warning', format('%s is locked, so its keys and constraints were not checked. '
                                      'Look again later; adopting it checks them too.', tbl), NULL)::idgen._obstacle;
    RETURN;
  END IF;
  RETURN QUERY SELECT * FROM idgen._constraint_obstacles(tbl, col);
  IF idgen._is_owner(tbl) THEN
    RETURN QUERY SELECT * FROM idgen._key_obstacles(tbl, col, may_scan => reads = 'table');
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._obstacles IS 'internal: all that keeps a column from being adopted';

CREATE TYPE idgen._diagnosis AS (blocked boolean, problems text[], fixes text[], warnings text[]);
COMMENT ON TYPE idgen._diagnosis IS 'internal: the obstacles of a column, gathered in one row';

CREATE FUNCTION idgen._diagnose(tbl regclass, col name, widen boolean, reads text) RETURNS idgen._diagnosis
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  obstacle idgen._obstacle;
  result idgen._diagnosis := ROW(false, '{}', '{}', '{}')::idgen._diagnosis;
BEGIN
  FOR obstacle IN SELECT * FROM idgen._obstacles(tbl, col, reads) LOOP
    IF obstacle.kind = 'warning' THEN
      result.warnings := result.warnings || obstacle.problem;
    ELSIF obstacle.kind = 'blocker' OR NOT widen THEN
      result.blocked := result.blocked OR obstacle.kind = 'blocker';
      result.problems := result.problems || obstacle.problem;
      IF obstacle.fix IS NOT NULL AND obstacle.fix <> ALL (result.fixes) THEN
        result.fixes := result.fixes || obstacle.fix;
      END IF;
    END IF;
  END LOOP;
  RETURN result;
END
$$;
COMMENT ON FUNCTION idgen._diagnose IS 'internal: the diagnosis of a column';

-- Only a rollback gives locks back before the transaction ends. A table may also be dropped meanwhile.
-- Planning the catalog queries anew for each key would take longer than running them.
CREATE FUNCTION idgen._survey(tbl regclass, col name, widen boolean) RETURNS idgen._diagnosis
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED
SET search_path = pg_catalog, pg_temp SET lock_timeout = '10ms' SET jit = off
SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  result idgen._diagnosis;
BEGIN
  result := idgen._diagnose(tbl, col, widen, reads => 'index');
  RAISE SQLSTATE 'P0RBK';
EXCEPTION
  WHEN SQLSTATE 'P0RBK' THEN
    RETURN result;
  WHEN lock_not_available OR undefined_table THEN
    RETURN idgen._diagnose(tbl, col, widen, reads => 'nothing');
END
$$;
COMMENT ON FUNCTION idgen._survey IS 'internal: a diagnosis that neither waits for a lock nor keeps one';
