# Waiting for locks, sparing the disk, and going on after what happened between two calls.
use strict;
use warnings;
use lib 'test/t/online';
use IdgenTest;
use List::Util qw(uniq);
use OnlineTest qw(await_notice cancel hold_at is_sound leftovers online_node outcome release rows_of start_call type_of);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node     = online_node('resuming');
my $copied   = q{was = 'copying' AND now = 'indexing'};
my $verified = q{was = 'verifying' AND now = 'waiting'};

sub new_table {
    my ($table) = @_;
    $node->sql("CREATE TABLE $table (id integer PRIMARY KEY, note text); INSERT INTO $table SELECT generate_series(1, 1000)");
    return "CALL idgen_online.widen('$table', 'id', batch_size => 100)";
}

sub is_widened {
    my ($table, $rows, $name) = @_;
    return is(type_of($node, $table, 'id') . leftovers($node) . rows_of($node, [$table]), "bigint0$rows", $name);
}

# The writer's last row is logged after the call's last look at the log, and before it has the lock.
my $widen = new_table('busy') =~ s/[)]\z/, lock_timeout => '1 min')/rx;
my $call  = hold_at($node, $verified, q{SET default_transaction_isolation = 'repeatable read'}, $widen);
my $other = $node->session;
$other->query_safe(q{BEGIN; DELETE FROM busy WHERE id = 1});
$node->sql('DELETE FROM gate.held');
$node->wait_for(q{SELECT count(*) > 0 FROM pg_locks WHERE relation = 'busy'::regclass AND NOT granted});
$other->query_safe(q{UPDATE busy SET id = -2 WHERE id = 2; CREATE TABLE expected AS TABLE busy; COMMIT});
like(outcome($call), qr/WARNING:\ +lock_timeout\ is\ 60\ seconds/x, 'a long lock_timeout gets a warning');
is_widened('busy', rows_of($node, ['expected']), 'a change committed while the swap waits is kept');

$widen = new_table('held');
$call  = hold_at($node, $verified, $widen);
$other->query_safe(q{BEGIN; UPDATE held SET note = 'prepared' WHERE id = 1; PREPARE TRANSACTION 'slow'});
$node->sql('DELETE FROM gate.held');
await_notice($call, qr/trying\ again:\ could\ not\ lock\ table\ public.held/x);
is($node->sqlstate(q{UPDATE held SET note = 'meanwhile' WHERE id = 2}), '00000', 'writers pass while the swap cannot get its lock');
$node->sql(q{COMMIT PREPARED 'slow'});
outcome($call);
is($node->sql('SELECT pg_typeof(id), note FROM held WHERE note IS NOT NULL ORDER BY id'), "bigint|prepared\nbigint|meanwhile",
    'it gets it when the transaction has ended');

$widen = new_table('read');
$other->query_safe('BEGIN; SELECT count(*) FROM read');
my $reader = $other->query_safe('SELECT pg_backend_pid()');
$call = start_call($node, $widen);
ok(await_notice($call, qr/could\ not\ lock.*in\ use\ by\ process\ $reader\ /x), 'the call says who keeps it from the lock');
$node->wait_for("SELECT now() - xact_start > '1.5 s' FROM pg_stat_activity WHERE pid = $reader");
is($node->sql(<<~'SQL'), 0, 'and does not queue behind a long transaction again and again');
    CREATE FUNCTION pg_temp.waiters() RETURNS bigint LANGUAGE sql
      AS 'SELECT pg_sleep(0.005); SELECT count(*) FROM pg_locks WHERE relation = ''read''::regclass AND NOT granted';
    SELECT sum(pg_temp.waiters()) FROM generate_series(1, 300)
    SQL
$other->query_safe('COMMIT');
like(outcome($call), qr/is\ widened/x, 'but goes on when that has ended');

$widen = new_table('twice');
my $rows  = rows_of($node, ['twice']);
my @calls = map { start_call($node, $widen) } 1, 2;
unlike(join(q{}, map { outcome($_) } @calls), qr/ERROR/x, 'two calls at once both succeed');
is_widened('twice', $rows, 'and widen the table once');

$widen = new_table('altered');
cancel(hold_at($node, $copied, $widen));
$node->sql(q{ALTER TABLE altered ADD more text DEFAULT 'more'; DELETE FROM altered WHERE id = 5});
$rows = rows_of($node, ['altered']);
like(outcome(start_call($node, $widen)), qr/starting\ over/x, 'after DDL between two calls, the second starts over');
is_widened('altered', $rows, 'and ends well');

# Neither harmless DDL nor a vacuum that shortens the table costs the copy.
$widen = new_table('shrunk');
cancel(hold_at($node, q{now = 'copying' AND (SELECT rows_done > 300 FROM idgen_online.progress)}, $widen));
$node->sql(<<~'SQL');
    DELETE FROM shrunk WHERE id > 400; VACUUM shrunk;
    ALTER TABLE shrunk ALTER note SET DEFAULT 'new', DISABLE TRIGGER USER; CREATE VIEW late AS TABLE shrunk;
    SET session_replication_role = replica; INSERT INTO shrunk VALUES (0);
    SQL
