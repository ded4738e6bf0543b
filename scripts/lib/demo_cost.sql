-- Calls come in bursts that fit into one tick, so that this times the call and not the layout's
-- ceiling of 4,096 IDs a millisecond. The contenders take turns, and the median burst counts.
CREATE SEQUENCE demo_sequence;

CREATE FUNCTION pg_temp.ns_per_call(expression text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
  calls CONSTANT int := 4000;
  started timestamptz;
BEGIN
  PERFORM pg_sleep(0.001);
  started := clock_timestamp();
  EXECUTE format('SELECT count(%s) FROM (SELECT generate_series(1, %s) AS n) AS burst',
                 expression, calls);
  RETURN extract(epoch FROM clock_timestamp() - started) * 1e9 / calls;
END
$$;

WITH burst AS (
  SELECT pg_temp.ns_per_call('n') AS empty,
         pg_temp.ns_per_call('next_snowflake()') AS snowflake,
         pg_temp.ns_per_call($$nextval('demo_sequence')$$) AS sequence
  FROM generate_series(1, 200))
SELECT round(percentile_cont(0.5) WITHIN GROUP (ORDER BY snowflake - empty)) || ' ns'
         AS "next_snowflake()",
       round(percentile_cont(0.5) WITHIN GROUP (ORDER BY sequence - empty)) || ' ns' AS "nextval()"
FROM burst;

DROP SEQUENCE demo_sequence;
