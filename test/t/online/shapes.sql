-- A key with all that a table can have, and each kind of table that can refer to it.
CREATE ROLE shopkeeper LOGIN;
CREATE ROLE clerk;
SET allow_in_place_tablespaces = on;
CREATE TABLESPACE side OWNER shopkeeper LOCATION '';
CREATE SCHEMA "Shop floor" AUTHORIZATION shopkeeper;
GRANT CREATE ON DATABASE postgres TO shopkeeper;
SET ROLE shopkeeper;
SET search_path = "Shop floor";

CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE DOMAIN price AS numeric NOT NULL CHECK (VALUE >= 0);
CREATE FUNCTION only_owner(text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  ASSERT current_user = 'shopkeeper' OR current_setting('test.hold_at', true) IS NULL,
    'the widening ran an index expression as ' || current_user;
  RETURN lower($1);
END $$;

CREATE TABLE "Customer's" (
  gone_first text,
  "Id %s" serial CONSTRAINT customer_key PRIMARY KEY CHECK ("Id %s" <> 0),
  gone_later smallint,
  referrer integer REFERENCES "Customer's" ON UPDATE CASCADE ON DELETE SET NULL,
  email varchar(80) COLLATE "C" UNIQUE,
  shout text GENERATED ALWAYS AS (upper(email)) STORED,
  mood mood, credit price DEFAULT 0, weight float8, tags text[], place point, during int4range,
  story text, raw bytea,
  EXCLUDE USING gist (during WITH &&)
) WITH (fillfactor = 80, toast.autovacuum_enabled = false) TABLESPACE side;
ALTER TABLE "Customer's" ALTER raw SET STORAGE EXTERNAL, ALTER email SET STATISTICS 50;
INSERT INTO "Customer's" (gone_first, "Id %s", gone_later, email, mood, credit, weight, tags, place, during, story, raw)
SELECT repeat('x', abs(n) % 9), n, 1, 'Mail' || n, (enum_range(NULL::mood))[abs(n % 3)], abs(n::numeric) / 7, 1 / n::float8,
  ARRAY['t' || n % 5], point(n, 1), CASE WHEN n BETWEEN 1 AND 50 THEN int4range(n, n + 1) END,
  CASE WHEN n % 100 = 0 THEN (SELECT string_agg(md5(n::text || k), '') FROM generate_series(1, 400) k) END,
  CASE WHEN n % 150 = 0 THEN convert_to(repeat('raw', 5000), 'UTF8') END
FROM generate_series(-500, 1000) n WHERE n <> 0;
INSERT INTO "Customer's" ("Id %s", email) VALUES (-2147483648, 'least'), (2147483647, 'greatest');
UPDATE "Customer's" SET referrer = "Id %s" - 1 WHERE "Id %s" BETWEEN 2 AND 300;
ALTER TABLE "Customer's" DROP gone_first, DROP gone_later, ADD country text NOT NULL DEFAULT 'nowhere';

CREATE INDEX by_expression ON "Customer's" (only_owner(email), ("Id %s" % 7) DESC NULLS LAST) WITH (fillfactor = 70);
CREATE UNIQUE INDEX by_part ON "Customer's" (referrer) INCLUDE (mood) TABLESPACE side WHERE email IN ('Mail5', 'Mail6');
CREATE INDEX by_other_part ON "Customer's" (weight) WHERE email IN ('Mail5', 'Mail6') AND weight > 0.1234567890123456789::float8;
CREATE INDEX by_tags ON "Customer's" USING gin (tags);
CREATE INDEX by_range ON "Customer's" USING brin ("Id %s") WITH (pages_per_range = 2);
CREATE INDEX twice_here ON "Customer's" (mood, "Id %s");
CREATE INDEX twice_there ON "Customer's" (mood, "Id %s") TABLESPACE side;
CREATE INDEX by_hash ON "Customer's" USING hash (referrer);
CREATE UNIQUE INDEX identifies ON "Customer's" ("Id %s", country);
CREATE STATISTICS together ON "Id %s", mood FROM "Customer's";
ALTER STATISTICS together SET STATISTICS 20;
ALTER INDEX by_expression ALTER 2 SET STATISTICS 30;
ALTER TABLE "Customer's" REPLICA IDENTITY USING INDEX identifies, CLUSTER ON customer_key;
COMMENT ON TABLE "Customer's" IS 'table';
COMMENT ON COLUMN "Customer's"."Id %s" IS 'column';
COMMENT ON INDEX by_expression IS 'index';
COMMENT ON CONSTRAINT customer_key ON "Customer's" IS 'key';
GRANT SELECT ("Id %s"), INSERT ON "Customer's" TO clerk;
CREATE PUBLICATION customers FOR TABLE "Customer's";

CREATE FUNCTION never() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'a trigger fired'; END$$;
CREATE TRIGGER guard BEFORE INSERT OR DELETE ON "Customer's" FOR EACH STATEMENT EXECUTE FUNCTION never();
CREATE TRIGGER watch AFTER UPDATE OF "Id %s" ON "Customer's" FOR EACH ROW WHEN (NEW."Id %s" IS NULL) EXECUTE FUNCTION never();
CREATE VIEW names AS SELECT "Id %s" AS id, email FROM "Customer's";
CREATE VIEW first_names AS SELECT * FROM names ORDER BY id LIMIT 3;
GRANT SELECT ON first_names TO clerk;
CREATE MATERIALIZED VIEW remembered AS SELECT * FROM first_names;

-- Partitions on two levels, one of them attached with its own names, options and order of columns.
CREATE TABLE sale (
  id bigint, day date, customer integer CONSTRAINT sale_buyer REFERENCES "Customer's", PRIMARY KEY (id, day)
) PARTITION BY RANGE (day);
CREATE INDEX sale_by_customer ON sale (customer) WITH (fillfactor = 60);
CREATE TABLE sale_old PARTITION OF sale FOR VALUES FROM (MINVALUE) TO ('2020-01-01') PARTITION BY HASH (id);
CREATE TABLE sale_old_0 PARTITION OF sale_old FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE sale_old_1 PARTITION OF sale_old FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE TABLE sale_empty PARTITION OF sale FOR VALUES FROM ('2040-01-01') TO (MAXVALUE);
CREATE TABLE sale_new (
  customer integer CONSTRAINT own_reference REFERENCES "Customer's", gone text, day date, id bigint,
  CONSTRAINT own_key PRIMARY KEY (id, day));
ALTER TABLE sale_new DROP gone;
CREATE INDEX own_index ON sale_new (customer) WITH (fillfactor = 50, deduplicate_items = off) TABLESPACE side;
ALTER TABLE sale ATTACH PARTITION sale_new FOR VALUES FROM ('2020-01-01') TO ('2040-01-01');
CREATE INDEX local_index ON sale_new (customer, day);
ALTER TABLE sale_new CLUSTER ON own_index;
COMMENT ON INDEX own_index IS 'index of a partition';
COMMENT ON CONSTRAINT own_reference ON sale_new IS 'key of a partition';
INSERT INTO sale SELECT n, date '2019-01-01' + n, nullif(n % 50, 0) FROM generate_series(1, 900) n;

-- The key flows on through an identity, a smallint and a column that is wide already.
CREATE TABLE profile (customer smallint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY REFERENCES "Customer's" DEFERRABLE);
INSERT INTO profile SELECT generate_series(-40, -1);
CREATE TABLE wide (customer bigint UNIQUE REFERENCES profile, note text);
INSERT INTO wide SELECT customer, repeat(md5(customer::text), 9000) FROM profile;
ALTER TABLE wide ADD since date DEFAULT '2001-01-01';
CREATE UNLOGGED TABLE visit (token text NOT NULL UNIQUE, customer integer REFERENCES wide (customer));
INSERT INTO visit SELECT md5(customer::text), customer FROM wide;
CREATE TABLE wide_parts (customer bigint REFERENCES "Customer's", part integer) PARTITION BY LIST (part);
CREATE TABLE wide_part PARTITION OF wide_parts DEFAULT;
INSERT INTO wide_parts SELECT n, n FROM generate_series(1, 30) n;

-- A key that was never validated stays so, with its orphan.
CREATE TABLE legacy (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), customer integer);
CREATE TABLE legacy_child (PRIMARY KEY (id), extra text) INHERITS (legacy);
INSERT INTO legacy (customer) VALUES (123456);
INSERT INTO legacy_child (customer, extra) VALUES (7, 'inherits');
ALTER TABLE legacy ADD CONSTRAINT unproven FOREIGN KEY (customer) REFERENCES "Customer's" NOT VALID;

-- A partitioned table's own key, which is not its partition key.
CREATE TABLE event (id serial, kind integer, PRIMARY KEY (id, kind)) PARTITION BY LIST (kind);
CREATE TABLE event_0 PARTITION OF event FOR VALUES IN (0);
CREATE TABLE event_1 PARTITION OF event DEFAULT;
INSERT INTO event (kind) SELECT n % 3 FROM generate_series(1, 500) n;
CREATE TABLE remark (id integer PRIMARY KEY, event integer, kind integer, FOREIGN KEY (event, kind) REFERENCES event);
INSERT INTO remark SELECT id, id, kind FROM event;

ALTER TABLE "Customer's" ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY hidden ON "Customer's" USING ("Id %s" IS NULL);
