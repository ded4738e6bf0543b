-- A comparison of snowflake_timestamp(id) with a time becomes a range of the key. It finds the rows
-- that the same comparison finds in a stored copy of the times.
SELECT no_plan();
SET TimeZone = 'America/St_Johns';
SET jit = off;

CREATE TABLE keys (id snowflake PRIMARY KEY, made timestamptz);
CREATE TABLE moments (moment timestamptz);

-- Keys at both ends of the layout and of some ticks, keys outside it, and times close to all those.
CREATE PROCEDURE draw(layout snowflake_layout) LANGUAGE sql AS $$
  SELECT idgen.configure(layout), setseed(0.14);
  TRUNCATE keys, moments;
  INSERT INTO moments
  SELECT moment FROM snowflake_layout_info(), LATERAL (
    SELECT unnest(ARRAY[epoch, epoch + '1 hour', ends_at - tick, ends_at, '2027-11-07 01:30-02:30', '2027-11-08'])
    UNION ALL SELECT epoch + (ends_at - epoch) * random() FROM generate_series(1, 4)) AS m (moment);
  INSERT INTO keys
  SELECT DISTINCT id, CASE WHEN id BETWEEN 0 AND snowflake_max('infinity') THEN snowflake_timestamp(id) END
  FROM moments, snowflake_layout_info(), generate_series(-1, 1) AS step, unnest(ARRAY[
    snowflake_min(moment + step * tick), snowflake_max(moment + step * tick),
    -9223372036854775808, 9223372036854775807, 2147483647, 2147483648]) AS id;
  INSERT INTO moments
  SELECT snowflake_timestamp(least(snowflake_min(moment), snowflake_max('infinity'))) + shift
  FROM moments, snowflake_layout_info(), unnest(ARRAY['0', '1 us', '-1 us', tick * random()]) AS shift;
  INSERT INTO moments VALUES ('infinity'), ('-infinity'), ('4713-01-01 BC'), (NULL);
$$;

