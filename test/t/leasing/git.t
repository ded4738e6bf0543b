# pip installs the Python client from a git URL. npm cannot take a folder of a repository.
use strict;
use warnings;
use PostgreSQL::Test::Utils;
use Test::More;

my $home = PostgreSQL::Test::Utils::tempdir();
system_or_bail('cp', '-r', 'clients', $home);
system_or_bail('git', '-C', $home, qw(-c user.name=test -c user.email=test@example.org), @{$_})
  for [qw(init --quiet)], [qw(add .)], [qw(commit --quiet --message clients)];
command_ok(
    [ qw(/usr/bin/python3 -m pip install --no-index --no-deps --no-build-isolation --no-cache-dir --target),
        "$home/site", "git+file://$home#subdirectory=clients/python" ], 'pip installs it');
command_like([ 'env', "PYTHONPATH=$home/site", '/usr/bin/python3', '-c', 'import idgen; print(idgen.__file__)' ],
    qr{/site/idgen/}x, 'and it can be imported');

done_testing;
