-- Set-up shared by the adopt_*.sql tests. Each rolls back, so its roles do not outlive it.
BEGIN;
SET LOCAL client_min_messages = error;
SELECT * FROM no_plan();

-- The SQLSTATE, message, detail and hint with which a statement fails. Its effects are undone.
CREATE FUNCTION failure(statement text, OUT code text, OUT message text, OUT detail text,
                        OUT hint text) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE statement;
  RAISE 'no failure';
EXCEPTION WHEN OTHERS THEN
  GET STACKED DIAGNOSTICS code = RETURNED_SQLSTATE, message = MESSAGE_TEXT,
    detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
END
$$;

CREATE FUNCTION refusal(tbl regclass, widen boolean DEFAULT false) RETURNS text LANGUAGE sql AS $$
  SELECT detail FROM failure(format('SELECT idgen.adopt(%L, %L, widen => %L)', tbl, 'id', widen))
  WHERE code = '55000'
$$;

-- Runs the statements that the hint of a refusal gives after its first line.
CREATE PROCEDURE follow_hint(tbl regclass) LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE substring((failure(format('SELECT idgen.adopt(%L, %L)', tbl, 'id'))).hint FROM '\n(.*)');
END
$$;

CREATE FUNCTION inserted_key(tbl regclass, col name DEFAULT 'id') RETURNS bigint
LANGUAGE plpgsql AS $$
DECLARE
  key bigint;
BEGIN
  EXECUTE format('INSERT INTO %s DEFAULT VALUES RETURNING %I', tbl, col) INTO key;
  RETURN key;
END
$$;

-- Whether a new row gets an ID of the moment of its insertion.
CREATE FUNCTION gets_snowflake(tbl regclass, col name DEFAULT 'id') RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
  earliest bigint := snowflake_min(clock_timestamp());
  key bigint := inserted_key(tbl, col);
BEGIN
  RETURN key BETWEEN earliest AND snowflake_max(clock_timestamp());
END
$$;

CREATE FUNCTION adopts(tbl regclass, description text, widen boolean DEFAULT false) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
  PERFORM idgen.adopt(tbl, 'id', widen => widen);
  RETURN ok(gets_snowflake(tbl), description);
END
$$;

CREATE FUNCTION future_key() RETURNS bigint LANGUAGE sql AS $$
  SELECT snowflake_min(now() + interval '1 year')
$$;
