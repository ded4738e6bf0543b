-- The SQL-only edition of idgen: Snowflake IDs for PostgreSQL 15 and later, without an extension.
-- Run this file as the database's owner. The everyday functions go into the current schema, and all
-- else into idgen_portable. It is one statement, so it installs whole or not at all.
--
-- The state is in sequences, because they ignore rollback and snapshots. Once in each millisecond
-- (a tick), one caller takes a lock and opens that tick: it sets "counter" to the tick's first ID,
-- and only then announces that ID in "tick". A tick is opened at most once, and in rising order.
-- Every caller reads "tick", only then draws from "counter", and keeps what it drew only if that
-- belongs to the tick it read. So no pause or cancellation can make two callers keep one value.
DO $install$
DECLARE
  callers_path pg_catalog.text := pg_catalog.current_setting('search_path');
  fresh boolean := pg_catalog.to_regclass('idgen_portable.settings') IS NULL;
  target pg_catalog.name := pg_catalog.current_schema();
  everyday CONSTANT pg_catalog.text[] := '{next_snowflake(), snowflake_decode(bigint), snowflake_timestamp(bigint),
    snowflake_min(timestamptz), snowflake_max(timestamptz)}';
  damaged boolean := false;
  item record;
BEGIN
-- Others may have functions and operators in the current schema that fit better than PostgreSQL's. So
-- that schema is never searched: the everyday functions are made in idgen_portable, and then moved.
PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
IF EXISTS (SELECT FROM pg_extension WHERE extname = 'idgen') THEN
  RAISE NOTICE 'this database has the idgen extension, so the SQL-only edition is not installed';
  PERFORM set_config('search_path', callers_path, true);
  RETURN;
ELSIF NOT fresh THEN
  SELECT nspname INTO target FROM idgen_portable.settings
  JOIN pg_type ON pg_type.oid = id_type JOIN pg_namespace ON pg_namespace.oid = typnamespace;
ELSIF target IS NULL THEN
  RAISE invalid_schema_name USING MESSAGE = 'no schema has been selected to create in';
END IF;

FOR item IN SELECT name FROM unnest(everyday) AS name WHERE to_regprocedure(format('%I.%s', target, name)) IS NOT NULL LOOP
  IF fresh THEN
    RAISE duplicate_function USING MESSAGE = format('function %s already exists in schema %I', item.name, target),
      HINT = 'Rename it, or put another schema first in search_path.';
  END IF;
  EXECUTE format('ALTER FUNCTION %I.%s SET SCHEMA idgen_portable', target, item.name);
END LOOP;

