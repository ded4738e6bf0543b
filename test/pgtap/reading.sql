-- The reading functions at their edges, and what the planner is told about them.
SELECT no_plan();
SET TimeZone = 'UTC';

SELECT is(ARRAY[snowflake_min(ts, layout), snowflake_max(ts, layout)], ARRAY[lowest, highest],
  format('bounds of %s at %s', name, ts))
FROM (VALUES
  ('default', timestamptz '-infinity', 0, -1::bigint),
  ('default', '4714-11-24 BC', 0, -1),
  ('default', '2025-12-31 23:59:59.999999', 0, -1),
  ('default', '2026-01-01', 0, 4194303),
  ('default', '2026-01-01 00:00:00.000999', 0, 4194303),
  ('default', '2026-01-01 00:00:00.001', 4194304, 8388607),
  ('default', '2095-09-07 15:47:35.551', 9223372036850581504, 9223372036854775807),
  ('default', '2095-09-07 15:47:35.552', 9223372036854775807, 9223372036854775807),
  ('default', '294276-12-31 23:59:59.999999', 9223372036854775807, 9223372036854775807),
  ('default', 'infinity', 9223372036854775807, 9223372036854775807),
  ('js53', 'infinity', 9007199254740992, 9007199254740991),
  ('sonyflake', '2014-08-31 23:59:59.995', 0, -1),
  ('sonyflake', '2014-09-01 00:00:00.019', 16777216, 33554431),
  ('epoch=1990-01-01', '1989-12-31 23:59:59.9995', 0, -1)
) AS bound (name, ts, lowest, highest), CAST(name AS snowflake_layout) AS layout;

SELECT throws_ok('SELECT ' || call, '22003', NULL, call) FROM unnest(ARRAY[
  $$snowflake_timestamp(-1, 'default')$$,
  $$snowflake_decode(-9223372036854775808, 'discord')$$,
  $$snowflake_timestamp(9007199254740992, 'js53')$$,
  $$snowflake_decode(9007199254740992, 'js53')$$,
  $$snowflake_make('2025-12-31 23:59:59.999999', 0, 0)$$,
  $$snowflake_make('2095-09-07 15:47:35.552', 0, 0)$$,
  $$snowflake_make('infinity', 0, 0)$$,
  $$snowflake_make('-infinity', 0, 0)$$,
  $$snowflake_make('2030-01-01', -1, 0)$$,
  $$snowflake_make('2030-01-01', 1024, 0)$$,
  $$snowflake_make('2030-01-01', 0, -1)$$,
  $$snowflake_make('2030-01-01', 0, 4096)$$,
  $$snowflake_make('2030-01-01', 0, 256, 'sonyflake')$$,
  $$snowflake_to_text(-1)$$,
  $$snowflake_from_text('8000000000000')$$]) AS call;
SELECT throws_ok('SELECT ' || call, '22P02', NULL, call) FROM unnest(ARRAY[
  $$snowflake_from_text('0C04Q2BR4000U')$$,
  $$snowflake_from_text('0C04Q2BR4000')$$,
  $$'discrod'::snowflake_layout$$]) AS call;
SELECT throws_ok($$SELECT 'time_bits=42'::snowflake_layout$$, '22023', NULL, 'too many bits');

SELECT is(snowflake_make('2095-09-07 15:47:35.551', 1023, 4095), 9223372036854775807,
  'the greatest fields fit');
SELECT is(ARRAY[snowflake_timestamp(9007199254740991, longest), ends_at],
  '{294276-12-31 23:59:59.998, 294276-12-31 23:59:59.999}',
  'the latest end that is allowed is a timestamp')
FROM CAST('epoch=217118761259007 time_bits=53 worker_bits=0 sequence_bits=0' AS snowflake_layout) AS longest,
  snowflake_layout_info(longest);
SELECT is(snowflake_decode(4095, 'worker_bits=4 datacenter_bits=4 sequence_bits=8')::text,
  '("2026-01-01 00:00:00+00",15,255,15,0)', 'the datacenter may be the whole worker field');
SELECT is(last_day, '2026-01-01', 'a layout that ends at midnight has the day before as its last')
FROM snowflake_layout_info('epoch=2026-01-01T23:59:58 tick=1s time_bits=1');

-- The forms without a layout follow the database's, also within the transaction that sets it.
BEGIN;
SELECT is(snowflake_timestamp(86400000::bigint << 22), '2026-01-02', 'at first the default layout is used');
DO $$ BEGIN PERFORM idgen.configure('sonyflake'); END $$;
SELECT is(
  (snowflake_decode(id), snowflake_timestamp(id), snowflake_min(now()), snowflake_max(now()),
    snowflake_make(now(), 5, 6), snowflake_layout_info())::text,
  (snowflake_decode(id, l), snowflake_timestamp(id, l), snowflake_min(now(), l), snowflake_max(now(), l),
    snowflake_make(now(), 5, 6, l), snowflake_layout_info(l))::text,
  'then the configured one')
FROM (VALUES (314948827708654619, 'sonyflake'::snowflake_layout)) AS sample (id, l);
COMMIT;

CREATE VIEW declared AS
  SELECT p.oid, p.proname, p.provolatile, p.proisstrict, p.proparallel,
    'snowflake_layout'::regtype = ANY (p.proargtypes) OR p.proname ~ '_(text|token|in|recv)$' AS pure
  FROM pg_proc AS p WHERE p.proname LIKE 'snowflake\_%';
SELECT is(count(*), 7::bigint, 'seven functions use the database''s layout') FROM declared WHERE NOT pure;
SELECT is_empty($$SELECT oid::regprocedure FROM declared
  WHERE provolatile <> CASE WHEN pure THEN 'i' ELSE 's' END::"char"$$,
  'they are stable, and the others immutable');
SELECT is_empty($$SELECT oid::regprocedure FROM declared
  WHERE NOT proisstrict OR proparallel <> 's' OR obj_description(oid, 'pg_proc') IS NULL$$,
  'all are strict, parallel safe and have a comment');

-- These counters hold the scans that the transaction has made, of catalogs too.
CREATE FUNCTION scans_to_read(ids integer) RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
  tables CONSTANT oid[] := ARRAY(SELECT oid FROM pg_class);
  before numeric := sum(pg_stat_get_xact_numscans(t)) FROM unnest(tables) AS t;
BEGIN
  PERFORM snowflake_decode(id), snowflake_make(snowflake_timestamp(id), 0, 0),
    snowflake_min(snowflake_timestamp(id)), snowflake_max(snowflake_timestamp(id))
  FROM generate_series(1, ids) AS id;
  RETURN sum(pg_stat_get_xact_numscans(t)) - before FROM unnest(tables) AS t;
END
$$;
SELECT cmp_ok(scans_to_read(10000), '<', 1000::numeric, 'no table is read for each row');

SELECT * FROM finish();
