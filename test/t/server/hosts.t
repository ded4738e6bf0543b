# IDs flow on healthy servers whose surroundings are unusual.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $filtered = new_node('filtered', start => 0);
$filtered->start_with('deadly_adjtimex');
like(slurp_file('/proc/' . $filtered->postmaster_pid . '/status'), qr/^Seccomp:\s+2/mx, 'the server has a filter');
$filtered->sql('CREATE EXTENSION idgen');
is($filtered->sqlstate('SELECT next_snowflake()'), '00000', 'IDs flow where adjtimex() is deadly');
is(status_of($filtered, 'healthy, clock_drift IS NULL'), 't|t', 'and the drift is unknown');
$filtered->stop;

# The lock table grows into the shared memory that is spare, and never gives it back.
my $node    = new_node('crowded', conf => 'max_connections = 60');
my $highest = 0;
for my $run ('first run', 'next run') {
    $node->stop;
    $node->start_with('full_shared_memory');
    is($node->sqlstate('SELECT count(pg_advisory_xact_lock(n)) FROM generate_series(1, 1000000) AS n'),
        '53200', "$run: the lock table overflows");
    my $id = next_id($node);
    cmp_ok($id, '>', $highest, "$run: IDs flow");
    is(status_of($node, 'state'), 'ready', "$run: and another backend finds the same shared memory");
    $highest = $id;
}
SKIP: {
    skip 'the main segment is not used, or not certain to be full', 1 if $node->pg_version >= 17 || $ENV{IDGEN_PRELOAD};
    ok(-s $node->data_dir . '/pg_dynshmem/idgen', 'the main segment really was full');
}

done_testing;
