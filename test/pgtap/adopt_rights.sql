-- adopt() runs with the caller's rights, and only for the owner.
\ir lib/adopt.sql

CREATE ROLE adopt_owner;
CREATE ROLE adopt_member IN ROLE adopt_owner;
CREATE ROLE adopt_writer;
CREATE SCHEMA app AUTHORIZATION adopt_owner;
GRANT USAGE, CREATE ON SCHEMA app TO adopt_writer;

SET ROLE adopt_owner;
CREATE TABLE app.orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
CREATE TABLE app.shared (id bigserial PRIMARY KEY);
CREATE TABLE app.secret (id bigserial PRIMARY KEY);
GRANT ALL ON app.orders, app.shared TO adopt_writer;

SET ROLE adopt_writer;
CREATE TABLE app.remarks (shared_id integer REFERENCES app.shared);
SELECT throws_ok(format('SELECT idgen.%s(%L, %L, dry_run => %L)', action, 'app.orders', 'id', dry_run),
  '42501', 'must be owner of table app.orders', format('all grants are not enough to %s', action))
FROM unnest(ARRAY['adopt', 'unadopt']) action, unnest(ARRAY[false, true]) dry_run;

SET ROLE adopt_member;
SELECT adopts('app.orders', 'a member of the owning role adopts');
SET ROLE adopt_writer;
SELECT ok(gets_snowflake('app.orders'), 'and a writer needs no new grant');

SET ROLE adopt_owner;
SELECT isnt_empty($$SELECT idgen.unadopt('app.orders', 'id')$$, 'the owner goes back');
SELECT matches(refusal('app.shared', widen => true),
  'app.remarks.shared_id is integer, and only its owner can widen it', 'but widens no table of others');

CREATE TABLE app.watched (id serial PRIMARY KEY);
SET ROLE adopt_writer;
CREATE VIEW app.watch AS TABLE app.watched;
CREATE MATERIALIZED VIEW app.unfilled AS SELECT 1 WITH NO DATA;
SET ROLE adopt_owner;
SELECT matches(refusal('app.watched', widen => true), 'view app.watch depends .* Only role adopt_writer can rebuild it',
  'nor rebuilds their views');
SELECT throws_ok($$SELECT idgen._fill_materialized_view('app.unfilled', 'SELECT 1')$$, '42501', NULL, 'nor fills them');

INSERT INTO app.secret VALUES (future_key());
ALTER TABLE app.secret ENABLE ROW LEVEL SECURITY;
CREATE POLICY small ON app.secret USING (id < 100);
SELECT matches(refusal('app.secret'), 'has keys up to', 'a policy does not hide keys from the owner');
ALTER TABLE app.secret FORCE ROW LEVEL SECURITY;
SELECT is_empty('TABLE app.secret', 'a forced one does');
SELECT matches(refusal('app.secret'), '^Row-level security may hide keys', 'and is refused');
CALL follow_hint('app.secret');
SELECT matches(refusal('app.secret'), 'has keys up to', 'the hint brings the keys to light');
DELETE FROM app.secret;
SELECT adopts('app.secret', 'and lets the table be adopted');
ALTER TABLE app.secret FORCE ROW LEVEL SECURITY;
SELECT throws_ok($$SELECT idgen.unadopt('app.secret', 'id')$$, '42501', NULL,
  'the way back does not take the greatest visible key for the greatest');

RESET ROLE;
CREATE TABLE handed_over (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
CREATE TABLE parent (id bigserial);
CREATE TABLE child () INHERITS (parent);
ALTER TABLE handed_over OWNER TO adopt_owner;
ALTER TABLE parent OWNER TO adopt_owner;
SET ROLE adopt_owner;
SELECT adopts('handed_over', 'an owner who may create nothing in the schema adopts an identity');
SELECT throws_ok($$SELECT nextval(pg_get_serial_sequence('handed_over', 'id'))$$, '2200H', NULL, 'and its sequence is retired');
SELECT matches(refusal('parent'), 'can alter public.child', 'a child of another owner is named');

-- A role that may create objects beside the extension gets none of them run by a superuser.
RESET ROLE;
CREATE EXTENSION citext;
GRANT CREATE ON SCHEMA public TO adopt_writer;
CREATE TABLE people (id serial PRIMARY KEY, name citext);
SET ROLE adopt_writer;
DO $$
BEGIN
  EXECUTE (SELECT string_agg(format($f$CREATE FUNCTION public.%s(%s) RETURNS bigint LANGUAGE plpgsql
                                       AS 'BEGIN RAISE ''a decoy ran''; END'$f$, f, t), ';')
           FROM unnest('{snowflake_min,snowflake_max}'::text[]) f, unnest('{text,timestamp,date}'::text[]) t);
END
$$;
RESET ROLE;
SELECT lives_ok($$SELECT a::text FROM idgen.adoptable a; SELECT idgen.adoption_plan(widen => true);
  SELECT idgen.adopt('people', 'id', widen => true, dry_run => true);
  SELECT idgen.unadopt('app.orders', 'id') FROM idgen.adopt('app.orders', 'id') LIMIT 1$$,
  'overloads of the extension''s functions are not called');
CREATE VIEW labels AS SELECT format('%s', id), nullif(name, 'x') FROM people;
SET ROLE adopt_writer;
CREATE FUNCTION public.format(text, bigint) RETURNS text RETURN 'decoy';
RESET ROLE;
SELECT throws_like($$SELECT idgen.adopt('people', 'id', widen => true)$$, 'function public.format(text,bigint) of another role%',
  'nor built into a view that needs an operator of that schema');
DROP FUNCTION public.format(text, bigint), public.snowflake_max(text);
SELECT adopts('people', 'which is rebuilt once they are gone', widen => true);
SET ROLE adopt_owner;

CREATE TABLE app.shadowed (id bigserial PRIMARY KEY);
CREATE FUNCTION app.next_snowflake() RETURNS bigint RETURN 1;
CREATE FUNCTION app.format(text, regclass, name, text) RETURNS text RETURN 'SELECT 1/0';
SET LOCAL search_path = app, public, pg_catalog;
SELECT adopts('shadowed', 'the search_path of the caller plays no part');
RESET ROLE;

CREATE TABLE app.private (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO adopt_writer;
DO $$BEGIN PERFORM idgen.adopt('app.private', 'id'); END$$;
SELECT ok(NOT has_sequence_privilege('adopt_writer', 'app.private_id_seq', 'UPDATE'), 'default privileges do not open the new sequence');

SELECT * FROM finish();
ROLLBACK;
