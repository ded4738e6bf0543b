# What other roles and event triggers do during a widening costs no row, and gains them no rights.
use strict;
use warnings;
use lib 'test/t/online';
use OnlineTest qw(cancel hold_at online_node release rows_of type_of);
use Test::More;

my $node     = online_node('meddling', conf => q{search_path = 'app, public'});
my $widen    = q{CALL idgen_online.widen('t', 'id')};
my $indexed  = q{was = 'indexing' AND now = 'catching up'};
my $verified = q{was = 'verifying' AND now = 'swapping'};
my $write    = q{UPDATE t SET note = 'changed' WHERE id = 5};
$node->sql('CREATE ROLE owner IN ROLE pg_monitor; CREATE ROLE clerk IN ROLE pg_read_all_data, pg_write_all_data');

# Returns the name that the table's twin will have.
sub reset_table {
    return $node->sql(<<~'SQL');
        SET client_min_messages = warning;
        DROP SCHEMA IF EXISTS app CASCADE;
        CREATE SCHEMA app AUTHORIZATION owner;
        SET ROLE owner;
        CREATE TABLE t (id serial PRIMARY KEY, note text);
        INSERT INTO t (note) SELECT 'note' || n FROM generate_series(1, 100) n;
        SELECT 'idgen_online.twin_' || 't'::regclass::oid;
        SQL
}

reset_table();
$node->sql(<<~'SQL');
    CREATE VIEW v AS TABLE t;
    CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO app.t (note) VALUES (tg_tag); END$$;
    CREATE EVENT TRIGGER audit ON ddl_command_end WHEN TAG IN ('DROP VIEW') EXECUTE FUNCTION audit();
    SQL
$node->sql("$widen; DROP EVENT TRIGGER audit");
is($node->sql('SELECT note FROM t WHERE id > 100'), 'DROP VIEW', 'a row that an event trigger writes during the swap is kept');

reset_table();
$node->sql(<<~'SQL');
    CREATE TABLE r (id integer PRIMARY KEY, t integer REFERENCES t);
    CREATE TABLE history (tag text);
    CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN INSERT INTO app.history VALUES (tg_tag); END$$;
    CREATE EVENT TRIGGER audit ON ddl_command_end EXECUTE FUNCTION audit();
    SQL
is($node->sqlstate("$widen; DROP EVENT TRIGGER audit"), '00000', 'an event trigger that writes elsewhere is no obstacle');

my $twin = reset_table();
my $call = hold_at($node, $verified, $widen);
$node->sql($node->sql("SELECT format('ALTER INDEX %s RENAME TO other', indexrelid::regclass) FROM pg_index WHERE indrelid = '$twin'::regclass"));
$node->sql($write);
my $rows = rows_of($node, ['t']);
like(release($call), qr/stopped\ widening.*has\ lost\ its\ index/sx, 'a twin whose key index cannot be found stops the call');
is(rows_of($node, ['t']), $rows, 'and no change is lost');

$twin = reset_table();
$call = hold_at($node, $verified, $widen);
$node->sql($write);
$rows = rows_of($node, ['t']);
my $log = $node->sql('SELECT log FROM idgen_online._job');
is($node->sqlstate("SET session_replication_role = replica; $_"), '55006', "even a superuser cannot $_")
  for map { ("TRUNCATE $_", "DELETE FROM $_", "INSERT INTO $_ DEFAULT VALUES") } $twin, $log;
release($call);
is(type_of($node, 't', 'id') . rows_of($node, ['t']), "bigint$rows", 'so the swap keeps every row');

$twin = reset_table();
cancel(hold_at($node, q{was = 'swapping' AND now = 'swapping'}, $widen));
$node->sql("SET idgen_online._in_step = on; TRUNCATE $twin");
like($node->error($widen), qr/has\ 0\ rows,\ not\ 100/x, 'a call that resumes verifies again');
is($node->sql('SELECT count(*) FROM t'), 100, 'and the rows are kept');

$twin = reset_table();
$node->sql('ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY');
cancel(hold_at($node, q{was = 'catching up'}, $widen));
$node->sql($write);
$log = $node->sql('SELECT log FROM idgen_online._job');
is($node->sql("SET ROLE $_->[0]; SELECT count(*) FROM $_->[1]"), 0, "$_->[0] sees no row of $_->[1]")
  for [ owner => $twin ], map { [ clerk => $_ ] } $twin, $log;
is($node->sql("SET ROLE clerk; UPDATE idgen_online.$_ RETURNING 1"), q{}, "nor can clerk update $_")
  for q{_job SET last_statements = '{}'}, '_copy SET verified = false';
$node->sql($widen);
is($node->sql('SELECT note FROM t WHERE id = 5'), 'changed', 'the copy itself is not hindered by that');

# Over bigint, each of these would call another function, by which the rows were never checked.
for my $rule ('CREATE UNIQUE INDEX ON t (f(id))', 'ALTER TABLE t ADD EXCLUDE (f(id) WITH =)', 'ALTER TABLE t ADD CHECK (f(id) > 0)') {
    reset_table();
    $node->sql(<<~"SQL");
        CREATE FUNCTION f(integer) RETURNS integer IMMUTABLE RETURN \$1;
        CREATE FUNCTION f(bigint) RETURNS integer IMMUTABLE RETURN 0;
        $rule
        SQL
    like($node->error($widen), qr/55000.*trial.*app.f\(bigint\)/sx, "refused at the start: $rule");
}

# The old snapshot stands for a rename between two reads of the catalogs.
reset_table();
my $session = $node->session;
$session->query_safe(q{BEGIN ISOLATION LEVEL REPEATABLE READ; CREATE TABLE clone (id integer)});
my $padding = 'x' x length 't_pkey ON app.t';
$node->sql(qq{SET ROLE owner; ALTER INDEX t_pkey RENAME TO "$padding(id); SELECT 1/0; --"});
$session->query(q{SELECT idgen_online._clone_index(indexrelid, 'clone') FROM pg_index WHERE indrelid = 't'::regclass});
like($session->{stderr}, qr/55P03.*was\ renamed/x, 'the new name of an index never becomes SQL');
$session->quit;

done_testing;
