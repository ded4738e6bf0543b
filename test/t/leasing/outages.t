# The clients stop when their lease ends, and return by themselves.
use strict;
use warnings;
use lib 'test/t/leasing';
use IdgenTest;
use LeasingTest qw(connected leasing_node none_twice url_of);
use LoopbackProxy;
use Test::More;

my $node    = leasing_node('main', 'worker_bits=3');
my $proxy   = LoopbackProxy->new($node);
my @clients = connected(url_of($proxy));
my @workers = map { $_->await_worker } @clients;
my $own     = 'SELECT next_snowflakes(1000)';
my @own_ids = $node->sql($own, 'app');

$proxy->set_mode('lose_replies');
wait_until('replies are lost', sub { $proxy->lost_replies >= 4 });
$proxy->set_mode('pass');
my $ends = $node->sql('SELECT max(valid_until) FROM idgen.lease', 'app');
$node->wait_for("SELECT count(*) = 2 FROM idgen.lease WHERE source = 'registry' AND valid_until > '$ends'::timestamptz + '1 s'", 'app');
is_deeply([ map { $_->await_worker } @clients ], \@workers, 'lost replies cost no lease');
is($node->sql(q{SELECT count(*) FROM idgen.lease WHERE source = 'registry'}, 'app'), 2, 'and no number');

$proxy->set_mode('hang');
is($_->await_error, 'SF005 retry', "$_->{name} stops when its lease ends") for @clients;
$proxy->set_mode('pass');
is_deeply([ map { $_->await_worker } @clients ], \@workers, 'both leave a connection that hangs');

$node->crash;
is(scalar($_->ids('next 100')), 100, "$_->{name} issues while the registry is down") for @clients;
$_->await_error for @clients;
$node->start;
is_deeply([ map { $_->await_worker } @clients ], \@workers, 'and again when it is back');
push @own_ids, $node->sql($own, 'app');

# While they are paused, others get their numbers.
$_->signal('STOP') for @clients;
$node->wait_for(q{SELECT max(valid_until) + '3.1 s' < now() FROM idgen.lease}, 'app');
my @heirs = connected(url_of($node));
is_deeply([ sort map { $_->await_worker } @heirs ], [ sort @workers ], 'their numbers pass to others');
$_->signal('CONT') for @clients;
for my $client (@clients) {
    my $worker = $client->await_worker;
    ok(!grep({ $_ == $worker } @workers), "$client->{name} wakes, and issues only under a new number");
}
$_->ids('next 1000') for @heirs;
none_twice(map { split /\n/x } @own_ids);
$_->finish for @clients, @heirs;

done_testing;
