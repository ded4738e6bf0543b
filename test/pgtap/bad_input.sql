-- NULL gives NULL, and a value that makes no sense gives a standard error.
SELECT plan(6);

SELECT is_empty('SELECT next_snowflakes(NULL)', 'no IDs for NULL');
SELECT throws_ok('SELECT next_snowflakes(-1)', '22023', NULL, 'a negative number of IDs');
SELECT is_empty('TABLE idgen.lease', 'neither claims a number');
SELECT throws_ok('SELECT next_snowflakes(9223372036854775807)', '22003', NULL, 'more IDs than are left');
SELECT ok(snowflake_decode(NULL) IS NULL, 'NULL decodes to NULL');
SELECT throws_ok('SELECT snowflake_decode(-1)', '22003', 'snowflake ID -1 is negative', 'a negative ID');

SELECT finish();
