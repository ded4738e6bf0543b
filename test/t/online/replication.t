# A physical standby takes a widening over, and logical replication goes on through one at either end.
use strict;
use warnings;
use lib 'test/t/online';
use IdgenTest;
use OnlineTest qw(await_notice cancel hold_at is_sound leftovers online_node outcome release rows_of start_call type_of);
use Test::More;

my $primary    = online_node('primary');
my $subscriber = online_node('subscriber');
my $copied     = q{was = 'indexing' AND now = 'catching up'};
my $tables     = join q{}, map { "CREATE TABLE $_ (id integer PRIMARY KEY, story text);" } qw(first second);
my $long       = q{(SELECT string_agg(md5(id || '.' || n), '') FROM generate_series(1, 200) n)};

$primary->sql($tables . <<~"SQL");
    INSERT INTO first SELECT id, CASE WHEN id % 50 = 0 THEN $long END FROM generate_series(-500, 500) id;
    INSERT INTO second TABLE first;
    CREATE PUBLICATION first FOR TABLE first;
    SQL
my $standby = new_standby('standby', $primary);
$subscriber->sql($tables . q{CREATE SUBSCRIPTION first CONNECTION '} . ($primary->connstr('postgres') =~ s/'//grx) . q{' PUBLICATION first});
$subscriber->wait_for_subscription_sync($primary, 'first');

my $round = 0;

sub change {
    my ($node, $table) = @_;
    $round++;
    return $node->sql(<<~"SQL");
        UPDATE $table SET id = id + 10000 * $round, story = story || '.' WHERE id BETWEEN -500 AND 500 AND abs(id) % 25 = $round - 1;
        DELETE FROM $table WHERE id = 20 + $round;
        INSERT INTO $table SELECT id, $long FROM (SELECT -1000 * $round) new (id);
        SQL
}

sub subscriber_follows {
    my ($name) = @_;
    $primary->wait_for_catchup('first');
    return is(rows_of($subscriber, ['first']), rows_of($primary, ['first']), $name);
}

my $widen = q{CALL idgen_online.widen('first', 'id', batch_size => 200)};
$subscriber->sql('ALTER SUBSCRIPTION first SET (binary = true)');
like($subscriber->error($_), qr/ALTER\ SUBSCRIPTION\ first\ SET\ \(binary\ =\ false\)/x, "a binary subscription is refused: $_")
  for $widen, q{SELECT idgen.adopt('first', 'id', widen => true)};
$subscriber->sql('ALTER SUBSCRIPTION first SET (binary = false)');
my $call = hold_at($subscriber, $copied, $widen);
change($primary, 'first');
$primary->wait_for_catchup('first');
like(release($call), qr/is\ widened/x, 'a subscriber widens its table while changes arrive');
subscriber_follows('and has them all');

my $reader = $standby->session;
$reader->query_safe('SELECT count(*) FROM first');
$primary->sql(q{SELECT pg_create_logical_replication_slot('decoder', 'test_decoding')});
$call = hold_at($primary, $copied, $widen);
change($primary, 'first');
cancel($call);
# These changes reach the twin in the writer's own transaction.
$call = hold_at($primary, q{now = 'swapping'}, $widen);
change($primary, 'first');
like(release($call), qr/is\ widened/x, 'then the publisher does');
change($primary, 'first');
$primary->sql('INSERT INTO first VALUES (1e15)');
is($primary->sql(<<~'SQL'), 'public.first', 'logical decoding shows no copied row');
    SELECT string_agg(DISTINCT name, ' ') FROM pg_logical_slot_get_changes('decoder', NULL, NULL), substring(data FROM '^table ([^:]+)') name
    WHERE name !~ '^gate'
    SQL
subscriber_follows('the subscriber follows, up to keys that need bigint');
is($subscriber->sql('SELECT apply_error_count FROM pg_stat_subscription_stats'), 0, 'without an error');

# The open transaction keeps the subscriber from getting its snapshot, so it has no lock on the table yet.
$_->sql('CREATE TABLE third (id integer PRIMARY KEY)') for $primary, $subscriber;
$primary->sql('INSERT INTO third SELECT generate_series(1, 100); ALTER PUBLICATION first ADD TABLE third');
my $open = $primary->session;
$open->query_safe('BEGIN; SELECT pg_current_xact_id()');
$subscriber->sql('ALTER SUBSCRIPTION first REFRESH PUBLICATION');
$primary->wait_for(q{SELECT count(*) > 0 FROM pg_locks WHERE locktype = 'transactionid' AND NOT granted});
$call = start_call($primary, q{CALL idgen_online.widen('third', 'id')});
await_notice($call, qr/waiting\ for|is\ widened/x);
$open->quit;
like(outcome($call), qr/waiting\ for.*is\ widened/sx, 'the swap waits for the first copy of a subscriber');
$subscriber->wait_for_subscription_sync($primary, 'first');
is(rows_of($subscriber, ['third']), rows_of($primary, ['third']), 'which is complete');

# These are a subscriber's commands. Once it has its snapshot, its slot is idle until the copy has ended.
$primary->sql('CREATE TABLE fourth (id integer PRIMARY KEY); INSERT INTO fourth SELECT generate_series(1, 100)');
my $copier = $primary->background_psql('postgres', replication => 'database');
$copier->query_safe($_)
  for 'BEGIN READ ONLY ISOLATION LEVEL REPEATABLE READ', 'CREATE_REPLICATION_SLOT pg_1_sync_1_1 LOGICAL pgoutput USE_SNAPSHOT';
$call = start_call($primary, q{CALL idgen_online.widen('fourth', 'id')});
await_notice($call, qr/waiting\ for|is\ widened/x);
is($copier->query_safe('SELECT count(*) FROM fourth'), 100, 'it also waits between the snapshot and the lock of that copy');
$copier->query_safe('COMMIT');
ok(await_notice($call, qr/is\ widened/x), 'but not for an idle connection, or the slot that it leaves');
outcome($call);
$copier->quit;

$primary->sql('CREATE TABLE fifth (id integer PRIMARY KEY, story text); INSERT INTO fifth TABLE second');
$primary->sql(q{SELECT FROM pg_logical_slot_get_changes('decoder', NULL, NULL)});
$primary->sql(q{BEGIN; DELETE FROM fifth WHERE id = 50; SELECT idgen.adopt('fifth', 'id', widen => true); COMMIT});
is($primary->sql(q{SELECT data FROM pg_logical_slot_get_changes('decoder', NULL, NULL) WHERE data ~ '^table public'}),
    'table public.fifth: DELETE: id[integer]:50', 'logical decoding shows none of the row versions that adopt() keeps');

$primary->wait_for_catchup($standby);
is(rows_of($standby, ['first']), rows_of($primary, ['first']), 'the standby has the widened table');
is($reader->query_safe('SELECT max(id) FROM first'), '1000000000000000', 'also for a session that read the old one');
$reader->quit;

$widen = q{CALL idgen_online.widen('second', 'id', batch_size => 200)};
cancel(hold_at($primary, q{now = 'copying' AND (SELECT rows_done > 600 FROM idgen_online.progress)}, $widen));
change($primary, 'second');
is($standby->sqlstate($widen), '25006', 'a standby refuses the call');
$primary->wait_for_catchup($standby);
$primary->crash;
$standby->promote;
change($standby, 'second');
my $rows = rows_of($standby, ['second']);
my (undef, undef, $notices) = $standby->psql('postgres', $widen);
like($notices, qr/resuming.*is\ widened/sx, 'once promoted, it resumes the widening');
is(type_of($standby, 'second', 'id') . leftovers($standby) . rows_of($standby, ['second']), "bigint0$rows", 'with every row');
is_sound($standby, 'the former standby');

done_testing;
