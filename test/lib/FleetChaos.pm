package FleetChaos;

# Three generators under load compete for four numbers while faults strike, in a seeded order.
use strict;
use warnings;
use parent 'Exporter';

use FleetLoad;
use FleetTest;
use IdgenTest;
use List::Util qw(shuffle);
use LoopbackProxy;
use Test::More;

our @EXPORT_OK = qw(survives_faults);

my ($registry, $load, %proxies, $failovers);

sub _connect {
    my ($server) = @_;
    $proxies{ $server->name } = LoopbackProxy->new($registry);
    return reconfigure($server, 'idgen.registry' => registry_string($proxies{ $server->name }));
}

sub _lose_replies {
    my ($server) = @_;
    my $proxy = $proxies{ $server->name };
    my $lost  = $proxy->lost_replies;
    $proxy->set_mode('lose_replies');
    wait_until('two replies are lost', sub { $proxy->lost_replies >= $lost + 2 });
    return $proxy->set_mode('pass');
}

# Until its number is free, and another server has claimed anew.
sub _cut_off {
    my ($server, @servers) = @_;
    my $name = $server->name;
    $proxies{$name}->set_mode('hang');
    $registry->wait_for("SELECT count(*) = 0 FROM idgen.lease WHERE holder LIKE '$name %' AND valid_until > now() - interval '3 s'");
    my ($rival) = grep { $_ != $server } @servers;
    $rival->restart;
    $load->await_progress($rival);
    return $proxies{$name}->set_mode('pass');
}

sub _fail_over {
    my (undef, @servers) = @_;
    my $standby = new_standby('registry_' . ++$failovers, $registry);
    $standby->stop;
    $load->await_progress;
    $registry->stop('immediate');
    $registry = $standby;
    $registry->start;
    $registry->promote;
    _connect($_) for @servers;
    return;
}

# Each takes its victim, and then all servers.
my %FAULTS = (
    crash          => sub { $_[0]->crash; $_[0]->start },
    restart        => sub { $_[0]->restart },
    retire         => sub { $_[0]->psql('postgres', 'SELECT idgen.retire_worker()') },
    keeper_ends    => sub { $_[0]->sql('SELECT pg_terminate_backend(keeper_pid) FROM idgen.status') },
    cut_off        => \&_cut_off,
    lost_replies   => \&_lose_replies,
    registry_crash => sub { $registry->crash; $registry->start },
    lossy_failover => \&_fail_over,
);

# Each round brings every fault once. Only at its end must all servers issue again.
sub survives_faults {
    my ($rounds) = @_;
    my $seed = $ENV{IDGEN_SEED} // 1;
    $registry = new_registry('registry', layout => 'worker_bits=2', conf => q{idgen.lease_ttl = '5s'});
    my $first   = new_generator('first', $registry, layout => 'worker_bits=2');
    my @servers = ($first, copies_of($first, qw(second third)));
    _connect($_) for @servers;
    $load = FleetLoad->start(@servers);
    $load->await_progress;

    srand $seed;
    my @schedule = map { [ map { [ $_, $servers[ rand @servers ] ] } shuffle sort keys %FAULTS ] } 1 .. $rounds;
    for my $round (@schedule) {
        for my $blow (@{$round}) {
            note("$blow->[0]: " . $blow->[1]->name);
            $FAULTS{ $blow->[0] }->($blow->[1], @servers);
        }
        $load->await_progress;
    }
    my $result = is_unique($load, "no ID is repeated in $rounds rounds of seed $seed");
    return like($result->{refusals}, qr/\A(?:SF\d{3}\ ?)*\z/x, 'every refusal says to retry');
}

1;
