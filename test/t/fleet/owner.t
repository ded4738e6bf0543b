# With a registry, all databases of a server share one lease, which no owner may disturb.
use strict;
use warnings;
use FleetTest;
use GeneratorTest qw(finish_job start_job);
use IdgenTest;
use OwnerTest;
use Test::More;

my $registry = new_registry('registry');
my $node = new_node('member', conf => sprintf "idgen.registry = '%s'\nidgen.lease_ttl = '5s'", registry_string($registry));
my $db   = owned_database($node);
app_sql($node, 'CREATE EXTENSION idgen', $db);

# It asks for one wrong layout after another, from before the server has a lease until told to stop.
app_sql($node, 'CREATE TABLE stop (); CREATE SEQUENCE tries', $db);
my $job = start_job($node, 'owner', <<~'SQL', $db);
    SET ROLE app;
    DO $$ BEGIN
      WHILE NOT EXISTS (TABLE stop) LOOP
        PERFORM idgen.configure(format('epoch=%s', date '2020-01-01' + (nextval('tries') % 1000)::int)::snowflake_layout);
        BEGIN
          PERFORM next_snowflake();
          RAISE 'an ID of a wrong layout';
        EXCEPTION WHEN SQLSTATE 'SN002' OR SQLSTATE 'SF005' THEN
          PERFORM pg_sleep(0.002);
        END;
        COMMIT;
      END LOOP;
    END $$
    SQL
$node->wait_for('SELECT last_value > 3 FROM tries', $db);
is($node->error('SELECT next_snowflake()'), q{}, "a neighbour's first call gets the lease");
my $worker = status_of($node, 'worker');
my $ends   = $registry->sql('SELECT max(valid_until) FROM idgen.lease');
ok($registry->wait_for("SELECT max(valid_until) > '$ends' FROM idgen.lease"), 'which is renewed');
app_sql($node, 'INSERT INTO stop DEFAULT VALUES', $db);
is(finish_job($job), q{}, 'while the owner is refused');

is(app_sql($node, q{SELECT idgen.configure('default'); SELECT (snowflake_decode(next_snowflake())).worker}, $db),
    "\n$worker", "with the fleet's layout, the owner issues under the server's number");
like(app_error($node, 'SELECT idgen.retire_worker()', $db), qr/42501:.*HINT/sx, 'which it may not retire');
is(app_sql($node, 'SELECT count(*) FROM idgen.events WHERE database IS DISTINCT FROM current_database()', $db),
    0, "nor does it see the server's events");
app_sql($node, <<~"SQL", $db);
    INSERT INTO idgen.lease VALUES ($worker, 'retired', '', now(), 'infinity');
    SELECT setval('idgen.checkpoint', 4e12::bigint);
    SQL
await_sqlstate($node, 'SF002', $db);
is(await_worker($node), $worker, 'what it writes stops only its own IDs');

$node->sql('DROP EXTENSION idgen; CREATE EXTENSION idgen; GRANT EXECUTE ON FUNCTION idgen.retire_worker TO app', $db);
isnt(app_sql($node, 'SELECT idgen.retire_worker()', $db), $worker, 'with a grant of its own, it may retire');

done_testing;
