# Whatever an owner does with its rights in its own database, the server's others go on unharmed.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use OwnerTest;
use Test::More;

my $node = new_node('main', conf => "idgen.checkpoint_window = '100ms'\nstatement_timeout = '30s'");
my $db   = owned_database($node);
app_sql($node, 'CREATE EXTENSION idgen', $db);
my $worker  = $node->sql('SELECT idgen.retire_worker()');
my $highest = next_id($node);

sub unharmed_ok {
    my ($name) = @_;
    my ($id, $rest) = split /\n/x, $node->sql(<<~'SQL');
        SELECT next_snowflake();
        SELECT worker, state, refusals, (SELECT count(*) FROM idgen.events WHERE database = 'postgres') FROM idgen.status
        SQL
    is(($id > $highest) . "|$rest", "1|$worker|ready|0|1", "$name: the neighbour keeps its order, number and event");
    $highest = $id;
    return;
}

sub start_afresh {
    return app_sql($node, 'DROP EXTENSION idgen; CREATE EXTENSION idgen', $db);
}

my $databases = q{SELECT string_agg(DISTINCT coalesce(database, 'none'), ' ') FROM idgen.events};
app_sql($node, 'SELECT idgen.retire_worker() FROM generate_series(1, 300)', $db);
unharmed_ok('300 alerts');
is(app_sql($node, $databases, $db), $db, 'the owner sees its own events');
is(app_sql($node, 'SELECT count(DISTINCT database_oid) FROM idgen.recent_events()', $db), 1, 'also behind the view');
$node->sql('CREATE ROLE helper; GRANT helper TO app');
is(app_sql($node, <<~'SQL', $db), 1, 'and as another role, in a statement that it has begun');
    BEGIN;
    DECLARE events CURSOR FOR SELECT count(DISTINCT database_oid) FROM idgen.recent_events();
    SET ROLE helper;
    FETCH events;
    SQL
for my $right ('pg_monitor', 'EXECUTE ON FUNCTION idgen.recent_events') {
    like($node->sql("BEGIN; GRANT $right TO app; SET ROLE app; $databases", $db), qr/postgres/x, "$right shows all");
}

# A claim of its own with another number, which is all that an owner needs to take that number.
my $claim = q{INSERT INTO idgen.lease SELECT %s, source, holder, %s, %s FROM idgen.lease ORDER BY valid_from LIMIT 1;};
for my $sql (
    (map { sprintf $claim, $_, 'now()', 'NULL' } -1, 1024, 2_147_483_647),
    sprintf($claim, $worker, q{'-infinity'}, q{'infinity'}),
    sprintf($claim, $worker, q{'infinity'},  'NULL'),
    sprintf($claim =~ s/LIMIT\ 1//rx, 'generate_series(0, 99)', q{now() + '1 day'}, 'NULL'),
    q{INSERT INTO idgen.lease SELECT n, 'what', repeat('/', 9000), now(), 'infinity' FROM generate_series(0, 1023) n;},
    map { "SELECT setval('idgen.checkpoint', $_);" } 0, '9223372036854775807')
{
    $db = owned_database($node);
    app_sql($node, "CREATE EXTENSION idgen; SELECT next_snowflake(); $sql SELECT pg_sleep(0.1)", $db);
    like(app_error($node, $_, $db), qr/\A(?:\z|ERROR:\s+S[FN]0)/x, "$_ answers or refuses")
      for 'SELECT next_snowflake()', 'TABLE idgen.status', 'SELECT idgen.retire_worker()';
    unharmed_ok($sql);
}

# The newest claim counts, in whole milliseconds, and the clock may still be in that of the first.
$db = owned_database($node);
app_sql($node, 'CREATE EXTENSION idgen; SELECT next_snowflake();' . sprintf($claim, $worker, q{valid_from + '1 ms'}, 'NULL'), $db);
wait_until('the owner has the number', sub { app_sql($node, 'SELECT (snowflake_decode(next_snowflake())).worker', $db) == $worker });
my $start = $node->sql(q{SELECT clock_timestamp() + '200 ms'});
my @jobs = map { start_job($node, $_, "SELECT FROM pg_sleep_until('$start'); SELECT next_snowflakes(100000)", $_) } 'postgres', $db;
my %ids = map { $_ => 1 } map { finish_job($_) =~ /^(\d+)$/gmx } @jobs;
is(scalar keys %ids, 200_000, "under the neighbour's number, no ID of either repeats");
start_afresh();
app_sql($node, 'SELECT next_snowflake()', $db);
unharmed_ok('the same number, and then DROP EXTENSION');

# Each retirement takes a new counter. A wide layout has numbers enough.
start_afresh();
like(app_error($node, <<~'SQL', $db), qr/53400:.*too\ many/x, "the server's memory for one database is bounded");
    SET statement_timeout = '3min';
    SELECT idgen.configure('worker_bits=14 sequence_bits=8');
    SELECT count(idgen.retire_worker()) FROM generate_series(1, 2100);
    SQL
start_afresh();
like(app_error($node, q{SELECT next_snowflake('twitter')}, $db), qr/53400/x, 'also over DROP EXTENSION');
unharmed_ok('at the bound');
is($node->sqlstate(q{SELECT next_snowflake('twitter')}, new_database($node, 'later')), '00000', 'and a new database issues');

done_testing;
