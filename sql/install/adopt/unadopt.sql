-- The way back: an adopted column takes its values from its own sequence again.

-- No ID that the database has issued is greater. The way back must stay open when the generator refuses.
CREATE FUNCTION idgen._latest_id() RETURNS bigint
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RETURN idgen._new_id();
EXCEPTION WHEN SQLSTATE 'SF000' OR SQLSTATE 'SN000' THEN
  RETURN (SELECT idgen._highest_id(greatest(clock_timestamp(), to_timestamp(least(last_value, 9e15) / 1000))) FROM idgen.checkpoint);
END
$$;
COMMENT ON FUNCTION idgen._latest_id IS 'internal: an upper bound of all IDs so far';

-- An identity creates a sequence of its own, which takes over from the present one.
CREATE FUNCTION idgen._identity_statements(own idgen._own_sequence, col name) RETURNS text[]
LANGUAGE plpgsql STABLE CALLED ON NULL INPUT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  interim_name text := format('idgen_replaced_%s', own.seq::oid);
  renamed text := (SELECT format('%s.%I', s.relnamespace::regnamespace, interim_name) FROM pg_class s WHERE s.oid = own.seq);
BEGIN
  RETURN ARRAY[
    format('ALTER SEQUENCE %s RENAME TO %I;', own.seq, interim_name),
    format('ALTER TABLE %s ALTER COLUMN %I DROP DEFAULT;', own.tbl, col),
    format('ALTER TABLE %s ALTER COLUMN %I ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s);',
           own.tbl, col, own.generated, idgen._qualified_name(own.seq), own.options),
    format('SELECT pg_catalog.setval(%L, last_value, is_called) FROM %s;', own.seq, renamed),
    format('DROP SEQUENCE %s;', renamed)] || idgen._sequence_grants(own.seq);
END
$$;
COMMENT ON FUNCTION idgen._identity_statements IS 'internal: the statements that restore an identity';

CREATE FUNCTION idgen._unadoption_statements(tbl regclass, col name, small_keys boolean)
RETURNS TABLE (statement text, role regrole)
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  sequences idgen._own_sequence[] := ARRAY(SELECT s FROM idgen._all_sequences(tbl, col) s);
  own idgen._own_sequence;
BEGIN
  IF (sequences[1]).tbl IS DISTINCT FROM tbl THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('column %s.%I has no sequence of its own to go back to', tbl, col),
      DETAIL = 'It never had one, or the sequence was dropped.',
      HINT = format('Give it one with CREATE or ALTER SEQUENCE ... OWNED BY %s.%I, and call again.', tbl, col);
  ELSIF small_keys AND EXISTS (SELECT FROM unnest(sequences) s WHERE s.is_retired AND s.position IS NULL) THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('the sequence of %s.%I has lost the comment that says where it stopped', tbl, col),
      HINT = 'Go back without small_keys. Or restore the comment from a dump that has comments.';
  END IF;

  FOREACH own IN ARRAY sequences LOOP
    RETURN QUERY SELECT s.statement, NULL::regrole FROM (VALUES
      (own.is_retired, format('ALTER SEQUENCE %s %s RESTART;', own.seq, own.options)),
      (own.is_retired AND own.position IS NOT NULL, format('SELECT pg_catalog.setval(%L, %s);', own.seq, own.position)),
      (own.tie IS NULL AND idgen._owner(own.seq) <> idgen._owner(own.tbl),
       format('ALTER SEQUENCE %s OWNER TO %s;', own.seq, idgen._owner(own.tbl))),
      (own.tie IS NULL, format('ALTER SEQUENCE %s OWNED BY %s.%I;', own.seq, own.tbl, col)),
      (own.generated IS NULL, format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT pg_catalog.nextval(%L);', own.tbl, col, own.seq))
    ) s (is_needed, statement) WHERE s.is_needed;

    RETURN QUERY SELECT unnest(idgen._identity_statements(own, col)), NULL::regrole
    WHERE own.generated IS NOT NULL AND NOT idgen._is_identity(own);
    RETURN QUERY SELECT format('COMMENT ON SEQUENCE %s IS %L;', own.seq, own.remark), NULL::regrole;

    CONTINUE WHEN small_keys OR own.options ^@ 'INCREMENT -';
    -- The ALTER also makes the setval() after it roll back with the transaction. The newest rows may have
    -- been deleted, so the greatest key alone is not enough.
    RETURN QUERY VALUES
      (format('ALTER SEQUENCE %s AS bigint NO MAXVALUE;', own.seq), NULL::regrole),
      (format('SELECT pg_catalog.setval(%1$L, greatest(max(%2$I), (SELECT last_value FROM %1$s), idgen._latest_id())) '
              'FROM %3$s WHERE %2$I <= %4$s;', own.seq, col, own.tbl, idgen._highest_id('infinity'::timestamptz)),
       idgen._reader_of(own.tbl, col));
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen._unadoption_statements IS 'internal: the statements that undo adopt';

-- row_security = off raises an error where a policy would hide the greatest key.
CREATE FUNCTION idgen.unadopt(tbl regclass, col name, small_keys boolean DEFAULT false,
                              dry_run boolean DEFAULT false, lock_timeout interval DEFAULT '3 s')
RETURNS SETOF text
LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
SET search_path = pg_catalog, pg_temp SET lock_timeout = '3s' SET jit = off
SET enable_seqscan = off SET row_security = off AS $$
DECLARE
  -- Arguments take the caller's collation, which may clash with that of the catalogs.
  key name COLLATE "C" := col;
  step record;
BEGIN
  IF num_nulls(tbl, col, small_keys, dry_run, lock_timeout) > 0 THEN
    RAISE null_value_not_allowed USING MESSAGE = 'no argument of idgen.unadopt() may be null';
  END IF;
  PERFORM idgen._check_lock_timeout(lock_timeout);
  PERFORM idgen._limit_lock_wait(lock_timeout);
  PERFORM idgen._check_target(tbl, key);

  IF NOT dry_run AND idgen._is_snowflake_default(idgen._column_default(tbl, key)) THEN
    PERFORM idgen._hold_off_ddl(tbl, lock_timeout);
    PERFORM idgen._lock_for_change('{}', ARRAY[ROW(tbl, key)::idgen._column], lock_timeout);
  END IF;
  IF NOT idgen._is_snowflake_default(idgen._column_default(tbl, key)) THEN
    RAISE NOTICE '%.% is not adopted', tbl, quote_ident(key);
    RETURN;
  END IF;

  FOR step IN SELECT * FROM idgen._unadoption_statements(tbl, key, small_keys) LOOP
    PERFORM idgen._run(step.statement, step.role) WHERE NOT dry_run;
    RETURN NEXT step.statement;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.unadopt IS
  'moves an adopted column back to its sequence, and returns the statements that do it';
