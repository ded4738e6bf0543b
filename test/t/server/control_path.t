# From 18 on, the files may lie outside PostgreSQL's directories, as in a mounted image.
use strict;
use warnings;
use File::Basename qw(dirname);
use File::Copy qw(copy);
use FleetTest;
use IdgenTest;
use OwnerTest;
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my ($version, $share, $lib) = split /\n/x, (run_command([qw(pg_config --version --sharedir --pkglibdir)]))[0];
plan skip_all => 'needs PostgreSQL 18' if ($version =~ /(\d+)/x)[0] < 18;

my $volume = PostgreSQL::Test::Utils::tempdir();
mkdir "$volume/$_" for qw(lib share share/extension);
copy($_, "$volume/share/extension") for glob "$share/extension/idgen*";
copy("$lib/idgen.so", "$volume/lib");

my $node = new_node('main', bindir => dirname($ENV{PG_CONFIG}), extension => 0);
plan skip_all => 'idgen is installed in this PostgreSQL itself' if $node->sqlstate(q{LOAD 'idgen'}) ne '58P01';
reconfigure($node, extension_control_path => "\$system:$volume/share", dynamic_library_path => "\$libdir:$volume/lib");

my $database = owned_database($node);
app_sql($node, 'CREATE EXTENSION idgen', $database);
operates_ok($node, $database, 'after a reload');

$node->sql('CREATE EXTENSION idgen');
reconfigure($node, 'idgen.registry' => registry_string(new_registry('registry')));
await_worker($node);
is(status_of($node, 'lease_source, keeper_pid > 0'), 'registry|t', 'the keeper finds the library too');

done_testing;
