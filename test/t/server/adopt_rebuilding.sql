-- A schema with every property that widening must keep. A superuser runs this; mover does the moving.
CREATE EXTENSION citext;
CREATE SCHEMA app AUTHORIZATION mover;
CREATE SCHEMA "Re;ports" AUTHORIZATION mover;
GRANT ALL ON SCHEMA app, "Re;ports" TO analyst;
GRANT USAGE ON SCHEMA app, "Re;ports" TO reader;
SET ROLE mover;
SET search_path = app, public;

CREATE TABLE customers (id serial PRIMARY KEY, name citext, tenant name, referrer integer REFERENCES customers);
CREATE TABLE products (id serial PRIMARY KEY, name citext, story text);
CREATE TABLE orders (id serial, day date, customer_id integer REFERENCES customers,
                     product_id smallint REFERENCES products, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE INDEX ON orders (customer_id) WITH (fillfactor = 50);
CREATE INDEX ON orders (product_id) TABLESPACE spare;
CREATE TABLE orders_old (LIKE orders INCLUDING DEFAULTS, CONSTRAINT old_key PRIMARY KEY (id, day) WITH (fillfactor = 70),
                         CONSTRAINT old_buyer FOREIGN KEY (customer_id) REFERENCES customers);
CREATE INDEX old_by_customer ON orders_old (customer_id) TABLESPACE spare;
CREATE INDEX orders_new_product_id_idx ON orders_old (product_id);
ALTER TABLE orders ATTACH PARTITION orders_old FOR VALUES FROM (MINVALUE) TO ('2020-01-01');
CREATE TABLE orders_new PARTITION OF orders DEFAULT;
ALTER TABLE orders_old REPLICA IDENTITY USING INDEX old_key, CLUSTER ON old_by_customer;
COMMENT ON INDEX old_by_customer IS 'of a partition';
COMMENT ON CONSTRAINT old_key ON orders_old IS 'of a partition';
COMMENT ON CONSTRAINT old_buyer ON orders_old IS 'of a partition';
CREATE INDEX by_negation ON customers ((-id));
ALTER INDEX by_negation ALTER COLUMN 1 SET STATISTICS 7;
CREATE STATISTICS referrals ON id, referrer FROM customers;
ALTER STATISTICS referrals SET STATISTICS 9;
ALTER STATISTICS referrals OWNER TO analyst;
GRANT SELECT (id) ON customers TO reader;

INSERT INTO customers (name, tenant) VALUES ('Ann', 'reader'), ('Bob', 'other'), ('gone', 'other');
INSERT INTO products (name, story) SELECT 'ANN', string_agg(md5(n::text), '') FROM generate_series(1, 2000) n;
INSERT INTO orders (day, customer_id, product_id) SELECT date '2019-12-01' + n, 1 + n % 2, 1 FROM generate_series(1, 250) n;

CREATE VIEW sales WITH (security_barrier, security_invoker) AS
  SELECT o.id, c.id AS buyer, c.name, p.story, date '2020-02-03' AS since, 'a\b''c%s' AS odd, float8 '0.30000000000000004' AS f
  FROM orders o JOIN customers c ON c.id = o.customer_id JOIN products p ON p.id = o.product_id;
CREATE VIEW namesakes AS SELECT c.id FROM customers c JOIN products USING (name);
CREATE VIEW grouped AS SELECT c.id, c.name, count(*) FROM customers c GROUP BY c.id;
CREATE VIEW untouched AS SELECT name FROM customers;
CREATE VIEW "Re;ports"."Top ""1""" AS SELECT s.buyer, s AS whole FROM sales s;
ALTER VIEW "Re;ports"."Top ""1""" RENAME buyer TO "Who?";
CREATE VIEW editable AS SELECT id, name FROM customers WHERE name <> '' WITH LOCAL CHECK OPTION;
ALTER VIEW editable ALTER name SET DEFAULT 'anonymous';
CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER instead INSTEAD OF UPDATE ON sales FOR EACH ROW EXECUTE FUNCTION pass('x');
CREATE RULE remove AS ON DELETE TO sales DO INSTEAD DELETE FROM orders WHERE id = OLD.id;
COMMENT ON VIEW sales IS E'two\nlines, \\ and ''';
COMMENT ON COLUMN sales.buyer IS 'a column';
COMMENT ON TRIGGER instead ON sales IS 'a trigger';
COMMENT ON RULE remove ON sales IS 'a rule';
ALTER VIEW grouped OWNER TO analyst;
GRANT SELECT ON customers TO analyst;
GRANT SELECT, UPDATE ON sales TO analyst WITH GRANT OPTION;
GRANT SELECT (name), UPDATE (name, id) ON editable TO reader, PUBLIC;
REVOKE DELETE ON editable FROM mover;
SET ROLE analyst;
GRANT SELECT, UPDATE (name) ON sales TO reader;
SET ROLE mover;

CREATE MATERIALIZED VIEW stale WITH (fillfactor = 80, toast.autovacuum_enabled = off) TABLESPACE spare AS
  SELECT c.id, c.name, ARRAY[c.id] AS ids, sum(c.id) OVER () AS total, p.story::varchar(70000), random() AS luck
  FROM customers c, products p;
CREATE MATERIALIZED VIEW stacked AS SELECT s.id, o.id AS sale FROM stale s, sales o;
CREATE MATERIALIZED VIEW unfilled AS SELECT id FROM products WITH NO DATA;
CREATE UNIQUE INDEX stale_key ON stale (id) WITH (fillfactor = 60) TABLESPACE spare;
CREATE INDEX stale_name ON stale (lower(name)) WHERE name <> '';
CREATE INDEX ON unfilled (id);
ALTER INDEX stale_name ALTER COLUMN 1 SET STATISTICS 3;
ALTER INDEX stale_name DEPENDS ON EXTENSION citext;
ALTER MATERIALIZED VIEW stale CLUSTER ON stale_key, ALTER name SET STATISTICS 5, ALTER name SET (n_distinct = 2),
  ALTER story SET STORAGE EXTERNAL, ALTER name SET COMPRESSION pglz;
CREATE STATISTICS stale_pairs ON id, name FROM stale;
COMMENT ON MATERIALIZED VIEW stale IS 'a snapshot';
COMMENT ON COLUMN stale.id IS 'a column';
COMMENT ON INDEX stale_key IS 'an index';
COMMENT ON STATISTICS stale_pairs IS 'statistics';
GRANT SELECT ON stale TO reader;
DELETE FROM customers WHERE name = 'gone';

CREATE TABLE notes (author name, body text);
ALTER TABLE customers ENABLE ROW LEVEL SECURITY;
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON customers TO reader, analyst USING (tenant = current_user AND id > 0) WITH CHECK (id IS NOT NULL);
CREATE POLICY known ON notes AS RESTRICTIVE FOR INSERT WITH CHECK (EXISTS (SELECT FROM editable e WHERE e.name = author::text));
COMMENT ON POLICY own ON customers IS 'a policy';
CREATE TRIGGER moved BEFORE UPDATE OF customer_id ON orders FOR EACH ROW WHEN (NEW.id <> OLD.id) EXECUTE FUNCTION pass();
ALTER TABLE orders ENABLE ALWAYS TRIGGER moved;
ALTER TABLE orders_old DISABLE TRIGGER moved;
ALTER TABLE orders_new ENABLE TRIGGER moved;
CREATE CONSTRAINT TRIGGER late AFTER UPDATE OF id ON products INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION pass();
CREATE RULE keep AS ON DELETE TO products WHERE OLD.id = 1 DO INSTEAD NOTHING;
ALTER TABLE products ENABLE REPLICA RULE keep;

-- The rebuilt views must not get these.
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO reader;
ALTER DEFAULT PRIVILEGES IN SCHEMA app GRANT SELECT ON TABLES TO PUBLIC;