$rows = rows_of($node, ['shrunk']);
like(outcome(start_call($node, $widen)), qr/resuming/x, 'a call resumes after a new default, a new view and a vacuum');
is_widened('shrunk', $rows, 'and ends well');

$node->sql(q{CREATE TABLE spelt (key numeric PRIMARY KEY, id integer); INSERT INTO spelt VALUES (1.0, 1)});
$call = hold_at($node, $copied, q{CALL idgen_online.widen('spelt', 'id')});
$node->sql('UPDATE spelt SET key = 1.00; UPDATE spelt SET key = 1');
release($call);
is($node->sql('SELECT key, pg_typeof(id) FROM spelt'), '1|bigint', 'equal keys that are spelt differently are one row');

cancel(hold_at($node, $copied, new_table('dropped')));
$node->sql('DROP TABLE dropped');
$node->sql(sprintf q{CALL idgen_online.abort('%s', 'id')}, $node->sql('SELECT table_name FROM idgen_online.progress'));
is(leftovers($node), 0, 'the widening of a table that was dropped is aborted by the name in the view');

cancel(hold_at($node, q{was = 'analyzing'}, new_table('swapped')));
like(outcome(start_call($node, q{CALL idgen_online.abort('swapped', 'id')})), qr/stays\ bigint.*ANALYZE\ public.swapped/sx,
    'an abort after the swap says what is left to do');
$other->quit;

$node->sql('CREATE UNLOGGED TABLE fleeting (id integer PRIMARY KEY); INSERT INTO fleeting SELECT generate_series(1, 1000)');
$widen = q{CALL idgen_online.widen('fleeting', 'id')};
cancel(hold_at($node, $verified, $widen));
$node->crash;
$node->append_conf('postgresql.conf', 'max_files_per_process = 1000000');
$node->start_with('logged_writeback');
$call = start_call($node, 'INSERT INTO fleeting VALUES (7)', $widen);
await_notice($call, qr/is\ widened/x);
unlike(outcome($call), qr/ERROR/x, 'a call ends despite a slow disk and a high limit on open files');
is($node->sql('SELECT id, pg_typeof(id) FROM fleeting'), '7|bigint', 'rows that a crash takes from an unlogged table stay gone');
is_sound($node, 'all tables');

# Building this index outlasts the interval at which a step sends its files to the disk.
$widen = new_table('paced');
my $log_start = -s $node->logfile;
$node->sql(<<~'SQL');
    CREATE EXTENSION pg_buffercache;
    CREATE FUNCTION slowly(id bigint) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
      AS 'SELECT id FROM pg_sleep((id % 250 = 0)::integer / 20.0)';
    CREATE INDEX ON paced (slowly(id));
    ALTER TABLE paced SET (parallel_workers = 1);
    SQL
my $indexes = q{pg_class WHERE relname ~ '^index_\d'};
$call = hold_at($node, "(SELECT count(*) = 2 FROM $indexes)", $widen);
my $log = slurp_file($node->logfile, $log_start);
is($node->sql(<<~'SQL'), 'f', 'copied pages are written at once, and an index build does not change them again');
    SELECT isdirty FROM pg_buffercache JOIN pg_class USING (relfilenode)
    WHERE relname ~ '^twin_' AND relforknumber = 0 AND relblocknumber = 0
    SQL
release($call);
my $file = $node->sql(q{SELECT pg_relation_filepath('paced_slowly_idx')});
like($log, qr{^writeback\ \d+\ \S+/$file$}mx, 'an index is sent to the disk while it is built');
cmp_ok(scalar uniq($log =~ /^writeback\ (\d+)/gmx), '>', 1, 'parallel workers send their files too');

# The table is as large as shared_buffers. PostgreSQL caches a quarter of that, and a ring takes an eighth.
my $buffers = $node->sql('SELECT count(*) FROM pg_buffercache');
$node->sql("CREATE TABLE large AS SELECT id, repeat('x', 1900) FROM generate_series(1, 4 * $buffers) id;"
      . 'ALTER TABLE large ADD PRIMARY KEY (id)');
$call = hold_at($node, q{now = 'indexing'}, "CALL idgen_online.widen('large', 'id', batch_size => $buffers / 16)");
cmp_ok($node->sql(q{SELECT count(*) FROM pg_buffercache JOIN pg_class USING (relfilenode) WHERE relname ~ '^twin_'}),
    '<', $buffers / 2, 'the copy leaves most of the cache to the application');
release($call);

$widen = new_table('minimal');
$node->append_conf('postgresql.conf', "wal_level = minimal\nmax_wal_senders = 0");
$node->restart;
like($node->error($widen), qr/55000.*wal_level/sx, 'wal_level = minimal is refused');

done_testing;
