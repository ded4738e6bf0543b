# Nothing that users were promised has gone.
use strict;
use warnings;
use PackageTest qw(shell);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my @promised = split /\n/x, slurp_file('test/t/package/surface.txt');
my %present  = map { $_ => 1 } split /\n/x, shell('scripts/surface');

for my $kind (qw(function column type setting sqlstate flag)) {
    ok(scalar(grep { /\A$kind\ /x } @promised), "the snapshot covers each kind: $kind");
}
my @removed = grep { !$present{$_} } @promised;
ok(!@removed, 'nothing in the snapshot was removed or changed') or diag(join "\n", 'gone:', @removed);

done_testing;
