# A registry that answers, but warns, is slow, is bloated, or is not yet replicating synchronously.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use Test::More;

my $registry = new_registry('registry', conf => qq{fsync = on\nautovacuum = off\nidgen.drift_warnings = '50ms'});
my $server   = new_generator('server', $registry, ttl => '60s');

sub alerts {
    my ($node, $kind) = @_;
    return $node->sql("SELECT count(*) FROM idgen.events WHERE kind = '$kind'");
}

# A preloaded library has warned once, at the start.
like(($registry->psql('postgres', 'SELECT idgen.layout()'))[2], qr/WARNING.*drift_warnings/x,
    'a misspelt setting warns every session of the registry')
  if !$ENV{IDGEN_PRELOAD};
is($server->sqlstate('SELECT next_snowflake()'), '00000', 'which stops no server');

$_->stop for $server, $registry;
$registry->adjust_conf('postgresql.conf', 'idgen.drift_warnings', undef);
$registry->start_with('slow_fdatasync');
$server->start;
my $worker = await_worker($server);
write_file($registry->data_dir . '/flush_ms', 3200);
my $end  = 'now() + lease_time_left';
my $past = status_of($server, "$end + '1 s'");
$server->reload;    # renews at once
wait_until('a renewal ends', sub { status_of($server, "$end > '$past'") eq 't' || alerts($server, 'registry_failure') });
is(alerts($server, 'registry_failure'), 0, 'a renewal may take a third of the lease');
write_file($registry->data_dir . '/flush_ms', 0);
$server->stop;

$registry->sql(claim_sql());
is(alerts($registry, 'registry_bloated'), 0, 'a small table raises no alert');
# As many dead rows as hours of renewals leave while a snapshot is open.
$registry->sql(<<~"SQL");
    BEGIN;
    INSERT INTO idgen.lease SELECT lease.* FROM idgen.lease, generate_series(1, 200000) WHERE worker = $worker;
    ROLLBACK;
    SQL
$registry->sql(claim_sql());
like($registry->sql(q{SELECT message FROM idgen.events WHERE kind = 'registry_bloated'}),
    qr/grown\ to\ \d+\ MB.*VACUUM\ FULL/x, 'dead rows raise one that names the remedy');

# Commits wait for a standby only once the checkpointer has reloaded, which a checkpoint can delay.
my $checkpointer = $registry->sql(q{SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'});
kill 'STOP', $checkpointer;
reconfigure($registry, 'idgen.synchronous_registry' => 'on', synchronous_standby_names => 'nobody');
my $outcome = $registry->error(claim_sql());
kill 'CONT', $checkpointer;
like($outcome, qr/SF009.*has\ not\ taken\ effect/sx, 'there is no grant before synchronous replication has begun');

done_testing;
