# The install script runs with a superuser's rights in a database that its caller has prepared.
# test/pgtap/search_path.sql has the operators and functions that shadow PostgreSQL's own.
use strict;
use warnings;
use IdgenTest;
use OwnerTest;
use Test::More;

my $node   = new_node('main');
my $create = 'CREATE EXTENSION idgen';
my $db     = owned_database($node);

# Each attempt is rolled back.
sub error_after {
    my ($ground, $options) = @_;
    return app_error($node, "BEGIN; $ground; $create " . ($options // q{}), $db);
}

# Every function that could exist before the extension, since it takes none of the extension's types.
my @signatures = split /\n/x, $node->sql(<<~'SQL');
    SELECT oid::regprocedure FROM pg_proc
    WHERE pronamespace = 'public'::regnamespace
      AND NOT EXISTS (SELECT FROM pg_type t WHERE t.oid = ANY (proargtypes)
                      AND (typnamespace <> 'pg_catalog'::regnamespace OR typtype = 'p'))
    SQL
cmp_ok(scalar @signatures, '>=', 11, 'the functions are found');
for my $signature (@signatures, 'next_snowflake(shard integer DEFAULT 1)') {
    like(error_after("CREATE FUNCTION $signature RETURNS bigint RETURN 1"),
        qr/42723:.*HINT:[^\n]*SCHEMA/sx, "a function $signature: the error points to SCHEMA");
}
like(error_after($_), qr/42710:.*HINT:[^\n]*SCHEMA/sx, "$_: likewise")
  for 'CREATE TABLE snowflake ()', 'CREATE DOMAIN snowflake_layout AS text';
is(error_after('CREATE FUNCTION next_snowflake() RETURNS bigint RETURN 1; CREATE SCHEMA ids', 'SCHEMA ids'),
    q{}, 'and SCHEMA is a way out');
is(error_after('CREATE FUNCTION snowflake_decode(text) RETURNS bigint RETURN 1'), q{}, 'a mere namesake is no obstacle');

for my $object ('TABLE idgen.lease ()', 'FUNCTION idgen.configure(text) RETURNS int RETURN 1', 'DOMAIN idgen.mine AS int') {
    like(error_after("CREATE SCHEMA idgen; CREATE $object", $_), qr/42P06:.*not\ empty.*HINT/sx, "$object is refused $_")
      for q{}, 'SCHEMA idgen';
}

# Definitions, owners and privileges.
my $objects = <<~'SQL';
    SET search_path = pg_catalog;
    SELECT oid::regprocedure, md5(pg_get_functiondef(oid)), proowner::regrole, proacl, obj_description(oid, 'pg_proc')
    FROM pg_proc WHERE oid IN (SELECT objid FROM pg_depend WHERE deptype = 'e') AND prokind <> 'a' ORDER BY oid::regprocedure::text;
    SELECT relname, md5(pg_get_viewdef(oid)), relowner::regrole, relacl, relpersistence
    FROM pg_class WHERE relnamespace = 'idgen'::regnamespace AND relkind <> 'i' ORDER BY 1;
    SELECT nspowner::regrole, nspacl FROM pg_namespace WHERE nspname = 'idgen';
    SQL
app_sql($node, <<~"SQL", $db);
    CREATE SCHEMA idgen;
    GRANT ALL ON SCHEMA idgen TO PUBLIC;
    ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO PUBLIC;
    ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO PUBLIC;
    ALTER DEFAULT PRIVILEGES IN SCHEMA idgen GRANT ALL ON SEQUENCES TO PUBLIC;
    CREATE FUNCTION decoy() RETURNS name LANGUAGE plpgsql AS 'BEGIN RAISE ''a decoy ran''; END';
    CREATE FUNCTION public."current_schema"() RETURNS name RETURN decoy();
    CREATE FUNCTION set_config(text, text, boolean) RETURNS text RETURN decoy();
    CREATE FUNCTION current_setting(text) RETURNS text RETURN decoy();
    CREATE VIEW pg_extension AS SELECT decoy() AS extname;
    CREATE TEMP VIEW pg_namespace AS SELECT decoy() AS nspname;
    CREATE DOMAIN pg_temp.snowflake_layout AS int CHECK (decoy() IS NULL);
    CREATE DOMAIN pg_temp.name AS pg_catalog.name CHECK (decoy() IS NULL);
    CREATE DOMAIN public.text AS pg_catalog.text CHECK (decoy() IS NULL);
    SET search_path = public, pg_temp, idgen, pg_catalog;
    UPDATE pg_catalog.pg_settings SET setting = 'off'
    WHERE name = 'standard_conforming_strings' AND pg_catalog.current_setting('server_version_num')::integer < 190000;
    SET transform_null_equals = on;
    SET array_nulls = off;
    BEGIN ISOLATION LEVEL SERIALIZABLE;
    $create;
    COMMIT;
    SQL
is($node->sql($objects, $db), $node->sql($objects),
    'a schema, default privileges, decoys and settings of the caller leave no trace in the objects');

# The owner of the extension's schema can rename it, and put other functions under its old name.
$db = owned_database($node);
is(app_sql($node, <<~"SQL", $db), q{}, "no function's text names the extension's schema");
    CREATE SCHEMA first_home;
    $create SCHEMA first_home;
    SELECT oid::regprocedure FROM pg_proc WHERE prosrc LIKE '%first_home%';
    SQL

$db = owned_database($node);
app_sql($node, "CREATE SCHEMA idgen; GRANT ALL ON SCHEMA idgen TO PUBLIC; $create SCHEMA idgen", $db);
like(app_error($node, $_, $db), qr/42501/x, "with SCHEMA idgen, its maker can no longer $_")
  for 'CREATE FUNCTION idgen._is_owner(oid) RETURNS boolean RETURN true', 'ALTER SCHEMA idgen RENAME TO moved';

# Before an update from an earlier release the owner has that schema, and can put another in its place.
$node->sql('ALTER SCHEMA idgen OWNER TO app', $db);
app_sql($node, 'ALTER SCHEMA idgen RENAME TO moved; CREATE SCHEMA idgen', $db);
app_sql($node, join(q{}, map { "CREATE SEQUENCE idgen.$_;" } qw(checkpoint spare_checkpoint seal_epoch seal_shape)) . <<~'SQL', $db);
    CREATE TABLE idgen.stored_layout AS SELECT gen_random_uuid() AS layout;
    CREATE TABLE idgen.lease (LIKE moved.lease);
    CREATE TABLE idgen.registry_era (LIKE moved.registry_era);
    ALTER EXTENSION idgen ADD SEQUENCE idgen.checkpoint;
    SQL
like(app_error($node, "SELECT moved.$_", $db), qr/SN005:.*not\ the\ extension's\ own/sx, "$_ leaves look-alikes alone")
  for 'next_snowflake()', q{configure('js53')}, 'snowflake_timestamp(1)', 'retire_worker()';

done_testing;
