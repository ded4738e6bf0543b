# ALTER EXTENSION UPDATE turns the previous release's objects into exactly those of a fresh install.
use strict;
use warnings;
use IdgenTest;
use ReleaseTest qw(install_this_tree release_postgres same_objects_ok);
use Test::More;

my $create = 'CREATE EXTENSION idgen';
my @cases  = (
    [ plain      => $create ],
    [ elsewhere  => qq{CREATE SCHEMA "Else where"; $create SCHEMA "Else where"} ],
    [ own_schema => "CREATE SCHEMA idgen; $create SCHEMA idgen" ],
    [ default_privileges => <<~"SQL" ],
        ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app;
        ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO app;
        ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO app;
        ALTER DEFAULT PRIVILEGES REVOKE ALL ON FUNCTIONS FROM PUBLIC;
        $create
        SQL
);

my $bindir = release_postgres();
my $node   = new_node('main', bindir => $bindir, extension => 0);
$node->sql('CREATE ROLE app');

sub create_database {
    my ($name, $sql) = @_;
    $node->sql("CREATE DATABASE $name");
    return $node->sql($sql, $name);
}

create_database(@{$_}) for @cases;
is($node->sql(q{SELECT extversion FROM pg_extension WHERE extname = 'idgen'}, 'plain'), '0.1.0', 'it begins at 0.1.0');
install_this_tree($bindir);
$node->restart;

for my $case (@cases) {
    my ($name, $sql) = @{$case};
    $node->sql('ALTER EXTENSION idgen UPDATE', $name);
    create_database("fresh_$name", $sql);
    # The later cases would only repeat the difference.
    same_objects_ok($node, $name, "fresh_$name", "$name: updated equals fresh") or last;
}

done_testing;
