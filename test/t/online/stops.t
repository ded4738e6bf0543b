# What refuses a widening or stops one midway, and that the tables are then as they were.
use strict;
use warnings;
use lib 'test/t/online';
use IdgenTest;
use OnlineTest qw(cancel dump_of hold_at leftovers online_node outcome release rows_of start_call type_of);
use Test::More;

my $node  = online_node('stops', conf => q{search_path = 'app, public'});
my $widen = q{CALL idgen_online.widen('t', 'id', batch_size => 300)};
my $abort = q{CALL idgen_online.abort('t', 'id')};
my $midway   = q{now = 'copying' AND (SELECT rows_done > 600 FROM idgen_online.progress)};
my $copied   = q{was = 'copying' AND now = 'indexing'};
my $verified = q{was = 'verifying' AND now = 'waiting'};

sub reset_tables {
    my ($more) = @_;
    return $node->sql(<<~'SQL' . ($more // q{}));
        SET client_min_messages = warning;
        DROP SCHEMA IF EXISTS app CASCADE;
        CREATE SCHEMA app;
        CREATE TABLE t (id serial PRIMARY KEY, note text);
        INSERT INTO t (note) SELECT 'note' || n FROM generate_series(1, 2000) n;
        CREATE TABLE r (id integer PRIMARY KEY, t integer REFERENCES t);
        INSERT INTO r SELECT id, id FROM t WHERE id <= 100;
        SQL
}

for my $case (
    [ 'ALTER TABLE r DROP CONSTRAINT r_pkey', qr/app.r\ has\ no\ key/x ],
    [ 'ALTER TABLE r DROP CONSTRAINT r_pkey, ADD UNIQUE (t)', qr/app.r\ has\ no\ key/x ],
    [ 'CREATE PUBLICATION everything FOR ALL TABLES', qr/Publication\ everything/x, 'DROP PUBLICATION everything' ],
    [ 'CREATE TABLE p (t integer PRIMARY KEY REFERENCES t) PARTITION BY HASH (t)', qr/partition\ key/x ],
    [ 'CREATE TABLE holder (whole t)', qr/holder/x ],
    [ 'CREATE INDEX ON t (hashint4(id))', qr/hashint4/x ],
    [ q{UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'r_pkey'::regclass}, qr/r_pkey\ is\ not\ valid/x ],
    map { [ <<~"SQL", qr/event\ trigger\ writes\ to\ app.r/x, 'DROP EVENT TRIGGER audit' ] }
        CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN $_; END';
        CREATE EVENT TRIGGER audit ON ddl_command_end WHEN TAG IN ('ALTER TABLE') EXECUTE FUNCTION audit()
        SQL
    'INSERT INTO app.r VALUES (-txid_current() - (random() * 1e9)::integer)', 'UPDATE app.r SET t = t + 1', 'DELETE FROM app.r'
  )
{
    my ($cause, $reason, $undo) = @{$case};
    reset_tables($cause);
    my $rows = rows_of($node, [qw(t r)]);
    like($node->error($widen), qr/55000:\ cannot\ widen.*$reason/sx, "refused: $reason");
    is(leftovers($node) . rows_of($node, [qw(t r)]), "0$rows", 'with nothing changed');
    $node->sql($undo) if $undo;
}

reset_tables('CREATE ROLE watcher IN ROLE pg_monitor; CREATE ROLE owner LOGIN');
is($node->sqlstate("CALL idgen_online.widen($_->[0])"), $_->[1], "widen($_->[0]) fails")
  for [ q{'t', NULL}, '22004' ], [ q{'t', 'ID'}, '42703' ], [ q{'t', 'note'}, '42804' ], [ q{'t_pkey', 'id'}, '42809' ],
  [ q{'t', 'id', 0}, '22023' ], [ q{'t', 'id', pause => '100'}, '22023' ], [ q{'t', 'id', lock_timeout => '0'}, '22023' ];
is($node->sqlstate("BEGIN; $widen"), '25001', 'so does a call in a transaction block');
is($node->sqlstate(q{SET ROLE watcher; CALL idgen_online.widen(1259, 'id')}), '42501', 'or by another role');
like($node->error(q{CREATE TEMP TABLE brief (id integer PRIMARY KEY); CALL idgen_online.widen('brief', 'id')}),
    qr/temporary\ table/x, 'or for a temporary table');
is($node->sqlstate($abort), '00000', 'an abort with nothing to abort does no harm');

# The library's own guard. The first table is (a integer, dropped smallint, b text), with an index on a.
for my $case (
    [ 'CREATE TABLE y (LIKE x INCLUDING ALL)', 'number of columns' ],
    [ 'CREATE TABLE y (a bigint, d smallint, b text); ALTER TABLE y DROP d', 'Column 1' ],
    [ 'CREATE TABLE y (a integer, d text, b text); ALTER TABLE y DROP d', 'Column 2' ],
    [ q{CREATE TABLE y (a integer, d smallint); ALTER TABLE y DROP d, ADD b text DEFAULT 'b'}, 'Column 3' ],
    [ 'CREATE UNLOGGED TABLE y (a integer, d smallint, b text); ALTER TABLE y DROP d', 'persistence' ],
    map { [ "CREATE TABLE y (a integer, d smallint, b text); ALTER TABLE y DROP d; $_", $_ ? 'no counterpart' : 'number of indexes' ] }
    q{}, map { "CREATE INDEX ON y $_" } '(b)', '(a DESC)', '((a + 0))', '(a) WHERE a > 0', 'USING hash (a)', '(a) INCLUDE (b)')
{
    like($node->error(<<~"SQL"), qr/42804.*\Q$case->[1]\E/sx, "no swap with: $case->[0]");
        BEGIN; CREATE TABLE x (a integer, d smallint, b text); ALTER TABLE x DROP d; CREATE INDEX ON x (a);
        $case->[0]; SELECT idgen_online._swap_storage('x', 'y')
        SQL
}

# Midway: the view, a dump, an abort.
$node->sql('ANALYZE t, r; GRANT USAGE ON SCHEMA app TO owner; GRANT pg_read_all_data TO owner');
my $dump = dump_of($node, 'postgres', '--exclude-table-data=idgen.*');
my $call = hold_at($node, $midway, $widen);
like($node->sql('SET ROLE watcher; SELECT table_name, column_name, phase, rows_done > 0 AND rows_left > 0,'
          . ' rows_done + rows_left BETWEEN 2000 AND 2300, pid > 0 FROM idgen_online.progress'),
    qr/\Aapp.t\|id\|copying\|t\|t\|t\z/x, 'the view shows the progress');
is(dump_of($node, 'postgres', '--exclude-table-data=idgen.*', '--role=owner'), $dump, 'a dump taken midway holds nothing of it');
$node->sql('CREATE DATABASE restored');
$node->sql(dump_of($node, 'postgres'), 'restored');
is(rows_of($node, [qw(t r)], 'restored') . leftovers($node, 'restored'), rows_of($node, [qw(t r)]) . '0', 'and restores');
cancel($call);
is($node->sql('SELECT pid IS NULL FROM idgen_online.progress'), 't', 'the view shows that nobody is at work');
like($node->error(q{CALL idgen_online.widen('r', 'id')}), qr/being\ copied\ for\ app.t.id/x, 'a table is in one widening at a time');
$node->sql($abort);
is(dump_of($node, 'postgres', '--exclude-table-data=idgen.*') . leftovers($node), "${dump}0", 'an abort leaves all as it was');

$call = hold_at($node, $copied, $widen);
my $aborter = start_call($node, $abort);
$node->wait_for(q{SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event_type = 'Lock'});
like(release($call), qr/Another\ session\ has\ aborted/x, 'an abort stops a running call');
is(outcome($aborter) . leftovers($node), '0', 'and cleans up');

# Each change comes after the copy, or after its verification. A write follows it.
my $write = q{UPDATE t SET note = 'changed' WHERE note = 'note500'};
my $force = 'SET idgen_online._in_step = on;';
my $twin  = $node->sql(q{SELECT 'idgen_online.twin_' || 't'::regclass::oid});
for my $case (
    [ $copied,   "$force DELETE FROM $twin WHERE id = 7",     qr/has\ 1999\ rows,\ not\ 2000/x ],
    [ $copied,   "$force UPDATE $twin SET note = NULL WHERE id = 7", qr/has\ other\ values/x ],
    [ $copied,   'VACUUM FULL t',                             qr/app.t\ was\ altered/x ],
    [ $verified, 'TRUNCATE r',                                qr/app.r\ was\ altered/x ],
    [ $verified, 'ALTER TABLE t ADD more integer DEFAULT 1',  qr/app.t\ was\ altered/x ],
    [ $verified, 'CREATE INDEX ON t (note)',                  qr/app.t\ was\ altered/x ],
    [ $verified, 'ALTER TABLE r DISABLE TRIGGER ALL; INSERT INTO r VALUES (1); ALTER TABLE r ENABLE TRIGGER ALL', qr/app.r\ was/x ],
    [ $verified, 'CREATE TABLE late (t integer PRIMARY KEY REFERENCES t)', qr/affects\ app.late/x ],
    [ $verified, 'ALTER TABLE t DROP id CASCADE',                          qr/app.t\ was\ altered/x ],
  )
{
    my ($step, $change, $reason) = @{$case};
    $call = hold_at($node, $step, $widen);
    $node->sql("SET client_min_messages = warning; $change; $write");
    my $rows = rows_of($node, [qw(t r)]);
    like(release($call), qr/stopped\ widening.*$reason/sx, "stopped by: $change");
    is(leftovers($node) . rows_of($node, [qw(t r)]) . type_of($node, 'r', 't'), "0${rows}integer", 'cleanly');
}

reset_tables();
cancel(hold_at($node, $midway, $widen));
$node->sql('DROP EXTENSION idgen_online; CREATE EXTENSION idgen_online');
is(leftovers($node) . $node->sqlstate($write), '000000', 'DROP EXTENSION midway takes twins and triggers along');

done_testing;
