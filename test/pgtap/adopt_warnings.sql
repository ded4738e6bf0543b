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
CREATE FUNCTION routine(head text, body text, name text DEFAULT 'f') RETURNS text RETURN format(
  'CREATE FUNCTION %s%s LANGUAGE %s AS %L;', name, head, CASE WHEN body ~ 'BEGIN' THEN 'plpgsql' ELSE 'sql' END, body);
CREATE FUNCTION trigger_on(tbl text, body text, variables text DEFAULT '') RETURNS text
RETURN routine('() RETURNS trigger', format('DECLARE %s BEGIN %s; RETURN NEW; END', variables, body))
  || format('CREATE TRIGGER t AFTER INSERT ON %s FOR EACH ROW EXECUTE FUNCTION f();', tbl);

SELECT is(warnings_after(trigger_on('customers', 'PERFORM note(NEW.id)')),
  'Function shop.f(), run by trigger t, takes shop.customers.id through integer, '
  'in a call of shop.note(integer,text). Change that to bigint. | Function shop.note(integer,text) takes '
  'shop.customers.id through integer, in its result and parameter n. Change that to bigint.',
  'a trigger and what it calls, for its own key only');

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
  (routine('() RETURNS void', 'DECLARE r record; BEGIN SELECT * INTO r FROM customers; PERFORM note(r.id); END'), 'call of'),
  (routine('() RETURNS void', 'SELECT note_all((SELECT array_agg(DISTINCT buyer ORDER BY buyer) FROM orders))'), 'call of'),
  (routine('() RETURNS text', 'SELECT CAST(array_agg(id) FILTER (WHERE age > 1) AS integer[])::text FROM customers'), 'a cast'),
  (routine('(k integer) RETURNS void', $$BEGIN EXECUTE 'DELETE FROM customers WHERE age = $1 AND id = $2' USING 1, k; END$$), 'parameter k'),
  (routine('(k integer) RETURNS void', $$BEGIN EXECUTE format('DELETE FROM customers WHERE age = %s AND id = %L', 1, k); END$$), 'parameter k'),
  (routine('(n text, k integer) RETURNS void', $$DECLARE q text := 'DELETE FROM customers';
     BEGIN q := q || ' WHERE id = ANY (ARRAY[$1])'; EXECUTE q USING k; END$$), 'parameter k'),
  (routine('(t text, k integer) RETURNS void', $$BEGIN EXECUTE format('DELETE FROM %I WHERE id = $1', t) USING k; END$$),
   'may take the keys of any table through integer, in parameter k'),
  (routine('() RETURNS void', 'BEGIN CREATE TEMPORARY TABLE best (who integer); INSERT INTO best (who) SELECT buyer FROM orders; END'),
   'in column who'),
  ('CREATE TYPE pair AS (label text, who integer);' || routine('() RETURNS SETOF pair', 'SELECT name, id FROM customers'),
   'shop.pair.who is integer'),
  (routine('() RETURNS bigint', 'SELECT max(id) FROM customers', 'g') || routine('() RETURNS void', 'DECLARE k int; BEGIN k := g(); END'),
   '^Function shop.f.* variable k[^|]*$'),
  (routine('(k bigint) RETURNS void', 'DELETE FROM customers WHERE id = k', 'g') || routine('(n integer) RETURNS void', 'SELECT g(n)'),
   '^Function shop.f.* parameter n[^|]*$'),
  (routine('() RETURNS TABLE (n integer)', $$BEGIN RETURN QUERY EXECUTE 'DELETE FROM customers RETURNING id'; END$$), 'parameter n'),
  ('CREATE TABLE log (what integer);' || trigger_on('customers', 'UPDATE log SET what = NEW.id'), 'shop.log.what is integer'),
  ('CREATE VIEW v AS SELECT buyer::smallint FROM orders', 'view shop.v casts shop.orders.buyer'),
  ('CREATE TABLE log (customer_id integer)', 'shop.log.customer_id is integer and looks like a copy .* widen it'),
  ('CREATE TABLE log (customers integer)', 'shop.log.customers is integer'),
  ('CREATE TABLE public.log ("billingCustomerIds" smallint[])', '"billingCustomerIds" is smallint\[\]'),
  ('CREATE TABLE a (buyer bigint REFERENCES customers); CREATE TABLE log (buyer integer)', 'shop.log.buyer is integer'),
  ('CREATE TABLE customers_history (id integer, at date, PRIMARY KEY (id, at))', 'shop.customers_history.id is integer'),
  ('CREATE TABLE log (table_name text, item_id integer)', 'log.item_id \(integer, beside table_name\)'),
  ('CREATE TABLE public.a (who bigint REFERENCES customers); CREATE TABLE public.gone (kind_type text, id integer)',
   'gone.id \(integer, beside kind_type\)'),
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
  trigger_on('customers', 'PERFORM note(NEW.id)') || 'CREATE FUNCTION note(bigint) RETURNS integer RETURN 1',
  routine('(n integer) RETURNS integer', 'SELECT count(id)::integer FROM customers WHERE age = n'),
  routine('(customer_id bigint) RETURNS integer', 'SELECT amount FROM orders WHERE buyer = customer_id'),
  'CREATE TABLE log (customer_id bigint, order_id integer REFERENCES customers, paid integer, tax_id integer)',
  trigger_on('customers', 'PERFORM 1 WHERE NEW.id = house', 'house CONSTANT integer := 1;'),
  'CREATE TABLE log (shard integer);' || trigger_on('customers', 'UPDATE log SET shard = NEW.id % 16'),
  routine('(k integer) RETURNS void', $$BEGIN EXECUTE 'DELETE FROM customers WHERE id = $1 AND age = $2' USING 1, k; END$$),
  routine('(k integer) RETURNS void', 'DELETE FROM customers WHERE id = k')
    || routine('(k bigint) RETURNS void', 'DELETE FROM customers WHERE id = k'),
  routine('(shard_id integer) RETURNS void', $$BEGIN EXECUTE 'TRUNCATE part' || shard_id; END$$),
  routine('(k integer) RETURNS void', $$BEGIN EXECUTE 'DELETE FROM scratch WHERE id = ' || k; END$$),
  'CREATE TABLE a (buyer bigint REFERENCES customers); CREATE TABLE public.log (buyer integer)',
  'CREATE TABLE customers_kinds (id integer PRIMARY KEY); CREATE TABLE log (buyer integer)',
  'CREATE TABLE vote (id serial PRIMARY KEY, vote integer); CREATE TABLE ballots (vote integer)',
  'CREATE TABLE log (table_name text, row_id bigint, at date, job_id integer)',
  'CREATE TABLE likes (target_type text, target_id bigint)']) setup;
