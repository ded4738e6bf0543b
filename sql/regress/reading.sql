-- What the reading functions and the text form return, and the words in which they refuse.
SET TimeZone = 'UTC';
SET DateStyle = 'ISO';
SET IntervalStyle = 'postgres';

SELECT * FROM snowflake_decode(id => 175928847299117063, layout => 'discord');
SELECT * FROM snowflake_decode(snowflake_make(ts => '2030-01-01 12:00:00.1239', worker => 7, sequence => 9, layout => 'default'));
SELECT * FROM snowflake_layout_info('sonyflake') \gx
SELECT ids_per_second FROM snowflake_layout_info('tick=3ms time_bits=33 worker_bits=0 sequence_bits=30');

SELECT snowflake_timestamp(-1, 'default');
SELECT snowflake_timestamp(175928847299117063, 'js53');
SELECT snowflake_make('2020-01-01', 0, 0, 'default');
SELECT snowflake_make('2030-01-01', 1024, 0, 'default');
SELECT snowflake_make('2030-01-01', 0, 4096, 'default');

SELECT snowflake_to_text(0), snowflake_to_text(9223372036854775807), snowflake_from_text('oOoOoOoOoOiLz');
SELECT snowflake_to_text(-1);
SELECT snowflake_from_text('');
SELECT snowflake_from_text('432511671823499267');
SELECT snowflake_from_text('0C04-Q2BR-40003');
SELECT snowflake_from_text(' 0C04Q2BR4003');
SELECT snowflake_from_text(repeat('0', 100000));
SELECT snowflake_from_text('8000000000000');
