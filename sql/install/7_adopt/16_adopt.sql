-- Moves a column to next_snowflake().

-- In the order in which their fixes must run.
CREATE FUNCTION idgen._obstacles(tbl regclass, col name, may_scan boolean)
RETURNS SETOF idgen._obstacle
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN QUERY SELECT * FROM idgen._width_obstacles(tbl, col);
  IF idgen._is_adopted(tbl, col) THEN
    RETURN;
  END IF;

  RETURN QUERY
  SELECT format('Only role %s can alter %s.', c.relowner::regrole, f.member), NULL, false
  FROM idgen._family(tbl) f JOIN pg_class c ON c.oid = f.member
  WHERE NOT idgen._is_owner(f.member);
  RETURN QUERY SELECT * FROM idgen._sequence_obstacles(tbl, col);
  RETURN QUERY SELECT * FROM idgen._constraint_obstacles(tbl, col);
  IF idgen._is_owner(tbl) THEN
    RETURN QUERY SELECT * FROM idgen._key_obstacles(tbl, col, may_scan);
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._obstacles IS 'internal: all that keeps a column from being adopted';

CREATE FUNCTION idgen._diagnose(tbl regclass, col name, widen boolean, may_scan boolean,
                                OUT problems text[], OUT fixes text[], OUT curable boolean)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  obstacle idgen._obstacle;
BEGIN
  SELECT '{}', '{}', true INTO problems, fixes, curable;
  FOR obstacle IN SELECT * FROM idgen._obstacles(tbl, col, may_scan) LOOP
    CONTINUE WHEN widen AND obstacle.curable;
    problems := problems || obstacle.problem;
    curable := curable AND obstacle.curable;
    IF obstacle.fix IS NOT NULL AND obstacle.fix <> ALL (fixes) THEN
      fixes := fixes || obstacle.fix;
    END IF;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._diagnose IS 'internal: the obstacles of a column, gathered in one row';

CREATE FUNCTION idgen._refuse_if_blocked(tbl regclass, col name, widen boolean, may_scan boolean)
RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL RESTRICTED SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  diagnosis record;
BEGIN
  PERFORM idgen._check_target(tbl, col);
  diagnosis := idgen._diagnose(tbl, col, widen, may_scan);
  IF diagnosis.problems <> '{}' THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('cannot adopt column %s.%I', tbl, col),
      DETAIL = array_to_string(diagnosis.problems, E'\n'),
      HINT = array_to_string(CASE
        WHEN diagnosis.curable THEN 'Pass widen => true, which rewrites these tables, or run:'
        WHEN diagnosis.fixes <> '{}' THEN 'Review these statements, and run them first:'
        ELSE 'Resolve that, then call again.'
      END || diagnosis.fixes, E'\n');
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._refuse_if_blocked IS 'internal: raises if a column cannot be adopted';

CREATE FUNCTION idgen._adoption_statements(tbl regclass, col name) RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  own idgen._own_sequence;
BEGIN
  RETURN QUERY SELECT w.statement FROM idgen._widening_statements(tbl, col) w;
  IF idgen._is_adopted(tbl, col) THEN
    RETURN;
  END IF;

  FOR own IN SELECT * FROM idgen._own_sequences(tbl, col) LOOP
    IF own.is_identity THEN
      RETURN QUERY SELECT unnest(idgen._drop_identity_statements(own, col));
    ELSE
      -- Tools that set a column's sequence to its greatest key must find room in it.
      RETURN QUERY SELECT format('ALTER SEQUENCE %s AS bigint;', own.seq)
      FROM pg_sequence s WHERE s.seqrelid = own.seq AND s.seqtypid <> 'bigint'::regtype;
    END IF;
  END LOOP;
  RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s;',
                     tbl, col, idgen._snowflake_default());
END
$$;
COMMENT ON FUNCTION idgen._adoption_statements IS 'internal: the statements that adopt a column';

