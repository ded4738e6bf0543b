# The lines that the pages give to copy are lines of the projects that the other tests run.
use strict;
use warnings;

use File::Basename qw(basename);
use File::Find qw(find);
use List::Util qw(any);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my %projects = ('docs/clients.md' => 'sequelize', map { $_ => basename($_, '.md') } glob 'docs/frameworks/*.md');

sub unindented {
    my ($text) = @_;
    return $text =~ s/^[ ]+|\n\z//gmrx;
}

for my $page (sort keys %projects) {
    my @files;
    find({ no_chdir => 1, wanted => sub { push @files, unindented(slurp_file($_)) if -f } }, "test/clients/$projects{$page}");

    # The tests of the manual run its sql blocks. Single statements stand within sentences.
    my $text   = slurp_file($page) =~ s/^```sql\n.*?^```//gmsrx;
    my @quoted = ($text =~ /^```\w+\n(.*?)^```/gmsx, $text =~ /`((?:CREATE|SELECT)\ [^`]*;)`/gx);
    ok(@quoted > 0, "$page has lines to copy");
    for my $lines (map { unindented($_) } @quoted) {
        ok((any { index($_, $lines) >= 0 } @files), "$page: " . ($lines =~ s/\n.*//srx));
    }
}

done_testing();
