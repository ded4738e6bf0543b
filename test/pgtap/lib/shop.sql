-- A small schema, with code that a wider key breaks and code that it does not.
CREATE SCHEMA shop;
SET LOCAL search_path = shop, public;
CREATE TABLE customers (id serial PRIMARY KEY, age integer, name text);
CREATE TABLE orders (id bigserial PRIMARY KEY, buyer integer REFERENCES customers, amount integer);
CREATE FUNCTION note(n integer, remark text DEFAULT '') RETURNS integer RETURN n;
CREATE FUNCTION note_all(integer[]) RETURNS integer RETURN 1;
CREATE FUNCTION note_wide(bigint) RETURNS integer RETURN 1;

-- What idgen.adoptable has to say after some statements, which are then undone.
CREATE FUNCTION found_after(setup text, tbl regclass DEFAULT NULL, kind name DEFAULT 'problems') RETURNS text LANGUAGE sql AS $$
  SELECT message FROM failure(format($q$%s; DO $do$ BEGIN RAISE '%%', (
    SELECT concat(string_agg(p, ' | ')) FROM idgen.adoptable, unnest(%I) p
    WHERE tbl = coalesce(%L::regclass, tbl) AND p !~ '^shop.(customers.id|orders.buyer) is integer'); END $do$ $q$, setup, kind, tbl))
$$;
CREATE FUNCTION routine(head text, body text, name text DEFAULT 'f') RETURNS text RETURN format(
  'CREATE FUNCTION %s%s LANGUAGE %s AS %L;', name, head, CASE WHEN body ~ 'BEGIN' THEN 'plpgsql' ELSE 'sql' END, body);
CREATE FUNCTION trigger_on(tbl text, body text, variables text DEFAULT '') RETURNS text
RETURN routine('() RETURNS trigger', format('DECLARE %s BEGIN %s; RETURN NEW; END', variables, body))
  || format('CREATE TRIGGER t AFTER INSERT ON %s FOR EACH ROW EXECUTE FUNCTION f();', tbl);

-- These helpers are no subject of the tests.
DO $$
DECLARE
  helper regprocedure;
BEGIN
  FOR helper IN SELECT oid FROM pg_proc WHERE oid >= 16384 AND proname !~ '^note' AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e') LOOP
    EXECUTE format('ALTER EXTENSION idgen ADD ROUTINE %s', helper);
  END LOOP;
END
$$;

