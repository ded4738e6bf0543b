# A database's owner after an update, and as the one who runs the update script.
use strict;
use warnings;
use IdgenTest;
use OwnerTest;
use PostgreSQL::Test::Utils ();
use ReleaseTest qw(install_this_tree release_postgres same_objects_ok);
use Test::More;

my $bindir = release_postgres();
my $node   = new_node('main', bindir => $bindir, extension => 0, conf => q{idgen.checkpoint_window = '100ms'});
my $create = 'CREATE EXTENSION idgen';
my $update = 'ALTER EXTENSION idgen UPDATE';

# Only a superuser could create 0.1.0. This leaves it as a trusted install would have.
my $hand_over = q{UPDATE pg_extension SET extowner = 'app'::regrole WHERE extname = 'idgen'};

my $issuers = $ENV{IDGEN_RELEASE} eq '0.1.0' ? 'next_snowflake' : join ', ', map { "next_snowflake($_)" } q{}, qw(text snowflake_layout);

my ($provided, $own, $inside, $fresh, $guarded) = map { owned_database($node) } 1 .. 5;
$node->sql(<<~"SQL", $guarded);
    $create;
    CREATE ROLE writer;
    REVOKE EXECUTE ON FUNCTION $issuers FROM PUBLIC;
    GRANT EXECUTE ON FUNCTION $issuers TO writer;
    SQL
$node->sql("$create; $hand_over", $own);
$node->sql("CREATE SCHEMA idgen AUTHORIZATION app; $create SCHEMA idgen; $hand_over", $inside);
$node->sql(<<~"SQL", $provided);
    $create;
    CREATE ROLE watcher;
    GRANT SELECT ON idgen.status TO watcher;
    GRANT EXECUTE ON FUNCTION idgen.configure TO watcher;
    REVOKE SELECT ON idgen.events FROM pg_monitor;
    REVOKE EXECUTE ON FUNCTION next_snowflakes FROM PUBLIC;
    SQL
my $grants = sub {
    my $file = PostgreSQL::Test::Utils::tempdir() . '/dump';
    app_tool($node, qw(pg_dump --no-sync --schema-only -f), $file, $provided);
    return [ sort(PostgreSQL::Test::Utils::slurp_file($file) =~ /^((?:GRANT|REVOKE)\ .*)/gmx) ];
};
my $granted = $grants->();
is(scalar @{$granted}, 4, "a dump of that release has the users' grants");
install_this_tree($bindir);
$node->restart;

like(app_error($node, "$create VERSION '$ENV{IDGEN_RELEASE}'", $fresh), qr/42501/x, 'the old install script is not trusted');
app_sql($node, $create, $fresh);

$node->sql($update, $guarded);
for my $call (q{next_snowflake('default')}, 'next_snowflake(idgen.layout())') {
    is(join(q{ }, map { $node->sqlstate("SET ROLE $_; SELECT $call", $guarded) } qw(writer app)),
        '00000 42501', "$call is for the roles that had next_snowflake()");
}
is($node->sql(q{SELECT count(*) FROM pg_init_privs JOIN pg_proc ON oid = objoid WHERE proname = 'next_snowflake'}, $guarded),
    0, 'which is no initial privilege, so dumps carry it');

$node->sql($update, $provided);
is_deeply($grants->(), $granted, 'after the update, a dump has the same');
is($node->error(<<~'SQL', $provided), q{}, 'and nothing else holds on to their role');
    REVOKE ALL ON idgen.status FROM watcher;
    REVOKE ALL ON FUNCTION idgen.configure FROM watcher;
    DROP ROLE watcher;
    GRANT SELECT ON idgen.events TO pg_monitor;
    GRANT EXECUTE ON FUNCTION next_snowflakes TO PUBLIC;
    SQL
operates_ok($node, $provided, 'updated by a superuser');
restores_ok($node, $provided, 'updated by a superuser', 'parallel', 'schema then data', '--clean');

# The script must not take over an object that its caller owns, even one that passes for a member.
my $members = q{SELECT p.oid::regprocedure FROM pg_proc p WHERE pronamespace = '%s'::regnamespace};
for my $case ([ $own, 'public' ], [ $inside, 'idgen' ]) {
    my ($database, $schema) = @{$case};
    my $list = "SET search_path = $schema, public;" . sprintf $members, $schema;
    my %old = map { $_ => 1 } split /\n/x, $node->sql($list, $database);
    my @new = grep { !$old{$_} } split /\n/x, $node->sql("BEGIN; $update; $list", $database);
    cmp_ok(scalar @new, '>=', 2, "the update adds functions to $schema") if $ENV{IDGEN_RELEASE} eq '0.1.0';
    # An ordinary role cannot write a function on the type internal, or on one that is yet to come.
    for my $function (grep { !/internal|[(,](?:idgen[.])?_/x } @new) {
        like(app_error($node, <<~"SQL", $database), qr/4272[35]/x, "a decoy for $schema.$function stops it");
            BEGIN;
            SET search_path = $schema;
            CREATE FUNCTION $function RETURNS bigint LANGUAGE sql AS 'SELECT 1';
            ALTER EXTENSION idgen ADD FUNCTION $function;
            $update;
            SQL
    }
}

like(app_error($node, <<~"SQL", $inside), qr/55000:.*does\ not\ hold/sx, 'so does another schema in the place of idgen');
    BEGIN;
    ALTER SCHEMA idgen RENAME TO moved;
    CREATE SCHEMA idgen;
    CREATE TABLE idgen.lease (LIKE moved.lease);
    $update;
    SQL
like(app_error($node, "BEGIN; CREATE $_; $update", $inside), qr/4272[35]/x, "and the owner's $_")
  for 'FUNCTION idgen._is_owner(oid) RETURNS boolean RETURN true', 'DOMAIN idgen._family AS oid';
is(app_error($node, $update, $inside), q{}, 'the owner updates in a schema idgen of their own');
like(app_error($node, 'CREATE FUNCTION idgen._is_owner(oid) RETURNS boolean RETURN true', $inside), qr/42501/x,
    'and can then no longer create there');

is(app_error($node, <<~"SQL", $own), q{}, 'and with decoys and odd settings');
    CREATE FUNCTION decoy() RETURNS name LANGUAGE plpgsql AS 'BEGIN RAISE ''a decoy ran''; END';
    CREATE FUNCTION public."current_schema"() RETURNS name RETURN decoy();
    CREATE FUNCTION unnest(aclitem[]) RETURNS name RETURN decoy();
    CREATE FUNCTION format(text, text, text) RETURNS text RETURN decoy();
    CREATE VIEW pg_init_privs AS SELECT decoy();
    CREATE TEMP VIEW pg_depend AS SELECT decoy();
    SET search_path = public, pg_temp, pg_catalog;
    SET standard_conforming_strings = off;
    $update;
    RESET ALL;
    SET client_min_messages = warning;
    DROP FUNCTION decoy CASCADE;
    SQL
same_objects_ok($node, $own, $fresh, 'which leave no trace');
operates_ok($node, $own, 'updated by the owner');
restores_ok($node, $own, 'updated by the owner', 'whole');

done_testing;
