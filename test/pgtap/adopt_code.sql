-- The code that a wider key would break, and the code that must not be taken for that.
\ir lib/adopt.sql
\ir lib/shop.sql

SELECT is(found_after(trigger_on('customers', E'\nPERFORM note(NEW.id)')),
  'Function shop.f() in trigger t on shop.customers, line 2, passes shop.customers.id to shop.note(integer,pg_catalog.text), '
  'which does not take bigint. Create a form of that function that does.',
  'a finding has the object, its line and the remedy, and is for its own key only');

SELECT matches(found_after(setup, 'customers'), expected, setup) FROM breaking;
SELECT is(found_after(setup), '', 'nothing for ' || setup) FROM harmless;

SELECT ok(found_after(setup, 'customers') ~ expected AND found_after(setup, 'orders') = '', 'only its own key: ' || setup) FROM (VALUES
  (trigger_on('orders', $$IF TG_TABLE_NAME = 'customers' THEN NULL; PERFORM note(NEW.id); END IF$$)
   || 'CREATE TRIGGER u AFTER INSERT ON customers FOR EACH ROW EXECUTE FUNCTION f()', 'trigger u'),
  (routine('() RETURNS void', 'DECLARE r record; BEGIN SELECT * INTO r FROM orders; SELECT * INTO r FROM customers;
   PERFORM note(r.id); END'), 'passes'),
  (routine('(k integer) RETURNS void', 'UPDATE customers SET age = (SELECT count(*) FROM orders) WHERE id = k'), 'parameter k')
) cases (setup, expected);
SELECT matches(found_after(trigger_on('orders', $$IF TG_TABLE_NAME = 'x' THEN NULL; ELSE PERFORM note(NEW.buyer); END IF$$), 'customers'),
  'passes', 'a test of the table''s name ends with its branch');
SELECT matches(found_after(trigger_on('customers', 'PERFORM note(k)', 'k bigint := NEW.id;')), 'fails already: function note.bigint',
  'a function that is half mended still blocks');
SELECT matches(found_after(routine('(k integer) RETURNS void', 'DELETE FROM customers WHERE id = k AND age = '
  || repeat('abs(', 500) || '1' || repeat(')', 500))), 'parameter k', 'deep nesting does not hide the rest of a statement');

SELECT ok(found_after(setup) = '' AND found_after(setup, kind => 'warnings') ~ expected, 'only a warning: ' || setup) FROM (VALUES
  (routine('(t text) RETURNS void', $$BEGIN EXECUTE 'TRUNCATE ' || t; EXECUTE 'ANALYZE ' || t; END$$), '^[^|]* was not checked: it runs dynamic SQL[^|]*$'),
  (routine('(a anyelement) RETURNS void', 'SELECT'), 'was not checked: it takes arguments of any type'),
  (routine('() RETURNS void', 'BEGIN DELETE FROM nowhere; END'), 'was not checked: relation "nowhere" does not exist'),
  (routine('() RETURNS bigint', 'SELECT max(id) FROM customers', 'g') || routine('() RETURNS void', 'DECLARE k int; BEGIN k := g(); END'),
   'shop.f.* result that may be an ID into variable k'),
  (routine('() RETURNS SETOF record', 'SELECT id FROM customers') || 'CREATE VIEW v AS SELECT * FROM f() AS (k integer)',
   'View shop.v reads .* narrow column k')
) cases (setup, expected);

CREATE SEQUENCE calls;
CREATE FUNCTION counted(integer) RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RETURN nextval('shop.calls') > 0; END$$;
CREATE DOMAIN watched AS integer CHECK (counted(VALUE));
CREATE FUNCTION literals() RETURNS void LANGUAGE plpgsql AS $$
DECLARE w watched := 1; BEGIN PERFORM '{1}'::watched[], counted(1); DELETE FROM customers; END$$;
INSERT INTO customers DEFAULT VALUES;
SELECT count(*) FROM idgen.adoptable \gset
SELECT ok(NOT is_called AND EXISTS (TABLE customers), 'the analysis runs no code and changes nothing') FROM calls;

SET LOCAL check_function_bodies = off;
CREATE FUNCTION newest() RETURNS text LANGUAGE plpgsql AS $$
DECLARE k customers.id%TYPE := (SELECT max(id) FROM customers); BEGIN RETURN k; END$$;
SELECT count(*) FROM idgen.adoptable \gset
ALTER TABLE customers ALTER id TYPE bigint;
INSERT INTO customers VALUES (1e12);
SELECT is(newest(), '1000000000000', 'and leaves no function compiled for the old types');

CREATE FUNCTION last_order() RETURNS integer RETURN (SELECT max(id) FROM orders);
SELECT matches(detail, 'Function shop.last_order', 'adopt() stops for a finding') FROM failure($$SELECT idgen.adopt('orders', 'id')$$);
SELECT lives_ok($$SELECT idgen.adopt('orders', 'id', force => true)$$, 'unless it is forced');

SELECT * FROM finish();
ROLLBACK;
