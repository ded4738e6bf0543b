# The keeper's life: it starts on demand, comes back, and is in nobody's way.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use LoopbackProxy;
use PostgreSQL::Test::Utils qw(run_log);
use Test::More;

my $registry = new_registry('registry');
my $proxy    = LoopbackProxy->new($registry);
my $server   = new_generator('server', $proxy, ttl => '60s', conf => 'restart_after_crash = on');

is(keeper_of($server), q{}, 'there is no keeper before the first call');
$server->sql('CREATE DATABASE first');
$server->sql('BEGIN; CREATE EXTENSION idgen; SELECT next_snowflake(); COMMIT', 'first');
is(issuing_worker($server), 0, 'a transaction that creates the extension can get the grant');
my $keeper = keeper_of($server);
is($keeper, status_of($server, 'keeper_pid'), 'one keeper serves all databases');

is($server->sqlstate('CREATE DATABASE copied TEMPLATE first'), '00000', 'it blocks no template copy');
is($server->sqlstate('DROP DATABASE first'), '00000', 'nor the drop of the database that started it');
is($registry->sqlstate('CREATE DATABASE copied TEMPLATE postgres', 'template1'), '00000',
    'nor a copy of the registry');

for my $signal (qw(pg_terminate_backend pg_cancel_backend)) {
    $server->sql("SELECT $signal($keeper)");
    $keeper = wait_until('a new keeper runs', sub { my $pid = keeper_of($server); $pid ne $keeper && $pid });
    await_renewal($registry, 0);
    is(issuing_worker($server), 0, "after $signal() it comes back unasked, and keeps the lease");
}

kill 'KILL', $keeper;
$server->wait_for_log(qr/reinitializing/x);
is(await_worker($server), 1, 'after a crash of the keeper the server is a new holder');
# The postmaster and the call each start one, and the second shows until it finds the post taken.
ok(wait_until('one keeper is left', sub { keeper_of($server) =~ /\A\d+\z/x }), 'with one keeper');

reconfigure($server, 'idgen.lease_ttl' => '1h');
await_renewal($registry, 1);
is(lease_of($registry, 1, q{valid_until - renewed_at <= '60 s'}), 't', 'the registry caps the lease');
reconfigure($registry, 'idgen.lease_ttl' => '1h');
ok($server->wait_for(q{SELECT lease_time_left > '50 min' FROM idgen.status}), 'a reload lengthens it');

$proxy->set_mode('hang');
$server->wait_for(q{SELECT count(*) > 0 FROM idgen.events WHERE kind = 'registry_failure'});
ok($server->stop('smart', fail_ok => 1), 'a registry that hangs blocks no shutdown');
$proxy->set_mode('pass');

$server->append_conf('postgresql.conf', 'max_worker_processes = 0');
$server->start;
like($server->error('SELECT next_snowflake()'), qr/SF008.*max_worker_processes/sx,
    'with no free worker slot, the error says so');
$server->stop;

reconfigure($registry, 'idgen.registry' => registry_string($registry));
my $own = issuing_worker($registry);
is(lease_of($registry, $own, 'holder LIKE $$registry %$$'), 't', 'a registry can lease from itself');
my $session = $registry->session;
$session->query_safe('SELECT next_snowflake()');
run_log([ qw(pg_ctl stop --mode=smart --no-wait -D), $registry->data_dir ]);
$registry->wait_for_log(qr/received\ smart\ shutdown/x);
like($session->query('SELECT next_snowflake()'), qr/\A\d+\z/x, 'its sessions issue during a smart shutdown');
$session->quit;
ok($registry->await_exit, 'which its own keeper does not block');

done_testing;
