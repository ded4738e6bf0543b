-- Columns narrower than bigint: the key itself, and all that its values reach.
\ir lib/adopt.sql

CREATE TABLE orders (id serial PRIMARY KEY, parent integer REFERENCES orders);
CREATE TABLE lines (line integer, order_id bigint REFERENCES orders, PRIMARY KEY (line, order_id));
CREATE TABLE parcels (order_id smallint, line integer,
                      FOREIGN KEY (line, order_id) REFERENCES lines);
INSERT INTO orders DEFAULT VALUES;
INSERT INTO lines VALUES (7, 1);
INSERT INTO parcels VALUES (1, 7);

SELECT results_eq($$SELECT * FROM failure('SELECT idgen.adopt(''orders'', ''id'')')$$, $expected$VALUES (
  '55000', 'cannot adopt column public.orders.id',
  'public.orders.id is integer, narrower than bigint.
public.orders.parent is integer, narrower than bigint.
public.parcels.order_id is smallint, narrower than bigint.',
  'Pass widen => true, which rewrites these tables, or run:
ALTER TABLE public.orders ALTER COLUMN id TYPE bigint, ALTER COLUMN parent TYPE bigint;
ALTER TABLE public.parcels ALTER COLUMN order_id TYPE bigint;')$expected$,
  'the refusal follows foreign keys, through a wide column and a composite key');
SELECT is((failure($$SELECT idgen.adopt('orders', 'id', dry_run => true)$$)).code, '55000',
  'a dry run refuses alike');
SELECT is((SELECT count(*) FROM idgen.adopt('orders', 'id', widen => true, dry_run => true) s
           WHERE s ~ 'TYPE bigint'), 2::bigint,
  'a dry run with widen lists the widening too');
SELECT col_type_is('orders', 'id', 'integer', 'but does not do it');

SELECT pg_relation_filenode('lines') AS lines_file \gset
SELECT adopts('orders', 'widening on request', widen => true);
SELECT lives_ok($$
  INSERT INTO lines SELECT 1, max(id) FROM orders;
  INSERT INTO parcels SELECT order_id, line FROM lines;
  UPDATE orders SET parent = id$$, 'a new key fits along the whole chain');
SELECT throws_ok('INSERT INTO parcels VALUES (2, 7)', '23503', NULL, 'whose foreign keys still hold');
SELECT col_type_is('parcels', 'line', 'integer', 'the other part of a composite key is left alone');
SELECT is(pg_relation_filenode('lines'), :lines_file::oid, 'and a wide table is not rewritten');
SELECT lives_ok($$SELECT setval('orders_id_seq', max(id)) FROM orders$$, 'the sequence is wide too');

CREATE TABLE late (order_id integer REFERENCES orders);
SELECT matches(refusal('orders'), 'public.late.order_id is integer',
  'a second call finds a narrow foreign key that was added since');
CALL follow_hint('orders');
SELECT is_empty($$SELECT idgen.adopt('orders', 'id')$$, 'and its hint fixes that');

CREATE TABLE hen (id serial PRIMARY KEY, egg integer UNIQUE);
CREATE TABLE egg (hen integer PRIMARY KEY REFERENCES hen, again integer UNIQUE);
ALTER TABLE hen ADD FOREIGN KEY (egg) REFERENCES egg;
ALTER TABLE egg ADD FOREIGN KEY (hen) REFERENCES hen (egg);
SELECT lives_ok($$SELECT idgen.adopt('hen', 'id', widen => true)$$, 'foreign keys in a ring');
SELECT col_type_is('hen', 'egg', 'bigint', 'are all widened');

-- The server test adopt_rebuilding compares dumps of what is rebuilt. This is what cannot be.
CREATE TABLE users (id serial PRIMARY KEY, name text);
CREATE TABLE posts (author integer REFERENCES users);
CREATE VIEW authors AS SELECT u.id, p.author FROM users u JOIN posts p ON p.author = u.id;
CREATE FUNCTION last_user() RETURNS bigint RETURN (SELECT max(id) FROM users);
CREATE FUNCTION all_authors() RETURNS SETOF authors LANGUAGE sql AS 'TABLE authors';
SELECT matches(refusal('users', widen => true), expected, 'even with widen: ' || expected)
FROM unnest(ARRAY['function public.last_user\(\) depends on public.users.id',
                  'function public.all_authors\(\) depends on public.posts.author and public.users.id']) expected;
CALL follow_hint('users');

CREATE FUNCTION badge(integer) RETURNS text IMMUTABLE RETURN '#' || $1;
CREATE FUNCTION blocker(setup text) RETURNS text LANGUAGE sql AS $$
  SELECT detail FROM failure(setup || $q$; SELECT idgen.adopt('users', 'id', widen => true, dry_run => true)$q$)
$$;
SELECT matches(blocker(setup), expected, setup) FROM (VALUES
  ('CREATE VIEW v AS SELECT upper(badge(u.id)) FROM users u, orders', 'View public.v passes public.users.id to public.badge'),
  ('CREATE VIEW v AS SELECT badge(author) FROM authors', 'View public.v passes public.posts.author to'),
  ('CREATE VIEW v AS SELECT repeat(name, id) FROM users', 'passes public.users.id to pg_catalog.repeat.* Change that call'),
  ('CREATE RULE r AS ON DELETE TO posts DO SELECT badge(OLD.author)', 'Rule r on table public.posts passes .* Create a form'),
  ('CREATE TABLE history (old users)', 'column old of table public.history stores whole rows of public.users'),
  ('CREATE MATERIALIZED VIEW m AS SELECT array_agg(a) FROM authors a', 'stores whole rows of public.authors'),
  ('ALTER EXTENSION pgtap ADD VIEW authors', 'It belongs to an extension'),
  ('CREATE VIEW a AS SELECT id FROM users; CREATE VIEW b AS TABLE a; '
   'CREATE OR REPLACE VIEW a AS SELECT id FROM users UNION TABLE b', 'circle of views'),
  ('CREATE PUBLICATION p FOR TABLE users WHERE (id > 0)', 'publication p depends on public.users.id')
) cases (setup, expected);

CREATE VIEW due AS SELECT current_date + id AS day FROM users;
SELECT matches((failure($$SELECT idgen.adopt('users', 'id', widen => true, force => true)$$)).detail, 'CREATE VIEW public.due',
  'a view that does not parse over bigint stops even a forced call');
DROP VIEW due;

CREATE VIEW badges AS SELECT badge(id) FROM users;
CREATE VIEW line_badges AS SELECT u.id, badge(l.line) FROM users u, lines l;
CREATE FUNCTION badge(bigint) RETURNS text IMMUTABLE RETURN '##' || $1;
SELECT adopts('users', 'with a form of the function for bigint, the views are rebuilt', widen => true);
SELECT matches((SELECT badge FROM badges), '^##', 'and use it');

CREATE MATERIALIZED VIEW unfilled AS SELECT 1 AS n WITH NO DATA;
CREATE MATERIALIZED VIEW filled AS SELECT 1 AS n;
CREATE MATERIALIZED VIEW indexed AS SELECT 1 AS n WITH NO DATA;
CREATE INDEX ON indexed (n);
SELECT is((failure(format('SELECT idgen._fill_materialized_view(%L, %L)', rel, query))).code, code, 'no saved rows ' || what)
FROM (VALUES ('unfilled', 'SELECT 1::bigint', '42804', 'of another type'), ('unfilled', 'SELECT 1, 2', '42804', 'of another shape'),
             ('filled', 'SELECT 1', '55000', 'beside others'), ('indexed', 'SELECT 1', '55000', 'past an index'),
             ('posts', 'SELECT 1::bigint', '55000', 'in a table')) bad (rel, query, code, what);

CREATE TABLE wide (id bigserial PRIMARY KEY);
CREATE VIEW wide_view AS TABLE wide;
SELECT adopts('wide', 'a view is no obstacle to a bigint column');

CREATE TABLE derived (id serial PRIMARY KEY, label text GENERATED ALWAYS AS ('#' || id::text) STORED);
SELECT matches(refusal('derived', widen => true), 'column label of table public.derived depends on',
  'a generated column pins the type');

CREATE DOMAIN small_id AS integer CHECK (VALUE > 0);
CREATE TABLE tags (id bigserial PRIMARY KEY);
CREATE TABLE tagged (tag small_id REFERENCES tags);
SELECT matches(refusal('tags', widen => true), 'public.tagged.tag is of domain public.small_id over integer',
  'widen does not take the rules of a domain away');
CALL follow_hint('tags');
SELECT adopts('tags', 'but the hint does');

SELECT * FROM finish();
ROLLBACK;
