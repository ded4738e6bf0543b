-- References that have no foreign key: which are found, which are widened, and which stop a move.
\ir lib/adopt.sql
\ir lib/shop.sql

SELECT matches(found_after(setup), expected || ' looks like a reference', setup) FROM (VALUES
  ('CREATE TABLE log (customer_id integer)', 'log.customer_id'),
  ('CREATE TABLE log (customers integer)', 'log.customers'),
  ('CREATE TABLE log (customerid smallint)', 'log.customerid'),
  ('CREATE TABLE public.log ("billingCustomerIds" smallint[])', '"billingCustomerIds"'),
  ('CREATE TABLE log (buyer integer)', 'log.buyer'),
  ('CREATE TABLE log (author_id integer)', 'log.author_id'),
  ('CREATE TABLE log (inherited_from integer)', 'log.inherited_from'),
  ('CREATE TABLE log (created_by integer)', 'log.created_by'),
  ('CREATE TABLE customers_history (id integer, at date, PRIMARY KEY (id, at))', 'customers_history.id'),
  ('CREATE TABLE likes (target_type text, target_id integer)', 'likes.target_id')) cases (setup, expected);

SELECT is(found_after(setup), '', 'nothing for ' || setup) FROM unnest(ARRAY[
  'CREATE TABLE log (customer_id bigint, paid integer, valid integer, grid integer, year_from integer, amount integer, tax_id text)',
  'CREATE TABLE kinds (id integer PRIMARY KEY); CREATE TABLE log (kind_id integer REFERENCES kinds)']) setup;

SELECT ok(found_after(setup) ~ expected AND (failure(setup || $$; SELECT idgen.adopt('customers', 'id', widen => true)$$)).detail ~ expected,
          'stops for ' || setup) FROM (VALUES
  ('CREATE TABLE log (customer_id double precision)', 'double precision, cannot hold an ID exactly'),
  ('CREATE TABLE log (customer_id numeric(10))', 'cannot hold an ID exactly'),
  ('CREATE TABLE log (customer_id integer) PARTITION BY HASH (customer_id)', 'in a partition key'),
  ('CREATE TABLE visits (who bigint REFERENCES customers) PARTITION BY RANGE (who)', 'No partition of shop.visits')) cases (setup, expected);

ALTER TABLE customers ADD parent_id integer, ADD tax_id integer, ADD mentor_id integer;
CREATE TABLE log (customer_ids integer[], item_type text, item_id integer, author_id integer, "Zip.Id" integer);
INSERT INTO log VALUES ('{1,2}', 'Customer', 1, 2, 3);
SELECT throws_ok($$SELECT idgen.adopt('customers', 'id', widen => true, leave => '{tax_id,nothing}')$$,
  '42703', $$column 'nothing' in leave does not exist$$);
SELECT is(count(*), 3::bigint, 'each table is rewritten once')
FROM idgen.adopt('customers', 'id', widen => true, leave => '{Customers.Tax_ID,shop.customers.mentor_id}') s WHERE s ~ 'TYPE bigint';
CREATE TEMPORARY VIEW wide AS
SELECT attname::text COLLATE "default" FROM pg_attribute
WHERE attrelid IN ('customers'::regclass, 'log'::regclass) AND atttypid IN ('bigint'::regtype, 'bigint[]'::regtype);
SELECT bag_eq('TABLE wide', '{id,parent_id,customer_ids,item_id}'::text[],
  'adopt() widens what names its key, stands beside a type or lies in its table, but not what is left');
SELECT is(customer_ids, '{1,2}', 'with their values') FROM log;
SELECT matches(string_agg(statement, ' '), 'COLUMN author_id TYPE bigint', 'adoption_plan() takes the rest')
FROM idgen.adoption_plan(widen => true);
SELECT doesnt_match(string_agg(statement, ' '), 'author_id', 'unless it is left')
FROM idgen.adoption_plan(widen => true, leave => '{log.author_id}');

CREATE TABLE later (customer_id integer);
SELECT is(state, 'needs widening', 'a reference that is added later shows') FROM idgen.adoptable WHERE tbl = 'customers'::regclass;
SELECT count(*) FROM idgen.adopt('customers', 'id', widen => true) \gset
SELECT col_type_is('shop', 'later', 'customer_id', 'bigint', 'and another call cures it');

CREATE TABLE events (id bigserial PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE events_old PARTITION OF events FOR VALUES FROM (MINVALUE) TO (1000) PARTITION BY RANGE (id);
CREATE TABLE events_older PARTITION OF events_old DEFAULT;
CREATE TABLE events_rest PARTITION OF events DEFAULT;
SELECT matches(found_after('SELECT', 'events'), '^The default partition shop.events_rest would take all new rows[^|]*$',
  'a default partition blocks');
CREATE TABLE events_new PARTITION OF events FOR VALUES FROM (snowflake_min(now())) TO (MAXVALUE);
SELECT is(found_after('SELECT', 'events'), '', 'until there is one for new IDs');

SELECT * FROM finish();
ROLLBACK;
