-- The way back: an adopted column takes its values from its own sequence again.

CREATE FUNCTION idgen._unadoption_statements(tbl regclass, col name, small_keys boolean)
RETURNS SETOF text
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  detached idgen._own_sequence[] := ARRAY(SELECT s FROM idgen._detached_sequences(tbl, col) s);
  sequences idgen._own_sequence[] := ARRAY(
    SELECT s FROM unnest(detached || ARRAY(SELECT o FROM idgen._own_sequences($1, col) o)) s
    JOIN idgen._family($1) f ON f.member = s.tbl ORDER BY f.depth, f.member);
  own idgen._own_sequence;
BEGIN
  IF (sequences[1]).tbl IS DISTINCT FROM tbl THEN
    RAISE object_not_in_prerequisite_state USING
      MESSAGE = format('column %s.%I has no sequence of its own to go back to', tbl, col),
      DETAIL = 'It never had one, the sequence or its comment was dropped, or the table was moved.',
      HINT = format('Give it one with CREATE or ALTER SEQUENCE ... OWNED BY %s.%I, and call again.', tbl, col);
  END IF;

  FOREACH own IN ARRAY sequences LOOP
    IF own = ANY (detached) AND own.generated IS NULL THEN
      RETURN QUERY
      SELECT format('ALTER SEQUENCE %s OWNER TO %s;', own.seq, t.relowner::regrole)
      FROM pg_class t, pg_class s WHERE t.oid = own.tbl AND s.oid = own.seq AND s.relowner <> t.relowner;
      RETURN NEXT format('ALTER SEQUENCE %s OWNED BY %s.%I;', own.seq, own.tbl, col);
    END IF;
    IF own.generated IS NULL THEN
      RETURN NEXT format('COMMENT ON SEQUENCE %s IS %L;', own.seq, own.remark);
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
                       own.seq, col, own.tbl, idgen._highest_id('infinity'::timestamptz));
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
  statement text;
BEGIN
  IF num_nulls(tbl, col, small_keys, dry_run, lock_timeout) > 0 THEN
    RAISE null_value_not_allowed USING MESSAGE = 'no argument of idgen.unadopt() may be null';
  END IF;
  PERFORM idgen._check_lock_timeout(lock_timeout);
  PERFORM idgen._limit_lock_wait(lock_timeout);
  PERFORM idgen._check_target(tbl, key);

  IF NOT dry_run AND idgen._is_snowflake_default(idgen._column_default(tbl, key)) THEN
    PERFORM idgen._lock_families(ARRAY[tbl], exclusive => false, wait => lock_timeout);
    PERFORM idgen._lock_families(ARRAY[tbl], exclusive => true, wait => lock_timeout);
  END IF;
  IF NOT idgen._is_snowflake_default(idgen._column_default(tbl, key)) THEN
    RAISE NOTICE '%.% is not adopted', tbl, quote_ident(key);
    RETURN;
  END IF;

  FOREACH statement IN ARRAY ARRAY(SELECT idgen._unadoption_statements(tbl, key, small_keys)) LOOP
    PERFORM idgen._run(statement) WHERE NOT dry_run;
    RETURN NEXT statement;
  END LOOP;
END
$$;
COMMENT ON FUNCTION idgen.unadopt IS
  'moves an adopted column back to its sequence, and returns the statements that do it';