SELECT is(warnings_after($$CREATE TYPE target AS ENUM ('order'); CREATE TABLE likes (x_type target, x_id integer)$$,
  'customers'), '', 'none for a table that the x_type cannot name');

-- Each of these is about the key of customers, and no other.
SELECT ok(warnings_after(setup, 'customers') ~ expected AND warnings_after(setup, 'orders') = '', setup) FROM (VALUES
  ('CREATE TABLE log (table_name text, row_id integer);'
   || routine('(t text, k bigint) RETURNS void', $$BEGIN EXECUTE 'INSERT INTO log VALUES ($1, $2)' USING t, k; END$$, 'g')
   || trigger_on('customers', 'PERFORM g(TG_TABLE_NAME, NEW.id)'), 'shop.g.* in column shop.log.row_id.* shop.log.row_id is integer'),
  (routine('(t text, row_id integer) RETURNS void', $$BEGIN EXECUTE 'DELETE FROM ' || t || ' WHERE id = ' || row_id; END$$, 'g')
   || trigger_on('orders', $$PERFORM g('customers', NEW.buyer)$$), 'shop.g\(text,integer\) takes shop.customers.id'),
  ('CREATE TABLE customer_stars (customer bigint PRIMARY KEY REFERENCES customers);' || routine('(kind text, ids integer[]) RETURNS void',
   $$BEGIN EXECUTE 'DELETE FROM ' || kind || '_stars WHERE ' || kind || ' = ANY ($1)' USING ids; END$$), 'parameter ids'),
  (trigger_on('orders', $$IF TG_TABLE_NAME LIKE 'cust%' THEN NULL; PERFORM note(NEW.id); END IF$$)
   || 'CREATE TRIGGER u AFTER INSERT ON customers FOR EACH ROW EXECUTE FUNCTION f()', 'trigger u'),
  (routine('() RETURNS void', 'DECLARE r record; BEGIN SELECT * INTO r FROM orders; SELECT * INTO r FROM customers;
   PERFORM note(r.id); END'), 'call of'),
  (routine('(k integer) RETURNS void', 'UPDATE customers SET age = (SELECT count(*) FROM orders) WHERE id = k'), 'parameter k')
) cases (setup, expected);
SELECT matches(warnings_after(routine('(k integer) RETURNS void', 'DELETE FROM customers WHERE id = k AND age = '
  || repeat('abs(', 500) || '1' || repeat(')', 500))), 'parameter k', 'deep nesting does not hide the rest of a statement');
SELECT matches(warnings_after(trigger_on('orders', $$IF TG_TABLE_NAME = 'x' THEN NULL; ELSE PERFORM note(NEW.id); END IF$$), 'orders'),
  'call of', 'a test of the table''s name ends with its branch');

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
