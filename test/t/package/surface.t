# Nothing that users were promised has gone from what the extension and the scripts offer today.
use strict;
use warnings;
use List::Util qw(uniq);
use PackageTest qw(shell);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my @promised = split /\n/x, slurp_file('test/t/package/surface.txt');
my %present  = map { $_ => 1 } split /\n/x, shell('scripts/surface');

for my $kind (uniq qw(function column type setting sqlstate flag), map { /\A(\w+)/x } @promised) {
    my @lines = grep { /\A$kind\ /x } @promised;
    my @gone  = grep { !$present{$_} } @lines;
    ok(@lines && !@gone, "every promised $kind is there, unchanged") or diag(join "\n", 'gone:', @gone);
}

# Otherwise, recording the snapshot anew would excuse any loss.
SKIP: {
    my $released = 'build/release/surface.txt';
    skip 'needs a git clone that has the commit of the previous release', 1 if !-e $released;
    my %recorded = map { $_ => 1 } @promised;
    is(join("\n", grep { !$recorded{$_} } split /\n/x, slurp_file($released)), q{}, 'the snapshot has lost no released line');
}

done_testing;
