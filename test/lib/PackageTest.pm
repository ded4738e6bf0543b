package PackageTest;

# Set-up for the tests that install idgen themselves, as a user would.
use strict;
use warnings;
use Exporter qw(import);

use Carp qw(croak);
use IPC::Run ();
use IdgenTest;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

our @EXPORT_OK = qw(bare_postgres files_below issues_an_id new_repository shell version_of);

# Runs a line of bash with the arguments as $1...; returns its output, or dies with it.
sub shell {
    my ($line, @arguments) = @_;
    # These tests compile the same sources many times.
    local $ENV{PATH} = "/usr/lib/ccache:$ENV{PATH}";
    local @ENV{qw(CCACHE_NOHASHDIR MAKEFLAGS)} = (1, '-j' . ($ENV{IDGEN_BUILD_JOBS} // 2));
    my $output;
    IPC::Run::run([ qw(bash -eo pipefail -c), $line, 'shell', @arguments ], '<', \undef, '>&', \$output)
      or croak "$line failed:\n" . substr($output, -2000);
    chomp $output;
    return $output;
}

# A writable PostgreSQL without idgen: its DESTDIR and its bindir.
sub bare_postgres {
    my ($pg_config) = @_;
    $pg_config //= $ENV{PG_CONFIG};
    my $root = PostgreSQL::Test::Utils::tempdir_short();
    shell('. "$IDGEN_ROOT/scripts/lib/common.sh"; copy_postgres "$@"', $pg_config, $root);
    return ($root, $root . shell('"$1" --bindir', $pg_config));
}

# A git repository whose one commit is the tree as it is now, committed or not.
sub new_repository {
    my $path = PostgreSQL::Test::Utils::tempdir() . '/idgen';
    shell(<<~'SH', $path);
        git init --quiet "$1"
        git -C "$1" --work-tree="$IDGEN_ROOT" add --all
        git -C "$1" -c user.name=test -c user.email=test@example.invalid commit --quiet --message=test
        git -C "$1" reset --quiet --hard
        SH
    return $path;
}

sub version_of {
    my ($tree) = @_;
    return (slurp_file("$tree/idgen.control") =~ /^default_version\ =\ '(.*)'/mx)[0];
}

sub files_below {
    my ($root) = @_;
    return [ split /\n/x, shell('find "$1" ! -type d -printf "%P\n" | sort', $root) ];
}

sub issues_an_id {
    my ($bindir, $name) = @_;
    my $node = new_node($name =~ s/\W+/_/grx, bindir => $bindir);
    like($node->sql('SELECT next_snowflake()'), qr/\A[1-9]\d+\z/x, "$name: an ID is issued");
    is($node->sql(<<~'SQL'), 'bigint', "$name: idgen_online widens a key");
        CREATE EXTENSION idgen_online;
        CREATE TABLE narrow (id integer PRIMARY KEY);
        INSERT INTO narrow VALUES (1);
        CALL idgen_online.widen('narrow', 'id');
        DROP EXTENSION idgen_online;
        SELECT pg_typeof(id) FROM narrow
        SQL
    my $portable = shell('"$1/pg_config" --sharedir', $bindir) . '/idgen';
    $node->sql('DROP EXTENSION idgen');
    like($node->sql(join 'SELECT next_snowflake();', map { slurp_file("$portable/$_.sql") } qw(idgen_portable to_extension)),
        qr/\A[1-9]\d+\z/x, "$name: so is one by the SQL-only edition, which can hand over");
    $node->stop;
    return;
}

1;
