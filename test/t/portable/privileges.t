# What a role other than the owner can do, in a database whose default privileges give and withhold too much.
use strict;
use warnings;
use lib 'test/t/portable';
use IdgenTest;
use PortableTest;
use Test::More;

my $node = new_server('main');
my $db   = 'shop';
$node->sql("CREATE DATABASE $db");
$node->sql(<<~'SQL' . edition_sql() . <<~'SQL', $db);
    ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO app, PUBLIC;
    ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app;
    ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO app;
    ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC;
    SQL
    CREATE TABLE orders (id snowflake PRIMARY KEY);
    CREATE SCHEMA own;
    SQL

sub app_gets {
    my ($sql) = @_;
    return as_role(app => sub { $node->sqlstate($sql, $db) });
}

is(app_gets('INSERT INTO orders SELECT FROM generate_series(1, 1000) RETURNING snowflake_decode(id), snowflake_min(now())'),
    '00000', 'a role that may insert can generate and read IDs');
my @forbidden = (
    (map { "SELECT setval('idgen_portable.$_', 1)" } qw(counter tick run checkpoint claim)),
    (map { "SELECT nextval('idgen_portable.$_')" } qw(tick run checkpoint claim)),
    'SELECT idgen_portable.configure(worker => 1)',      'SELECT idgen_portable._claim_worker()',
    'BEGIN; LOCK idgen_portable.settings IN SHARE MODE', 'CREATE TABLE idgen_portable.mine ()');
is(app_gets($_), '42501', "but not: $_") for @forbidden;

# Operators and functions of the caller's that come before PostgreSQL's own.
my $shadows = join q{}, 'CREATE FUNCTION own.fail(bigint, bigint) RETURNS boolean RETURN 1 / ($1 - $1) = 0;',
  (map { "CREATE OPERATOR own.$_ (LEFTARG = bigint, RIGHTARG = bigint, FUNCTION = own.fail);" } qw(= < > - / %)),
  'CREATE FUNCTION own.clock_timestamp() RETURNS timestamptz RETURN to_timestamp(0);';
is(app_gets("$shadows SET search_path = own, pg_catalog; INSERT INTO public.orders SELECT FROM generate_series(1, 1000)"),
    '00000', 'the caller\'s search_path changes nothing');

my $app = as_role(app => sub { $node->session($db) });
$app->query_safe(<<~'SQL');
    BEGIN;
    SELECT next_snowflake() FROM idgen_portable.settings;
    PREPARE takes_a_lock AS SELECT FROM idgen_portable.settings FOR UPDATE;
    SQL
is($node->sqlstate('SELECT next_snowflake() FROM generate_series(1, 1000)', $db),
    '00000', 'nor do the locks of its open transaction stop others');
$app->quit;

my $owner = $node->session($db);
$owner->query_safe('BEGIN; LOCK idgen_portable.settings');
is(app_gets('SELECT next_snowflake()'), 'SF004', 'the owner\'s lock does, with an error after a bounded wait');
$owner->quit;

done_testing;
