-- Queries by time on the key alone: indexes, generated columns, partitions and parallel plans.
SELECT no_plan();
SET TimeZone = 'UTC';

CREATE FUNCTION plan_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  line text;
  lines text := '';
BEGIN
  FOR line IN EXECUTE 'EXPLAIN (COSTS OFF) ' || query LOOP
    lines := lines || line || E'\n';
  END LOOP;
  RETURN lines;
END
$$;

CREATE FUNCTION rows_of(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
  total bigint;
BEGIN
  EXECUTE format('SELECT count(*) FROM (%s) AS q', query) INTO total;
  RETURN total;
END
$$;

CREATE TABLE hourly AS
  SELECT snowflake_make(ts, worker, 4095) AS id
  FROM generate_series(timestamptz '2030-01-01', '2030-03-31 23:00', '1 hour') AS ts,
    unnest(ARRAY[0, 1023]) AS worker;

CREATE FUNCTION check_key(key_type text, layout_argument text) RETURNS SETOF text
LANGUAGE plpgsql AS $$
DECLARE
  what CONSTANT text := format(' (%s key%s)', key_type, layout_argument);
  in_range CONSTANT text := 'SELECT id FROM events WHERE id BETWEEN snowflake_min(%L' ||
    layout_argument || ') AND snowflake_max(%L' || layout_argument || ')';
  morning CONSTANT text := format(in_range, '2030-02-10 06:00', '2030-02-10 11:00');
BEGIN
  EXECUTE format('CREATE TABLE events (id %s PRIMARY KEY, note text) PARTITION BY RANGE (id)', key_type);
  FOR month IN 1..3 LOOP
    EXECUTE format('CREATE TABLE events_%s PARTITION OF events
      FOR VALUES FROM (snowflake_min(%L%4$s)) TO (snowflake_min(%3$L%4$s))',
      month, make_date(2030, month, 1), make_date(2030, month + 1, 1), layout_argument);
  END LOOP;
  INSERT INTO events SELECT id, repeat('x', 200) FROM hourly;
  ANALYZE events;

  RETURN NEXT is(rows_of('TABLE events_2'), 28 * 48::bigint, 'a partition holds its month' || what);
  RETURN NEXT is(rows_of(morning), 12::bigint, 'a range includes both its ends' || what);
  RETURN NEXT matches(plan_of(morning), 'Index.*events_2_pkey.*Index Cond', 'it uses the key' || what);
  RETURN NEXT doesnt_match(plan_of(morning), 'on events_[13]', 'it prunes partitions' || what);
  RETURN NEXT is(rows_of(format(in_range, '-infinity', 'infinity')), rows_of('TABLE hourly'),
    'all time matches all rows' || what);

  CREATE TABLE events_rest PARTITION OF events DEFAULT;
  INSERT INTO events VALUES (0), (9223372036854775806);
  RETURN NEXT is_empty(format(in_range, '-infinity', '2025-12-31'), 'nothing before the epoch' || what);
  RETURN NEXT is_empty(format(in_range, '2100-01-01', 'infinity'), 'nothing after the end' || what);
  DROP TABLE events;
END
$$;
SELECT check_key(key_type, layout_argument)
FROM unnest(ARRAY['bigint', 'snowflake']) AS key_type,
  unnest(ARRAY['', ', ''default''']) AS layout_argument;

CREATE INDEX hourly_time ON hourly (snowflake_timestamp(id, 'default'));
ANALYZE hourly;
SELECT matches(plan_of($$SELECT id FROM hourly
  WHERE snowflake_timestamp(id, 'default') = '2030-02-10'$$), 'hourly_time',
  'an index on the immutable form is used');
SELECT throws_ok('CREATE INDEX ON hourly (snowflake_timestamp(id))', '42P17', NULL,
  'the stable form cannot be indexed');

CREATE TABLE messages (
  id bigint,
  created_at timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id, 'discord')) STORED,
  sequence integer GENERATED ALWAYS AS ((snowflake_decode(id, 'discord')).sequence) STORED,
  label text GENERATED ALWAYS AS (snowflake_to_text(id)) STORED
);
INSERT INTO messages VALUES (175928847299117063);
SELECT is((created_at, sequence, snowflake_from_text(label))::text,
  '("2016-04-30 11:18:25.796+00",7,175928847299117063)', 'generated columns') FROM messages;

-- With the leader kept out, the workers must find the database's layout by themselves.
DO $$ BEGIN PERFORM idgen.configure('discord'); END $$;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
\set agreeing 'SELECT count(*) FROM hourly WHERE snowflake_decode(id) = snowflake_decode(id, ''discord'')'
SELECT matches(plan_of(:'agreeing'), 'Gather.*Parallel Seq Scan.*snowflake_decode', 'a parallel plan');
:agreeing \gset
SELECT is(:count, 90 * 48, 'parallel workers use the database''s layout');

SELECT * FROM finish();
