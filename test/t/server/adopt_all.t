# adopt_all() and its plan: one rewrite a table, a commit a step, and no hanging behind a lock.
use strict;
use warnings;
use IdgenTest;
use Test::More;

my $node = new_node('main');

sub messages {
    my ($sql) = @_;
    return ($node->psql('postgres', $sql))[2];
}

sub states {
    my ($schema) = @_;
    return $node->sql("SELECT string_agg(state, ',') FROM idgen.adoptable WHERE tbl::text LIKE '$schema.%'");
}

$node->sql(<<'SQL');
CREATE ROLE mover;
CREATE SCHEMA shop AUTHORIZATION mover;
CREATE SCHEMA "Other" AUTHORIZATION mover;
CREATE TABLE rewritten (tbl regclass);
CREATE FUNCTION log_rewrite() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER AS
  'BEGIN INSERT INTO public.rewritten VALUES (pg_event_trigger_table_rewrite_oid()); END';
CREATE EVENT TRIGGER log_rewrite ON table_rewrite EXECUTE FUNCTION log_rewrite();
SET ROLE mover;
CREATE TABLE shop.customers (id serial PRIMARY KEY);
CREATE TABLE shop.hashed (id serial PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE shop.products (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
CREATE TABLE shop.tags (id bigserial PRIMARY KEY);
CREATE TABLE "Other".orders (id bigserial PRIMARY KEY, buyer integer REFERENCES shop.customers,
                             item integer REFERENCES shop.products, customer_id integer);
CREATE VIEW shop.buyers AS SELECT c.id FROM shop.customers c JOIN "Other".orders o ON o.buyer = c.id;
SQL

is($node->sql(<<'SQL'), '1 shop.tags', 'without widen, the plan has only the keys that are ready');
BEGIN READ ONLY;
SELECT DISTINCT transaction || ' ' || tbl FROM idgen.adoption_plan('{SHOP}');
SQL
is($node->sql(<<'SQL'), '"Other".orders,shop.customers,shop.products', 'with it, each table is altered once');
SELECT string_agg(tbl::text, ',' ORDER BY step) FROM idgen.adoption_plan('{shop}', true) WHERE statement ~ 'TYPE bigint'
SQL
is(states('shop'), 'needs widening,blocked,needs widening,ready', 'and neither changes anything');

my %refused = (
    q{CALL idgen.adopt_all('{shop,nowhere}')}     => '3F000',
    q{CALL idgen.adopt_all('{NULL}')}             => '3F000',
    q{CALL idgen.adopt_all(widen => NULL)}        => '22004',
    q{CALL idgen.adopt_all(lock_timeout => NULL)} => '22004',
    q{CALL idgen.adopt_all(lock_timeout => '0')}  => '22023',
    q{BEGIN; CALL idgen.adopt_all()}              => '2D000');
is($node->sqlstate($_), $refused{$_}, "refused: $_") for sort keys %refused;
like(messages(q{CALL idgen.adopt_all('{}', lock_timeout => '500')}), qr/WARNING:\s+lock_timeout\ is\ 500\ seconds/x,
    'a wait that was probably meant in milliseconds');

# No operator, function or type of the caller's search_path is used.
my $call = <<'SQL';
SET ROLE mover;
CREATE TYPE pg_temp.text AS (); CREATE TYPE pg_temp.int4 AS ();
SET search_path = decoys, pg_catalog;
CALL idgen.adopt_all('{shop}', widen => true, lock_timeout => '100 ms');
SQL
$node->sql(<<'SQL');
CREATE SCHEMA decoys AUTHORIZATION mover;
CREATE FUNCTION decoys.int4pl(integer, integer) RETURNS integer LANGUAGE plpgsql AS 'BEGIN RAISE ''decoy''; END';
CREATE FUNCTION decoys.cardinality(anyarray) RETURNS integer LANGUAGE plpgsql AS 'BEGIN RAISE ''decoy''; END';
CREATE OPERATOR decoys.+ (FUNCTION = decoys.int4pl, LEFTARG = integer, RIGHTARG = integer);
SQL

my $holder = $node->session;
$holder->query_safe(q{BEGIN; SELECT nextval('shop.products_id_seq')});
my $output = messages($call);
like($output, qr/\A[^\n]*WARNING:\s+Function\ decoys.cardinality/x, 'warnings come first');
like($output, qr/widening\ "Other".orders\ \(buyer,\ customer_id,\ item\)/x, 'references widen in their table\'s one rewrite');
like($output, qr/NOTICE:\s+2\ of\ 6:\ widening\ shop.customers\ \(id\)/x,      'then progress');
like($output, qr/keys\ adopted:\ 2,\ tables\ widened:\ 2,\ keys\ skipped:\ 2\n.*skipped\ widening\ shop.products.*lock
    .*skipped\ shop.products.id:.*is\ integer.*skipped\ shop.hashed.id:.*partition\ key/sx, 'and last what it skipped, and why');
is(states('shop'), 'adopted,blocked,needs widening,adopted', 'a table in use does not hold up the others');
is($node->error(<<'SQL'), q{}, 'half done, the application works');
WITH c AS (INSERT INTO shop.customers DEFAULT VALUES RETURNING id), p AS (INSERT INTO shop.products DEFAULT VALUES RETURNING id)
INSERT INTO "Other".orders (buyer, item) SELECT c.id, p.id FROM c, p;
TABLE shop.buyers;
SQL
$holder->query_safe('COMMIT');
like(messages($call), qr/keys\ adopted:\ 1,\ tables\ widened:\ 1,/x, 'a second call does the rest');
is($node->sql('SELECT count(*), count(DISTINCT tbl) FROM rewritten'), '3|3', 'each table was rewritten once');
is(states('"Other"'), 'ready', 'the keys of other schemas stay');

$node->sql('CREATE TABLE "Other".first (id bigserial PRIMARY KEY)');
$holder->query_safe('BEGIN; TABLE "Other".orders');
my $mover = $node->session;
$mover->query_until(qr/started/x, "\\echo started\nCALL idgen.adopt_all('{Other}', lock_timeout => '1 min');\n");
$node->wait_for('SELECT pg_cancel_backend(pid) FROM pg_locks WHERE NOT granted');
$mover->query('SELECT');
$holder->query_safe('COMMIT');
is(states('"Other"'), 'adopted,ready', 'a cancel ends the call, and keeps what was committed');

like($node->error('BEGIN; CALL idgen.adopt_all()'), qr/cannot\ run\ inside\ a\ transaction\ block/x, 'a transaction block is named');

$node->sql(<<'SQL');
CREATE SCHEMA risky;
CREATE TABLE risky.a (id serial PRIMARY KEY);
CREATE TABLE risky.b (id serial PRIMARY KEY, author_id integer, zip_id integer);
CREATE FUNCTION risky.newest() RETURNS integer LANGUAGE sql AS 'SELECT max(id) FROM risky.b';
SQL
like($node->error(q{CALL idgen.adopt_all('{risky}', widen => true)}), qr/55000.*risky.newest\(\),\ line\ 1,/sx, 'code that would break stops the call');
is(states('risky'), 'needs widening,blocked', 'before it has changed anything');
$node->sql(q{CALL idgen.adopt_all('{risky}', widen => true, leave => '{zip_id}', force => true)});
is($node->sql(q{SELECT string_agg(atttypid::regtype::text, ',' ORDER BY attnum) FROM pg_attribute WHERE attrelid = 'risky.b'::regclass AND attnum > 0}),
    'bigint,bigint,integer', 'force goes on, and leave leaves');

$node->sql(<<'SQL');
CREATE SCHEMA many;
SELECT format('CREATE TABLE many.t%1$s (id serial PRIMARY KEY CHECK (id > 0)); CREATE VIEW many.v%1$s AS TABLE many.t%1$s', n)
FROM generate_series(1, 20) n \gexec
SQL
my $look = <<'SQL';
SET statement_timeout = '2 min';
BEGIN;
SELECT count(*) FILTER (WHERE warnings::text ~ 'is locked'), count(*) FROM idgen.adoptable WHERE tbl::text LIKE 'many.%';
SELECT count(DISTINCT tbl) FROM idgen.adoption_plan('{many}', widen => true);
SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND relation::regclass::text LIKE 'many.%';
SQL
is($node->sql($look), "0|20\n20\n0", 'the view and the plan keep no lock');
$holder->query_safe('BEGIN; LOCK many.t7');
is($node->sql($look), "1|20\n19\n0", 'and pass over a locked table');

$_->quit for $holder, $mover;
done_testing();
