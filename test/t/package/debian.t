# The Debian package builds, installs, issues an ID and goes away. dpkg works on a private root.
use strict;
use warnings;
use PackageTest qw(bare_postgres files_below issues_an_id new_repository shell version_of);
use PostgreSQL::Test::Utils;
use Test::More;

my ($root, $bindir) = bare_postgres('/usr/lib/postgresql/15/bin/pg_config');
my $bare       = files_below($root);
my $repository = new_repository();

# install.t has the plain build and the regression tests. This one is hardened, as on many systems.
local $ENV{PG_CXXFLAGS} = '-D_GLIBCXX_ASSERTIONS';
shell('cd "$1"; PATH=/usr/bin:/bin DEB_BUILD_OPTIONS="nocheck parallel=2" dpkg-buildpackage -b -us -uc', $repository);
my ($package) = glob "$repository/../postgresql-15-idgen_*.deb";
is(shell('dpkg-deb --field "$1" Version', $package), version_of($repository) . '-1', 'the package has our version');
my $depends = shell('dpkg-deb --field "$1" Depends', $package);
like($depends, qr/\b$_\b/x, "it depends on $_") for qw(postgresql-15 libssl3);
like($depends, qr/libstdc[+][+]/x, 'and on libstdc++, where the assertions end up');

# The private database of packages is empty, hence --force-depends.
my $database = PostgreSQL::Test::Utils::tempdir();
my $dpkg = 'PATH=$PATH:/usr/sbin:/sbin dpkg --instdir="$1" --admindir="$2" --log=/dev/null'
  . ' --force-not-root --force-depends "${@:3}"';
shell($dpkg, $root, $database, '--install', $package);
issues_an_id($bindir, 'Debian package');
shell($dpkg, $root, $database, '--remove', 'postgresql-15-idgen');
is_deeply(files_below($root), $bare, 'removing it leaves nothing behind');

done_testing;
