# A connection string with several hosts, of which some are no use.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use LoopbackProxy;
use Test::More;

my $registry = new_registry('registry');
my $standby  = new_standby('standby', $registry);
my ($hanging, $vanished, $closing) = map { LoopbackProxy->new($registry) } 1 .. 3;
$closing->set_mode('hang_up');
$hanging->set_mode('hang');
$vanished->set_mode('vanish');
my $server = new_generator('server', registry_string($standby, $registry), ttl => '60s');

sub failures {
    return $server->sql(q{SELECT coalesce(sum(1 + repeats), 0) FROM idgen.events WHERE kind = 'registry_failure'});
}

sub restart_with {
    my (@hosts) = @_;
    $server->append_conf('postgresql.conf', sprintf q{idgen.registry = '%s'}, registry_string(@hosts));
    return $server->restart;
}

is(issuing_worker($server), 0, 'a standby in the list is passed over');

restart_with($hanging, $registry);
my $worker = await_worker($server);
is(failures(), 1, 'a first host that hangs costs one try');
$server->reload;
await_renewal($registry, $worker);
is(failures(), 1, 'and is not tried first again');

restart_with($standby, $standby, $vanished, $registry);
await_worker($server);
is(failures(), 1, 'so does a host further down whose packets vanish');

restart_with($standby, $closing, $registry);
await_worker($server);
is(failures(), 1, 'and one that hangs up, at which libpq gives up the whole list');

# A leader that has been cut off from its synchronous standby still lets clients in.
my $deposed = new_registry('deposed');
require_standby($deposed, 'nobody');
$server->append_conf('postgresql.conf', q{idgen.lease_ttl = '12s'});    # a third of it is the wait
restart_with($standby, $deposed, $registry);
$worker = await_worker($server);
is(lease_of($registry, $worker, 'token_hash IS NOT NULL'), 't', 'a host whose commits hang is left');
is(failures(), 1, 'after one try');

done_testing;
