# Widening keeps all that stands on a column: a schema dump differs only in types and defaults, and a
# data dump not at all. That holds for adopt(), for adopt_all() and for the plan run as a script.
use strict;
use warnings;
use IdgenTest;
use PostgreSQL::Test::Utils qw(run_command slurp_file);
use Test::More;

my $node = new_node('main', extension => 0, conf => 'allow_in_place_tablespaces = on');
$node->sql(<<'SQL');
CREATE ROLE reader;
CREATE ROLE analyst;
CREATE ROLE mover LOGIN IN ROLE analyst;
CREATE TABLESPACE spare OWNER mover LOCATION '';
CREATE DATABASE original;
SQL
$node->sql('CREATE EXTENSION idgen;' . slurp_file('test/t/server/adopt_rebuilding.sql'), 'original');

my $key_default = qr/nextval\(.*?\)|public[.]next_snowflake\(\)/x;

sub schema_of {
    my ($database) = @_;
    my ($dump) = run_command([ 'pg_dump', '--schema-only', '--exclude-schema=idgen', $node->connstr($database) ]);
    my @statements = grep { !/\A(?:CREATE|ALTER|COMMENT\ ON)\ SEQUENCE/x } split /;\n+/x, $dump =~ s/^(?:--.*|\\.*)?\n//gmrx;
    for (@statements) {
        s/\b(?:smallint|integer|bigint)\b/TYPE/gx;
        s/\A.*\ SET\ DEFAULT\ $key_default\z|\ DEFAULT\ $key_default//x;
    }

    # A dump leaves out the foreign keys that partitions inherit.
    push @statements, $node->sql(<<'SQL', $database);
SELECT conrelid::regclass::text, conname, obj_description(oid) FROM pg_constraint WHERE contype = 'f' ORDER BY 1, 2
SQL
    return [ grep { length } @statements ];
}

sub contents_of {
    my ($database) = @_;
    return [ map { $node->sql("SELECT count(*), md5(string_agg(t::text, '' ORDER BY t::text)) FROM app.$_ t", $database) }
          qw(customers products orders sales namesakes grouped stale stacked) ];
}

# Settings under which a careless copy of a definition would change it.
my $as_mover = <<'SQL';
SET SESSION AUTHORIZATION mover;
SET DateStyle = 'SQL, DMY';
SET extra_float_digits = -3;
SET default_tablespace = spare;
UPDATE pg_catalog.pg_settings SET setting = 'off'
WHERE name = 'standard_conforming_strings' AND pg_catalog.current_setting('server_version_num')::integer < 190000;
SQL
my %ways = (
    by_key => 'SELECT idgen.adopt(tbl, col, widen => true) FROM idgen.adoptable',
    at_once => q{SET default_transaction_isolation = 'serializable'; CALL idgen.adopt_all(widen => true)},
    by_plan => <<'SQL');
RESET ALL;
SELECT string_agg(statement, ' ' ORDER BY step) FROM idgen.adoption_plan(widen => true)
GROUP BY transaction ORDER BY transaction \gexec
SQL

my ($schema, $contents) = (schema_of('original'), contents_of('original'));
ok((grep { /\ACREATE\ POLICY\ own/x } @{$schema}), 'the dump has the objects');
for my $way (sort keys %ways) {
    $node->sql("CREATE DATABASE $way TEMPLATE original");
    is($node->error($as_mover . $ways{$way}, $way), q{}, "$way: runs");
    is($node->sql('SELECT DISTINCT type, state FROM idgen.adoptable', $way), 'bigint|adopted', "$way: adopts every key");
    my %surplus;
    $surplus{$_}-- for @{$schema};
    $surplus{$_}++ for @{ schema_of($way) };
    is(join("\n", map { "$surplus{$_}: $_" } sort grep { $surplus{$_} } keys %surplus), q{}, "$way: keeps the schema");
    is_deeply(contents_of($way), $contents, "$way: keeps the rows, those of stale materialized views too");
    is($node->sqlstate('TABLE app.unfilled', $way), '55000', "$way: fills no view that was unfilled");
    is($node->sql(<<'SQL', $way), 'customers,orders,orders_new,orders_old,products,stacked,stale', "$way: analyzes");
SELECT string_agg(DISTINCT tablename, ',') FROM pg_stats WHERE schemaname = 'app' AND attname = 'id'
SQL
}

is($node->sql(<<'SQL', 'at_once'), "1\n2", 'new IDs reach the views, and the indexes hold the saved rows');
WITH c AS (INSERT INTO app.editable DEFAULT VALUES RETURNING id)
INSERT INTO app.orders (day, customer_id, product_id) SELECT now(), id, 1 FROM c;
SELECT count(*) FROM "Re;ports"."Top ""1""" WHERE "Who?" > 2 ^ 32;
SET enable_seqscan = off;
SELECT count(*) FROM app.stale WHERE id > 1;
REFRESH MATERIALIZED VIEW CONCURRENTLY app.stale;
SQL

my $adopt = q{SELECT idgen.adopt('app.customers', 'id', widen => true)};
is($node->sqlstate("BEGIN ISOLATION LEVEL REPEATABLE READ; $adopt", 'original'),
    '25000', 'nothing is rebuilt from an old snapshot');

my ($holder, $adopter) = map { $node->session('original') } 1 .. 2;
$holder->query_safe('BEGIN; REFRESH MATERIALIZED VIEW app.stacked; GRANT SELECT ON app.stacked TO analyst');
$adopter->query_until(qr/started/x, "\\echo started\n" . ($adopt =~ s/true/true, lock_timeout => '1 min'/rx) . ";\n");
$node->wait_for('SELECT count(*) > 0 FROM pg_locks WHERE NOT granted');
is($node->sqlstate(q{SET lock_timeout = '1min'; TABLE app.customers}, 'original'),
    '00000', 'it holds no table while it waits for a view');
$holder->query_safe('CREATE VIEW app.latecomer AS TABLE app.stacked; COMMIT');
$adopter->query('SELECT');
is($node->sql(<<'SQL', 'original'), 'bigint|t', 'what is committed while it waits for a view is kept');
SELECT pg_typeof(id), relacl::text ~ 'analyst=r' FROM app.latecomer, pg_class WHERE relname = 'stacked' LIMIT 1
SQL
$_->quit for $holder, $adopter;

my $script = $node->sql(q{SELECT idgen.adopt('app.products', 'id', widen => true, dry_run => true)}, 'original');
is($node->sqlstate("BEGIN; GRANT SELECT ON app.unfilled TO analyst; $script", 'original'),
    '55000', 'a grant given after the statements were written stops them');

# The order of these grants is not one in which they can be given.
like($node->error(<<'SQL', 'original'), qr/55000:\ .*grants\ on\ app[.]v\ could\ not/x, 'a grant is never lost silently');
CREATE ROLE early;
GRANT USAGE ON SCHEMA app TO early;
CREATE TABLE app.t (id serial PRIMARY KEY);
CREATE VIEW app.v AS TABLE app.t;
GRANT INSERT ON app.v TO PUBLIC;
GRANT SELECT ON app.v TO early WITH GRANT OPTION;
SET ROLE early; GRANT SELECT ON app.v TO analyst WITH GRANT OPTION;
SET ROLE analyst; GRANT SELECT ON app.v TO reader;
RESET ROLE; GRANT SELECT ON app.v TO analyst WITH GRANT OPTION;
SET ROLE early; REVOKE SELECT ON app.v FROM analyst;
RESET ROLE;
SELECT idgen.adopt('app.t', 'id', widen => true);
SQL

done_testing();