IF fresh THEN
  CREATE SCHEMA idgen_portable;
  CREATE SEQUENCE idgen_portable.checkpoint MINVALUE 0;        -- Unix milliseconds, later than every ID
  CREATE SEQUENCE idgen_portable.claim MINVALUE 0;             -- the worker number that was drawn last

  -- The settings are functions, which configure() replaces. The planner turns them into constants,
  -- they do not depend on a snapshot, and a restore has them before any row.
  FOR item IN SELECT * FROM (VALUES ('epoch_ms', 'bigint', 1767225600000), ('time_bits', 'integer', 41),
      ('worker_bits', 'integer', 10), ('sequence_bits', 'integer', 12), ('fixed_worker', 'integer', NULL))
      AS setting (name, type, value)
  LOOP
    EXECUTE format('CREATE FUNCTION idgen_portable._%1$s() RETURNS %2$s STABLE STRICT PARALLEL SAFE RETURN %3$L::%2$s;
      COMMENT ON FUNCTION idgen_portable._%1$s IS ''a setting of configure()''', item.name, item.type, item.value);
  END LOOP;
ELSE
  -- Before PostgreSQL 15.19 and 18.6, an early promotion could leave these unreadable.
  BEGIN
    PERFORM pg_sequence_last_value(name) FROM unnest('{idgen_portable.counter, idgen_portable.tick, idgen_portable.run}'::regclass[]) AS name;
  EXCEPTION WHEN internal_error OR data_corrupted THEN
    damaged := true;
    ALTER SEQUENCE idgen_portable.counter RENAME TO damaged_counter;
    ALTER SEQUENCE idgen_portable.tick RENAME TO damaged_tick;
    ALTER SEQUENCE idgen_portable.run RENAME TO damaged_run;
  END;
END IF;

IF fresh OR damaged THEN
  -- A crash or a promotion empties these.
  CREATE UNLOGGED SEQUENCE idgen_portable.counter MINVALUE 0;  -- the last ID drawn
  CREATE UNLOGGED SEQUENCE idgen_portable.tick MINVALUE 0;     -- the first ID of the open tick
  CREATE UNLOGGED SEQUENCE idgen_portable.run MINVALUE 0;      -- the _run() that opened it
  EXECUTE string_agg(format('ALTER SEQUENCE idgen_portable.%s OWNER TO %s', name, nspowner::regrole), ';')
  FROM pg_namespace, unnest('{counter, tick, run}'::text[]) AS name WHERE nspname = 'idgen_portable';
END IF;

-- A body that begins with RETURN is bound now, so the caller's search_path cannot change its meaning.

CREATE OR REPLACE FUNCTION idgen_portable._time_shift() RETURNS integer STABLE STRICT PARALLEL SAFE
RETURN idgen_portable._worker_bits() + idgen_portable._sequence_bits();
COMMENT ON FUNCTION idgen_portable._time_shift IS 'how many bits lie below the time';

CREATE OR REPLACE FUNCTION idgen_portable._ms_of(id bigint) RETURNS bigint STABLE STRICT PARALLEL SAFE
RETURN (id >> idgen_portable._time_shift()) + idgen_portable._epoch_ms();
COMMENT ON FUNCTION idgen_portable._ms_of IS 'when an ID was made, in Unix milliseconds';

CREATE OR REPLACE FUNCTION idgen_portable._time_of(ms bigint) RETURNS timestamptz STABLE STRICT PARALLEL SAFE
RETURN timestamptz 'epoch' + ms * interval '1 millisecond';
COMMENT ON FUNCTION idgen_portable._time_of IS 'Unix milliseconds as a time';

CREATE OR REPLACE FUNCTION idgen_portable._clock_ms() RETURNS bigint VOLATILE STRICT PARALLEL SAFE
RETURN (date_part('epoch', clock_timestamp()) * 1e6)::bigint / 1000;
COMMENT ON FUNCTION idgen_portable._clock_ms IS 'the clock, in Unix milliseconds';

-- A dump or a template copy carries the unlogged sequences along, and must not go on from them.
CREATE OR REPLACE FUNCTION idgen_portable._run() RETURNS bigint STABLE STRICT PARALLEL SAFE
RETURN hashnameextended(current_database(), (date_part('epoch', pg_postmaster_start_time()) * 1e6)::bigint
                                            # 'idgen_portable.run'::regclass::oid::bigint) & 9223372036854775807;
COMMENT ON FUNCTION idgen_portable._run IS 'a hash of this copy of the database and this start of its server';

CREATE OR REPLACE FUNCTION idgen_portable._open_tick() RETURNS bigint VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
RETURN CASE WHEN pg_sequence_last_value('idgen_portable.run') = idgen_portable._run()
            THEN pg_sequence_last_value('idgen_portable.tick') END;
COMMENT ON FUNCTION idgen_portable._open_tick IS 'the first ID of the open tick; null if this run has opened none';

CREATE OR REPLACE FUNCTION idgen_portable._draw(first_id bigint, now_ms bigint) RETURNS bigint
VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE
RETURN CASE WHEN idgen_portable._ms_of(first_id) = now_ms THEN nextval('idgen_portable.counter') END;
COMMENT ON FUNCTION idgen_portable._draw IS 'the counter''s next value; null if the tick is not the clock''s';

CREATE OR REPLACE FUNCTION idgen_portable._belongs(id bigint, first_id bigint) RETURNS boolean
STABLE STRICT PARALLEL SAFE
RETURN id >> idgen_portable._sequence_bits() = first_id >> idgen_portable._sequence_bits();
COMMENT ON FUNCTION idgen_portable._belongs IS 'whether a value of the counter is one of a tick''s IDs';

-- From inside, a copy of the server cannot be told from a restart. So each run draws a number, from all
-- but the last one, which the copy's origin may still use.
CREATE OR REPLACE FUNCTION idgen_portable._claim_worker() RETURNS void
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  workers integer := 1 << idgen_portable._worker_bits();
  chance bigint := uuid_hash_extended(gen_random_uuid(), 0) & 9223372036854775807;
BEGIN
  PERFORM setval('idgen_portable.claim', coalesce(
    pg_sequence_last_value('idgen_portable.claim') % workers + 1 + chance % greatest(workers - 1, 1), chance) % workers);
END $$;
COMMENT ON FUNCTION idgen_portable._claim_worker IS 'draws another worker number';

-- Only this function may call setval(), and it takes no argument that a caller could steer it with.
CREATE OR REPLACE FUNCTION idgen_portable._next_under_lock() RETURNS bigint
LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s' AS $$
DECLARE
  max_clock_wait_ms CONSTANT integer := 100;
  window_ms CONSTANT integer := 1000;
  first_id bigint;
  last_ms bigint;
  now_ms bigint;
  behind_ms bigint;
  id bigint;
BEGIN
  FOR attempt IN 1..10000 LOOP
    -- This block always rolls back, which frees the lock long before the caller's transaction ends.
    BEGIN
      -- Any role could hold an advisory lock. This one takes the owner's rights, and no dump or VACUUM wants it.
      LOCK idgen_portable.settings IN SHARE UPDATE EXCLUSIVE MODE;
      first_id := idgen_portable._open_tick();
      last_ms := idgen_portable._ms_of(first_id);
      now_ms := idgen_portable._clock_ms();
      behind_ms := coalesce(last_ms, pg_sequence_last_value('idgen_portable.checkpoint'), 0) - now_ms;

      IF now_ms < idgen_portable._epoch_ms() THEN
        RAISE SQLSTATE 'SF011' USING MESSAGE = 'clock is before the layout''s epoch',
          HINT = 'Retry on another server, and correct this one''s clock.';
      ELSIF now_ms >= idgen_portable._epoch_ms() + (1::bigint << idgen_portable._time_bits()) THEN
        RAISE SQLSTATE 'SN003' USING MESSAGE = 'layout has run out of time',
          HINT = 'If the clock is right, this database needs keys of another layout.';
      ELSIF last_ms IS NOT NULL AND behind_ms > max_clock_wait_ms THEN
        RAISE SQLSTATE 'SF001' USING MESSAGE = 'clock moved back',
          DETAIL = format('The clock is %s s behind the last ID.', round(behind_ms / 1000.0, 3)),
          HINT = 'Retry on another server, or wait: service returns when the clock has caught up.';
      ELSIF behind_ms > window_ms + max_clock_wait_ms THEN
        RAISE SQLSTATE 'SF002' USING MESSAGE = 'clock is behind the checkpoint',
          DETAIL = format('The checkpoint is %s s ahead of the clock.', round(behind_ms / 1000.0, 3)),
          HINT = 'Retry on another server, and correct this one''s clock.';
      END IF;

      IF behind_ms < 0 OR (behind_ms = 0 AND last_ms IS NULL) THEN
        -- The open tick is what shows that a window's checkpoint is done: a cancelled caller may have
        -- written it without the flush. Before 17 there is no flush, but any later commit includes it.
        IF now_ms / window_ms IS DISTINCT FROM last_ms / window_ms THEN
          PERFORM idgen_portable._claim_worker() WHERE last_ms IS NULL;
          PERFORM setval('idgen_portable.checkpoint', (now_ms / window_ms + 1) * window_ms);
          IF current_setting('server_version_num')::integer >= 170000 THEN
            PERFORM pg_logical_emit_message(false, 'idgen_portable', '', flush => true);
          END IF;
        END IF;
        first_id := (now_ms - idgen_portable._epoch_ms()) << idgen_portable._time_shift()
          | (coalesce(idgen_portable._fixed_worker(), pg_sequence_last_value('idgen_portable.claim'))
             % (1 << idgen_portable._worker_bits()) << idgen_portable._sequence_bits());
        PERFORM setval('idgen_portable.counter', first_id, false);
        PERFORM setval('idgen_portable.tick', first_id);
        IF last_ms IS NULL THEN
          PERFORM setval('idgen_portable.run', idgen_portable._run());
        END IF;
      END IF;
      id := idgen_portable._draw(first_id, now_ms);
      RAISE SQLSTATE 'SFEND';
    EXCEPTION
      WHEN SQLSTATE 'SFEND' THEN NULL;
      WHEN lock_not_available THEN
        RAISE SQLSTATE 'SF004' USING MESSAGE = 'gave up waiting for a lock of idgen',
          HINT = 'Retry. Look in pg_locks for a session that holds a lock in schema idgen_portable.';
    END;

    IF idgen_portable._belongs(id, first_id) THEN
      RETURN id;
    END IF;
    -- A tick whose IDs are used up ends sooner than the shortest sleep would, so then this is no sleep.
    PERFORM pg_sleep(least(behind_ms, 10) / 1000.0);
  END LOOP;
  RAISE SQLSTATE 'SF003' USING MESSAGE = 'gave up waiting for a tick with an unused ID',
    HINT = 'Retry. Check that the clock runs, and that the layout has enough sequence bits for the load.';
END $$;
COMMENT ON FUNCTION idgen_portable._next_under_lock IS 'a new ID, after opening a tick or waiting if need be';

-- It runs with the caller's rights, and pins no search_path, since either would double its cost.
-- So it uses no operator and no name without a schema.
CREATE OR REPLACE FUNCTION idgen_portable.next_snowflake() RETURNS bigint LANGUAGE plpgsql VOLATILE STRICT PARALLEL UNSAFE AS $$
DECLARE
  first_id bigint := idgen_portable._open_tick();
  id bigint := idgen_portable._draw(first_id, idgen_portable._clock_ms());
BEGIN
  IF idgen_portable._belongs(id, first_id) THEN
    RETURN id;
  END IF;
  RETURN idgen_portable._next_under_lock();
END $$;
COMMENT ON FUNCTION idgen_portable.next_snowflake() IS 'a new ID';

CREATE OR REPLACE FUNCTION idgen_portable._refuse_id(id bigint) RETURNS bigint
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  RAISE numeric_value_out_of_range USING
    MESSAGE = format('snowflake ID %s does not fit the layout', id);
END $$;
COMMENT ON FUNCTION idgen_portable._refuse_id IS 'raises the error for a number that is no ID';

-- Keys from a sequence tell no time. They fit an integer, or else read as the layout's first hour.
CREATE OR REPLACE FUNCTION idgen_portable._timeless_ms(time_shift integer) RETURNS bigint IMMUTABLE STRICT PARALLEL SAFE
RETURN greatest(3600000, (2147483647::bigint >> time_shift) + 1);
COMMENT ON FUNCTION idgen_portable._timeless_ms IS 'how long after its epoch a layout''s IDs begin';

CREATE OR REPLACE FUNCTION idgen_portable._created_at(id bigint) RETURNS timestamptz STABLE STRICT PARALLEL SAFE
RETURN idgen_portable._time_of(CASE
  WHEN id >> idgen_portable._time_shift() < idgen_portable._timeless_ms(idgen_portable._time_shift()) THEN NULL
  WHEN id >> idgen_portable._time_bits() + idgen_portable._time_shift() = 0 THEN idgen_portable._ms_of(id)
  ELSE idgen_portable._refuse_id(id) END);
COMMENT ON FUNCTION idgen_portable._created_at IS 'the time of an ID; null for a key that holds none';

CREATE OR REPLACE FUNCTION idgen_portable.snowflake_timestamp(id bigint) RETURNS timestamptz STABLE STRICT PARALLEL SAFE
RETURN idgen_portable._created_at(id);
COMMENT ON FUNCTION idgen_portable.snowflake_timestamp(bigint) IS 'when an ID was made';

CREATE OR REPLACE FUNCTION idgen_portable.snowflake_decode(id bigint, OUT created_at timestamptz, OUT worker integer,
  OUT sequence integer, OUT datacenter integer, OUT machine integer)
LANGUAGE plpgsql STABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  created_at := idgen_portable._created_at(id);
  IF created_at IS NULL THEN
    RETURN;
  END IF;
  worker := (id >> idgen_portable._sequence_bits()) % (1 << idgen_portable._worker_bits());
  sequence := id % (1 << idgen_portable._sequence_bits());
END $$;
COMMENT ON FUNCTION idgen_portable.snowflake_decode(bigint) IS 'the fields of an ID';

CREATE OR REPLACE FUNCTION idgen_portable._ids_before(ms numeric) RETURNS numeric STABLE STRICT PARALLEL SAFE
RETURN least(greatest(floor(ms) - idgen_portable._epoch_ms(), 0), 1::bigint << idgen_portable._time_bits())
       * (1::bigint << idgen_portable._time_shift());
COMMENT ON FUNCTION idgen_portable._ids_before IS 'how many IDs the layout has before a Unix millisecond';

CREATE OR REPLACE FUNCTION idgen_portable.snowflake_min(ts timestamptz) RETURNS bigint STABLE STRICT PARALLEL SAFE
RETURN least(idgen_portable._ids_before(extract(epoch FROM ts) * 1000), 9223372036854775807);
COMMENT ON FUNCTION idgen_portable.snowflake_min(timestamptz) IS 'the lowest ID of a time''s tick';

CREATE OR REPLACE FUNCTION idgen_portable.snowflake_max(ts timestamptz) RETURNS bigint STABLE STRICT PARALLEL SAFE
RETURN idgen_portable._ids_before(extract(epoch FROM ts) * 1000 + 1) - 1;
COMMENT ON FUNCTION idgen_portable.snowflake_max(timestamptz) IS 'the highest ID of a time''s tick';

CREATE OR REPLACE FUNCTION idgen_portable.configure(
  epoch timestamptz DEFAULT idgen_portable._time_of(idgen_portable._epoch_ms()),
  time_bits integer DEFAULT idgen_portable._time_bits(), worker_bits integer DEFAULT idgen_portable._worker_bits(),
  sequence_bits integer DEFAULT idgen_portable._sequence_bits(), worker integer DEFAULT idgen_portable._fixed_worker())
RETURNS void LANGUAGE plpgsql VOLATILE CALLED ON NULL INPUT PARALLEL UNSAFE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  epoch_ms numeric := extract(epoch FROM epoch) * 1000;
  problem text := CASE
    WHEN num_nulls(epoch, time_bits, worker_bits, sequence_bits) > 0 THEN 'Only worker may be null.'
    WHEN time_bits NOT BETWEEN 1 AND 45 THEN 'time_bits must be from 1 to 45.'
    WHEN worker_bits NOT BETWEEN 0 AND 20 THEN 'worker_bits must be from 0 to 20.'
    WHEN sequence_bits NOT BETWEEN 0 AND 30 THEN 'sequence_bits must be from 0 to 30.'
    WHEN time_bits + worker_bits + sequence_bits > 63 THEN 'The three fields may have 63 bits in all.'
    WHEN epoch_ms NOT BETWEEN 0 AND idgen_portable._clock_ms() THEN 'epoch must lie between 1970 and now.'
    WHEN epoch_ms <> floor(epoch_ms) THEN 'epoch must be a whole millisecond.'
    WHEN epoch_ms + (1::bigint << time_bits) <= idgen_portable._clock_ms() THEN 'The layout has already run out.'
    WHEN epoch_ms + idgen_portable._timeless_ms(worker_bits + sequence_bits) > idgen_portable._clock_ms()
      AND pg_sequence_last_value('idgen_portable.checkpoint') IS NULL
      THEN format('Its IDs would be too small to tell from the keys of a sequence. Choose an epoch before %s, or more bits.',
                  idgen_portable._time_of(idgen_portable._clock_ms() - idgen_portable._timeless_ms(worker_bits + sequence_bits)))
    WHEN worker >> worker_bits <> 0 THEN format('worker must be from 0 to %s.', (1 << worker_bits) - 1)
  END;
BEGIN
  IF problem IS NOT NULL THEN
    RAISE invalid_parameter_value USING MESSAGE = 'invalid layout or worker number', DETAIL = problem;
  END IF;
  IF (epoch_ms, time_bits, worker_bits, sequence_bits) <> (idgen_portable._epoch_ms(), idgen_portable._time_bits(),
      idgen_portable._worker_bits(), idgen_portable._sequence_bits()) THEN
    -- The first ALTER waits out callers and holds new ones back. The others make a rollback of the
    -- layout undo what its IDs leave behind, which would freeze the old layout.
    IF pg_sequence_last_value('idgen_portable.checkpoint') IS NULL THEN
      ALTER SEQUENCE idgen_portable.run RESTART;
    END IF;
    IF pg_sequence_last_value('idgen_portable.checkpoint') IS NOT NULL THEN
      RAISE SQLSTATE 'SN004' USING MESSAGE = 'layout cannot change once an ID has been issued',
        HINT = 'Use another layout in a new database.';
    END IF;
    ALTER SEQUENCE idgen_portable.checkpoint RESTART;
    ALTER SEQUENCE idgen_portable.tick RESTART;
  END IF;
  EXECUTE string_agg(format('CREATE OR REPLACE FUNCTION idgen_portable._%1$s() RETURNS %2$s
                             STABLE STRICT PARALLEL SAFE RETURN %3$L::%2$s', name, type, value), ';')
  FROM (VALUES ('epoch_ms', 'bigint', epoch_ms::bigint), ('time_bits', 'integer', time_bits),
    ('worker_bits', 'integer', worker_bits), ('sequence_bits', 'integer', sequence_bits),
    ('fixed_worker', 'integer', worker)) AS setting (name, type, value);
END $$;
COMMENT ON FUNCTION idgen_portable.configure IS 'sets the layout, before the first ID, or a fixed worker number';

IF damaged THEN
  DROP SEQUENCE idgen_portable.damaged_counter, idgen_portable.damaged_tick, idgen_portable.damaged_run;
END IF;

IF fresh THEN
  CREATE DOMAIN idgen_portable.snowflake AS bigint DEFAULT idgen_portable.next_snowflake();
  COMMENT ON DOMAIN idgen_portable.snowflake IS 'a bigint whose default is a new ID';

  -- It reads no table, because locking a view locks its tables too. By id_type, this file and
  -- to_extension.sql find the schema of the everyday functions.
  CREATE VIEW idgen_portable.settings AS
  SELECT idgen_portable._time_of(idgen_portable._epoch_ms()) AS epoch, idgen_portable._time_bits() AS time_bits,
         idgen_portable._worker_bits() AS worker_bits, idgen_portable._sequence_bits() AS sequence_bits,
         idgen_portable._fixed_worker() AS worker, 'idgen_portable.snowflake'::regtype AS id_type;
  COMMENT ON VIEW idgen_portable.settings IS 'what configure() has set';

  GRANT USAGE ON DOMAIN idgen_portable.snowflake TO PUBLIC;
  GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA idgen_portable TO PUBLIC;
  EXECUTE format('ALTER DOMAIN idgen_portable.snowflake SET SCHEMA %I', target);
END IF;
EXECUTE string_agg(format('ALTER FUNCTION idgen_portable.%s SET SCHEMA %I', name, target), ';') FROM unnest(everyday) AS name;

-- Default privileges were meant for other objects, so what they gave or withheld is undone. This is
-- done on every run, which mends a database that was restored without its privileges.
FOR item IN SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS grantee
            FROM pg_default_acl, aclexplode(defaclacl)
            WHERE grantee <> (SELECT nspowner FROM pg_namespace WHERE nspname = 'idgen_portable')
LOOP
  EXECUTE format('REVOKE ALL ON SCHEMA idgen_portable FROM %1$s;
                  REVOKE ALL ON ALL TABLES IN SCHEMA idgen_portable FROM %1$s;
                  REVOKE ALL ON ALL SEQUENCES IN SCHEMA idgen_portable FROM %1$s;
                  REVOKE ALL ON ALL FUNCTIONS IN SCHEMA idgen_portable FROM %1$s', item.grantee);
END LOOP;
GRANT USAGE ON SCHEMA idgen_portable TO PUBLIC;
GRANT SELECT ON idgen_portable.settings TO PUBLIC;
GRANT SELECT ON ALL SEQUENCES IN SCHEMA idgen_portable TO PUBLIC;
GRANT USAGE ON SEQUENCE idgen_portable.counter TO PUBLIC;  -- nextval(), but not setval()
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA idgen_portable TO PUBLIC;
REVOKE EXECUTE ON FUNCTION idgen_portable.configure, idgen_portable._claim_worker FROM PUBLIC;

PERFORM set_config('search_path', callers_path, true);
END $install$;
