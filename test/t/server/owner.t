# A role that only owns its database installs, operates, dumps and restores idgen.
use strict;
use warnings;
use IdgenTest;
use OwnerTest;
use Test::More;

my $node   = new_node('main', extension => 0, conf => q{idgen.checkpoint_window = '100ms'});
my $create = 'CREATE EXTENSION idgen;';

my $own = owned_database($node);
app_sql($node, $create, $own);
operates_ok($node, $own, 'created by the owner');
my $dump = restores_ok($node, $own, 'created by the owner');

my $highest = app_sql($node, 'INSERT INTO orders DEFAULT VALUES RETURNING id', $own);
is(app_tool($node, qw(pg_restore --exit-on-error --clean -d), $own, $dump), q{}, '--clean over the database in use');
cmp_ok(app_sql($node, 'SELECT next_snowflake()', $own), '>', $highest, 'IDs go on above those since the dump');

my $script = "$dump.sql";
is( app_tool($node, qw(pg_dump --no-sync -f), $script, $own)
      . app_tool($node, qw(psql -Xq -v ON_ERROR_STOP=1 -o /dev/null -f), $script, owned_database($node)),
    q{}, 'a plain script restores too');

for my $drop ('DROP TABLE orders; DROP EXTENSION idgen', 'DROP SCHEMA public CASCADE; CREATE SCHEMA public') {
    is(app_sql($node, "$drop; SELECT to_regnamespace('idgen') IS NULL; $create", $own), 't', "$drop: takes it all");
    operates_ok($node, $own, 'created again');
}

my $provided = owned_database($node);
$node->sql($create, $provided);
my $from_template = owned_database($node, "TEMPLATE $provided");
operates_ok($node, $provided,      'created by a superuser');
operates_ok($node, $from_template, 'from a template');
restores_ok($node, $provided, 'created by a superuser', 'whole');

# Only its owner may comment on an extension, as with any other.
my $prepared = owned_database($node);
$node->sql($create, $prepared);
is( app_tool($node, qw(pg_restore --exit-on-error --no-comments -d), $prepared, $dump)
      . app_sql($node, 'SELECT snowflake_timestamp(max(id)) < now() AND next_snowflake() > max(id) FROM orders', $prepared),
    't', "a dump goes into a superuser's extension with --no-comments");

my $rails = owned_database($node);
app_sql($node, "CREATE SCHEMA idgen; $create", $rails);
operates_ok($node, $rails, 'after CREATE SCHEMA idgen');
restores_ok($node, $rails, 'after CREATE SCHEMA idgen', '--clean');

my $inside = owned_database($node);
app_sql($node, "ALTER ROLE app SET search_path = public, idgen; CREATE SCHEMA idgen; CREATE EXTENSION idgen SCHEMA idgen", $inside);
$node->sql('ALTER ROLE CURRENT_USER SET search_path = public, idgen');
operates_ok($node, $inside, 'with SCHEMA idgen');
restores_ok($node, $inside, 'with SCHEMA idgen', '--no-owner');

# What is neither the owner's business nor that of a role that may merely create things.
$node->sql("CREATE ROLE guest; GRANT CREATE ON DATABASE $own TO guest");
my @refused_to_all = (
    q{CREATE OR REPLACE FUNCTION idgen.release(token uuid, worker integer, replaces timestamptz, used_until timestamptz)
      RETURNS boolean RETURN true},
    q{SELECT setval('idgen.spare_checkpoint', 1)},
    q{SELECT setval('idgen.seal_shape', 1)},
    q{UPDATE idgen.lease SET worker = 1},
    q{TRUNCATE idgen.stored_layout},
    q{INSERT INTO idgen.registry_era VALUES ('', now(), now())},
    q{ALTER TABLE idgen.lease DISABLE TRIGGER ALL},
    q{ALTER EXTENSION idgen DROP TABLE idgen.lease},
    q{ALTER SCHEMA idgen RENAME TO other},
    q{CREATE TABLE idgen.intruder ()},
    q{CREATE TRIGGER mine BEFORE UPDATE ON idgen.lease FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()},
    q{CREATE TEMP TABLE mine (); CREATE TRIGGER mine AFTER INSERT ON mine EXECUTE FUNCTION idgen.guard_layout()},
    q{SET idgen.checkpoint_window = '1min'},
);
like(app_error($node, "SELECT next_snowflake(); $_", $rails), qr/42501/x, "not for the owner: $_") for @refused_to_all;

$node->sql('DROP EXTENSION idgen CASCADE; GRANT USAGE ON SCHEMA public TO guest; SET ROLE guest;' . $create, $own);
for my $sql (
    q{SELECT idgen.configure('js53')},
    'SELECT idgen.retire_worker()',
    'TABLE idgen.status',
    'TABLE idgen.events',
    q{SELECT setval('idgen.checkpoint', 1)},
    q{INSERT INTO idgen.stored_layout VALUES ('js53')},
    q{INSERT INTO idgen.lease VALUES (1, '', '', now())})
{
    is($node->sqlstate("SET ROLE guest; $sql", $own), '42501', "not for another role, though it ran CREATE EXTENSION: $sql");
}
is($node->sqlstate('SET ROLE guest; DROP EXTENSION idgen; RESET ROLE; REVOKE ALL ON DATABASE ' . "$own FROM guest", $own),
    '00000', 'which may drop it again');
is($node->sqlstate("SET ROLE guest; $create", $own), '42501', 'a role with no right on the database cannot create it');

done_testing;