CREATE TEMPORARY TABLE breaking (setup, expected) AS VALUES
  (trigger_on('orders', $$PERFORM shop."note"(coalesce(NEW.Buyer, 0), lower('(,'))$$), 'passes shop.orders.buyer to shop.note'),
  (trigger_on('orders', $$PERFORM note(remark => 'x', n => NEW.buyer)$$), 'passes .* to shop.note'),
  (trigger_on('orders', 'PERFORM note_all(ARRAY[NEW.buyer])'), 'passes .* to shop.note_all'),
  (trigger_on('customers', $$RAISE NOTICE $m$can't$m$; PERFORM note(NEW.id); RAISE NOTICE 'done'$$), 'passes'),
  (trigger_on('customers', 'PERFORM note((NEW).id)'), 'passes'),
  (trigger_on('customers', $$PERFORM repeat('x', NEW.id)$$), 'passes .* to pg_catalog.repeat'),
  (trigger_on('customers', 'PERFORM current_date + NEW.id'), 'operator'),
  (trigger_on('customers', 'NULL', 'k int := NEW.id;'), 'variable k'),
  (trigger_on('customers', 'k := NEW.id', 'k double precision;'), 'variable k, which is double precision'),
  (trigger_on('customers', 'k := NEW.id; PERFORM note(k)', 'k customers.id%TYPE;'), 'passes'),
  (trigger_on('customers', 'PERFORM NEW.id::int4'), 'casts'),
  (trigger_on('customers', $$EXECUTE 'SELECT note($1)' USING NEW.id$$), 'passes'),
  ('CREATE TABLE log (at date, what integer);' || trigger_on('customers', 'INSERT INTO log VALUES (now(), NEW.id)'), 'in column shop.log.what'),
  ('CREATE TABLE log (what integer);' || trigger_on('customers', 'UPDATE log SET what = NEW.id'), 'in column shop.log.what'),
  ('CREATE TABLE log (a integer, b integer, c text);' || trigger_on('customers', 'INSERT INTO log SELECT NEW.*'), 'in column shop.log.a'),
  (routine('() RETURNS trigger', 'BEGIN PERFORM note(id) FROM added; RETURN NULL; END')
   || 'CREATE TRIGGER t AFTER INSERT ON customers REFERENCING NEW TABLE added EXECUTE FUNCTION f()', 'passes'),
  (routine('(integer) RETURNS text', 'SELECT name FROM customers WHERE id = $1'), 'parameter \$1'),
  (routine('(k integer[]) RETURNS void', 'DELETE FROM orders AS o WHERE o.buyer = ANY (k)'), 'parameter k'),
  (routine('(k integer) RETURNS void', 'INSERT INTO orders (amount, buyer) VALUES (1, k)'), 'parameter k'),
  (routine('() RETURNS integer', 'SELECT max(id) FROM customers'), 'its result'),
  (routine('() RETURNS SETOF integer', 'SELECT 1', 'g') || routine('() RETURNS void', 'DELETE FROM customers WHERE id IN (SELECT g())'), 'compares .*g'),
  (routine('() RETURNS TABLE (a text, b integer)', 'BEGIN RETURN QUERY SELECT name, id FROM customers; END'), 'parameter b'),
  (routine('() RETURNS TABLE (total bigint)', 'BEGIN RETURN QUERY SELECT sum(id) FROM customers; END'), 'return numeric where bigint'),
  (routine('() RETURNS SETOF integer', 'BEGIN RETURN QUERY SELECT id % 16 FROM customers; END'), 'return bigint where integer'),
  (routine('() RETURNS SETOF customers', 'BEGIN RETURN QUERY SELECT 0, name, age FROM customers; END'), 'return integer where bigint'),
  (routine('() RETURNS void', 'DECLARE k int; BEGIN INSERT INTO customers DEFAULT VALUES RETURNING id INTO k; END'), 'variable k'),
  (routine('() RETURNS void', 'DECLARE r record; BEGIN FOR r IN SELECT * FROM customers LOOP PERFORM note(r.id); END LOOP; END'), 'passes'),
  (routine('() RETURNS void', 'DECLARE r customers; BEGIN SELECT * INTO r FROM customers; PERFORM note(r.id); END'), 'passes'),
  (routine('() RETURNS void', 'DECLARE c CURSOR FOR SELECT id FROM customers; k int; BEGIN OPEN c; FETCH c INTO k; END'), 'variable k'),
  (routine('() RETURNS void', 'BEGIN PERFORM note(n) FROM (WITH w AS (SELECT id FROM customers) TABLE w UNION SELECT 0) s (n); END'), 'passes'),
  (routine('() RETURNS void', 'SELECT note_all((SELECT array_agg(DISTINCT buyer ORDER BY buyer) FROM orders))'), 'passes'),
  (routine('() RETURNS text', 'SELECT CAST(array_agg(id) FILTER (WHERE age > 1) AS integer[])::text FROM customers'), 'casts'),
  (routine('(k integer) RETURNS void', $$BEGIN EXECUTE 'DELETE FROM customers WHERE age = $1 AND id = $2' USING 1, k; END$$), 'parameter k'),
  (routine('() RETURNS TABLE (n integer)', $$BEGIN RETURN QUERY EXECUTE 'DELETE FROM customers RETURNING id'; END$$), 'parameter n'),
  (routine('() RETURNS void', 'BEGIN CREATE TEMPORARY TABLE best (who integer); INSERT INTO best (who) SELECT buyer FROM orders; END'), 'column best.who'),
  ('CREATE TYPE pair AS (label text, who integer);' || routine('() RETURNS SETOF pair', 'SELECT name, id FROM customers'), 'who'),
  (routine('() RETURNS bigint', $$SELECT currval('customers_id_seq')$$), 'calls currval'),
  (routine('() RETURNS bigint', $$BEGIN RETURN currval(pg_get_serial_sequence('customers', 'id')); END$$), 'calls currval'),
  (routine('() RETURNS bigint', $$BEGIN RETURN nextval('customers_id_seq'); END$$), 'calls nextval.*next_snowflake'),
  (routine('() RETURNS bigint', 'BEGIN INSERT INTO customers DEFAULT VALUES; RETURN lastval(); END'), 'lastval'),
  ('CREATE VIEW v AS SELECT buyer::smallint FROM orders', 'View shop.v casts shop.orders.buyer'),
  ('CREATE VIEW v AS SELECT id AS k FROM customers; CREATE VIEW w AS SELECT note(k) FROM v', 'View shop.w passes'),
  ('CREATE VIEW v AS SELECT id::real FROM customers', 'casts .* to real'),
  ('ALTER TABLE customers ADD raised_by integer; CREATE VIEW v AS SELECT sum(raised_by) / count(*) FROM customers', 'divides the sum'),
  ('CREATE POLICY p ON orders USING (note(buyer) > 0)', 'Policy p .* passes'),
  ('CREATE INDEX ON customers (note(id))', 'Index .* passes'),
  ('ALTER TABLE customers ADD CHECK (note(id) > 0)', 'Constraint .* passes'),
  ($$CREATE POLICY p ON orders USING (buyer = current_setting('app.customer')::integer)$$, 'Policy p .* compares'),
  ($$CREATE TABLE log (doc jsonb, customer_id integer GENERATED ALWAYS AS ((doc ->> 'customer')::integer) STORED)$$, 'fills shop.log.customer_id'),
  ('CREATE TABLE log (what real); CREATE RULE r AS ON UPDATE TO customers DO ALSO INSERT INTO log VALUES (NEW.id)', 'shop.log.what, which is real');

CREATE TEMPORARY TABLE harmless (setup) AS VALUES
  ('SELECT'),
  (trigger_on('customers', 'INSERT INTO orders (buyer, amount) VALUES (NEW.id, NEW.age)')),
  (trigger_on('customers', 'PERFORM note_wide(NEW.id), note(NEW.age), note(note_wide(NEW.id)) /* note(NEW.id) */')),
  (trigger_on('customers', $$RAISE NOTICE 'note(NEW.id) %', NEW.id$$)),
  (trigger_on('customers', 'k := NEW.id; n := NEW.age', 'k customers.id%TYPE; n integer;')),
  (trigger_on('customers', 'PERFORM note(NEW.id)') || 'CREATE FUNCTION note(bigint) RETURNS integer RETURN 1'),
  (trigger_on('customers', 'PERFORM 1 WHERE NEW.id = house', 'house CONSTANT integer := 1;')),
  (trigger_on('customers', 'PERFORM pg_advisory_lock(NEW.id), to_hex(NEW.id), NEW.id::text, NEW.id::numeric')),
  ('CREATE TABLE log (shard integer);' || trigger_on('customers', 'UPDATE log SET shard = NEW.id % 16')),
  (routine('(n integer) RETURNS integer', 'SELECT count(id)::integer FROM customers WHERE age = n')),
  (routine('(customer_id bigint) RETURNS integer', 'SELECT amount FROM orders WHERE buyer = customer_id')),
  (routine('(k integer) RETURNS void', $$BEGIN EXECUTE 'DELETE FROM customers WHERE id = $1 AND age = $2' USING 1, k; END$$)),
  (routine('(k integer) RETURNS void', 'DELETE FROM customers WHERE id = k') || routine('(k bigint) RETURNS void', 'DELETE FROM customers WHERE id = k')),
  (routine('() RETURNS SETOF customers', 'BEGIN RETURN QUERY SELECT * FROM customers; END')),
  (routine('() RETURNS bigint', $$SELECT setval('customers_id_seq', max(id)) FROM customers$$)),
  ('CREATE TABLE kinds (id integer); CREATE VIEW v AS SELECT c.id, note(k.id) FROM customers c, kinds k');
