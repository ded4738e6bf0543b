CREATE TABLE orders (id snowflake PRIMARY KEY, note text);
CREATE TABLE counted (n serial);

-- INSERT, COPY and a new column on a filled table
INSERT INTO counted DEFAULT VALUES;
INSERT INTO orders (note) SELECT 'inserted' FROM generate_series(1, 10000);
COPY orders (note) FROM stdin;
copied
copied
\.
SELECT lastval();
ALTER TABLE orders ADD COLUMN second_id snowflake;
SELECT count(*), count(DISTINCT second_id), min(second_id) > max(id) AS later FROM orders;

-- a batch increases, and stays in order with single calls between its rows
SELECT count(*), bool_and(id > previous) AS increasing
FROM (SELECT id, lag(id) OVER () AS previous FROM next_snowflakes(20000) AS id) AS pairs;
SELECT bool_and(batch < single AND single < next_batch) AS increasing
FROM (SELECT *, lead(batch) OVER () AS next_batch
      FROM (SELECT next_snowflakes(1000) AS batch, next_snowflake() AS single) AS ids) AS pairs;

-- it streams
SELECT count(*) FROM (SELECT next_snowflakes(1000000000000) LIMIT 3) AS few;

-- bad input
SELECT count(*) FROM next_snowflakes(0);
SELECT count(*) FROM next_snowflakes(NULL);
SELECT next_snowflakes(-1);
SELECT next_snowflakes(9223372036854775807);

-- read-only, also straight after a call
BEGIN;
SELECT next_snowflake() > 0 AS issued;
SET TRANSACTION READ ONLY;
SELECT next_snowflake();
ROLLBACK;

SELECT state, lease_source, worker = (SELECT worker FROM idgen.lease) AS leased FROM idgen.status;

DROP TABLE orders, counted;
