# adopt() where the database is not the usual one: another schema, another layout, a restored dump.
use strict;
use warnings;
use IdgenTest;
use Test::More;

my $node = new_node('main', extension => 0, faketime => 1);

sub new_database {
    my ($name, $setup) = @_;
    $node->sql("CREATE DATABASE $name");
    $node->sql($setup, $name) if $setup;
    return;
}

sub messages {
    my ($database, $sql) = @_;
    return ($node->psql($database, $sql))[2];
}

my $schema = '"Id%s; gen"';
new_database('source', <<"SQL");
CREATE SCHEMA $schema;
CREATE EXTENSION idgen SCHEMA $schema;
CREATE TABLE orders (id serial PRIMARY KEY);
CREATE TABLE tickets (id bigint GENERATED ALWAYS AS IDENTITY (INCREMENT 10) PRIMARY KEY);
INSERT INTO orders DEFAULT VALUES;
INSERT INTO tickets DEFAULT VALUES;
SELECT idgen.adopt(tbl, col, widen => true) FROM idgen.adoptable;
SQL
my $is_fresh = "RETURNING $schema.snowflake_timestamp(id) > now() - interval '1 s'";
is($node->sql("INSERT INTO orders DEFAULT VALUES $is_fresh", 'source'),
    't', 'the extension may be in a schema with an odd name, off the search_path');

my $dump = $node->basedir . '/source.dump';
new_database('restored');
$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'source' ], 'dumped');
$node->command_ok([ 'pg_restore', '--exit-on-error', '--dbname=restored', $dump ], 'restored');
is($node->sql('TABLE orders', 'restored'), $node->sql('TABLE orders', 'source'), 'with the same keys');
is($node->sql("INSERT INTO $_ DEFAULT VALUES $is_fresh", 'restored'), 't', "$_ is still adopted")
  for qw(orders tickets);
$node->sql(q{SELECT idgen.unadopt(tbl, col, small_keys => true) FROM idgen.adoptable}, 'restored');
is($node->sqlstate('INSERT INTO tickets VALUES (5)', 'restored'), '428C9', 'the way back has travelled too');
$node->sql('DROP EXTENSION idgen', 'restored');
is($node->sql('INSERT INTO tickets DEFAULT VALUES RETURNING id', 'restored'),
    11, 'and leaves nothing that needs the extension');

for my $home (qw(idgen pg_catalog)) {
    new_database("in_$home", $home eq 'idgen' ? 'CREATE SCHEMA idgen' : undef);
    $node->sql(<<"SQL", "in_$home");
CREATE EXTENSION idgen SCHEMA $home;
CREATE TABLE orders (id bigserial PRIMARY KEY);
SELECT idgen.adopt('orders', 'id');
SQL
    is($node->sql('SELECT state FROM idgen.adoptable', "in_$home"), 'adopted', "the extension in $home");
}

new_database('notices', <<'SQL');
CREATE EXTENSION idgen;
CREATE SEQUENCE shared;
CREATE TABLE heap (id bigint DEFAULT nextval('shared') + 0);
CREATE TABLE tickets (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
CREATE TABLE quiet (id bigserial PRIMARY KEY);
CREATE ROLE lodger;
ALTER TABLE tickets OWNER TO lodger;
SQL
like(messages('notices', q{SELECT idgen.adopt('quiet', 'id')}), qr/\A[^\n]*JavaScript[^\n]*\nHINT[^\n]*\z/x,
    'the usual adoption has one notice');
my $heap    = messages('notices', q{SELECT idgen.adopt('heap', 'id')});
my $tickets = messages('notices', q{SET ROLE lodger; SELECT idgen.adopt('tickets', 'id')});
like($heap,    qr/scanning\ public[.]heap/x,         'a scan is announced');
like($tickets, qr/will\ accept\ explicit\ values/x, 'so is the end of ALWAYS');
$node->sql($heap =~ /To\ go\ back,\ run:\n(.*)/sx ? $1 : 'no way back', 'notices');
is($node->sql('INSERT INTO heap DEFAULT VALUES RETURNING id', 'notices'), 1, 'where unadopt() cannot go back, the notice can');
$node->sql(q{SELECT idgen.unadopt('tickets', 'id', small_keys => true)}, 'notices');
is($node->sql('INSERT INTO tickets DEFAULT VALUES RETURNING id', 'notices'), 1, 'the move of an owner without CREATE can be undone');

new_database('hardened', <<'SQL');
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
CREATE EXTENSION idgen;
CREATE TABLE orders (id bigserial PRIMARY KEY);
ALTER TABLE orders OWNER TO lodger;
SQL
is($node->error(q{SET ROLE lodger; SELECT idgen.adopt(tbl, col) FROM idgen.adoptable}, 'hardened'),
    q{}, 'an owner needs no grant, whatever the default privileges are');

new_database('short_ids', <<'SQL');
CREATE EXTENSION idgen;
SELECT idgen.configure('js53');
CREATE TABLE orders (id bigserial PRIMARY KEY);
INSERT INTO orders VALUES (9007199254740992);
SQL
like($node->error(q{SELECT idgen.adopt('orders', 'id')}, 'short_ids'), qr/layout\ cannot\ hold/x, 'a key beyond the end of the layout stops it');
is(messages('short_ids', q{SET client_min_messages = notice; SELECT idgen.adopt('orders', 'id', force => true)}) =~ s/[^\n]*WARNING[^\n]*//grx,
    q{}, 'unless it is forced, and then nothing is said of JavaScript');
isnt($node->sqlstate(q{SELECT idgen.configure('default')}, 'short_ids'),
    '00000', 'and the layout that allowed it can no longer change');

# The keys of a generator that counts milliseconds since 1970, shifted by 16 bits.
new_database('foreign_ids', <<'SQL');
CREATE EXTENSION idgen;
CREATE TABLE statuses (id bigint PRIMARY KEY DEFAULT 1);
INSERT INTO statuses VALUES (1500000000000 << 16);
SQL
like($node->error(q{SELECT idgen.adopt('statuses', 'id')}, 'foreign_ids'), qr/read\ as\ times\ that\ they\ are\ not/x,
    'keys of another generator stop it');
is($node->error(q{SELECT idgen.configure('mastodon'); SELECT idgen.adopt('statuses', 'id')}, 'foreign_ids'), q{}, 'until its layout is chosen');

# Every worker and sequence of the present tick is taken, so only a later tick is safe.
new_database('coarse', <<'SQL');
CREATE EXTENSION idgen;
SELECT idgen.configure('epoch=2020-01-01 tick=1s time_bits=32 worker_bits=2 sequence_bits=4');
CREATE TABLE orders (id bigserial PRIMARY KEY);
SQL
is( $node->sqlstate(<<'SQL', 'coarse'), '00000', 'keys of the present tick neither block it nor meet new IDs');
SELECT next_snowflake();
SELECT pg_sleep_until(snowflake_timestamp(next_snowflake()) + interval '1 s');
INSERT INTO orders SELECT generate_series(snowflake_min(now()), snowflake_max(now()));
SELECT idgen.adopt('orders', 'id');
INSERT INTO orders DEFAULT VALUES;
SQL

$node->sql('CREATE TABLE late (id bigserial PRIMARY KEY)', 'notices');
$node->step_clock(-3600);
like($node->sqlstate(q{SELECT idgen.adopt('late', 'id')}, 'notices'),
    qr/\AS[FN]/x, 'a table is not moved to a generator that cannot issue');

done_testing();