-- Tells the caller what the statements alone do not show.
CREATE FUNCTION idgen._announce_adoption(tbl regclass, col name) RETURNS void
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  own idgen._own_sequence := (SELECT s FROM idgen._own_sequences(tbl, col) s WHERE s.tbl = $1);
  former_default text := idgen._column_default(tbl, col);
  way_back text;
BEGIN
  IF own.is_identity AND own.generated = 'ALWAYS' THEN
    RAISE NOTICE '%.% will accept explicit values, which GENERATED ALWAYS refuses',
      tbl, quote_ident(col);
  END IF;

  IF own.is_identity AND NOT idgen._can_stand_in(own.seq) THEN
    way_back := format(E'ALTER TABLE %1$s ALTER COLUMN %2$I DROP DEFAULT;\n%3$s\n'
                       'SELECT pg_catalog.setval(%4$L, max(%2$I)) FROM %1$s;',
                       tbl, col, idgen._identity_statement(own, col), own.seq);
  ELSIF former_default NOT IN (idgen._snowflake_default(), format('nextval(%L::regclass)', own.seq))
  THEN
    way_back := format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s;', tbl, col, former_default);
  END IF;
  IF way_back IS NOT NULL THEN
    RAISE NOTICE 'idgen.unadopt() will not know how %.% was filled', tbl, quote_ident(col)
      USING HINT = E'To go back, run:\n' || way_back;
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._announce_adoption IS 'internal: the notices of adopt';

CREATE FUNCTION idgen.adopt(tbl regclass, col name, widen boolean DEFAULT false,
                            dry_run boolean DEFAULT false, lock_timeout interval DEFAULT '3 s')
RETURNS SETOF text
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' SET jit = off AS $$
DECLARE
  statement text;
  only_widening boolean;
BEGIN
  IF num_nulls(tbl, col, widen, dry_run, lock_timeout) > 0 THEN
    RAISE null_value_not_allowed USING MESSAGE = 'no argument of idgen.adopt() may be null';
  END IF;
  PERFORM idgen._limit_lock_wait(lock_timeout);
  PERFORM idgen._check_target(tbl, col);
  IF NOT EXISTS (SELECT FROM idgen._adoption_statements(tbl, col)) THEN
    RAISE NOTICE '%.% is adopted already', tbl, quote_ident(col);
    RETURN;
  END IF;

  -- Reads and writes go on under this lock. Two callers queue here and so do not deadlock later.
  IF NOT dry_run THEN
    PERFORM idgen._lock_families(ARRAY[tbl], exclusive => false, wait => lock_timeout);
  END IF;
  only_widening := idgen._is_adopted(tbl, col);
  IF NOT (only_widening OR idgen._is_indexed(tbl, col)) THEN
    RAISE NOTICE 'scanning %, as no index begins with %', tbl, quote_ident(col);
  END IF;
  PERFORM idgen._refuse_if_blocked(tbl, col, widen, may_scan => true);
  PERFORM idgen._announce_adoption(tbl, col);

  IF NOT dry_run THEN
    -- Proves that inserts will get IDs, and freezes the layout that the keys were checked against.
    PERFORM @extschema@.next_snowflake();
    PERFORM idgen._wait_for_next_tick();
    PERFORM idgen._lock_families(
      tbl || ARRAY(SELECT w.narrow_table FROM idgen._widening_statements(tbl, col) w),
      exclusive => true, wait => lock_timeout);
    -- Again, for what was committed meanwhile.
    PERFORM idgen._refuse_if_blocked(tbl, col, widen, may_scan => false);
    IF NOT only_widening AND idgen._is_indexed(tbl, col)
      AND idgen._greatest_key_ahead(tbl, col) IS NOT NULL
    THEN
      PERFORM idgen._wait_for_next_tick();
    END IF;
  END IF;

  FOREACH statement IN ARRAY ARRAY(SELECT idgen._adoption_statements(tbl, col)) LOOP
    IF NOT dry_run THEN
      EXECUTE statement;
    END IF;
    RETURN NEXT statement;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.adopt IS
  'moves a serial or identity column to next_snowflake(), and returns the statements that do it';