CREATE FUNCTION differs(condition text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
  result boolean;
BEGIN
  EXECUTE format('SELECT ARRAY(SELECT id FROM keys WHERE %s ORDER BY 1) <> ARRAY(SELECT id FROM keys WHERE %s ORDER BY 1)',
                 replace(condition, '@', 'snowflake_timestamp(id)'), replace(condition, '@', 'made'))
    INTO result;
  RETURN result;
END
$$;

-- The last three times are beyond timestamptz's range.
CREATE VIEW literals AS
SELECT format('%L::%s', moment, type) AS literal FROM moments, unnest('{timestamptz, timestamp, date}'::text[]) AS type
UNION VALUES ($$date '5874897-12-31'$$), ($$timestamp '294276-12-31 23:59'$$), ($$date '294277-01-01'$$);

CREATE FUNCTION check_layout(layout text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
  CALL draw(layout);
  RETURN NEXT is_empty($q$
    SELECT condition
    FROM literals, unnest('{<, <=, =, >=, >}'::text[]) AS op,
      unnest(ARRAY[format('@ %s %s', op, literal), format('%s %s @', literal, op)]) AS condition
    WHERE differs(condition)$q$, format('%s: each comparison, either way round', layout));
  RETURN NEXT is_empty($q$
    WITH pairs AS (SELECT literal, lag(literal, 1, literal) OVER (ORDER BY md5(literal)) AS other FROM literals)
    SELECT condition FROM pairs, unnest(ARRAY[
        '@ BETWEEN %s AND %s', '@ NOT BETWEEN SYMMETRIC %s AND %s', 'NOT (@ < %s OR id %% 2 = 0 AND @ > %s)',
        '@ = (SELECT %s) OR @ < %s']) AS pattern,
      format(pattern, literal, other) AS condition
    WHERE differs(condition)$q$, format('%s: ranges, AND, OR and NOT', layout));
END
$$;
SELECT check_layout(layout) FROM unnest(ARRAY[
  'js53', 'sonyflake', 'epoch=1999-12-31T23:59:59.123 tick=7ms time_bits=39',
  'epoch=0 tick=1s time_bits=32 worker_bits=0 sequence_bits=1', 'default']) AS layout;

SELECT ok(NOT differs(condition), 'left as it is written: ' || condition)
FROM unnest(ARRAY['@ <> now()', '(@ < now()) IS NOT TRUE', '@ > made', '@ < clock_timestamp()']) AS condition;
DELETE FROM keys WHERE snowflake_timestamp(id) < '2026-01-01 01:00:00.0005Z';
SELECT is(array_agg(id::bigint ORDER BY id) FILTER (WHERE id IN (-1, 0, 2147483648, (3600000::bigint << 22) - 1, 3600000::bigint << 22)),
          ARRAY[-1, 0, 2147483648, (3600000::bigint << 22) - 1], 'a DELETE of old rows spares exactly the keys without a time')
FROM keys;

SELECT bag_eq(replace(query, '@', 'snowflake_timestamp(k.id)'), replace(query, '@', 'k.made'), query)
FROM unnest('{JOIN, LEFT JOIN, RIGHT JOIN, FULL JOIN}'::text[]) AS kind, unnest(ARRAY[
    'ON @ = m.moment', 'ON @ = m.moment::date', 'ON @ = m.moment::timestamp', 'ON @ = m.moment AND @ <= m.moment', $$ON k.made = m.moment AND @ > '2027-01-01'$$, $$ON k.made = m.moment WHERE @ < '2030-01-01'$$,
    $$ON k.made = m.moment WHERE @ < '2030-01-01' OR k.id IS NULL$$, 'ON k.made = m.moment WHERE @ <= m.moment'
  ]) AS condition, format('SELECT * FROM keys k %s moments m %s', kind, condition) AS query;
SELECT bag_eq(replace(query, '@', 'snowflake_timestamp(k.id)'), replace(query, '@', 'k.made'), query)
FROM unnest(ARRAY[
  'SELECT * FROM moments m WHERE NOT EXISTS (SELECT FROM keys k WHERE @ > m.moment)',
  'SELECT *, (SELECT max(id) FROM keys k WHERE @ < m.moment) FROM moments m',
  'SELECT * FROM keys k WHERE @ = (SELECT min(moment) FROM moments WHERE moment >= k.made)']) AS query;

-- Many times that share a tick, so that Memoize pays off, under each way of joining.
CREATE TABLE visits AS
SELECT timestamptz '2027-11-08' + n % 4 * interval '100 us' AS at FROM generate_series(1, 400) AS n;
CREATE TABLE many (id bigint PRIMARY KEY, made timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id, 'default')) STORED);
INSERT INTO many SELECT snowflake_min(timestamptz '2027-11-08' + n * interval '1 ms') FROM generate_series(-2, 2000) AS n;
ANALYZE visits, many;
CREATE FUNCTION check_joins(disabled text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
  PERFORM set_config(disabled, 'off', true);
  RETURN QUERY
  SELECT bag_eq(replace(query, '@', 'snowflake_timestamp(x.id)'), replace(query, '@', 'x.made'), disabled || ' off: ' || query)
  FROM unnest('{<, <=, =}'::text[]) AS op, unnest(ARRAY[
    'SELECT * FROM visits v LEFT JOIN LATERAL (SELECT *, v.at AS seen FROM many) x ON @ %s v.at',
    'SELECT * FROM visits v JOIN LATERAL (SELECT *, v.at AS seen FROM many) x ON @ %s v.at',
    'SELECT * FROM visits v LEFT JOIN LATERAL (SELECT *, v.at AS seen FROM many x WHERE @ %s v.at) y ON true',
    'SELECT * FROM visits v WHERE EXISTS (SELECT FROM many x WHERE @ %s v.at)']) AS pattern, format(pattern, op) AS query;
END
$$;
SELECT check_joins('enable_seqscan');
SELECT check_joins('enable_bitmapscan');
SELECT CASE WHEN current_setting('server_version_num')::integer < 170000 THEN skip('NOT MATCHED BY SOURCE came with 17') ELSE
  lives_ok($$MERGE INTO many USING (VALUES (date '2027-11-09')) AS days (d) ON snowflake_timestamp(id) = d
    WHEN NOT MATCHED THEN INSERT VALUES (1) WHEN NOT MATCHED BY SOURCE THEN DELETE$$, 'MERGE with both kinds of NOT MATCHED') END;

CREATE SEQUENCE evaluations;
SELECT count(*) AS ignored FROM keys
WHERE snowflake_timestamp(id) = to_timestamp(nextval('evaluations')) \gset
SELECT is(currval('evaluations'), count(*), 'a volatile time is evaluated once for each row') FROM keys;

-- Plans, on a row a minute for twenty days.
SET TimeZone = 'UTC';
CREATE TABLE plain (id bigint PRIMARY KEY, n integer);
INSERT INTO plain SELECT snowflake_make(timestamptz '2026-03-01' + n * interval '1 minute', 0, 0), n
FROM generate_series(0, 28799) AS n;
CREATE TABLE typed (id snowflake PRIMARY KEY, n integer);
CREATE TABLE split (id snowflake PRIMARY KEY, n integer) PARTITION BY RANGE (id);
CREATE TABLE split_early PARTITION OF split FOR VALUES FROM (MINVALUE) TO (snowflake_min('2026-03-10'));
CREATE TABLE split_late PARTITION OF split FOR VALUES FROM (snowflake_min('2026-03-10')) TO (MAXVALUE);
INSERT INTO typed TABLE plain;
INSERT INTO split TABLE plain;
CREATE TABLE spans AS SELECT timestamptz '2026-03-05 10:00' AS starts, timestamptz '2026-03-05 11:00' AS ends;
ANALYZE plain, typed, split, spans;
CREATE VIEW dated AS SELECT *, snowflake_timestamp(id) AS created_at FROM typed;
CREATE VIEW joined AS SELECT * FROM (TABLE typed UNION ALL TABLE split) AS u;

CREATE FUNCTION plan_of(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
  line text;
  lines text;
BEGIN
  FOR line IN EXECUTE 'EXPLAIN ' || query LOOP
    lines := concat(lines, line, E'\n');
  END LOOP;
  RETURN lines;
END
$$;
CREATE FUNCTION uses_key(query text) RETURNS text LANGUAGE sql AS $$
  SELECT matches(plan_of(query), '^(?!.*Seq Scan on (plain|typed|split)).*Index Cond: [^\n]*id[^\n]* [<>]= ', 'by key: ' || query)
$$;

SELECT uses_key(format('SELECT * FROM %s WHERE ' || condition, tbl, type))
FROM unnest('{plain, typed, split, joined}'::text[]) AS tbl, unnest('{timestamptz, timestamp, date}'::text[]) AS type,
  unnest(ARRAY[$$snowflake_timestamp(id) > %s '2026-03-20'$$, $$%s '2026-03-02' > snowflake_timestamp(id)$$,
               $$snowflake_timestamp(id) = %s '2026-03-02'$$]) AS condition;
SELECT uses_key(query) FROM unnest(ARRAY[
  $$SELECT * FROM dated WHERE created_at >= now() - interval '1 hour'$$,
  $$SELECT * FROM dated WHERE created_at <= '2026-03-01 01:00' OR created_at > '2026-03-20 23:00'$$,
  $$SELECT * FROM (SELECT id, sum(n) FROM plain GROUP BY id) AS g WHERE snowflake_timestamp(id) > '2026-03-20'$$,
  $$SELECT min(id) FROM plain WHERE snowflake_timestamp(id) > '2026-03-20'$$,
  $$SELECT * FROM plain p JOIN typed t USING (id) WHERE snowflake_timestamp(p.id) > '2026-03-20 23:30'$$,
  $$SELECT * FROM spans JOIN dated ON created_at = starts$$,
  $$SELECT * FROM spans LEFT JOIN dated ON created_at BETWEEN starts AND ends$$,
  $$UPDATE typed SET n = 0 WHERE snowflake_timestamp(id) > '2026-03-20'$$,
  $$DELETE FROM plain WHERE snowflake_timestamp(id) < '2026-03-02'$$]) AS query;
SELECT is(count(*), 120::bigint, 'a union gives the rows of both its parts')
FROM joined WHERE snowflake_timestamp(id) >= '2026-03-20 23:00';
SELECT matches(plan_of('SELECT * FROM plain p JOIN dated ON created_at = to_timestamp(p.n)'), 'Hash Join|Merge Join',
               'a join on equal times can still hash');

SELECT ok(substring(plan_of($$SELECT * FROM dated WHERE created_at BETWEEN '2026-03-05' AND '2026-03-05 12:00'$$),
                    'rows=(\d+)')::integer BETWEEN 700 AND 740, 'the estimate for 721 rows comes from the key''s statistics');

SET plan_cache_mode = force_generic_plan;
PREPARE since (date) AS SELECT * FROM split WHERE snowflake_timestamp(id) >= $1;
PREPARE within (timestamptz, timestamp) AS SELECT * FROM plain WHERE snowflake_timestamp(id) BETWEEN $1 AND $2;
SELECT uses_key($$EXECUTE within('2026-03-05', '2026-03-06')$$);
SELECT results_eq($$EXECUTE within('2026-03-01 00:00:00.0005', '2026-03-01 00:02')$$,
                  'SELECT * FROM plain WHERE n IN (1, 2)', 'a generic plan finds the rows');
SELECT matches(plan_of(query), '^(?!.*split_early).*split_late', 'pruned: ' || query) FROM unnest(ARRAY[
  $$EXECUTE since('2026-03-10')$$,
  $$SELECT * FROM joined WHERE snowflake_timestamp(id) > '2026-03-15'$$]) AS query;
SELECT matches(plan_of(format($$DELETE FROM split WHERE snowflake_timestamp(id) < %s$$, constant)),
               '^(?!.*(Subplans Removed|split_late)).*split_early', constant || ' is pruned while planning')
FROM unnest(ARRAY[$$'2026-03-10'$$, $$date '2026-03-01'$$, $$timestamp '2026-03-01 12:00'$$]) AS constant;
PREPARE first_day AS SELECT count(*) FROM split WHERE snowflake_timestamp(id) < date '2026-03-02';
SELECT results_eq('EXECUTE first_day', 'VALUES (1440::bigint)', 'a plan with a constant date');
SET TimeZone = 'Etc/GMT+12';
SELECT results_eq('EXECUTE first_day', 'VALUES (2160::bigint)', 'follows a change of the time zone');
SET TimeZone = 'UTC';

CREATE INDEX by_time ON plain (snowflake_timestamp(id, 'default'));
SELECT matches(plan_of($$SELECT * FROM plain WHERE snowflake_timestamp(id, 'default') = '2026-03-05'$$), 'by_time',
               'an index on the form with a layout still matches');

-- Rows that a policy or a barrier hides reach no function of the user's, nor any result.
BEGIN;
CREATE ROLE time_reader;
CREATE VIEW guarded WITH (security_barrier) AS SELECT * FROM plain WHERE n % 2 = 0;
CREATE VIEW guarded_union WITH (security_barrier) AS SELECT * FROM joined WHERE n % 2 = 0;
CREATE VIEW open_union WITH (security_invoker) AS TABLE typed UNION ALL TABLE typed;
ALTER TABLE typed ENABLE ROW LEVEL SECURITY;
CREATE POLICY even ON typed USING (n % 2 = 0);
GRANT SELECT ON typed, guarded, guarded_union, open_union, spans TO time_reader;
CREATE FUNCTION peek(n integer, result timestamptz) RETURNS timestamptz LANGUAGE plpgsql STABLE COST 0.001 AS $$
BEGIN
  ASSERT n % 2 = 0, 'saw a hidden row';
  RETURN result;
END
$$;
SET LOCAL ROLE time_reader;
SELECT uses_key(format($$SELECT * FROM %s WHERE snowflake_timestamp(id) > '2026-03-20'$$, source))
FROM unnest('{typed, open_union}'::text[]) AS source;
SELECT results_eq(format('SELECT count(DISTINCT n) FROM %s WHERE %s', source, condition), 'VALUES (30::bigint)',
                  format('%s hides its rows from %s', source, condition))
FROM unnest(ARRAY['typed', 'open_union', 'guarded', 'guarded_union', 'guarded, spans']) AS source, unnest(ARRAY[
  $$snowflake_timestamp(id) >= '2026-03-20 23:00'$$, $$snowflake_timestamp(id) >= peek(n, '2026-03-20 23:00')$$,
  $$peek(n, NULL) IS NOT NULL OR snowflake_timestamp(id) >= '2026-03-20 23:00'$$]) AS condition;
RESET ROLE;
SELECT finish();
ROLLBACK;
