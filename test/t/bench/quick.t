# The benchmark runs, and reports every measure. Only a count is judged, never a time.
use strict;
use warnings;

use JSON::PP qw(decode_json);
use List::Util qw(any);
use PostgreSQL::Test::Utils;
use Test::More;

my $file = PostgreSQL::Test::Utils::tempdir() . '/results.json';
command_ok([ 'bench/run', '--quick', '--output', $file ], 'the quick mode runs');

my @results = @{ decode_json(slurp_file($file))->{results} };
for my $measure ('cost of a call', 'cost of an ID in a batch', 'share of the ceiling', 'transactions',
    'p99', 'first call', 'bulk insert', 'index of', 'timestamps', 'rows of', 'planning another',
    'WAL,', 'renewals', 'instructions', 'first INSERT', 'a row a second', 'one-row INSERT', 'COPY', 'WAL of COPY',
    'an ID in Node', 'an ID in Python')
{
    ok((any { $_->{contender} eq 'idgen' && index($_->{measure}, $measure) == 0 } @results),
        "it reports: $measure");
}
ok((any { $_->{contender} eq 'SQL-only edition' } @results), 'and measures the SQL-only edition');
ok((any { $_->{contender} eq 'idgen_online' } @results), 'it reports: widening');
is(scalar(grep { $_->{measure} eq 'cost of a token' && $_->{unit} eq 'of nextval' } @results), 2, 'and both token calls');
my ($call) = grep { $_->{contender} eq 'idgen' && $_->{unit} eq 'instructions' } @results;
cmp_ok(sprintf('%.0f', $call->{median}), '<=', 61, 'a call takes no more than 61 instructions');
cmp_ok($call->{median}, '>', 20, 'and they were really counted');
command_like([ 'bench/chart.py', $file ], qr/<svg.*nextval/sx, 'a chart is drawn from the results');

done_testing();
