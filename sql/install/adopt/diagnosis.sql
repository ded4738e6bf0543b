-- Which columns could be adopted, and what stands in the way of each.

-- Integer columns that are adopted, and those of a primary key that are an identity or have a plain nextval().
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
    AND (v.expression ^@ (SELECT idgen._generator_name() || '(')
         OR (v.attidentity <> '' OR v.expression ~ $re$^\(?nextval\(\(?'([^']|'')+'::(text\)::)?regclass\)(\)::\w+)?\Z$re$)
           AND idgen._is_in_primary_key(v.attrelid, v.attname))
  ORDER BY v.attrelid::regclass::text COLLATE "C", v.attnum;
END
$$;
COMMENT ON FUNCTION idgen._adoption_candidates IS 'internal: the columns that idgen.adoptable lists';

-- In the order in which their fixes must run. reads says how much of the table may be read: nothing,
-- which takes no lock, its index, or the table.
CREATE FUNCTION idgen._obstacles(tbl regclass, col name, reads text) RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY SELECT * FROM idgen._width_obstacles(idgen._columns_to_widen(tbl, col));
  IF idgen._is_adopted(tbl, col) THEN
    RETURN;
  END IF;

  RETURN QUERY
  SELECT 'immovable', format('Only role %s can alter %s.', c.relowner::regrole, f.member), NULL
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

-- Only a rollback gives locks back before the transaction ends. A table may also be dropped meanwhile.
-- Planning the catalog queries anew for each key would take longer than running them.
CREATE FUNCTION idgen._survey(tbl regclass, col name, reads text) RETURNS idgen._obstacle[]
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '10ms' SET jit = off
SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
  result idgen._obstacle[];
BEGIN
  result := ARRAY(SELECT o FROM idgen._obstacles(tbl, col, reads) o);
  RAISE SQLSTATE 'P0RBK';
EXCEPTION
  WHEN SQLSTATE 'P0RBK' THEN
    RETURN result;
  WHEN lock_not_available OR undefined_table THEN
    RETURN ARRAY(SELECT o FROM idgen._obstacles(tbl, col, reads => 'nothing') o);
END
$$;
COMMENT ON FUNCTION idgen._survey IS 'internal: the obstacles of a column, found without waiting for a lock or keeping one';

CREATE FUNCTION idgen._problems(obstacles idgen._obstacle[], VARIADIC kinds text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
RETURN ARRAY(SELECT o.problem FROM unnest(obstacles) WITH ORDINALITY o WHERE o.kind = ANY (kinds)
             GROUP BY o.problem ORDER BY min(o.ordinality));
COMMENT ON FUNCTION idgen._problems IS 'internal: the problems of some kinds, each once';

CREATE FUNCTION idgen._fixes(obstacles idgen._obstacle[], VARIADIC kinds text[]) RETURNS text[]
LANGUAGE sql IMMUTABLE CALLED ON NULL INPUT PARALLEL SAFE
RETURN ARRAY(SELECT o.fix FROM unnest(obstacles) WITH ORDINALITY o WHERE o.kind = ANY (kinds) AND o.fix IS NOT NULL
             GROUP BY o.fix ORDER BY min(o.ordinality));
COMMENT ON FUNCTION idgen._fixes IS 'internal: the fixes for obstacles of some kinds, each once';

-- Raises unless the caller's arguments overcome all obstacles. subject is what cannot be done.
CREATE FUNCTION idgen._refuse_if_blocked(subject text, obstacles idgen._obstacle[], widen boolean, force boolean) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  kinds text[] := ARRAY['immovable', CASE WHEN NOT force THEN 'blocker' END, CASE WHEN NOT widen THEN 'narrow' END];
  problems text[] := idgen._problems(obstacles, VARIADIC kinds);
  fixes text[] := idgen._fixes(obstacles, VARIADIC kinds);
  is_narrow boolean := problems = idgen._problems(obstacles, 'narrow');
BEGIN
  IF problems <> '{}' THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('cannot %s', subject),
      DETAIL = array_to_string(problems, E'\n'),
      HINT = array_to_string(concat(CASE
        WHEN NOT is_narrow AND idgen._problems(obstacles, 'immovable') = '{}' THEN 'Nothing was changed; force => true would go on anyway. ' END, CASE
        WHEN NOT is_narrow AND fixes = '{}' THEN 'Resolve that, then call again.'
        WHEN NOT is_narrow THEN 'Review these statements, and run them first:'
        WHEN fixes = '{}' THEN 'Pass widen => true, which rewrites these tables and rebuilds what uses them.'
        ELSE 'Pass widen => true, which rewrites these tables, or run:'
      END) || fixes, E'\n');
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._refuse_if_blocked IS 'internal: raises if obstacles stand in the way';
