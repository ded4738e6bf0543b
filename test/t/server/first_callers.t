# A database's first callers neither wait on nor break each other.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use Test::More;

my $node = new_node('main');
my $call = 'SELECT (snowflake_decode(next_snowflake())).worker';

sub share_one_number {
    my ($database, $name, @workers) = @_;
    my $rows = $node->sql('SELECT worker FROM idgen.lease', $database);
    return is_deeply(\@workers, [ ($rows) x @workers ], "$name: one worker number, and one lease row");
}

# Each call returns while the other's transaction is open, and both snapshots predate the claim.
for my $level ('READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE') {
    my $database = new_database($node, lc $level =~ tr/ /_/r);
    my @sessions = map { $node->session($database) } 1, 2;
    $_->query_safe("BEGIN ISOLATION LEVEL $level; SELECT 1") for @sessions;
    my @workers = map { $_->query_safe($call) } @sessions;
    $_->query_safe('COMMIT') for reverse @sessions;
    $_->quit for @sessions;
    share_one_number($database, $level, @workers);
}

my $undone = new_database($node, 'undone');
my @undone = split /\n/x, $node->sql("BEGIN; SAVEPOINT s; $call; ROLLBACK TO s; $call; ROLLBACK", $undone);
share_one_number($undone, 'rolled-back savepoint', @undone, $node->sql($call, $undone));

my $prepared = new_database($node, 'prepared');
my $first    = $node->sql("BEGIN; $call; PREPARE TRANSACTION 'first'", $prepared);
is($node->sql(q{SELECT count(*) FROM pg_locks WHERE pid IS NULL AND locktype <> 'transactionid'}),
    0, 'a prepared first caller keeps no lock of idgen');
my $second = $node->sql($call, $prepared);
$node->restart;
my $third = $node->sql($call, $prepared);
$node->sql(q{ROLLBACK PREPARED 'first'}, $prepared);
share_one_number($prepared, 'prepared transaction', $first, $second, $third, $node->sql($call, $prepared));

# All set off together, on a server that has not yet set up its shared memory.
my $crowded = new_database($node, 'crowded');
$node->restart;
my $gate = $node->session($crowded);
$gate->query_safe('SELECT pg_advisory_lock(1)');
my @jobs = map { start_job($node, "caller$_", <<~"SQL", $crowded) } 1 .. 8;
    BEGIN ISOLATION LEVEL SERIALIZABLE;
    SELECT FROM pg_advisory_lock_shared(1);
    $call;
    COMMIT;
    SQL
$node->wait_for('SELECT count(*) = 8 FROM pg_locks WHERE NOT granted');
$gate->quit;
share_one_number($crowded, 'eight at once', map { finish_job($_) =~ s/\A\n//rx } @jobs);

done_testing;
