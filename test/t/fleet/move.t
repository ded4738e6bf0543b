# The manual's steps for moving a running fleet onto a registry, and off it, under load.
use strict;
use warnings;
use FleetTest;
use GeneratorTest qw(alerts_in_log finish_job start_job);
use IdgenTest;
use FleetLoad;
use LoopbackProxy;
use Test::More;

my $registry = new_registry('registry');
my $first    = new_node('first', conf => 'idgen.worker_id = 2');
my @servers  = ($first, copies_of($first, qw(second third)));
# The registry would give the first server a number that the others still use.
reconfigure($servers[1], 'idgen.worker_id' => 0);
reconfigure($servers[2], 'idgen.worker_id' => q{});
my @numbers = map { issuing_worker($_) } @servers;
if (grep { $_ == $numbers[2] } 0, 2) {
    reconfigure($servers[2], 'idgen.worker_id' => $numbers[2] = 1);
}
my $load = FleetLoad->start(@servers);

sub on_each_server {
    my ($setting, $value_for) = @_;
    for my $server (@servers) {
        reconfigure($server, $setting => $value_for->($server));
        # The load's sessions may keep their permits for a quarter of a window, but a new one cannot.
        issuing_worker($server);
        $load->await_progress($server);
    }
    return;
}

sub pin_numbers {
    return on_each_server('idgen.worker_id', sub { status_of($_[0], 'worker') });
}

sub numbers_are_kept {
    my ($source, $name) = @_;
    return is_deeply([ map { status_of($_, 'worker, lease_source') } @servers ], [ map { "$_|$source" } @numbers ],
        $name);
}

$load->await_progress;
pin_numbers();
on_each_server('idgen.registry', sub { registry_string($registry) });
is($registry->sql('SELECT count(*) FROM idgen.lease WHERE valid_until > now()'), 3, 'every server is listed');
on_each_server('idgen.worker_id', sub { q{} });
numbers_are_kept('registry', 'the fleet is on the registry, and each server has kept its number');

pin_numbers();
on_each_server('idgen.registry', sub { q{} });
numbers_are_kept('configured', 'and off it again');

is(is_unique($load, 'no ID is repeated')->{refusals}, q{}, 'no call failed');

my $proxy = LoopbackProxy->new($registry);
$proxy->set_mode('hang');
wait_until('the keeper has ended', sub { !keeper_of($first) });
reconfigure($first, 'idgen.registry' => registry_string($proxy));
my $caller = start_job($first, 'caller', 'SELECT (snowflake_decode(next_snowflake())).worker');
wait_until('the call has started a keeper', sub { keeper_of($first) });
reconfigure($first, 'idgen.registry' => q{});
is(finish_job($caller), 2, 'a call that waits for a grant follows a reload');

is(alerts_in_log($first, 'registry_left'), 0, 'leaving by the steps raises no alert');
my $careless = new_generator('careless', $registry);
await_worker($careless);
reconfigure($careless, 'idgen.registry' => q{});
await_worker($careless);
is(alerts_in_log($careless, 'registry_left'), 1, 'leaving without a number does');

done_testing;
