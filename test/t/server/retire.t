# A clock that was a year ahead does not cost a year.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use Test::More;

my $year   = 365 * 86_400;
my $retire = 'SELECT idgen.retire_worker()';
my $node   = new_node('main', faketime => 1);

sub worker_of {
    my ($id) = @_;
    return $id >> 12 & 1023;
}

# Returns an ID from next year, with the clock right again.
sub issue_ahead {
    my ($database) = @_;
    $node->set_clock($year);
    my $id = next_id($node, $database);
    $node->set_clock(0);
    return $id;
}

sub has_moved_on {
    my ($ahead, $worker, $name) = @_;
    my $id = next_id($node);
    isnt($worker, worker_of($ahead), "$name: the number is new");
    is(worker_of($id), $worker, "$name: IDs flow under it");
    is($node->sql(<<~"SQL"), 't|t', "$name: at the present time, and the old one is in quarantine beyond its last ID");
        SELECT snowflake_timestamp($id) <= clock_timestamp(), max(valid_until) > snowflake_timestamp($ahead)
        FROM idgen.lease WHERE source = 'retired' AND worker = @{[ worker_of($ahead) ]}
        SQL
    return;
}

my $session = $node->session;
$session->query_safe('SELECT next_snowflake()');
$node->set_clock($year);
my $ahead = $session->query_safe('SELECT next_snowflake()');
is(alerts_in_log($node, 'clock_jumped_forward'), 1, 'the first call after a jump raises an alert');
is( $node->sql(q{SELECT round(substring(message FROM '[+][0-9.]+')::numeric)
                 FROM idgen.events WHERE kind = 'clock_jumped_forward' AND database IS NULL}),
    $year, 'for all databases, with its size');
is(status_of($node, 'state, healthy, clock_jumps'), 'ready|f|1', 'the health check fails before any call does');

$node->set_clock(0);
refused($node->error('SELECT next_snowflake()'),
    'SF001', qr/behind\ the\ last\ ID/x, qr/idgen[.]retire_worker/x, 'corrected, the clock is refused');
is($node->sqlstate("BEGIN READ ONLY; $retire"), '25006', 'a read-only transaction cannot retire');
my $worker = $node->sql($retire);
has_moved_on($ahead, $worker, 'retired');
is(worker_of($session->query_safe('SELECT next_snowflake()')), $worker, 'a session with the old permit follows');
is(alerts_in_log($node, 'worker_retired'), 1, 'the log has it');
$session->quit;
$node->restart;
has_moved_on($ahead, $worker, 'then restarted');

$ahead = issue_ahead();
$node->restart;
is($node->sqlstate('SELECT next_snowflake()'), 'SF002', 'after a restart it is the checkpoint that refuses');
has_moved_on($ahead, $node->sql($retire), 'retired after a restart');

$ahead  = issue_ahead();
$worker = $node->sql("BEGIN; $retire; ROLLBACK");
has_moved_on($ahead, $worker, 'rolled back');
$node->crash;
$node->start;
has_moved_on($ahead, $worker, 'then crashed');

# A script that sets sequences can leave any value there.
$node->sql(q{SELECT setval('idgen.checkpoint', 9223372036854775807)});
$node->restart;
is(status_of($node, 'state'), 'checkpoint_ahead', 'a checkpoint beyond all time is reported');
$node->sql($retire);
is($node->sql("SELECT max(valid_until) = (SELECT layout_ends_at FROM idgen.status) FROM idgen.lease WHERE worker = $worker"),
    't', 'and keeps its number in quarantine for as long as the layout lasts');

$node->sql('CREATE UNLOGGED TABLE ids (id bigint DEFAULT next_snowflake()); CREATE TABLE stop ()');
my @jobs = map { start_job($node, "client$_", <<~'SQL') } 1 .. 3;
    DO $$ BEGIN
      WHILE NOT EXISTS (SELECT FROM stop) LOOP
        INSERT INTO ids SELECT FROM generate_series(1, 50);
        COMMIT;
        PERFORM pg_sleep(0.001);
      END LOOP;
    END $$
    SQL
for my $turn (0 .. 5) {
    $worker = $turn ? $node->sql($retire) : worker_of(next_id($node));
    $node->wait_for("SELECT true FROM ids WHERE id >> 12 & 1023 = $worker LIMIT 1");
}
$node->sql('INSERT INTO stop DEFAULT VALUES');
is(join(q{}, map { finish_job($_) } @jobs), q{}, 'retiring under load fails no caller');
is($node->sql('SELECT count(*) - count(DISTINCT id), count(DISTINCT id >> 12 & 1023) FROM ids'),
    '0|6', 'and repeats no ID');
is($node->sql(<<~'SQL'), 0, 'no ID lies beyond the quarantine of its number');
    SELECT count(*) FROM ids JOIN idgen.lease ON worker = id >> 12 & 1023 WHERE snowflake_timestamp(id) >= valid_until
    SQL

# Two numbers, both used up by a wrong clock.
new_database($node, 'narrow', 'worker_bits=1');
issue_ahead('narrow');
$node->sql($retire, 'narrow');
issue_ahead('narrow');
is($node->sqlstate($retire, 'narrow'), 'SF006', 'the last number has no successor');
refused($node->error('SELECT next_snowflake()', 'narrow'),
    'SF006', qr/Every\ number\ is\ in\ quarantine/x, qr/idgen[.]lease/x, 'and none is used');
is(status_of($node, 'state, healthy', 'narrow'), 'no_free_worker|f', 'the status says so');
$node->set_clock($year + 10);
is($node->sqlstate('SELECT next_snowflake()', 'narrow'), '00000', 'until its quarantine has passed');
$node->set_clock(0);

# The quarantine goes with the extension. The layout has so many numbers that chance picks none twice.
my $wide = 'worker_bits=20 sequence_bits=2';
my $next_worker = 'SELECT (snowflake_decode(next_snowflake())).worker';
new_database($node, 'recreated', $wide);
my $retired = $node->sql($next_worker, 'recreated');
issue_ahead('recreated');
$node->sql("$retire; DROP EXTENSION idgen; CREATE EXTENSION idgen; SELECT idgen.configure('$wide')", 'recreated');
$node->restart;
isnt($node->sql($next_worker, 'recreated'), $retired, 'an extension that is created again has a new number');

my ($old, $new) = split /\n/x,
  $node->sql('SELECT generate_series(0, 1023) EXCEPT SELECT worker FROM idgen.lease LIMIT 2');
reconfigure($node, 'idgen.worker_id', $old);
$ahead = issue_ahead();
like($node->error($retire), qr/55000.*HINT:\s+Set\ idgen[.]worker_id/sx, 'a configured number is not retired');
reconfigure($node, 'idgen.worker_id', $new);
is($node->sqlstate('SELECT next_snowflake()'), 'SF002', 'another number alone does not go back in time');
is($node->sql($retire),                        $new,    'retiring then takes it');
has_moved_on($ahead, $new, 'idgen.worker_id');

$node->append_conf('postgresql.conf', "idgen.worker_id = $old");
$node->restart;
is(status_of($node, 'state, healthy'), 'checkpoint_ahead|f', 'asked for again, the retired number is reported');
is($node->sqlstate('SELECT next_snowflake()'), 'SF002',      'and refused');

done_testing;
