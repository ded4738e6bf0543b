# Each way to install from source ends with an ID, and can be undone.
use strict;
use warnings;
use PackageTest qw(bare_postgres files_below issues_an_id new_repository shell version_of);
use IdgenTest;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my ($root, $bindir) = bare_postgres();
my $bare       = files_below($root);
my $repository = new_repository();
my $release    = 'idgen-' . version_of($repository);
my $zip        = "$repository/$release.zip";
local $ENV{PG_CONFIG} = "$bindir/pg_config";

sub in_new_directory {
    my $directory = PostgreSQL::Test::Utils::tempdir();
    chdir $directory or die "$directory: $!\n";
    return $directory;
}

my $node = new_node('bare', bindir => $bindir, extension => 0);
like($node->error('CREATE EXTENSION idgen'), qr/not\ available/x, 'the server begins without idgen');

shell('make -C "$1" dist', $repository);
my $unpacked = in_new_directory();
is(shell('unzip -q "$1"; ls -A', $zip), $release, 'the archive unpacks to one directory');

mkdir 'no_git';
chmod 0755, write_file('no_git/git', "#!/bin/sh\ntouch '$unpacked/git_ran'\nexit 1\n");
my $output = shell('PATH=$PWD/no_git:$PATH; make -C "$1"; make -C "$1" install', $release);
unlike($output, qr/warning/ix, 'it builds without a warning');
ok(!-e 'git_ran', 'and without git');
unlike(shell('cat "$1"/src/*/*.d "$1"/src/*/*/*.d', $release), qr{gtest|rapidcheck|\btest/}x, 'and without test code');
unlike(shell('nm -DuC "$1/idgen.so"', $release), qr/GLIBCXX|CXXABI|std::/x, 'it needs nothing of libstdc++');
unlike(shell('readelf --dynamic "$1/idgen.so"', $release), qr/libstdc/x, 'and does not load it');

$node->sql('CREATE EXTENSION idgen');
like($node->sql('SELECT next_snowflake()'), qr/\A[1-9]\d+\z/x, 'a server that ran all along issues an ID');
{
    local @ENV{qw(PGHOST PGPORT)} = ($node->host, $node->port);
    like(shell('make -C "$1" installcheck', $release), qr/All\ [1-9]\d*\ tests\ passed/x, 'make installcheck passes');
}
$node->stop;

SKIP: {
    skip 'this PostgreSQL was built without TAP tests', 1 if shell('"$PG_CONFIG" --configure') !~ /enable-tap-tests/x;
    local %ENV = map { $_ => $ENV{$_} } qw(PATH HOME TMPDIR LANG PG_CONFIG IDGEN_MARK);
    like(shell('make -C "$1" prove_installcheck PROVE_TESTS=test/t/server/harness.t', $release),
        qr/^Result:\ PASS/mx, 'make prove_installcheck passes, with nothing from scripts/test');
}

shell('make -C "$1" uninstall clean', $release);
is_deeply(files_below($root), $bare, 'make uninstall leaves nothing behind');
shell('unzip -q "$1" -d again', $zip);
is_deeply(files_below($release), files_below("again/$release"), 'nor does make clean');

in_new_directory();
shell('pgxn install --pg_config "$PG_CONFIG" "$1"', $zip);
issues_an_id($bindir, 'pgxn install');
shell('pgxn uninstall --pg_config "$PG_CONFIG" "$1"', $zip);
is_deeply(files_below($root), $bare, 'pgxn uninstall leaves nothing behind');

in_new_directory();
my ($commands) = slurp_file("$repository/README.md") =~ /^(git\ clone\ .*?)^```/msx;
shell('URL=file://$1; ' . $commands =~ s/^sudo\ //gmrx, $repository);
issues_an_id($bindir, 'the commands of the README');
is(shell('git -C idgen status --porcelain'), q{}, 'the build leaves the clone clean');

chdir q{/};
done_testing;
