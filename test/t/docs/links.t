# Each link within the manual leads to a file, and to a heading of it.
use strict;
use warnings;

use File::Basename qw(dirname);
use List::Util qw(any);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

sub leads_somewhere {
    my ($page, $link) = @_;
    my ($path, $anchor) = split /[#]/x, $link;
    my $file = $path ? dirname($page) . "/$path" : $page;
    return -e $file if !$anchor || !-f $file;
    my @headings = slurp_file($file) =~ /^[#]+\ (.*)/gmx;
    return any { lc(s/[^\w -]//grx) =~ tr/ /-/r eq $anchor } @headings;
}

for my $page (glob '*.md docs/*.md docs/*/*.md') {
    my @links = grep { !/\Ahttps:/x } slurp_file($page) =~ /\]\(([^)]+)\)/gx;
    is(join(q{ }, grep { !leads_somewhere($page, $_) } @links), q{}, "$page has no broken link");
}

done_testing();
