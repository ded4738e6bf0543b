# ALTER EXTENSION UPDATE turns an earlier release's objects into exactly those of a fresh install.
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
# idgen_online came with 0.2.0.
push @cases, [ online => "$create; CREATE EXTENSION idgen_online" ] if $ENV{IDGEN_RELEASE} ne '0.1.0';

my $bindir = release_postgres();
my $node   = new_node('main', bindir => $bindir, extension => 0);
$node->sql('CREATE ROLE app');

sub create_database {
    my ($name, $sql) = @_;
    $node->sql("CREATE DATABASE $name");
    return $node->sql($sql, $name);
}

create_database(@{$_}) for @cases;
is($node->sql(q{SELECT extversion FROM pg_extension WHERE extname = 'idgen'}, 'plain'), $ENV{IDGEN_RELEASE}, 'it begins at that release');
install_this_tree($bindir);
$node->restart;
is($node->sql(<<~"SQL"), 2, 'the update takes one step');
    SELECT cardinality(string_to_array(path, '--')) FROM pg_extension_update_paths('idgen'), pg_available_extensions
    WHERE (name, source, target) = ('idgen', '$ENV{IDGEN_RELEASE}', default_version)
    SQL

for my $case (@cases) {
    my ($name, $sql) = @{$case};
    if ($name eq 'online') {
        like($node->error('ALTER EXTENSION idgen_online UPDATE', $name), qr/55000.*idgen\ UPDATE\ first/sx, 'idgen goes first');
    }
    $node->sql("ALTER EXTENSION $_ UPDATE", $name) for $sql =~ /CREATE\ EXTENSION\ (\w+)/gx;
    create_database("fresh_$name", $sql);
    # The later cases would only repeat the difference.
    same_objects_ok($node, $name, "fresh_$name", "$name: updated equals fresh") or last;
}

done_testing;
