# A clock that steps back while the server runs. The SQL-only edition must pass this file too.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use Test::More;

my $node = new_node('main', faketime => 1);
$node->freeze_clock(int $node->clock);
my $id = next_id($node);

# A frozen clock keeps the caller waiting until the test has seen it wait.
$node->step_clock(-0.08);
my $job = start_job($node, 'caller', 'SELECT next_snowflake()');
await_wait($node, 'caller', is_portable() ? 'Timeout' : 'Extension');
$node->step_clock(0.08);
is(finish_job($job), ++$id, 'back 80 ms: the call waits, visibly, and goes on in the same millisecond');
if (!is_portable()) {
    is(status_of($node, 'clock_waits, refusals'), '1|0', 'the wait is counted');
    is(alerts_in_log($node, 'clock_wait'),        1,     'and logged');
}

my $session = $node->session;
is($session->query('SELECT next_snowflake()'), ++$id, 'a session holds a permit');
$node->step_clock(-30);
for my $call ('next_snowflake()', is_portable() ? () : 'next_snowflakes(5)') {
    $session->query("SELECT $call");
    is($session->query('\echo :LAST_ERROR_SQLSTATE'), 'SF001', "back 30 s: its $call is refused");
}
refused($node->error('SELECT next_snowflake()'),
    'SF001', qr/30[.]000\ s\ behind/x, is_portable() ? qr/caught\ up/x : qr/idgen[.]retire_worker/x,
    'so is a new session');
is(status_of($node, 'state, healthy'), 'clock_moved_back|f', 'the status says why') if !is_portable();

$node->sql(<<~'SQL');
    DO $$ BEGIN
      FOR i IN 1..500 LOOP
        BEGIN
          RAISE 'issued %', next_snowflake();
        EXCEPTION WHEN SQLSTATE 'SF001' THEN NULL;
        END;
      END LOOP;
    END $$
    SQL
if (!is_portable()) {
    is(status_of($node, 'refusals'), 503, 'every call of a storm is refused, and counted');
    is($node->sql(q{SELECT sum(1 + repeats), count(*) < 20 FROM idgen.events WHERE kind = 'clock_moved_back'}),
        '503|t', 'idgen.events folds them together, though they failed');
    is( alerts_in_log($node, 'clock_moved_back'),
        $node->sql(q{SELECT count(*) FROM idgen.events WHERE kind = 'clock_moved_back'}),
        'and the log has one line for each of its rows');
}

$node->step_clock(30);
is($session->query('SELECT next_snowflake()'), ++$id, 'in the millisecond last used, the sequence goes on');
is(next_id($node),                             ++$id, 'for a new session too');
is(status_of($node, 'state'), 'ready', 'service has returned by itself') if !is_portable();

$node->step_clock(-0.101);
is($node->sqlstate('SELECT next_snowflake()'), 'SF001', 'one millisecond beyond idgen.max_clock_wait is refused');
$node->set_clock($node->clock - time - 1);
cmp_ok($node->sql(q{SET idgen.max_clock_wait = '5s'; SELECT next_snowflake()}),
    '>', $id, 'a session may wait longer, here for a running clock') if !is_portable();

$session->quit;
done_testing;
