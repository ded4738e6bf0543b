-- The warnings of idgen.adoptable: what will probably break, and what must not be taken for that.
\ir lib/adopt.sql

CREATE SCHEMA shop;
SET LOCAL search_path = shop, public;
CREATE TABLE customers (id serial PRIMARY KEY, age integer, name text);
CREATE TABLE orders (id bigserial PRIMARY KEY, buyer integer REFERENCES customers, amount integer);
CREATE FUNCTION note(n integer, remark text DEFAULT '') RETURNS integer RETURN n;
CREATE FUNCTION note_all(integer[]) RETURNS integer RETURN 1;
CREATE FUNCTION note_wide(bigint) RETURNS integer RETURN 1;

-- The warnings after some statements, which are then undone.
CREATE FUNCTION warnings_after(setup text, tbl regclass DEFAULT NULL) RETURNS text LANGUAGE sql AS $$
  SELECT message FROM failure(format($q$%s; DO $do$ BEGIN RAISE '%%', (
    SELECT concat(string_agg(w, ' | ')) FROM idgen.adoptable, unnest(warnings) w
    WHERE tbl = coalesce(%L::regclass, tbl)); END $do$ $q$, setup, tbl))
$$;
CREATE FUNCTION routine(head text, body text) RETURNS text RETURN format(
  'CREATE FUNCTION f%s LANGUAGE %s AS %L', head, CASE WHEN body ~ 'BEGIN' THEN 'plpgsql' ELSE 'sql' END, body);
CREATE FUNCTION trigger_on(tbl text, body text, variables text DEFAULT '') RETURNS text
RETURN routine('() RETURNS trigger', format('DECLARE %s BEGIN %s; RETURN NEW; END', variables, body))
  || format('; CREATE TRIGGER t AFTER INSERT ON %s FOR EACH ROW EXECUTE FUNCTION f()', tbl);

SELECT is(warnings_after(trigger_on('customers', 'PERFORM note(NEW.id)')),
  'Function shop.f(), run by trigger t, takes shop.customers.id through integer, '
  'in a call of shop.note(integer,text). Change that to bigint.', 'a trigger, for its own key only');

SELECT matches(warnings_after(setup, 'customers'), expected, setup) FROM (VALUES
  (trigger_on('orders', $$PERFORM shop."note"(coalesce(NEW.Buyer, 0), lower('(,'))$$), 'trigger t, takes shop.customers.id .* call of shop.note'),
  (trigger_on('orders', $$PERFORM note(remark => 'x', n => NEW.buyer)$$), 'call of shop.note'),
  (trigger_on('orders', 'PERFORM note_all(ARRAY[NEW.buyer])'), 'call of shop.note_all'),
  (trigger_on('customers', 'NULL', 'k int := NEW.id;'), 'variable k'),
  (trigger_on('customers', 'k := NEW.id; PERFORM note(k)', 'k integer;'), 'call of shop.note.* and variable k'),
  (trigger_on('customers', 'PERFORM NEW.id::int4'), 'a cast'),
  (trigger_on('customers', $$EXECUTE 'SELECT ($1).' || TG_ARGV[0] INTO row_id USING NEW$$, 'row_id int;'), 'variable row_id'),
  ('CREATE TABLE log (at date, what integer);' || trigger_on('customers', 'INSERT INTO log VALUES (date_add(1, 2), NEW.id)'),
   'in column shop.log.what'),
  (routine('(integer) RETURNS text', 'SELECT name FROM customers WHERE id = $1'), 'parameter \$1'),
  (routine('(k integer[]) RETURNS void', 'DELETE FROM orders AS o WHERE o.buyer = ANY (k)'), 'parameter k'),
  (routine('(k integer) RETURNS void', 'INSERT INTO orders (amount, buyer) VALUES (1, k)'), 'parameter k'),
  (routine('(p_customer_id integer) RETURNS void', 'SELECT'), 'parameter p_customer_id'),
  (routine('() RETURNS integer', 'SELECT max(id) FROM customers'), 'its result'),
  (routine('() RETURNS TABLE (a text, b integer)', 'BEGIN RETURN QUERY SELECT name, id FROM customers; END'), 'parameter b'),
  (routine('() RETURNS void', 'DECLARE k int; BEGIN INSERT INTO customers DEFAULT VALUES RETURNING id INTO k; END'), 'variable k'),
  (routine('() RETURNS void', 'DECLARE r record; BEGIN FOR r IN SELECT * FROM customers LOOP PERFORM note(r.id); END LOOP; END'), 'call of'),
  ('CREATE VIEW v AS SELECT buyer::smallint FROM orders', 'view shop.v casts shop.orders.buyer'),
  ('CREATE TABLE log (customer_id integer)', 'shop.log.customer_id is integer and looks like a copy .* widen it'),
  ('CREATE TABLE log (customers integer)', 'shop.log.customers is integer'),
  ('CREATE TABLE public.log ("billingCustomerIds" smallint[])', '"billingCustomerIds" is smallint\[\]'),
  ('CREATE TABLE likes (target_type text, target_id integer)', 'likes.target_id \(integer, beside target_type\)'),
  ($$CREATE TABLE likes AS SELECT 'Customer' AS target_type, 1 AS target_id FROM generate_series(1, 2); ANALYZE likes$$,
   'likes.target_id is integer'),
  ('CREATE TABLE visits (who bigint REFERENCES customers) PARTITION BY RANGE (who)', 'No partition of shop.visits')
) cases (setup, expected);

SELECT is(warnings_after(setup), '', 'none for ' || setup) FROM unnest(ARRAY[
  'SELECT',
  trigger_on('customers', 'INSERT INTO orders (buyer, amount) VALUES (NEW.id, NEW.age)'),
  routine('("(_id" integer) RETURNS void', $$BEGIN EXECUTE 'SELECT 1' INTO "(_id"; END$$),
  trigger_on('customers', 'PERFORM note_wide(NEW.id), note(NEW.age), note(note_wide(NEW.id)) /* note(NEW.id) */'),
  trigger_on('customers', 'k := NEW.id; n := NEW.age', 'k customers.id%TYPE; n integer;'),
  trigger_on('customers', 'PERFORM note(NEW.id)') || '; CREATE FUNCTION note(bigint) RETURNS integer RETURN 1',
  routine('(n integer) RETURNS integer', 'SELECT count(id)::integer FROM customers WHERE age = n'),
  routine('(customer_id bigint) RETURNS integer', 'SELECT amount FROM orders WHERE buyer = customer_id'),
  'CREATE TABLE log (customer_id bigint, order_id integer REFERENCES customers, paid integer, tax_id integer)',
  'CREATE TABLE likes (target_type text, target_id bigint)']) setup;
SELECT is(warnings_after($$CREATE TYPE target AS ENUM ('order'); CREATE TABLE likes (x_type target, x_id integer)$$,
  'customers'), '', 'none for a table that the x_type cannot name');

CREATE TABLE events (id bigserial PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE events_old PARTITION OF events FOR VALUES FROM (MINVALUE) TO (1000) PARTITION BY RANGE (id);
CREATE TABLE events_older PARTITION OF events_old DEFAULT;
CREATE TABLE events_rest PARTITION OF events DEFAULT;
SELECT matches(warnings_after('SELECT', 'events'), '^The default partition shop.events_rest will take all new rows[^|]*$',
  'a default partition');
CREATE TABLE events_new PARTITION OF events FOR VALUES FROM (snowflake_min(now())) TO (MAXVALUE);
SELECT is(warnings_after('SELECT', 'events'), '', 'until there is one for new IDs');

SELECT * FROM finish();
ROLLBACK;
