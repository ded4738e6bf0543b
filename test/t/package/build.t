# What the build refuses, and where its version comes from.
use strict;
use warnings;
use IdgenTest;
use JSON::PP qw(decode_json);
use PackageTest qw(new_repository shell version_of);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $tree = new_repository();

sub refusal {
    my (@arguments) = @_;
    return shell('! make -C "$@"', $tree, @arguments);
}

for my $version ('14.11 (Debian 14.11-1)', '9.6.24') {
    chmod 0755, write_file("$tree/old_pg_config", "#!/bin/sh\necho 'PostgreSQL $version'\n");
    like(refusal('PG_CONFIG=./old_pg_config'), qr/needs\ PostgreSQL\ 15\ or\ later/x, "$version is refused");
}
like(refusal('PG_CONFIG=./missing'), qr/server\ headers,\ or\ set\ PG_CONFIG/x, 'so is a missing pg_config');

sub warnings_for {
    my ($version) = @_;
    chmod 0755, write_file("$tree/later_pg_config",
        qq{#!/bin/sh\n[ "\$1" = --version ] && echo 'PostgreSQL $version' || exec '$ENV{PG_CONFIG}' "\$@"\n});
    return shell('make -C "$1" --silent PG_CONFIG=./later_pg_config regress-inputs', $tree);
}
like(warnings_for($_), qr/untested\ on\ PostgreSQL\ \d\d,/x, "$_ is said to be untested") for qw(20beta1 21.1);
is(warnings_for('19.1'), q{}, '19 is not');

write_file("$tree/src/core/impure.cpp", qq{#include "postgres.h"\n});
like(refusal('src/core/impure.o'), qr/postgres[.]h:\ No\ such\ file/x, 'the core cannot include PostgreSQL');

sub meta { return decode_json(slurp_file("$tree/META.json")) }

ok(meta()->{$_}, "META.json has the required key $_")
  for qw(name version abstract maintainer license provides meta-spec);
like(meta()->{version}, qr/\A\d+[.]\d+[.]\d+\z/x, 'its version is semantic');
ok(-f "$tree/" . meta()->{provides}{idgen}{$_}, "its $_ exists") for qw(file docfile);

sub copies_of_version {
    return [ meta()->{version}, meta()->{provides}{idgen}{version},
        slurp_file("$tree/debian/changelog") =~ /\Aidgen\ [(](.*?)-\d+[)]/x ];
}

my $version = version_of($tree);
is_deeply(copies_of_version(), [ ($version) x 3 ], 'the metadata has the version of idgen.control');
is(shell('cd "$1"; grep -rnwF "$2" Makefile src sql/install scripts | grep -v Oldest || true', $tree, $version),
    q{}, 'no code repeats it');

shell(q{cd "$1"; sed -i "s/'$2'/'7.8.9'/" idgen.control; make metadata}, $tree, $version);
is_deeply(copies_of_version(), [ ('7.8.9') x 3 ], 'make metadata carries a new version over');
is(meta()->{'meta-spec'}{version}, '1.0.0', 'and changes no other');

done_testing;
