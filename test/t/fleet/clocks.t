# Pauses and wrong clocks, under a registry.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use FleetLoad;
use Test::More;

my $registry = new_registry('registry');
my $server   = new_generator('server', $registry, faketime => 1);
my $heir     = new_generator('heir', $registry, ttl => '60s', conf => 'idgen.worker_id = 0');

is(await_worker($server), 0, 'a server holds number 0');
my $load = FleetLoad->start($server, $heir);
$load->await_progress($server);
my @paused    = ($server->postmaster_pid, $server->child_pids);
my $paused_at = $server->clock;
kill 'STOP', @paused;
my $inherited = eval { await_worker($heir) };
# It wakes as a virtual machine does, with a clock that has not moved.
$server->step_clock($paused_at - $server->clock);
kill 'CONT', @paused;
is($inherited, 0, 'it is paused past its lease, and the number goes to another');
like(await_sqlstate($server, 'SF007'), qr/holder's\ clock\ shows.*registry's/sx,
    'with a late clock it stops at the end of its grant, and the registry refuses it by name');
is(status_of($server, 'state, healthy'), 'clock_offset|f', 'idgen.status says so');
$server->set_clock(0);
is(await_worker($server), 1, 'with a true clock it gets another number');
$load->await_progress;
is_unique($load, 'it issued nothing that the new holder could');
my $inherited_at = lease_of($registry, 0, 'valid_from');
is($server->sql("SELECT count(*) FROM issued, snowflake_decode(id) WHERE worker = 0 AND created_at >= '$inherited_at'"),
    0, 'all its IDs under the old number lie before the new grant');
$heir->stop;

$server->append_conf('postgresql.conf', q{idgen.lease_ttl = '60s'});
$server->restart;
my $worker = await_worker($server);

for my $offset (0.5, -0.5) {
    $server->stop;
    $server->set_clock($offset);
    $server->start;
    $worker = await_worker($server);
    ok($server->wait_for(q{SELECT clock_drift BETWEEN '0.3 s' AND '0.51 s' FROM idgen.status}),
        "an offset of $offset s from the registry is admitted, and shows as drift");
    is(status_of($server, 'state, healthy'), 'ready|f', 'the server is not healthy');
    like($server->sql(q{SELECT message FROM idgen.events WHERE kind = 'clock_drift'}), qr/registry's\ clock/x,
        'and raises an alert');
}
reconfigure($server, 'idgen.drift_warning' => '1s');
is($server->sql('SELECT idgen.healthy()'), 't', 'unless idgen.drift_warning allows that much');

$server->set_clock(86_400);
is($server->sqlstate('SELECT next_snowflake()'), 'SF007', 'a clock that jumps past the lease issues nothing');
$server->set_clock(0);
is(await_worker($server), $worker, 'so service returns with the true time');

$server->set_clock(40);
is(issuing_worker($server), $worker, 'a jump within the lease issues IDs');
$registry->wait_for_log(qr/clock\ is\ too\ far/x, -s $registry->logfile);
$server->set_clock(0);
is($server->sqlstate('SELECT next_snowflake()'), 'SF001', 'and the true time is then behind them');
my $fresh = $server->sql('SELECT idgen.retire_worker()');
isnt($fresh, $worker, 'idgen.retire_worker() takes another number');
is(issuing_worker($server), $fresh, 'under which IDs flow at once');
is(lease_of($registry, $worker, q{token_hash IS NULL AND valid_until > now() + '10 s'}), 't',
    'the registry keeps the old number until its IDs are in the past');

reconfigure($server, 'idgen.registry' => q{}, 'idgen.worker_id' => $worker);
$server->restart;
is($server->sqlstate('SELECT next_snowflake()'), 'SF002', 'and so does the database, once it has left the registry');

done_testing;
