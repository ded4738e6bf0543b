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
SELECT is((SELECT count(*) FROM idgen.adopt('orders', 'id', widen => true, dry_run => true)), 4::bigint,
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

CREATE TABLE users (id serial PRIMARY KEY, name text);
CREATE TABLE posts (author integer REFERENCES users);
CREATE VIEW authors AS SELECT u.id, p.author FROM users u JOIN posts p ON p.author = u.id;
CREATE MATERIALIZED VIEW author_count AS SELECT count(*) FROM authors;
CREATE VIEW names AS SELECT name FROM users;
CREATE POLICY low ON posts USING (author > 0);
CREATE TRIGGER touch BEFORE UPDATE OF id ON users
  FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger();
CREATE FUNCTION last_user() RETURNS bigint RETURN (SELECT max(id) FROM users);
SELECT matches(refusal('users', widen => true), expected, 'even with widen: ' || expected)
FROM unnest(ARRAY[
  'view public.authors depends on public.posts.author and public.users.id',
  'materialized view public.author_count depends on',
  'policy low on table public.posts depends on public.posts.author',
  'trigger touch on table public.users depends on public.users.id',
  'function public.last_user\(\) depends on public.users.id']) expected;
CALL follow_hint('users');
SELECT adopts('users', 'the hint drops them in an order that works, and widens');
SELECT has_view('names', 'a view of other columns stays');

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
