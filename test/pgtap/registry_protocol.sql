-- idgen.claim(), idgen.renew() and idgen.release(), as an application calls them.
SELECT no_plan();
SELECT idgen.configure('worker_bits=3 datacenter_bits=1') \gset

CREATE FUNCTION token(name text) RETURNS uuid RETURN md5(name)::uuid;
CREATE FUNCTION claim(name text, datacenter int DEFAULT NULL, worker_id int DEFAULT NULL) RETURNS int
RETURN (idgen.claim(token(name), idgen.layout(), clock_timestamp(), '60 s', name, datacenter, worker_id)).worker;
CREATE FUNCTION end_of(number int) RETURNS timestamptz
RETURN (SELECT valid_until FROM idgen.lease WHERE worker = number);
CREATE FUNCTION renew(name text, number int, replaces timestamptz, attempt text) RETURNS timestamptz
RETURN (idgen.renew(token(name), number, replaces, token(attempt), clock_timestamp())).valid_until;
CREATE PROCEDURE end_lease(number int, ago interval)
BEGIN ATOMIC
  UPDATE idgen.lease SET valid_until = date_trunc('milliseconds', clock_timestamp() - ago) WHERE worker = number;
END;

CREATE ROLE registry_client;
SET ROLE registry_client;
SELECT throws_ok($$SELECT claim('a')$$, '42501', NULL, 'a claim needs a grant');
SELECT throws_ok($$SELECT renew('a', 0, now(), 'x')$$, '42501', NULL, 'so does a renewal');
SELECT throws_ok($$SELECT idgen.release(token('a'), 0, now(), now())$$, '42501', NULL, 'and a release');
RESET ROLE;
GRANT EXECUTE ON FUNCTION idgen.claim, idgen.renew, idgen.release TO registry_client;
SET ROLE registry_client;

SELECT is(claim('a'), 0, 'the three functions are all that a role needs');
SELECT is(claim('b'), 1, 'a claim takes the lowest free number');
SELECT end_of(0) AS first_end \gset
SELECT is(claim('a'), 0, 'a repeated claim gets the same number');
SELECT is(end_of(0), :'first_end', 'and the same end');
SELECT results_eq($$SELECT worker, holder, valid_until - valid_from FROM idgen.lease ORDER BY 1$$,
  $$VALUES (0, 'a', interval '60 s'), (1, 'b', '60 s')$$, 'idgen.lease shows who holds what');
SELECT throws_ok('UPDATE idgen.lease SET holder = $$me$$', '42501', NULL, 'the role cannot write it');

SELECT throws_ok($$SELECT renew('b', 0, end_of(0), 'x')$$, 'SF010', NULL, 'nobody renews another''s lease');
SELECT ok(NOT idgen.release(token('b'), 0, end_of(0), now()), 'or releases it');
SELECT ok(NOT idgen.release(token_hash, 0, valid_until, now()), 'not with what the table shows either')
FROM idgen.lease WHERE worker = 0;
SELECT throws_ok($$SELECT renew('a', 7, now(), 'x')$$, 'SF010', NULL, 'an unknown number is not renewed');

SELECT renew('a', 0, :'first_end', 'one') AS second_end \gset
SELECT cmp_ok(:'second_end'::timestamptz, '>', :'first_end', 'a renewal moves the end on');
SELECT is(renew('a', 0, :'first_end', 'one'), :'second_end', 'a repeated renewal gets the same answer');
SELECT throws_ok(format($$SELECT renew('a', 0, %L, 'twin')$$, :'first_end'), 'SF010', NULL,
  'of two holders with one token, only one renews');
SELECT ok(NOT idgen.release(token('a'), 0, :'first_end', now()), 'and the other cannot release');
SELECT cmp_ok(valid_until, '>', :'second_end', 'a shorter ttl takes nothing back')
FROM idgen.renew(token('a'), 0, :'second_end', token('two'), clock_timestamp(), '5 s');

SELECT ok(idgen.release(token('a'), 0, end_of(0), now() + '20 s'), 'a holder releases its lease');
SELECT ok(end_of(0) BETWEEN now() AND now() + '20 s', 'which then ends with its last ID');
SELECT throws_ok($$SELECT renew('a', 0, end_of(0), 'three')$$, 'SF010', NULL, 'and cannot be renewed');
SELECT is(claim('c'), 2, 'until then the number is not free');
RESET ROLE;

DO $$
BEGIN
  CALL end_lease(0, '0 s');
  PERFORM set_config('test.number', claim('d')::text, false);
END $$;
SELECT is(current_setting('test.number'), '3', 'nor within the safety margin');
CALL end_lease(0, '3 s');
SELECT is(claim('e'), 0, 'after it, it is');
CALL end_lease(1, '1 hour');
SELECT cmp_ok(renew('b', 1, end_of(1), 'late'), '>', now(), 'a lease that ran out is renewed if nobody took it');

SELECT throws_ok($$SELECT claim('f', datacenter => 0)$$, 'SF006', NULL, 'a claim stays inside its datacenter');
SELECT throws_ok($$SELECT claim('f', worker_id => 1)$$, 'SF006', NULL, 'a live holder keeps its number');
SELECT is(claim('f', worker_id => 6), 6, 'a free one can be asked for');
SELECT is(claim('g', datacenter => 1), 4, 'a datacenter has its own lowest number');
SELECT is(valid_until - valid_from, '60 s', 'idgen.lease_ttl of the registry caps a grant')
FROM idgen.claim(token('h'), idgen.layout(), clock_timestamp(), '178000000 years');

SELECT throws_ok(format('SELECT idgen.claim(%s)', arguments), code, NULL, arguments)
FROM (VALUES
  ($$token('x'), 'default', clock_timestamp()$$, 'SN002'),
  ($$token('x'), idgen.layout(), clock_timestamp() + '3 s'$$, 'SF007'),
  ($$token('x'), idgen.layout(), clock_timestamp() - interval '2.1 s'$$, 'SF007'),
  ($$token('x'), idgen.layout(), 'infinity'$$, 'SF007'),
  ($$token('x'), idgen.layout(), '-infinity'$$, 'SF007'),
  ($$NULL, idgen.layout(), clock_timestamp()$$, '22004'),
  ($$token('x'), idgen.layout(), clock_timestamp(), '4.999 s'$$, '22023'),
  ($$token('x'), idgen.layout(), clock_timestamp(), holder => repeat('x', 201)$$, '22023'),
  ($$token('x'), idgen.layout(), clock_timestamp(), datacenter => 2$$, '22023'),
  ($$token('x'), idgen.layout(), clock_timestamp(), worker_id => -1$$, '22023'),
  ($$token('x'), idgen.layout(), clock_timestamp(), datacenter => 0, worker_id => 7$$, '22023')
) AS bad (arguments, code);
SELECT throws_ok($$SELECT idgen.renew(token('b'), 1, end_of(1), token('x'), now() + '1 hour')$$, 'SF007', NULL,
  'a renewal checks the clock too');
SELECT throws_ok($$SELECT renew('b', 1, 'infinity', 'x')$$, 'SF010', NULL, 'and the end that it replaces');
SELECT throws_ok($$SELECT idgen.configure('default')$$, 'SN004', NULL, 'a grant freezes the layout');

BEGIN;
SELECT throws_ok($$SELECT claim('x')$$, '25001', NULL, 'no grant is shown that a rollback could take back');
COMMIT;

DROP OWNED BY registry_client;
DROP ROLE registry_client;
SELECT * FROM finish();
