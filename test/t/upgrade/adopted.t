# Columns that an earlier release adopted, and what users built on idgen.adoptable, after ALTER EXTENSION UPDATE.
use strict;
use warnings;
use IdgenTest;
use ReleaseTest qw(install_this_tree release_postgres);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $bindir = release_postgres();
my $node   = new_node('main', bindir => $bindir);
$node->sql(<<'SQL');
CREATE TABLE orders (id bigserial PRIMARY KEY);
CREATE TABLE tickets (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
COMMENT ON SEQUENCE orders_id_seq IS 'mine';
SELECT idgen.adopt(tbl, col) FROM idgen.adoptable;
CREATE TABLE waiting (id bigserial PRIMARY KEY, twice bigint GENERATED ALWAYS AS (abs(id)) STORED);
CREATE TABLE late (id bigserial PRIMARY KEY);
SELECT idgen.adopt('late', 'id');
CREATE TABLE wrong (tenant bigint DEFAULT abs(1), id bigserial, number bigserial, PRIMARY KEY (tenant, id));
SELECT idgen.adopt('wrong', col) FROM unnest('{tenant,id,number}'::name[]) col;
CREATE VIEW states AS SELECT * FROM idgen.adoptable;
CREATE VIEW trial AS SELECT idgen.adopt('waiting', 'id', dry_run => true);
SQL
install_this_tree($bindir);
$node->restart;
$node->sql('ALTER EXTENSION idgen UPDATE');

my ($search) = slurp_file('CHANGELOG.md') =~ /^```sql\n(.*?);\n```/msx;
is($node->sql("$search ORDER BY col; DROP TABLE wrong"), "wrong|number\nwrong|tenant", 'the changelog finds the columns that were no generated keys');

is($node->sql(q{SELECT string_agg(state, ',') FROM states}), 'adopted,adopted,adopted,ready', 'a view on idgen.adoptable goes on');
like($node->sql('TABLE trial'), qr/SET\ DEFAULT/x, 'and so does one on a function that has gained arguments');
is($node->sql(<<"SQL"), 1, "$_: a framework's reset leaves the old sequence small") for qw(orders tickets);
INSERT INTO $_ DEFAULT VALUES;
SELECT 'reset' WHERE (SELECT setval(pg_get_serial_sequence('$_', 'id'), max(id)) FROM $_) IS NOT NULL;
SELECT nextval('${_}_id_seq');
SQL
is($node->sql(q{SELECT pg_get_serial_sequence('waiting', 'id')}), 'public.waiting_id_seq', 'other columns keep theirs');

$node->sql(q{SELECT idgen.adopt('late', 'id')});
is($node->sqlstate(q{SELECT nextval('late_id_seq')}), '2200H', 'another call retires the sequence');
is($node->sql(q{DROP TABLE late; SELECT to_regclass('late_id_seq') IS NULL}), 't', 'and ties it to its table again');

$node->sql('SELECT idgen.unadopt(tbl, col, small_keys => true) FROM idgen.adoptable');
is($node->sql('INSERT INTO orders DEFAULT VALUES RETURNING id'), 2, 'the way back is still open');
is($node->sql(q{SELECT obj_description('orders_id_seq'::regclass, 'pg_class')}), 'mine', 'with the comment');
is($node->sqlstate('INSERT INTO tickets VALUES (5)'), '428C9', 'and to the identity');

done_testing;
