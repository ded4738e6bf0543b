# Many clients at once, on a true clock.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use List::Util qw(max);
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my ($cores) = run_command(['nproc']);
my $clients = max(8, $cores + 1);
my $each    = int(3_200_000 / $clients / 2);
my $node    = new_node('main', conf => 'max_connections = ' . ($clients + 10));

$node->sql(join ';', 'CREATE TABLE ids (id bigint)',
    map { "CREATE UNLOGGED TABLE ids_$_ (id bigint DEFAULT next_snowflake()) INHERITS (ids)" } 0 .. 2);

my $long = start_job($node, 'long', <<~'SQL');
    SELECT count(*), bool_and(id > previous), bool_and(snowflake_timestamp(id) <= clock_timestamp())
    FROM (SELECT id, lag(id) OVER () AS previous
          FROM (SELECT next_snowflake() AS id FROM (SELECT generate_series(1, 12000000)) AS calls) AS ids) AS pairs
    SQL
my @jobs = map { start_job($node, "client$_", <<~"SQL") } 1 .. $clients;
    INSERT INTO ids_@{[ $_ % 3 ]} SELECT FROM generate_series(1, $each);
    INSERT INTO ids_@{[ $_ % 3 ]} SELECT next_snowflakes($each);
    SQL

is(join(q{}, map { finish_job($_) } @jobs), q{}, "$clients clients insert without an error");
is(finish_job($long), '12000000|t|t', 'twelve million IDs in one statement increase, none ahead of the clock');

my $total = $clients * $each * 2;
is($node->sql('SET work_mem = 131072; SELECT count(*), count(DISTINCT id) FROM ids'), "$total|$total", 'no duplicate');
is( $node->sql('SELECT min(id >> 12 & 1023), max(id >> 12 & 1023) FROM ids'),
    status_of($node, 'worker, worker'),
    'one worker number');
is(status_of($node, 'clock_waits, refusals'), '0|0', 'with more busy backends than cores, none sees the clock behind');

is($node->sql(<<~'SQL'), 't', 'batches at full speed borrow nothing from the future');
    SELECT snowflake_timestamp(max(id)) <= clock_timestamp() FROM (SELECT next_snowflakes(1000000) AS id) AS ids
    SQL

$node->stop;
$node->start_with('stalling_clock');
next_id($node);
@jobs = map { start_job($node, "stalled$_", 'SELECT count(*) FROM (SELECT next_snowflakes(1000000)) AS ids') } 1 .. 3;
is(join(q{ }, map { finish_job($_) } @jobs), '1000000 1000000 1000000', 'backends stall after reading the clock');
is($node->sql(q{SELECT count(*) FROM idgen.events WHERE kind IN ('clock_wait', 'clock_moved_back')}),
    0, 'and do not take that for a step back');

done_testing;
