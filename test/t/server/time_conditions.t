# Conditions on an ID's time, in what needs a connection or a server of its own.
use strict;
use warnings;

use IdgenTest;
use Test::More;

my $primary = new_node('primary');
$primary->sql(<<~'SQL');
    CREATE TABLE events (id snowflake PRIMARY KEY, n integer);
    INSERT INTO events SELECT snowflake_make(timestamptz '2026-03-01Z' + n * interval '1 minute', 0, 0), n
    FROM generate_series(1, 10000) AS n;
    CREATE VIEW twice AS TABLE events UNION ALL TABLE events;
    ANALYZE events;
    SQL
my $standby = new_standby('standby', $primary);

my $early = q{WHERE snowflake_timestamp(id) <= '2026-03-01 00:10Z'};
for my $node ($primary, $standby) {
    for my $source (qw(events twice)) {
        like($node->sql("EXPLAIN SELECT * FROM $source $early"), qr/Index\ Cond/x,
            $node->name . ": a connection's first query on $source uses the key");
    }
    is($node->sql("SELECT sum(n) FROM events $early"), 55, $node->name . ': and finds its rows');
}

is($primary->sql(<<~"SQL"), 55, 'parallel workers find them too');
    SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
    SET enable_indexscan = off; SET enable_bitmapscan = off; SET parallel_leader_participation = off;
    SELECT sum(n) FROM events $early;
    SQL

# All these keys have more bits than js53 has.
my $session = $primary->session;
$session->query_safe(q{PREPARE late AS SELECT count(*) FROM events WHERE snowflake_timestamp(id) > '2026-03-01Z'});
is($session->query_safe('EXECUTE late'), 10_000, 'a prepared statement');
$primary->sql(q{SELECT idgen.configure('js53')});
is($session->query_safe('EXECUTE late'), 0, 'follows a change of the layout');

$primary->sql('DROP TABLE events CASCADE; DROP EXTENSION idgen');
is($session->query_safe('SELECT count(*) FROM pg_am WHERE oid < 0'), 0, 'the session outlives the extension');
$primary->sql('CREATE EXTENSION idgen SCHEMA public; CREATE TABLE events (id snowflake PRIMARY KEY)');
like($session->query_safe("EXPLAIN SELECT * FROM events $early"), qr/Index\ Cond/x, 'and serves a new one');
$session->quit;

done_testing();
