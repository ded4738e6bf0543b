# Claims are frozen rows, and the checkpoint is written straight into its page. PostgreSQL's own
# checkers find both sound, on the primary, in replay, and after the writer has rolled back.
use strict;
use warnings;
use File::Basename qw(dirname);
use IdgenTest;
use RoutineTest;
use Test::More;

my $STATE = 'SELECT worker, source, valid_from FROM idgen.lease ORDER BY 1, 2; SELECT last_value FROM idgen.checkpoint';

sub sound_ok {
    my ($name, $node) = @_;
    is($node->sql(<<~'SQL'), q{}, "$name: amcheck and pg_visibility find nothing");
        SELECT msg FROM unnest('{idgen.lease, idgen.stored_layout, idgen.checkpoint, idgen.seal_shape}'::regclass[]) AS r,
                        verify_heapam(r);
        SELECT pg_check_frozen('idgen.lease') UNION ALL SELECT pg_check_visible('idgen.lease');
        SQL
    return;
}

my $primary = new_shop('primary', init => { extra => ['--data-checksums'] },
    conf => "wal_consistency_checking = 'heap, heap2, sequence'\nautovacuum = off");
$primary->sql('CREATE EXTENSION amcheck; CREATE EXTENSION pg_visibility');
my $standby = new_replica('standby', $primary);

my $writer = $primary->session;
$writer->query_safe('BEGIN; SELECT next_snowflake()');
$primary->wait_for_catchup($standby, 'replay', $primary->lsn('flush'));
is($_->sql('SELECT count(*) FROM idgen.lease'), 1, $_->name . ' sees the claim of an open transaction')
  for $primary, $standby;
is($primary->error('SET lock_timeout = 100; VACUUM FULL idgen.lease; VACUUM (FREEZE) idgen.lease'),
    q{}, 'which holds no lock on the table');
sound_ok('in progress', $primary);
$writer->query_safe('ROLLBACK');

my %endings = (
    'a rollback'           => 'BEGIN; %s; ROLLBACK',
    'a savepoint'          => 'BEGIN; SAVEPOINT s; %s; ROLLBACK TO s; COMMIT',
    'a prepared rollback'  => q{BEGIN; %s; PREPARE TRANSACTION 'p'; ROLLBACK PREPARED 'p'},
);
for my $ending (sort keys %endings) {
    my $worker = $primary->sql(sprintf $endings{$ending}, 'SELECT idgen.retire_worker()');
    for my $vacuum ('VACUUM', 'VACUUM (FREEZE)', 'VACUUM FULL') {
        sound_ok("$ending, before $vacuum", $primary);
        $primary->sql("$vacuum idgen.lease");
    }
    is($primary->sql("SELECT source FROM idgen.lease WHERE worker = $worker"), 'local', "a claim outlives $ending");
    $primary->sql('VACUUM idgen.lease');
}

my $worker = $writer->query_safe('BEGIN; SELECT idgen.retire_worker()');
my $state  = $primary->sql($STATE);
$primary->crash;
$writer->{run}->kill_kill;
$primary->start;
is($primary->sql($STATE), $state, 'and a crash in its transaction');
sound_ok('after crash recovery', $primary);
is(place_orders($primary)->{worker}, $worker, 'whose number is kept');
$primary->wait_for_catchup($standby);
is($standby->sql($STATE), $primary->sql($STATE), 'a standby has replayed the same, page for page');
sound_ok('standby', $standby);
$standby->stop;

# Two transactions that have seen neither the claim nor each other, of which one writes the claim.
for my $level ('REPEATABLE READ', 'SERIALIZABLE') {
    $primary->sql('DROP DATABASE IF EXISTS isolated; CREATE DATABASE isolated');
    open_shop($primary, 'isolated');
    my @sessions = map { $primary->session('isolated') } 1, 2;
    $_->query_safe("BEGIN ISOLATION LEVEL $level; SELECT idgen.layout()") for @sessions;
    $_->query_safe('INSERT INTO orders SELECT FROM pg_sleep(0.3)')        for @sessions;
    is($primary->sql(q{SELECT count(*) FROM pg_locks WHERE mode = 'SIReadLock'}), 0, "$level: no predicate lock");
    $_->query_safe('COMMIT') for reverse @sessions;
    $_->quit for @sessions;
    is($primary->sql('SELECT count(*), (SELECT count(*) FROM idgen.lease) FROM orders', 'isolated'),
        '2|1', "$level: both commit, under one claim");
}

SKIP: {
    my $bare = new_replica('bare', $primary, bindir => dirname($ENV{PG_CONFIG}));
    skip 'idgen is installed in this PostgreSQL itself', 5 if $bare->sqlstate(q{LOAD 'idgen'}) ne '58P01';
    $primary->sql('SELECT idgen.retire_worker()');
    my $orders = place_orders($primary);
    $primary->wait_for_catchup($bare);
    is($bare->sql($STATE), $primary->sql($STATE), 'a standby without the library replays everything');
    $bare->promote;
    is($bare->sql('SELECT max(id) FROM orders'), $orders->{high}, 'and can be promoted');
    my $equipped = new_replica('equipped', $bare);
    $equipped->promote;
    succeeds_ok('its successor with the library', $orders, $equipped);
}

# Relations that a transaction has created skip the WAL here until it commits.
my $minimal = new_shop('minimal', empty => 1, conf => "wal_level = minimal\nmax_wal_senders = 0");
for my $threshold ('0', '2MB') {
    $minimal->sql(sprintf <<~'SQL', $threshold, shop_layout(), shop_schema());
        DROP EXTENSION IF EXISTS idgen CASCADE;
        DROP TABLE IF EXISTS orders;
        SET wal_skip_threshold = '%s';
        BEGIN;
        CREATE EXTENSION idgen;
        SELECT idgen.configure('%s');
        %s
        INSERT INTO orders DEFAULT VALUES;
        COMMIT;
        SQL
    $state = $minimal->sql($STATE);
    $minimal->crash;
    $minimal->start;
    is($minimal->sql($STATE), $state, "wal_level = minimal, threshold $threshold: a crash loses nothing");
    guards_checkpoint_ok("wal_level = minimal, threshold $threshold", $minimal);
}

done_testing;
