# What the clients do while nothing is wrong: layouts, threads, forks, clocks, pools and clear errors.
use strict;
use warnings;
use lib 'test/t/leasing';
use IdgenTest;
use IPC::Run    ();
use LeasingTest qw(connected leasing_node new_clients none_twice url_of);
use Test::More;

my $node = leasing_node('main');
my $url  = url_of($node);

sub is_rising {
    my ($ids, $count, $name) = @_;
    return is(1 + grep({ $ids->[$_] > $ids->[ $_ - 1 ] } 1 .. $#{$ids}), $count, $name);
}

my @clients = connected($url);
my $own     = $node->sql('SELECT next_snowflakes(20000)', 'app');
for my $client (@clients) {
    $client->ask('clock -60000');
    like($client->ask('next 1'), qr/\Aerror\ SF001/x, "$client->{name}: no ID lies before the lease");
    $client->ask('clock 0');
    is_rising([ $client->ids('next 20000') ], 20_000, "$client->{name}: IDs rise");
    is(scalar($client->ids('parallel 10000')), 40_000, "$client->{name}: threads make IDs at once");
    is_rising([ $client->ids('step -50') ], 200, "$client->{name}: a small step of the clock is waited out");
    like($client->ask('step -1500'), qr/\Aerror\ SF001\ retry/x, "$client->{name}: a large one is an error");
    $client->ask('clock 60000');
    like($client->ask('next 1'), qr/\Aerror\ SF00[57]\ retry/x, "$client->{name}: so is a time beyond the lease");
    $client->ask('clock 0');
    $client->await_worker;
}
my $python = $clients[1];
my $worker = $python->await_worker;
is(scalar($python->ids("fork $_")), 2000, "python: parent and child issue after a fork from $_") for qw(python C);
my $ends = $node->sql("SELECT valid_until FROM idgen.lease WHERE worker = $worker", 'app');
$node->wait_for("SELECT valid_until > '$ends'::timestamptz + '1 s' FROM idgen.lease WHERE worker = $worker", 'app');
is($python->await_worker, $worker, 'python: the parent keeps its lease');
none_twice(split /\n/x, $own);
ok($node->log_contains(qr/granted\ worker\ number\ $worker\ to\ "[^"]*python/x), 'the log says who got a number');

for my $client (@clients) {
    $worker = $client->await_worker;
    is($client->ask('close') . $client->ask('close'), 'okok', "$client->{name} closes");
    like($client->ask('next 1'), qr/\Aerror\ 08003\ stop/x, 'and issues no more');
    is($node->sql("SELECT valid_until < now() + '1 s' FROM idgen.lease WHERE worker = $worker", 'app'), 't', 'and gives its lease back');
}

my $number = 0;
for my $layout ('twitter', 'sonyflake', 'js53', 'epoch=1980-01-01 tick=300ms time_bits=40 worker_bits=3 sequence_bits=5') {
    my $database = 'layout' . ++$number;
    $node->sql("CREATE DATABASE $database OWNER app");
    $node->sql("CREATE EXTENSION idgen; SELECT idgen.configure('$layout')", $database);
    for my $client (@clients) {
        $client->ask('connect ' . $url =~ s/app\z/$database/rx);
        my $count = $layout =~ /300ms/x ? 70 : 600;
        my @ids   = $client->ids("next $count");
        is_rising(\@ids, $count, "$client->{name}, $layout: IDs rise through full ticks");
        my @keys = (@ids[ 0, -1 ], -1, 5, 2**31 - 1, 2**31, 2**31 + 12_345, 15_099_494_399_999, 15_099_494_400_000);
        is(join("\n", map { $client->ask("decode $_") } @keys), $node->sql(<<~"SQL", $database), 'and decode as in SQL');
            SELECT coalesce(nullif(concat_ws(' ', (extract(epoch FROM created_at) * 1000)::bigint, worker, sequence, datacenter, machine), ''), 'null')
            FROM unnest('{@{[ join q{,}, @keys ]}}'::bigint[]) id, snowflake_decode(id)
            SQL
        is($node->sql("SELECT snowflake_timestamp($ids[-1]) BETWEEN now() - interval '1 min' AND now()", $database), 't', 'as the present time');
        $client->ask('close');
    }
    none_twice();
}

$node->sql('CREATE ROLE guest LOGIN');
for my $client (@clients) {
    like($client->ask("connect $_->[0]"), qr/\Aerror\ $_->[1](?!.*ecret)/x, "$client->{name}: $_->[2]")
      for [ 'secret', 'SN001\ stop', 'no URL' ], [ 'postgres://app:secret@127.0.0.1:x/app', 'SN001\ stop', 'a bad port' ],
      [ 'postgres://app:s/ecret@127.0.0.1/app', 'SN001\ stop', 'a password that is not encoded' ],
      [ 'postgres://app:secret@127.0.0.1:' . PostgreSQL::Test::Cluster::get_free_port() . '/app', 'SF005\ retry', 'no server' ],
      [ $url =~ s/app\z/nowhere/rx,  'SN007\ stop(?=.*nowhere)',          'no such database' ],
      [ $url =~ s/app\z/postgres/rx, 'SN007\ stop(?=.*CREATE\ EXTENSION)', 'no extension' ],
      [ $url =~ s/app@/guest:secret@/rx, 'SN007\ stop(?=.*EXECUTE)',       'no right' ];
}
$node->sql('SET ROLE app; GRANT EXECUTE ON FUNCTION idgen.claim, idgen.renew, idgen.release TO guest', 'app');
is($_->ask('connect ' . $url =~ s/app@/guest@/rx), 'ok', "$_->{name}: the owner can let another role lease") for @clients;
ok($_->finish, "$_->{name} does not keep a finished program alive") for @clients;

my $pool_port = PostgreSQL::Test::Cluster::get_free_port();
my $settings  = write_file($node->basedir . '/pgbouncer.ini', <<~"INI");
    [databases]
    app = host=127.0.0.1 port=@{[ $node->port ]}
    [pgbouncer]
    pool_mode = transaction
    server_lifetime = 0
    listen_addr = 127.0.0.1
    listen_port = $pool_port
    unix_socket_dir = @{[ $node->host ]}
    auth_type = trust
    auth_file = @{[ write_file($node->basedir . '/users', qq{"app" ""\n}) ]}
    INI
my $pgbouncer = IPC::Run::start([ '/usr/sbin/pgbouncer', $settings ], '>&', $node->basedir . '/pgbouncer.log');
wait_until('PgBouncer listens', sub { -S $node->host . "/.s.PGSQL.$pool_port" });
for my $client (@clients = connected("postgres://app\@127.0.0.1:$pool_port/app")) {
    $worker = $client->await_worker;
    ok($node->wait_for("SELECT valid_until > valid_from + '7 s' FROM idgen.lease WHERE worker = $worker", 'app'),
        "$client->{name} renews through PgBouncer");
}
$_->finish for @clients;
$pgbouncer->kill_kill;

done_testing;
