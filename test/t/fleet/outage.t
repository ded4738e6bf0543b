# The registry is down, hangs, is cut off, or loses its replies.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use FleetLoad;
use LoopbackProxy;
use Test::More;

my $registry = new_registry('registry');
my %proxies  = map { $_ => LoopbackProxy->new($registry) } qw(hang vanish);
my %servers  = map { $_ => new_generator($_, $proxies{$_}) } keys %proxies;
$servers{down} = new_generator('down', $registry);
my $patient = new_generator('patient', $registry, ttl => '60s');
my @faults  = sort keys %servers;
my %workers = map { $_ => await_worker($servers{$_}) } @faults;

my %renewals;
ok( wait_until('four grants fall within one lease', sub {
            $renewals{ lease_of($registry, $workers{down}, 'extract(epoch FROM renewed_at)') } = 1;
            my @times = sort { $b <=> $a } keys %renewals;
            return @times >= 4 && $times[0] - $times[3] < 5;
    }),
    'the keeper renews three times within a lease');

my $load = FleetLoad->start(@servers{@faults}, $patient);
$load->await_progress;
$proxies{$_}->set_mode($_) for keys %proxies;
$registry->stop;

$patient->wait_for(q{SELECT count(*) > 0 FROM idgen.events WHERE kind = 'registry_failure'});
$load->await_progress($patient);
is(status_of($patient, 'state, healthy'), 'ready|t', 'IDs flow while the lease lasts');

for my $fault (@faults) {
    my $server = $servers{$fault};
    my $cause  = $fault eq 'down' ? qr/connection\ to\ server/x : qr/no\ answer\ from\ 127.0.0.1/x;
    my $error  = await_sqlstate($server, 'SF005');
    like($error, qr/The\ lease\ ended\ at\ .*$cause/sx, "$fault: then calls fail, and say why");
    my ($end) = $error =~ /ended\ at\ (.*?[+]00)/x;
    is($server->sql("SELECT snowflake_timestamp(max(id)) < '$end' FROM issued"), 't',
        "$fault: no ID lies past the lease");
    is(status_of($server, 'state, lease_time_left, idgen.healthy()'), 'no_lease|00:00:00|f',
        "$fault: idgen.status and idgen.healthy() say so");
    is($server->sql('SELECT count(*) FROM idgen.lease'), 0, "$fault: there is no fallback to a local lease");
}

$registry->start;
$_->set_mode('pass') for values %proxies;
$load->await_progress;
for my $fault (@faults) {
    is(await_worker($servers{$fault}), $workers{$fault}, "$fault: service returns by itself, under the old number");
    is($servers{$fault}->sql(q{SELECT count(*) > 0 FROM idgen.events WHERE kind = 'lease_restored'}), 't',
        "$fault: with an alert");
}
is(is_unique($load, 'no ID is repeated')->{refusals}, 'SF005', 'and there was no other refusal');
is($patient->sql('SELECT count(*) FROM refused'), 0, 'the default lease outlasted the outage');
$_->stop for $patient, $servers{down}, $servers{vanish};

my ($server, $proxy) = ($servers{hang}, $proxies{hang});
reconfigure($server, 'idgen.lease_ttl' => '30s');
$server->wait_for(q{SELECT lease_time_left > '10 s' FROM idgen.status});
$proxy->set_mode('lose_replies');
wait_until('the replies to two renewals are lost', sub { $proxy->lost_replies >= 2 });
$proxy->set_mode('pass');
await_renewal($registry, $workers{hang});
is(issuing_worker($server), $workers{hang}, 'a lost reply to a renewal costs no lease');
is($server->sql(q{SELECT count(*) FROM idgen.events WHERE kind = 'lease_lost'}), 0, 'not even for a moment');

$proxy->set_mode('hang');
$server->restart;
my $restarted_at = $registry->sql('SELECT now()');
is($server->sqlstate('SELECT next_snowflake()'), 'SF005', 'the first call gives up on a registry that hangs');

my $lost = $proxy->lost_replies;
$proxy->set_mode('lose_replies');
wait_until('the replies to three claims are lost', sub { $proxy->lost_replies >= $lost + 3 });
$proxy->set_mode('pass');
my $worker = await_worker($server);
is($registry->sql("SELECT worker FROM idgen.lease WHERE valid_from > '$restarted_at'"), $worker,
    'lost replies to a claim use up no number');

done_testing;
