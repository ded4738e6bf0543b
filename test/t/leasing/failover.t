# The clients follow a promotion, and trust no commit that the standby may lack.
use strict;
use warnings;
use lib 'test/t/leasing';
use FleetTest;
use IdgenTest;
use LeasingTest qw(connected leasing_node new_clients none_twice url_of);
use Test::More;

my $primary = leasing_node('primary');
my $standby = new_standby('standby', $primary);
my @clients = connected(url_of($standby, $primary));
$_->await_worker for @clients;
my @own_ids = $primary->sql('SELECT next_snowflakes(1000)', 'app');
$primary->wait_for_catchup($standby);

# Every commit now waits, and is cancelled. The renewals succeed on the primary, and must not count.
stop_streaming($standby);
require_standby($primary, 'standby');
my $last_counted = $primary->sql('SELECT max(valid_until) FROM idgen.lease', 'app');
for my $client (@clients) {
    wait_until(
        "$client->{name} stops",
        sub {
            $primary->sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'});
            die "$client->{name} goes on\n" if $primary->sql("SELECT now() > '$last_counted'::timestamptz + '5 s'") eq 't';
            return $client->ask('next 100') =~ /\Aerror/x;
        });
}
ok($primary->log_contains('canceling wait for synchronous replication'), 'a cancelled commit extends no lease');

$primary->crash;
$standby->promote;
my @after = map { $_->await_worker } @clients;
isnt($after[0], $after[1], 'both return on the promoted standby');
push @own_ids, $standby->sql('SELECT next_snowflakes(1000)', 'app');
for my $newcomer (new_clients()) {
    wait_until('claims are served', sub { $newcomer->ask('connect ' . url_of($primary, $standby)) eq 'ok' });
    my $worker = $newcomer->await_worker;
    ok(!grep({ $_ == $worker } @after), "$newcomer->{name}: a newcomer passes over the dead host, and gets another number");
    $newcomer->finish;
}
none_twice(map { split /\n/x } @own_ids);
$_->finish for @clients;

done_testing;
