# The benchmark runs, and reports every measure. Its figures are not judged.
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
    'WAL,', 'renewals', 'instructions')
{
    ok((any { $_->{contender} eq 'idgen' && index($_->{measure}, $measure) == 0 } @results),
        "it reports: $measure");
}
ok((any { $_->{contender} eq 'SQL-only edition' } @results), 'and measures the SQL-only edition');
ok((any { $_->{contender} eq 'idgen_online' } @results), 'it reports: widening');
is(scalar(grep { $_->{measure} eq 'cost of a token' && $_->{unit} eq 'of nextval' } @results), 2, 'and both token calls');
command_like([ 'bench/chart.py', $file ], qr/<svg.*nextval/sx, 'a chart is drawn from the results');

done_testing();
