-- Hands a database over from the SQL-only edition of idgen to the extension. Run this file as the
-- database's owner. It is one statement, so it moves everything or nothing. It rewrites no table,
-- but locks each table that it changes until the transaction ends.
DO $hand_over$
DECLARE
  callers_path pg_catalog.text := pg_catalog.current_setting('search_path');
  settings record;
  public_functions pg_catalog.regprocedure[];
  steps pg_catalog.text[][];
  step integer;
  server_worker pg_catalog.text;
  obstacles pg_catalog.text[];
  edition_function pg_catalog.regprocedure;
BEGIN
  -- From here on PostgreSQL prints every name of the user's with its schema.
  PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
  IF to_regclass('idgen_portable.settings') IS NULL THEN
    IF NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'idgen') THEN
      RAISE undefined_object USING MESSAGE = 'this database does not have the SQL-only edition of idgen';
    END IF;
    RAISE NOTICE 'this database already uses the idgen extension';
    PERFORM set_config('search_path', callers_path, true);
    RETURN;
  END IF;

  SELECT s.*, t.typnamespace::regnamespace AS schema, t.typarray AS array_type, idgen_portable._epoch_ms() AS epoch_ms,
         t.typnotnull OR t.typdefaultbin IS NULL
           OR pg_get_expr(t.typdefaultbin, 0) <> format('%s.next_snowflake()', t.typnamespace::regnamespace) AS altered
  INTO settings FROM idgen_portable.settings AS s JOIN pg_type AS t ON t.oid = s.id_type;
  public_functions := ARRAY(
    SELECT format('%s.%s', settings.schema, signature)::regprocedure FROM unnest('{next_snowflake(),
      snowflake_decode(bigint), snowflake_timestamp(bigint), snowflake_min(timestamptz), snowflake_max(timestamptz)}'::text[])
      AS signature);

  -- Each step is what it moves, and a statement. The statements are written now and run later, when
  -- the same names mean the extension's objects. Children get a column's type from their parent.
  WITH dependent AS (
    SELECT DISTINCT classid, objid FROM pg_depend
    WHERE refclassid = 'pg_proc'::regclass AND refobjid = ANY (public_functions::oid[])
       OR refclassid = 'pg_type'::regclass AND refobjid = settings.id_type)
  SELECT array_agg(ARRAY[what, statement] ORDER BY phase, what) INTO steps FROM (
    SELECT 1, pg_describe_object(c.tableoid, c.oid, a.attnum),
           format('ALTER TABLE %s ALTER %I TYPE %s.snowflake', c.oid::regclass, a.attname, settings.schema)
    FROM pg_attribute AS a JOIN pg_class AS c ON c.oid = a.attrelid
    WHERE a.atttypid = settings.id_type AND a.attinhcount = 0 AND c.relkind IN ('r', 'p', 'f')
    UNION ALL
    SELECT 2, pg_describe_object(d.tableoid, d.oid, 0),
           format('ALTER TABLE ONLY %s ALTER %I SET DEFAULT %s', d.adrelid::regclass, a.attname, pg_get_expr(d.adbin, d.adrelid))
    FROM dependent JOIN pg_attrdef AS d ON (d.tableoid, d.oid) = (classid, objid)
    JOIN pg_attribute AS a ON (a.attrelid, a.attnum) = (d.adrelid, d.adnum) WHERE a.attgenerated = ''
    UNION ALL
    SELECT 2, pg_describe_object(t.tableoid, t.oid, 0),
           format('ALTER DOMAIN %s SET DEFAULT %s', t.oid::regtype, pg_get_expr(t.typdefaultbin, 0))
    FROM dependent JOIN pg_type AS t ON (t.tableoid, t.oid) = (classid, objid)
    WHERE t.oid <> settings.id_type AND t.typdefaultbin IS NOT NULL
  ) AS planned (phase, what, statement);

  FOREACH edition_function IN ARRAY public_functions LOOP
    EXECUTE format('ALTER FUNCTION %s SET SCHEMA idgen_portable', edition_function);
  END LOOP;
  EXECUTE format('ALTER DOMAIN %s SET SCHEMA idgen_portable', settings.id_type::regtype);
  EXECUTE format('CREATE EXTENSION idgen SCHEMA %s', settings.schema);
  EXECUTE format('SELECT idgen.configure(''epoch=%s time_bits=%s worker_bits=%s sequence_bits=%s'')',
    settings.epoch_ms, settings.time_bits, settings.worker_bits, settings.sequence_bits);

  server_worker := nullif(current_setting('idgen.worker_id'), '');

  FOR step IN SELECT generate_subscripts(steps, 1) LOOP
    BEGIN
      EXECUTE steps[step][2];
    EXCEPTION WHEN feature_not_supported OR syntax_error_or_access_rule_violation THEN
      obstacles := obstacles || format('%s: %s', steps[step][1], SQLERRM);
    END;
  END LOOP;

  -- Whatever still depends on the edition, and is not part of it, stands in the way.
  obstacles := obstacles || ARRAY(
    SELECT DISTINCT pg_describe_object(classid, objid, objsubid) FROM pg_depend
    WHERE (refclassid = 'pg_proc'::regclass AND refobjid = ANY (public_functions::oid[])
           OR refclassid = 'pg_type'::regclass AND refobjid IN (settings.id_type, settings.array_type))
      AND (pg_identify_object_as_address(classid, objid, 0)).object_names[1] !~ '^idgen_portable($|[.])'
      AND pg_describe_object(classid, objid, objsubid) NOT IN (SELECT split_part(unnest(obstacles), ': ', 1))
    UNION SELECT format('constraint %I of the domain snowflake', conname) FROM pg_constraint WHERE contypid = settings.id_type
    UNION SELECT 'the changed default or NOT NULL of the domain snowflake' WHERE settings.altered
    -- A server has one number. If it has one already, changing that could move other databases onto this
    -- database's number while it is still in use.
    UNION SELECT format('the fixed worker number: pause this database''s writers and set idgen.worker_id to %s, '
                        'or run idgen_portable.configure(worker => NULL)', settings.worker)
      WHERE settings.worker IS NOT NULL AND server_worker IS NULL
    ORDER BY 1);
  IF cardinality(obstacles) > 0 THEN
    RAISE dependent_objects_still_exist USING MESSAGE = 'cannot move everything to the idgen extension',
      DETAIL = array_to_string(obstacles, E'\n'),
      HINT = 'Nothing was changed. Drop or change these, run this file again, and then put them back.';
  END IF;

  IF settings.worker::text <> server_worker THEN
    RAISE NOTICE 'this database gives up worker number % for the server''s, which is %', settings.worker, server_worker
      USING HINT = 'Leave idgen.worker_id as it is: all databases of the server share it safely.';
  END IF;

  -- Every call begins by reading this sequence, so the rename waits for all transactions that have
  -- made an ID, and lets no other begin. Only then is the last tick final.
  ALTER SEQUENCE idgen_portable.run RENAME TO last_run;
  PERFORM setval('idgen.checkpoint', coalesce(idgen_portable._ms_of(idgen_portable._open_tick()) + 1,
                                              pg_sequence_last_value('idgen_portable.checkpoint')));

  -- Without CASCADE, so that whatever else depends on these stops the hand-over.
  DROP VIEW idgen_portable.settings;
  DROP DOMAIN idgen_portable.snowflake;
  EXECUTE 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
    WHERE pronamespace = 'idgen_portable'::regnamespace;
  DROP SEQUENCE idgen_portable.counter, idgen_portable.tick, idgen_portable.last_run, idgen_portable.checkpoint,
    idgen_portable.claim;
  DROP SCHEMA idgen_portable;
  PERFORM set_config('search_path', callers_path, true);
END $hand_over$;
