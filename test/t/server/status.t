# idgen.status, idgen.events and idgen.healthy() on a server without a registry.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use Test::More;

my $node  = new_node('main', start => 0);
my $drift = write_file($node->basedir . '/drift', q{});
local $ENV{IDGEN_FAKE_DRIFT} = $drift;
$node->start_with('fake_adjtimex');
$node->sql('CREATE EXTENSION idgen; CREATE ROLE watcher IN ROLE pg_monitor');

is( status_of($node, 'worker, state, healthy, problem, lease_source, lease_time_left, checkpoint_lead, keeper_pid'),
    '|idle|t||local|||', 'before the first ID');
is( $node->sql(<<~'SQL'), "t\n0\n|0|f", 'reading takes no number, checkpoint or transaction ID');
    BEGIN;
    SELECT idgen.healthy() FROM idgen.status;
    SELECT count(*) FROM idgen.events;
    SELECT pg_current_xact_id_if_assigned(), (SELECT count(*) FROM idgen.lease), is_called FROM idgen.checkpoint;
    SQL
is($node->sqlstate(q{SELECT idgen.configure('epoch=2020-01-01')}), '00000', 'and leaves the layout open');

my $id = $node->sql(draw(20_000));
is( $node->sql(<<~"SQL"), 'ready|t|t|t|2089-09-06|t|0|0', 'pg_monitor reads it, in a read-only transaction');
    SET ROLE watcher;
    BEGIN READ ONLY;
    SELECT state, healthy, worker = (snowflake_decode($id)).worker, layout = idgen.layout(), layout_ends_at::date,
      checkpoint_lead <= interval '1 s', refusals, (SELECT count(*) FROM idgen.events)
    FROM idgen.status
    SQL

new_database($node, 'slow', 'tick=100ms sequence_bits=1');
$node->sql(draw(20), 'slow');
is(status_of($node, 'sequence_waits > 0', 'slow'), 't', 'waits for the next tick are counted');

is(status_of($node, 'clock_drift IS NULL, healthy'), 't|t', 'the drift of an unsynchronized clock is unknown, not zero');
write_file($drift, 16_000_000);
is(status_of($node, 'clock_drift IS NULL, healthy'), 't|t', 'and so is that of a clock whose daemon gives no estimate');
write_file($drift, 9000);
is(status_of($node, 'clock_drift, healthy'), '00:00:00.009|t', q{the kernel's estimate is shown});
write_file($drift, 11_000);
is(status_of($node, 'state, healthy, idgen.healthy()'), 'ready|f|f', 'above idgen.drift_warning the health check fails');
is($node->sqlstate('SELECT next_snowflake()', 'slow'), '00000', 'while IDs still flow');
is($node->sql(q{SET ROLE watcher; SELECT kind, database, message ~ '11.0 ms', repeats > 0 FROM idgen.events}),
    'clock_drift||t|t', 'with one event for all databases');
is(alerts_in_log($node, 'clock_drift'), 1, 'and one line in the log');
reconfigure($node, 'idgen.drift_warning', '20ms');
is($node->sql('SELECT idgen.healthy()'), 't', 'the threshold can be raised');

my $holder = $node->session;
for my $lock ('ALTER SEQUENCE idgen.checkpoint CACHE 1', 'ALTER SEQUENCE idgen.seal_shape CACHE 1',
    'LOCK idgen.lease', 'LOCK idgen.stored_layout')
{
    $holder->query_safe("BEGIN; $lock");
    is( $node->sql(q{SET lock_timeout = '1ms'; SELECT state FROM idgen.status}),
        $lock =~ /SEQUENCE/x ? 'busy' : 'ready',
        "the status does not wait for $lock");
    $holder->query_safe('ROLLBACK');
}
$holder->quit;

$node->sql('SELECT count(idgen.retire_worker()) FROM generate_series(1, 70)');
is($node->sql(q{SELECT count(*), max(number) - min(number), max(number) > 70 FROM idgen.events WHERE database = 'postgres'}),
    '64|63|t', 'the latest events are kept, with their database');
is($node->sql('SELECT kind FROM idgen.events WHERE database IS NULL'), 'clock_drift', 'and push out no others');

my $standby = new_standby('standby', $node);
is($standby->sql('SET ROLE watcher; SELECT worker, state, healthy, layout = idgen.layout() FROM idgen.status'),
    '|standby|f|t', 'a standby says that it does not issue');
is($standby->sqlstate('SELECT * FROM idgen.events'),   '00000', 'and shows its events');
is($standby->sqlstate('SELECT idgen.retire_worker()'), '25006', 'and cannot retire');
$standby->promote;
is(status_of($standby, 'worker, state'), '|idle', 'promoted, it is idle until its first call');

my $preempted = new_node('preempted');
$preempted->stop;
$preempted->start_with('preempted_jump');
next_id($preempted);
write_file($preempted->data_dir . '/jump', q{});
next_id($preempted);
is(alerts_in_log($preempted, 'clock_jumped_forward'), 1, 'a call that is held up between the clocks still sees a jump');

done_testing;
