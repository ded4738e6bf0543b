-- Layouts and arguments in the forms in which people have them.
SELECT no_plan();

SELECT lives_ok($$SELECT idgen.configure('epoch=' || '2020-01-01')$$, 'a layout can be a text');
SELECT is(idgen.layout(), 'tsid', 'and takes effect');
PREPARE as_jdbc_sends (varchar) AS SELECT snowflake_timestamp(0, $1), snowflake_min('2015-01-01Z', $1);
SELECT results_eq($$EXECUTE as_jdbc_sends('discord')$$, $$VALUES (timestamptz '2015-01-01Z', 0::bigint)$$, 'or a varchar');
SELECT ok(varchar 'tsid' <> varchar 'TSID' AND text 'a' < varchar 'b' AND varchar 'a' IN ('a', 'b'),
          'strings still compare as strings');
SELECT is(U&'tick=10ms\00A0time_bits=39'::snowflake_layout, 'tick=10ms time_bits=39', 'a no-break space separates');

SELECT is(snowflake_make('2020-01-01Z', 0, row_number() OVER ()), 1::bigint, 'a field can be a bigint');
SELECT is(snowflake_make(timestamptz '2015-01-01Z', 1::bigint, 2, 'discord'), 4098::bigint, 'also with a layout');
SELECT throws_ok('SELECT snowflake_make(now(), 0, 4294967296)', '22003', 'sequence 4294967296 does not fit the layout',
                 'and is not cut to an integer');
SELECT lives_ok(format('SELECT snowflake_make(%s, %s%s)', moment, fields, layout),
                format('not ambiguous: %s, %s%s', moment, fields, layout))
FROM unnest(ARRAY['now()', 'current_date', 'localtimestamp', $$'2026-03-01'$$]) AS moment,
  unnest(ARRAY['1, 2', '1::smallint, 2::smallint', $$'1', '2'$$, 'NULL, 2::smallint', $$'1', 2::bigint$$]) AS fields,
  unnest(ARRAY['', $$, 'default'$$]) AS layout;
PREPARE untyped AS SELECT snowflake_make($1, $2, $3);
SELECT is(parameter_types, '{timestamptz, integer, integer}', 'untyped parameters are still integers')
FROM pg_prepared_statements WHERE name = 'untyped';

-- The ID and its fields are the example in the README of github.com/baidu/uid-generator.
\set baidu 'epoch=2016-09-20T00:00+08 tick=1s time_bits=29 worker_bits=21 sequence_bits=13'
SELECT results_eq(format('SELECT created_at, worker, sequence FROM snowflake_decode(180363646902239241, %L)', :'baidu'),
                  $$VALUES (timestamptz '2017-01-19 12:15:46+08', 4, 9)$$, 'Baidu''s IDs can be read');

SELECT throws_ok(format(call, :'baidu'), state, NULL, 'but not made: ' || call) FROM (VALUES
  ('22023', 'SELECT idgen.configure(%L)'),
  ('22023', 'SELECT idgen.claim(gen_random_uuid(), %L, clock_timestamp())'),
  ('SN005', 'UPDATE idgen.stored_layout SET layout = %L')) AS calls (state, call);

SET client_min_messages = warning;
DROP EXTENSION idgen CASCADE;
CREATE EXTENSION idgen;
SELECT throws_ok(format('SELECT next_snowflake(%L)', :'baidu'), '22023', NULL, 'nor by a first call');
ALTER TABLE idgen.stored_layout DISABLE TRIGGER ALL;
INSERT INTO idgen.stored_layout VALUES (:'baidu');
ALTER TABLE idgen.stored_layout ENABLE TRIGGER ALL;
SELECT throws_ok('SELECT next_snowflake()', 'SN005', NULL, 'nor from a row that got past the triggers');
SELECT idgen.configure('tsid') \gset
SELECT lives_ok('SELECT next_snowflake()', 'which left nothing frozen');

SELECT finish();
