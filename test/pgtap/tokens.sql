-- Tokens, against a second implementation of the manual's format.
SELECT no_plan();
CREATE EXTENSION pgcrypto;

CREATE FUNCTION by_the_manual(id bigint, kind text, key bytea) RETURNS text LANGUAGE sql AS $$
  SELECT kind || '_' || string_agg(
    substr('0123456789abcdefghjkmnpqrstvwxyz', substring(bits, 5 * n + 1, 5)::integer + 1, 1), '' ORDER BY n)
  FROM encrypt(int8send(id) || substr(sha256(kind::bytea), 1, 8), key, 'aes-ecb/pad:none') AS block,
    CAST(B'00' || ('x' || encode(block, 'hex'))::bit(128) AS bit(130)) AS bits, generate_series(0, 25) AS n
$$;

-- More kinds and keys than a backend keeps prepared. Some long keys are a short one and zeros.
CREATE TABLE cases AS
SELECT id, kind, key, by_the_manual(id, kind, key) AS token FROM (
  SELECT CASE n WHEN 1 THEN 0 WHEN 2 THEN 9223372036854775807 ELSE hashint8extended(n, 0) END AS id,
    rpad('k', 1 + n % 32, 'a_9') AS kind,
    CASE n % 3 WHEN 0 THEN long WHEN 1 THEN substr(long, 1, 16) ELSE substr(long, 1, 16) || decode(repeat('00', 16), 'hex')
    END AS key
  FROM generate_series(1, 2000) AS n, sha256(int4send(n / 3 % 23)) AS long) AS drawn;

SELECT is_empty('SELECT * FROM cases WHERE snowflake_to_token(id, kind, key) <> token', 'tokens have the manual''s format');
SELECT is_empty('SELECT * FROM cases WHERE snowflake_from_token(token, kind, key) IS DISTINCT FROM id', 'and read back');

\set key '''\\x000102030405060708090a0b0c0d0e0f''::bytea'
\set other '''\\x100102030405060708090a0b0c0d0e0f''::bytea'
SELECT snowflake_to_token(42, 'ord', :key) AS token \gset

SELECT is(snowflake_from_token(:'token', 'ord', :other, :key), 42::bigint, 'a former key still reads');
SELECT is(snowflake_from_token(:'token', 'ord', NULL, :key, :other), 42::bigint, 'a null key is passed over');
SELECT is(snowflake_from_token(:'token', 'ord', VARIADIC ARRAY(SELECT key FROM cases) || :key), 42::bigint,
          'the keys can be an array');
SELECT is(snowflake_from_token(:'token', 'ord', :other), NULL, 'another key reads nothing');
SELECT is(snowflake_from_token(:'token', 'ord', VARIADIC '{}'), NULL, 'nor does no key');
SELECT is(snowflake_from_token(:'token', 'usr', :key), NULL, 'nor another kind');
SELECT is(snowflake_from_token('usr' || substr(:'token', 4), 'usr', :key), NULL, 'even with its prefix');

SELECT is(count(snowflake_from_token(junk, 'ord', :key)), 0::bigint, 'junk and other spellings give null')
FROM (SELECT overlay(:'token' PLACING chr(code) FROM place) FROM generate_series(1, 127) code, generate_series(1, 30) place
      UNION SELECT unnest(ARRAY['', 'ord', 'ord_', '42', upper(:'token'), :'token' || ' ', left(:'token', -1),
                                substr(:'token', 5), 'ord_' || repeat('é', 13), repeat('z', 100000), NULL])
      EXCEPT SELECT :'token') AS all_junk (junk);

SELECT throws_ok(format(call, key), '22023', 'token key must have 16 or 32 bytes', format(call, key))
FROM unnest(ARRAY['', 'secret', repeat('k', 24), repeat('k', 64)]) AS key, unnest(ARRAY[
  $$SELECT snowflake_to_token(1, 'ord', %L)$$, $$SELECT snowflake_from_token('junk', 'ord', %L)$$,
  format($$SELECT snowflake_from_token(%L, 'ord', %L, %%L)$$, :'token', :key)]) AS call;
SELECT throws_ok(format(call, kind, :key), '22023', 'invalid token kind', format('kind "%s"', kind))
FROM unnest(ARRAY['', 'Ord', '1st', 'a-b', 'é', repeat('a', 33)]) AS kind,
  unnest(ARRAY['SELECT snowflake_to_token(1, %L, %L)', $$SELECT snowflake_from_token('junk', %L, %L)$$]) AS call;

CREATE TABLE orders (id snowflake PRIMARY KEY);
CREATE FUNCTION plan_of(query text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
  RETURN QUERY EXECUTE 'EXPLAIN ' || query;
END
$$;
SELECT matches(string_agg(line, ' '), 'Index Cond', 'a token finds its row by the primary key')
FROM plan_of(format($$SELECT * FROM orders WHERE id = snowflake_from_token(%L, 'ord', (SELECT key FROM cases LIMIT 1))$$,
                    :'token')) AS line;

SELECT finish();
