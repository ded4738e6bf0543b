# What a restart or a shutdown must not lead to: a repeated ID, a right clock that is blamed, a hang.
use strict;
use warnings;
use FleetTest;
use GeneratorTest;
use IdgenTest;
use PostgreSQL::Test::Utils qw(slurp_file system_or_bail);
use Test::More;

my $node = new_node('main', faketime => 1, conf => 'idgen.worker_id = 1');
new_database($node, $_, 'tick=1s time_bits=32') for qw(one other);

# The ID of a call that has to wait until the stopped clock has moved on by that many seconds.
sub id_after_wait {
    my ($database, $seconds) = @_;
    my $job = start_job($node, 'caller', 'SELECT next_snowflake()', $database);
    wait_until('the call waits or ends', sub {
            $job->{run}->pump_nb;
            $job->{stdout} || $job->{stderr} || $node->sql('SELECT clock_waits + sequence_waits FROM idgen.status', $database);
    });
    $node->step_clock($seconds);
    return finish_job($job);
}

$node->freeze_clock(int $node->clock);
my $first = id_after_wait('one', 1);
$node->restart;
cmp_ok(id_after_wait('other', 1), '>', $first, 'two databases with one number do not share a tick over a restart');

my $before = $node->sql(q{SET idgen.checkpoint_window = '20s'; SELECT next_snowflake()});
$node->sql('CREATE DATABASE restored');
system_or_bail('sh', '-c', 'pg_dump "$1" | psql -Xq -o /dev/null "$2"', 'sh', map { $node->connstr($_) } qw(postgres restored));
$node->restart;
for my $database (qw(postgres restored)) {
    $node->step_clock(-1);
    is($node->sqlstate('SELECT next_snowflake()', $database), 'SF002', "$database: a clock that is behind is still refused");
    $node->step_clock(1);
    like(my $id = id_after_wait($database, 20), qr/\A\d+\z/x, "$database: a checkpoint of a wider window is waited for");
    cmp_ok($id, '>', $before, "$database: and IDs go on upward");
    $node->step_clock(-20);
    $node->restart;
}
$node->stop;

my $registry = new_registry('registry');
my $member   = new_generator('member', $registry, conf => "max_worker_processes = 1\nmax_logical_replication_workers = 0");
for my $start (1 .. 5) {
    $member->stop;
    $member->start_with('signal_at_exit');
    is($member->sqlstate('SELECT next_snowflake()'), '00000', "start $start: one worker slot is enough for a registry");
}
$member->stop;
like(slurp_file($member->logfile), qr/idgen\ $_\ outlived\ the\ signal/x, "a shutdown while the $_ exits is harmless")
  for 'settings.reader', 'keeper';

done_testing;
