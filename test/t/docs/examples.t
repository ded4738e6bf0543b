# Runs the SQL examples of the manual, in order, each in a session of its own. ManualPage.pm lists
# the markers. Each page gets a new server, since an example may change settings or create roles.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use IdgenTest;
use List::Util qw(any);
use ManualPage qw(examples_of);
use Test::More;

sub trimmed {
    my ($text) = @_;
    return join "\n", grep { length } map { s/\A\s+|\s+\z//grx } split /\n/x, $text;
}

sub reason_to_skip {
    my ($node, $example) = @_;
    return $example->{skip} if !$example->{needs};
    return if $node->sql("SELECT 1 FROM pg_available_extensions WHERE name = '$example->{needs}'");
    return "$example->{needs} is not available";
}

sub check_example {
    my ($node, $database, $example) = @_;
    if (my $reason = reason_to_skip($node, $example)) {
        Test::More->builder->skip("$example->{name}: $reason");
    }
    elsif ($example->{error}) {
        is($node->sqlstate($example->{sql}, $database), $example->{error}, "$example->{name} fails");
    }
    else {
        my ($status, $output, $errors) = $node->psql($database, $example->{sql},
            extra_params => [qw(-P format=aligned -P tuples_only=off -P footer=off)]);
        is($status, 0, "$example->{name} runs") or diag $errors;
        return if !defined $example->{output};
        is(trimmed($output), trimmed($example->{output}), "$example->{name} prints what is shown");
    }
    return;
}

sub check_in_new_database {
    my ($node, $database, @examples) = @_;
    $node->sql("CREATE DATABASE $database");
    my $creates_it = qr/^\s*CREATE\s+EXTENSION\s+(?:IF\s+NOT\s+EXISTS\s+)?idgen\b/imx;
    if (!any { !$_->{skip} && $_->{sql} =~ $creates_it } @examples) {
        $node->sql('CREATE EXTENSION idgen', $database);
    }
    check_example($node, $database, $_) for @examples;
    return;
}

for my $page (glob 'README*.md docs/*.md docs/*/*.md') {
    my @runs;
    for my $example (examples_of($page)) {
        push @runs, [] if !@runs || $example->{new};
        push @{ $runs[-1] }, $example;
    }
    next if !@runs;
    my $node = new_node($page =~ s/\W/_/grx, extension => 0);
    check_in_new_database($node, "example_$_", @{ $runs[$_] }) for keys @runs;
    $node->stop;
}

done_testing();
