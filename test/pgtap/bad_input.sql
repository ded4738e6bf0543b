-- NULL gives NULL, and a value that makes no sense gives a standard error.
SELECT plan(7);

SELECT is_empty('SELECT next_snowflakes(NULL)', 'no IDs for NULL');
SELECT throws_ok('SELECT next_snowflakes(-1)', '22023', NULL, 'a negative number of IDs');
SELECT is_empty('TABLE idgen.lease', 'neither claims a number');
SELECT throws_ok('SELECT next_snowflakes(9223372036854775807)', '22003', NULL, 'more IDs than are left');
SELECT ok(snowflake_decode(NULL) IS NULL, 'NULL decodes to NULL');
SELECT throws_ok($$SELECT snowflake_decode(-1, 'default')$$, '22003', 'snowflake ID -1 is negative', 'a negative ID');
SELECT CASE WHEN current_setting('server_version_num')::int < 160000
  THEN skip('pg_input_is_valid() came with PostgreSQL 16')
  ELSE results_eq($$SELECT pg_input_is_valid(layout, 'snowflake_layout'),
                      (pg_input_error_info(layout, 'snowflake_layout')).sql_error_code
                    FROM unnest('{discord, discrod, time_bits=60}'::text[]) AS layout$$,
                  $$VALUES (true, NULL), (false, '22P02'), (false, '22023')$$,
                  'a layout can be checked without an error')
  END;

SELECT finish();
