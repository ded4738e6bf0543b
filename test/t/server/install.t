# Installing, dropping and copying, straight after use.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use Test::More;

my $node = new_node('main', extension => 0, faketime => 1);

my $table = 'CREATE TABLE orders (id snowflake PRIMARY KEY); INSERT INTO orders SELECT FROM generate_series(1, 1000)';
my $undone = $node->sql("BEGIN; CREATE EXTENSION idgen; $table; SELECT max(id) FROM orders; ROLLBACK");
is( $node->sql("BEGIN; CREATE EXTENSION idgen; SHOW search_path; $table; COMMIT; SELECT min(id) > $undone FROM orders"),
    qq{"\$user", public\nt},
    'it works in the transaction that creates it, also after one that rolled back');

$node->sql('CREATE ROLE plain; GRANT CREATE ON SCHEMA public TO plain');
is($node->sql(<<~'SQL'), '4|4|2', 'a role with no grant uses INSERT, COPY and ADD COLUMN, and keeps its lastval()');
    SET ROLE plain;
    CREATE TABLE notes (id snowflake, n serial, note text);
    INSERT INTO notes (note) VALUES ('inserted');
    COPY notes (note) FROM stdin;
    copied
    \.
    ALTER TABLE notes ADD COLUMN second_id snowflake;
    SELECT count(*), count(DISTINCT one), lastval() FROM notes, unnest(ARRAY[id, second_id]) AS one;
    SQL

my $session = $node->session;
my $highest = $session->query_safe('SELECT next_snowflake()');
$node->sql('DROP EXTENSION idgen CASCADE');
is($node->sql(q{SELECT to_regnamespace('idgen')}), q{}, 'DROP EXTENSION leaves no schema behind');

for my $schema ('"Odd. name; é"', '"select"', 'idgen', 'pg_catalog') {
    $node->sql("CREATE SCHEMA $schema; GRANT USAGE ON SCHEMA $schema TO PUBLIC") if $schema ne 'pg_catalog';
    $node->sql("CREATE EXTENSION idgen SCHEMA $schema");
    my $id = $session->query_safe("SELECT $schema.next_snowflake()");
    cmp_ok($id, '>', $highest, "created again in $schema: a session from before goes on, above the old IDs");
    $highest = $node->sql(<<~"SQL");
        SET ROLE plain;
        SET search_path = '';
        CREATE TEMP TABLE keyed (id $schema.snowflake);
        INSERT INTO keyed DEFAULT VALUES;
        SELECT id FROM keyed WHERE $schema.snowflake_timestamp(id) <= clock_timestamp() AND idgen.layout() IS NOT NULL;
        DROP TABLE keyed;
        SQL
    cmp_ok($highest, '>', $id, "$schema: a role with no grant on the extension needs no search_path");
    is(status_of($node, 'state, (SELECT count(database) FROM idgen.events)'), 'ready|0', "$schema: status, and no alert");
    $node->sql('DROP EXTENSION idgen');
    $node->sql("DROP SCHEMA $schema") if $schema ne 'pg_catalog';
}
$session->quit;

new_database($node, 'source');
my ($id, $worker) = split /\n/x, $node->sql(draw(10_000) . '; SELECT worker FROM idgen.status', 'source');
$node->sql('CREATE DATABASE copy TEMPLATE source');
$node->set_clock(-3600);
is($node->sqlstate('SELECT next_snowflake()', 'copy'), 'SF002', 'a copy by TEMPLATE issues nothing below its source');
$node->set_clock(0);
cmp_ok(next_id($node, 'copy'), '>', $id, 'but above it');
isnt(status_of($node, 'worker', 'copy'), $worker, 'under another number');

# Under one number and in one millisecond, only shared memory keeps these IDs apart.
reconfigure($node, 'idgen.worker_id', 7);
$node->freeze_clock;
$id = next_id($node, new_database($node, 'dropped'));
is($node->sqlstate('DROP DATABASE dropped'),       '00000', 'DROP DATABASE works straight after use');
is(next_id($node, new_database($node, 'dropped')), $id + 1, 'and its successor repeats no ID');

done_testing;
