-- idgen.adoptable.
\ir lib/adopt.sql

CREATE SCHEMA app;
CREATE FUNCTION app.next_id() RETURNS bigint RETURN 1;
CREATE FUNCTION app.trap(bigint) RETURNS boolean LANGUAGE plpgsql AS $$BEGIN RAISE 'ran'; END$$;
CREATE TABLE app.ahead (id bigserial PRIMARY KEY);
CREATE TABLE app.checked (id bigserial PRIMARY KEY CHECK (app.trap(id)));
CREATE TABLE app.custom (id bigint PRIMARY KEY DEFAULT app.next_id(), invoice_no bigserial);
CREATE TABLE app.tenant (tenant bigint DEFAULT current_setting('app.tenant')::bigint, year integer DEFAULT 2026, PRIMARY KEY (tenant, year));
CREATE TABLE app.done (id snowflake PRIMARY KEY, stock integer DEFAULT 0);
CREATE TABLE app.heap (day date, id bigserial, PRIMARY KEY (day, id));
CREATE TABLE app.narrow (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
CREATE TABLE app.parted (id bigserial PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE app.parted_0 PARTITION OF app.parted FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE app.plain (id bigint PRIMARY KEY, label text DEFAULT nextval('app.custom_invoice_no_seq'));
CREATE TABLE app.viewed (id serial PRIMARY KEY);
CREATE VIEW app.v AS TABLE app.viewed;
INSERT INTO app.ahead VALUES (future_key());
SELECT pg_stat_get_xact_numscans('app.heap'::regclass) AS scans \gset
CREATE TEMPORARY VIEW listed AS SELECT * FROM idgen.adoptable WHERE tbl::text ~ '^"?app';

-- First, as a function is compiled at its first call.
SELECT set_config('standard_conforming_strings', (current_setting('server_version_num')::integer >= 190000)::text, true) \gset
SET LOCAL quote_all_identifiers = on;
SELECT is((SELECT string_agg(left(state, 1), '') FROM listed), 'brarnrn',
  'settings for literals and quoting play no part');
RESET standard_conforming_strings;
RESET quote_all_identifiers;

SELECT results_eq('SELECT tbl::text, state, indexed, cardinality(problems) FROM listed', $$VALUES
  ('app.ahead', 'blocked', true, 1),
  ('app.checked', 'ready', true, 0),
  ('app.done', 'adopted', true, 0),
  ('app.heap', 'ready', false, 0),
  ('app.narrow', 'needs widening', true, 1),
  ('app.parted', 'ready', true, 0),
  ('app.viewed', 'needs widening', true, 1)$$,
  'lists only generated primary keys, with their state, and runs no function of a constraint');
SELECT is((SELECT fixes FROM listed WHERE tbl = 'app.narrow'::regclass),
  ARRAY['ALTER TABLE app.narrow ALTER COLUMN id TYPE bigint;'], 'and the fixes');
SELECT is((SELECT fixes FROM listed WHERE tbl = 'app.viewed'::regclass), '{}', 'none of which drops a view');
SELECT is(pg_stat_get_xact_numscans('app.heap'::regclass), :scans::bigint, 'it scans no table');

CREATE ROLE adopt_visitor;
SET ROLE adopt_visitor;
SELECT matches((SELECT array_to_string(problems, '|') FROM idgen.adoptable WHERE tbl::text = 'app.ahead'),
  '^Only role \S+ can alter app.ahead.$', 'another role may read it, and learns nothing of the keys');
RESET ROLE;

SELECT count(*) FROM listed, idgen.adopt(tbl, col, widen => true)
WHERE state IN ('ready', 'needs widening') \gset
SELECT results_eq($$SELECT tbl::text FROM listed WHERE state <> 'adopted'$$,
  ARRAY['app.ahead'], 'one statement adopts all that it lists as possible');

SELECT * FROM finish();
ROLLBACK;
