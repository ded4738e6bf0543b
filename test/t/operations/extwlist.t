# Managed services create extensions through pgextwlist, which runs the script as a superuser.
use strict;
use warnings;
use IdgenTest;
use OwnerTest;
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my ($libraries) = run_command([qw(pg_config --pkglibdir)]);
plan skip_all => 'this PostgreSQL has no pgextwlist' if !-e "$libraries/pgextwlist.so";

my $node = new_node('main', conf => "session_preload_libraries = 'pgextwlist'\nextwlist.extensions = 'idgen'");
my $database = owned_database($node);
app_sql($node, 'CREATE EXTENSION idgen', $database);
is($node->sql(q{SELECT extowner::regrole <> 'app'::regrole FROM pg_extension WHERE extname = 'idgen'}, $database),
    't', 'the extension belongs to a superuser');
operates_ok($node, $database, 'pgextwlist');
restores_ok($node, $database, 'pgextwlist', 'whole', 'schema then data');

done_testing;
