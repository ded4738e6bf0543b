-- The way back: an adopted column takes its values from its own sequence again.

CREATE FUNCTION idgen._unadoption_statements(tbl regclass, col name, small_keys boolean)
RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  own idgen._own_sequence;
BEGIN
  IF NOT EXISTS (SELECT FROM idgen._own_sequences(tbl, col) s WHERE s.tbl = $1) THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('column %s.%I has no sequence of its own to go back to', tbl, col),
      HINT = 'Give it another default with ALTER TABLE, or a sequence with CREATE SEQUENCE ... OWNED BY.';
  END IF;

  FOR own IN SELECT * FROM idgen._own_sequences(tbl, col) LOOP
    IF own.generated IS NULL THEN
      RETURN NEXT format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT pg_catalog.nextval(%L);',
                         own.tbl, col, own.seq);
    ELSIF NOT own.is_identity THEN
      RETURN QUERY SELECT unnest(idgen._restore_identity_statements(own, col));
    END IF;

    CONTINUE WHEN small_keys
      OR (SELECT s.seqincrement < 0 FROM pg_sequence s WHERE s.seqrelid = own.seq);
    -- The ALTER also makes the setval() after it roll back with the transaction.
    RETURN NEXT format('ALTER SEQUENCE %s AS bigint NO MAXVALUE;', own.seq);
    RETURN NEXT format('SELECT pg_catalog.setval(%1$L, max(%2$I)) FROM %3$s '
                       'WHERE %2$I BETWEEN (SELECT last_value FROM %1$s) AND %4$s;',
                       own.seq, col, own.tbl, @extschema@.snowflake_max('infinity'));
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
  statement text;
BEGIN
  IF num_nulls(tbl, col, small_keys, dry_run, lock_timeout) > 0 THEN
    RAISE null_value_not_allowed USING MESSAGE = 'no argument of idgen.unadopt() may be null';
  END IF;
  PERFORM idgen._limit_lock_wait(lock_timeout);
  PERFORM idgen._check_target(tbl, col);

  IF NOT dry_run AND idgen._column_default(tbl, col) = idgen._snowflake_default() THEN
    PERFORM idgen._lock_families(ARRAY[tbl], exclusive => false, wait => lock_timeout);
    PERFORM idgen._lock_families(ARRAY[tbl], exclusive => true, wait => lock_timeout);
  END IF;
  IF idgen._column_default(tbl, col) IS DISTINCT FROM idgen._snowflake_default() THEN
    RAISE NOTICE '%.% is not adopted', tbl, quote_ident(col);
    RETURN;
  END IF;

  FOREACH statement IN ARRAY ARRAY(SELECT idgen._unadoption_statements(tbl, col, small_keys)) LOOP
    IF NOT dry_run THEN
      EXECUTE statement;
    END IF;
    RETURN NEXT statement;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.unadopt IS
  'moves an adopted column back to its sequence, and returns the statements that do it';
