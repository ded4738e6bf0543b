# The guide's examples that need two servers.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use IdgenTest;
use ManualPage qw(examples_of);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my ($table, $number, $check, undef, undef, $two_way) = map { $_->{sql} } examples_of('docs/sharding.md');
my ($merge) = slurp_file('docs/sharding.md') =~ /^(pg_dump\ .*)$/mx;
my @nodes   = map { new_node("shard$_") } 0, 1;
for my $n (0, 1) {
    $nodes[$n]->sql($number =~ s/\b3\b/$n/rx);
    wait_until('the number is in use', sub { $nodes[$n]->sql($check) =~ /[|]$n\z/x });
    $nodes[$n]->sql($table);
}

$merge = 'cd ' . PostgreSQL::Test::Utils::tempdir() . " && $merge";
local @ENV{qw(SHARD MERGED)} = map { $_->connstr('postgres') } @nodes;
is(system('bash', '-c', $merge), 0, 'a shard is merged');
isnt(system('bash', '-c', $merge), 0, 'but not twice');
is($nodes[1]->sql('SELECT count(*) FROM orders'), 200, 'and every row is there once');

SKIP: {
    skip 'two-way replication needs PostgreSQL 16', 2 if $nodes[0]->pg_version < 16;
    my ($publish, $subscribe) = split /\n/x, $two_way;
    $_->sql("TRUNCATE orders; $publish") for @nodes;
    $nodes[$_]->safe_psql('postgres', $subscribe, extra_params => [ '-v', 'other=' . $nodes[ 1 - $_ ]->connstr('postgres') ]) for 0, 1;
    $_->sql('INSERT INTO orders SELECT FROM generate_series(1, 1000)') for @nodes;
    ok($_->wait_for('SELECT count(*) = 2000 FROM orders'), $_->name . ' has the rows of both') for @nodes;
}

done_testing;
