# What other roles and event triggers do during a widening costs no row, and gains them no rights.
use strict;
use warnings;
use lib 'test/t/online';
use OnlineTest qw(cancel hold_at online_node outcome release rows_of start_call type_of);
use Test::More;

my $node     = online_node('meddling', conf => q{search_path = 'app, public'});
my $widen    = q{CALL idgen_online.widen('t', 'id')};
my $indexed  = q{was = 'indexing' AND now = 'catching up'};
my $verified = q{was = 'verifying' AND now = 'waiting'};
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
cancel(hold_at($node, q{now = 'swapping'}, $widen));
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
    like($node->error($widen), qr/55000.*come\ to\ use.*app.f\(bigint\)/sx, "refused at the start: $rule");
}

reset_table();
$node->sql('ALTER TABLE t ADD CHECK (length(to_hex(id)) <= 8), ADD CHECK (abs(id) % 2 < 2)');
like($node->error($widen), qr/DETAIL:[^\n]*to_hex\(bigint\)[^\n]*\nHINT/x, 'also for a built-in function, unless it means the same');

reset_table();
$node->sql('ALTER TABLE t ADD CHECK (pg_column_size(id) = 4)');
like($node->error($widen), qr/come\ to\ use.*pg_column_size/x, 'and for one that looks at the type');

reset_table();
$call = hold_at($node, $verified, $widen);
$node->sql('ALTER TABLE t ADD CHECK (length(to_hex(id)) <= 8)');
like(release($call), qr/come\ to\ use.*to_hex/x, 'a check that was added meanwhile is found before the swap');
$node->sql(q{CALL idgen_online.abort('t', 'id')});

reset_table();
$node->sql(<<~'SQL');
    CREATE FUNCTION inner_part(text) RETURNS text IMMUTABLE RETURN $1;
    CREATE FUNCTION outer_part(text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN app.inner_part($1); END';
    CREATE UNIQUE INDEX by_note ON t (outer_part(note));
    SQL
$call = hold_at($node, $verified, $widen);
$node->sql('CREATE OR REPLACE FUNCTION inner_part(text) RETURNS text IMMUTABLE RETURN upper($1); REINDEX INDEX by_note');
like(release($call), qr/stopped\ widening.*reindexed/sx, 'an index that was rebuilt is not replaced by a stale one');
$node->sql(<<~'SQL');
    INSERT INTO t (note) SELECT n FROM generate_series(1, 5000) n;
    CREATE OR REPLACE FUNCTION outer_part(text) RETURNS text IMMUTABLE LANGUAGE plpgsql
      AS $$BEGIN IF $1 = '5000' THEN RETURN inner_part($1); END IF; RETURN upper($1); END$$;
    SQL
like($node->error($widen), qr/55000.*A\ trial.*search_path/sx, 'an index function that needs the search_path for a late row is found at the start');

reset_table();
$node->sql(<<~'SQL');
    CREATE VIEW v AS TABLE t;
    CREATE FUNCTION purge() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN TRUNCATE app.t; END$$;
    CREATE EVENT TRIGGER purge ON ddl_command_end WHEN TAG IN ('DROP VIEW') EXECUTE FUNCTION purge();
    SQL
like($node->error($widen), qr/55000.*event\ trigger\ truncates/x, 'a TRUNCATE during the swap is not undone in silence');
$node->sql("DROP EVENT TRIGGER purge; $widen");
is(type_of($node, 't', 'id'), 'bigint', 'and without it, the next call finishes');

reset_table();
$node->sql(<<~'SQL');
    CREATE FUNCTION purge() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN TRUNCATE app.t; END$$;
    CREATE EVENT TRIGGER purge ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION purge();
    SQL
like($node->error($widen), qr/55000.*event\ trigger\ writes/sx, 'one that every ALTER TABLE runs is found at the start');
is($node->sql('DROP EVENT TRIGGER purge; SELECT count(*) FROM t'), 100, 'and rolled back');

reset_table();
$node->sql(<<~'SQL');
    SET ROLE owner;
    CREATE FUNCTION modest(bigint) RETURNS boolean IMMUTABLE LANGUAGE plpgsql
      AS $$BEGIN ASSERT current_user = 'owner', 'ran as ' || current_user; RETURN true; END$$;
    CREATE DOMAIN watched AS integer CHECK (modest(VALUE));
    ALTER TABLE t ADD CHECK (modest(1) AND id > 0 AND '{1}'::watched[] IS NOT NULL);
    CREATE INDEX ON t (modest(id), ('{1}'::watched[])) WHERE modest(2);
    CREATE TABLE u (LIKE t INCLUDING ALL);
    INSERT INTO u TABLE t;
    ALTER TABLE u ALTER id DROP DEFAULT, ALTER id ADD GENERATED ALWAYS AS IDENTITY;
    SQL
is($node->sqlstate($_), '00000', "the owner's functions run as the owner in: $_")
  for $widen, 'TABLE idgen.adoptable', q{BEGIN; SET ROLE owner; DELETE FROM u WHERE id = 1; RESET ROLE; SELECT idgen.adopt('u', 'id', widen => true); ROLLBACK},
  q{CALL idgen.adopt_all('{app}', widen => true)};

reset_table();
$node->sql('ALTER TABLE t ALTER note TYPE varchar');
cancel(hold_at($node, q{now = 'swapping'}, $widen));
$node->sql("ALTER TABLE t ALTER note TYPE text; $write; ALTER TABLE t ALTER note TYPE varchar");
like(outcome(start_call($node, $widen)), qr/starting\ over.*altered\ for\ a\ while/sx, 'a write that the twin could not follow is noticed');

done_testing;
