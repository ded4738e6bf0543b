# Which number a server gets from the registry.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use Test::More;

my $registry = new_registry('registry', layout => 'twitter');
my $server   = new_generator('server', $registry, layout => 'twitter', ttl => '60s');
my @copies   = copies_of($server, qw(copy_1 copy_2));
my $standby  = new_standby('standby', $server);

is(status_of($server, 'state, healthy, lease_source, keeper_pid'), 'idle|t|registry|',
    'a server that has not been asked for an ID claims nothing');
is_deeply([ map { issuing_worker($_) } $server, @copies, $standby ], [ 0 .. 3 ],
    'a server, two copies of its disk and its standby get 0 to 3');
like(lease_of($registry, 0, 'holder'), qr/\Aserver\ [(].+:\d+[)]\z/x,
    'idgen.lease names the holder');
is(status_of($standby, 'worker, state, healthy'), '3|ready|t', 'the standby is healthy');
is($server->sql('BEGIN READ ONLY; SELECT (snowflake_decode(next_snowflake())).worker; COMMIT'), 0,
    'a read-only transaction issues under the lease of its server');
is($server->sql('SELECT count(*) FROM idgen.lease'), 0, 'no local lease is taken');

$server->sql('CREATE DATABASE second');
$server->sql(q{CREATE EXTENSION idgen; SELECT idgen.configure('twitter')}, 'second');
is(issuing_worker($server, 'second'), 0, 'the databases of a server share its number');

$server->sql('CREATE DATABASE other_layout');
$server->sql('CREATE EXTENSION idgen', 'other_layout');
is($server->sqlstate('SELECT next_snowflake()', 'other_layout'), 'SN002', 'unless their layout differs');
$server->restart;
like($server->error('SELECT next_snowflake()', 'other_layout'), qr/SN002.*epoch=2010-11-04.*epoch=2026-01-01/sx,
    'the registry refuses another layout, and both are named');
is($server->sql('SELECT state, healthy FROM idgen.status', 'other_layout'), 'layout_mismatch|f',
    'idgen.status says so');
is($server->sqlstate('SELECT next_snowflake()'), '00000', 'which does not stop the other databases');

my $last_id = $standby->sql('SELECT next_snowflake()');
$standby->promote;
is($standby->sql("SELECT id > $last_id, (snowflake_decode(id)).worker FROM next_snowflake() AS id"), 't|3',
    'a promoted standby keeps its number');

my ($mover, $rival) = @copies;
$last_id = $mover->sql('SELECT next_snowflake()');
reconfigure($mover, 'idgen.datacenter' => 2);
is($mover->sql("SELECT id > $last_id, (snowflake_decode(id)).worker FROM next_snowflake() AS id"), 't|64',
    'a reload moves a server into its datacenter, with later IDs');
is(lease_of($registry, 1, 'token_hash IS NULL'), 't', 'the old number is given back');

reconfigure($mover, 'idgen.worker_id' => 70);
is(issuing_worker($mover), 70, 'idgen.worker_id claims that number');
reconfigure($rival, 'idgen.worker_id' => 70);
like($rival->error('SELECT next_snowflake()'), qr/SF006.*Worker\ number\ 70\ is\ taken.*free\ at\ \d{4}-/sx,
    'it is not taken from a live holder');
is(status_of($rival, 'state, healthy'), 'no_free_worker|f', 'idgen.status says so');
is(issuing_worker($mover), 70, 'the holder goes on');
$mover->stop;
is(await_worker($rival), 70, 'the number passes on once its holder has stopped');

reconfigure($rival, 'idgen.datacenter' => 3);
like($rival->error('SELECT next_snowflake()'), qr/SN001.*between\ 96\ and\ 127/sx,
    'a number outside the datacenter is refused');
$registry->sql(sprintf 'SELECT (%s) FROM generate_series(96, 127) AS n',
    claim_sql(q{'60 s', worker_id => n}));
reconfigure($rival, 'idgen.worker_id' => q{});
like($rival->error('SELECT next_snowflake()'), qr/SF006.*All\ 32\ worker\ numbers.*next\ is\ free\ at\ \d{4}-/sx,
    'a full datacenter is not left, and the error says when a number frees');

for my $twin ($server, $mover) {
    $twin->stop;
    $twin->append_conf('postgresql.conf', "idgen.worker_id = ''\nidgen.datacenter = ''");
    $twin->start_with('fixed_random');
}
is($server->sql('SELECT gen_random_uuid()'), $mover->sql('SELECT gen_random_uuid()'),
    'two servers draw the same random numbers');
isnt(issuing_worker($server), issuing_worker($mover), 'and are still two holders');

done_testing;
