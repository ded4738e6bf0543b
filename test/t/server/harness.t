# The tools that the other tests rely on do what they claim.
use strict;
use warnings;
use IdgenTest;
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my $node = new_node('main', faketime => 1);
my $now  = 'SELECT extract(epoch FROM clock_timestamp())';

my $major = $node->sql(q{SELECT current_setting('server_version_num')::int / 10000});
like((run_command([ $ENV{PG_CONFIG}, '--version' ]))[0],
    qr/\APostgreSQL\ $major\D/x, 'the server is the one that PG_CONFIG names');
is($node->sqlstate('SELECT 1/0'), '22012', 'sqlstate reports an error');
is($node->sqlstate('SELECT 1'),   '00000', 'and success');

my $session = $node->session;
$node->freeze_clock(1_800_000_000.123);
is($session->query($now), '1800000000.123000', 'an open session sees a frozen clock');
$node->step_clock(-0.08);
is($session->query($now), '1800000000.043000', 'and a step of it');
$session->quit;

$node->restart;
is($node->sql($now), '1800000000.043000', 'it stays frozen across a restart');

reconfigure($node, work_mem => '2048kB', lock_timeout => '60s');
is($node->sql('SHOW work_mem; SHOW lock_timeout'), "2MB\n1min", 'a reload is awaited while the clock stands still');

$node->set_clock(-3600);
$node->crash;
$node->start;
cmp_ok($node->sql($now), '<', time - 3599, 'after a crash the server starts an hour back');
ok($node->log_contains(qr/automatic\ recovery\ in\ progress/x), 'and recovers');

my $standby = new_standby('standby', $node);
is($standby->sqlstate(q{LOAD 'idgen'}), '00000', 'a standby finds the library');

my $identifier = 'SELECT system_identifier FROM pg_control_system()';
isnt(new_node('other')->sql($identifier), $node->sql($identifier), 'two new nodes are unrelated servers');

done_testing;
