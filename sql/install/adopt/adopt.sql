-- Moves a column to next_snowflake().

CREATE FUNCTION idgen._raise_warnings(warnings text[]) RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  warning text;
BEGIN
  FOREACH warning IN ARRAY warnings LOOP
    RAISE WARNING '%', warning;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._raise_warnings IS 'internal: tells the caller what was not checked, or was skipped';

-- Tells the caller what the statements alone do not show.
CREATE FUNCTION idgen._announce_adoption(tbl regclass, col name) RETURNS void
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  own idgen._own_sequence := (SELECT s FROM idgen._own_sequences(tbl, col) s WHERE s.tbl = $1);
  former_default text := idgen._column_default(tbl, col);
BEGIN
  IF idgen._is_identity(own) AND own.generated = 'ALWAYS' THEN
    RAISE NOTICE '%.% will accept explicit values, which GENERATED ALWAYS refuses',
      tbl, quote_ident(col);
  END IF;

  IF former_default <> format('nextval(%L::regclass)', own.seq) AND NOT idgen._is_snowflake_default(former_default) THEN
    RAISE NOTICE 'idgen.unadopt() will not know how %.% was filled', tbl, quote_ident(col)
      USING HINT = format(E'To go back, run:\nALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s;', tbl, col, former_default);
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._announce_adoption IS 'internal: the notices of adopt';

CREATE FUNCTION idgen._announce_large_keys() RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF idgen._highest_id(clock_timestamp()) > 2::numeric ^ 53 THEN
    RAISE NOTICE 'new keys will be larger than 2^53, and JavaScript rounds such numbers'
      USING HINT = 'Send them as strings. Before the first ID, idgen.configure(''js53'') would keep them smaller.';
  END IF;
END
$$;
COMMENT ON FUNCTION idgen._announce_large_keys IS 'internal: the notice about JavaScript';

CREATE FUNCTION idgen._announce_new_types() RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RAISE NOTICE 'restart the applications that use these tables'
    USING DETAIL = 'Frameworks and prepared statements remember the old types, and would refuse large keys.';
END
$$;
COMMENT ON FUNCTION idgen._announce_new_types IS 'internal: the notice that follows a widening';

-- The tables are locked already. All steps are fetched before the first drops what the later describe.
CREATE FUNCTION idgen._widen(columns idgen._column[]) RETURNS SETOF text
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  statement text;
  role regrole;
BEGIN
  FOR statement, role IN SELECT s.statement, s.role FROM idgen._widening_steps(columns) s LOOP
    PERFORM idgen._run(statement, role);
    RETURN NEXT statement;
  END LOOP;
EXCEPTION WHEN syntax_error_or_access_rule_violation THEN
  RAISE object_not_in_prerequisite_state USING
    MESSAGE = format('cannot widen %s.%I: %s', (columns[1]).tbl, (columns[1]).col, SQLERRM),
    DETAIL = concat('Nothing was changed.', ' This statement failed: ' || statement),
    HINT = 'Change that definition so that it accepts bigint, or drop it and create it again afterwards.';
END
$$;
COMMENT ON FUNCTION idgen._widen IS 'internal: widens columns and rebuilds what uses them';

-- leave is null if the caller has looked at the rest of the database already, and has said what it found.
CREATE FUNCTION idgen._adopt(tbl regclass, col name, widen boolean, dry_run boolean, wait interval, force boolean,
                             leave idgen._column[])
RETURNS SETOF text
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  subject text := format('adopt column %s.%I', tbl, col);
  statement text;
  reads_keys boolean;
  scans boolean;
  hazards idgen._hazard[] := '{}';
  obstacles idgen._obstacle[];
  more idgen._column[];
