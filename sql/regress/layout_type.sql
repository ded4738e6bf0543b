-- snowflake_layout: how it prints and compares, and the words in which it refuses.
\pset format unaligned

SELECT E' Discord,\r\n\tTick = 10 ms, ORDER = time, sequence, worker, epoch = 2020-06-01 02:00+02 '::snowflake_layout;

SELECT a < b AS lt, a <= b AS le, a = b AS eq, a <> b AS ne, a >= b AS ge, a > b AS gt
FROM unnest('{twitter, discord, pgedge}'::snowflake_layout[]) AS a, CAST('discord' AS snowflake_layout) AS b;

-- Every key tells layouts apart, and spelling does not.
SELECT count(DISTINCT written::snowflake_layout)
FROM unnest(ARRAY['default', 'tick=1ms', 'epoch=0', 'tick=2ms', 'time_bits=40', 'worker_bits=9',
  'sequence_bits=11', 'datacenter_bits=1', 'order=time,sequence,worker']) AS written;
SELECT amvalidate(oid) FROM pg_opclass WHERE opcname = 'snowflake_layout_ops';

SELECT snowflake_layout_send('sonyflake datacenter_bits=3');

CREATE FUNCTION pg_temp.read(text) RETURNS snowflake_layout RETURN $1::snowflake_layout;
\set SHOW_CONTEXT never
SELECT pg_temp.read('');
SELECT pg_temp.read(repeat(' ', 994) || 'default');
SELECT pg_temp.read('DISCROD');
SELECT pg_temp.read('sonyflak tick=10ms');
SELECT pg_temp.read('seqence_bits=10');
SELECT pg_temp.read('node_bits=8');
SELECT pg_temp.read('=10');
SELECT pg_temp.read('tick=1ms, Tick=1ms');
SELECT pg_temp.read('worker_bits=12');
SELECT pg_temp.read('worker_bits=ten');
SELECT pg_temp.read('time_bits=0');
SELECT pg_temp.read('time_bits=20 worker_bits=31');
SELECT pg_temp.read('time_bits=20 sequence_bits=31');
SELECT pg_temp.read('twitter worker_bits=4');
SELECT pg_temp.read('worker_bits=5 machine_bits=4');
SELECT pg_temp.read('time_bits=60 worker_bits=1 sequence_bits=1');
SELECT pg_temp.read('tick=0');
SELECT pg_temp.read('tick=0ms');
SELECT pg_temp.read('tick=10');
SELECT pg_temp.read('epoch=01/06/2020');
SELECT pg_temp.read('epoch=1590969600');
SELECT pg_temp.read('epoch=202001010000');
SELECT pg_temp.read('epoch=2020-01-01 08:15:00.123456+00');
SELECT pg_temp.read('epoch=1969-07-20');
SELECT pg_temp.read('order=worker,time,sequence');