BEGIN
  IF NOT dry_run AND NOT idgen._is_finished(tbl, col) THEN
    PERFORM idgen._hold_off_ddl(tbl, wait);
  END IF;
  PERFORM idgen._check_target(tbl, col);
  IF leave IS NOT NULL THEN
    hazards := ARRAY(SELECT h FROM idgen._hazards(ARRAY[ROW(tbl, col)::idgen._column], '{}', leave, widen, adopts => true) h);
  END IF;
  more := idgen._references_to_widen(hazards);
  IF more = '{}' AND idgen._is_finished(tbl, col) THEN
    RAISE NOTICE '%.% is adopted already', tbl, quote_ident(col);
    RETURN;
  END IF;

  reads_keys := NOT idgen._is_adopted(tbl, col);
  scans := reads_keys AND NOT idgen._is_indexed(tbl, col);
  IF scans THEN
    RAISE NOTICE 'scanning %, as no index begins with %', tbl, quote_ident(col);
  END IF;
  obstacles := ARRAY(SELECT o FROM idgen._obstacles(tbl, col, reads => 'table') o) || ARRAY(SELECT h.obstacle FROM unnest(hazards) h);
  PERFORM idgen._refuse_if_blocked(subject, obstacles, widen, force);
  IF leave IS NOT NULL THEN
    PERFORM idgen._raise_warnings(idgen._problems(obstacles, 'blocker', 'warning'));
    PERFORM idgen._name_other_references(leave || more);
    PERFORM idgen._announce_large_keys() WHERE reads_keys;
  END IF;
  PERFORM idgen._announce_adoption(tbl, col);

  IF dry_run THEN
    RETURN QUERY SELECT s.statement FROM idgen._widening_steps(idgen._columns_to_widen(tbl, col, more)) s;
  ELSE
    -- Proves that inserts will get IDs, and freezes the layout that the keys were checked against.
    PERFORM idgen._new_id();
    PERFORM idgen._wait_for_next_tick() WHERE scans;
    PERFORM idgen._lock_for_change(idgen._columns_to_widen(tbl, col, more), ARRAY[ROW(tbl, col)::idgen._column], wait);
    -- Again, for what was committed meanwhile.
    PERFORM idgen._check_target(tbl, col);
    PERFORM idgen._refuse_if_blocked(subject, ARRAY(SELECT o FROM idgen._obstacles(tbl, col, reads => 'index') o)
      || ARRAY(SELECT o FROM idgen._width_obstacles(more) o), widen, force);
    IF reads_keys AND NOT scans AND (idgen._greatest_keys(tbl, col)).ahead IS NOT NULL THEN
      PERFORM idgen._wait_for_next_tick();
    END IF;
    RETURN QUERY SELECT idgen._widen(nullif(idgen._columns_to_widen(tbl, col, more), '{}'));
    IF FOUND THEN
      PERFORM idgen._announce_new_types();
    END IF;
  END IF;

  FOREACH statement IN ARRAY ARRAY(SELECT idgen._default_statements(tbl, col)) LOOP
    PERFORM idgen._run(statement) WHERE NOT dry_run;
    RETURN NEXT statement;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._adopt IS 'internal: checks a column, and adopts it';

CREATE FUNCTION idgen.adopt(tbl regclass, col name, widen boolean DEFAULT false,
                            dry_run boolean DEFAULT false, lock_timeout interval DEFAULT '3 s',
                            leave text[] DEFAULT NULL, force boolean DEFAULT false)
RETURNS SETOF text
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' SET jit = off AS $$
DECLARE
  -- Arguments take the caller's collation, which may clash with that of the catalogs.
  key name COLLATE "C" := col;
BEGIN
  IF num_nulls(tbl, col, widen, dry_run, lock_timeout, force) > 0 THEN
    RAISE null_value_not_allowed USING MESSAGE = 'no argument of idgen.adopt() but leave may be null';
  END IF;
  PERFORM idgen._check_lock_timeout(lock_timeout);
  PERFORM idgen._limit_lock_wait(lock_timeout);
  PERFORM idgen._check_target(tbl, key);
  RETURN QUERY SELECT idgen._adopt(tbl, key, widen, dry_run, lock_timeout, force, idgen._columns_named(leave COLLATE "default"));
END
$$;
COMMENT ON FUNCTION idgen.adopt IS
  'moves a serial or identity column to next_snowflake(), and returns the statements that do it';
