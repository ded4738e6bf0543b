# Every snapshot sees exactly its rows, on a primary and a standby, however old it is.
use strict;
use warnings;
use lib 'test/t/online';
use IdgenTest;
use OnlineTest qw(await_notice hold_at is_sound online_node outcome release rows_of start_call start_clients stop_clients);
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my $node    = online_node('snapshots', conf => "autovacuum = off\nmax_standby_streaming_delay = 200ms\nwal_receiver_status_interval = 1");
my $standby = new_standby('standby', $node);
my $widen   = q{CALL idgen_online.widen('account', 'id', batch_size => 200)};
my $begin   = 'BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1';

sub reset_tables {
    my ($key) = @_;
    $node->sql(<<~"SQL");
        SET client_min_messages = warning;
        DROP TABLE IF EXISTS account, witness CASCADE;
        CREATE TABLE account (id integer PRIMARY KEY $key, balance integer);
        INSERT INTO account SELECT generate_series(1, 1000), 0;
        CREATE TABLE witness (id bigint PRIMARY KEY, balance integer);
        INSERT INTO witness TABLE account;
        CREATE MATERIALIZED VIEW richest AS SELECT id, sum(id) FROM account GROUP BY id ORDER BY id LIMIT 10;
        CREATE UNIQUE INDEX ON richest (id);
        SQL
    return $node->wait_for_catchup($standby);
}

reset_tables(q{});
my $early = $node->session;
my $pid   = $early->query_safe('SELECT pg_backend_pid()');
$early->query_safe($begin);
my $call = start_call($node, $widen);
ok(await_notice($call, qr/waiting\ for\ older\ transactions.*process\ $pid\ /x), 'the call says which transaction it waits for');
my $late = $node->session;
$node->sql('DELETE FROM account WHERE id <= 100');
$late->query_safe($begin);
$node->sql('UPDATE account SET balance = 1; DELETE FROM account WHERE id <= 200; REFRESH MATERIALIZED VIEW CONCURRENTLY richest');
is($early->query_safe('SELECT count(*) FROM account'), 1000, 'which still reads the old table');
$early->query_safe('COMMIT');
like(outcome($call), qr/is\ widened/x, 'it does not wait for one that began later');
is($late->query_safe('SELECT count(*), sum(balance), (SELECT sum(sum) FROM richest WHERE id > 0) FROM account'), '900|0|55', 'which sees its own rows');
$late->query('UPDATE account SET balance = 2 WHERE id = 500');
like($late->{stderr}, qr/40001/x, 'and is told of a concurrent update');
$_->quit for $early, $late;

$standby->sql('ALTER SYSTEM SET hot_standby_feedback = on');
$standby->reload;
$node->sql(q{SELECT pg_create_physical_replication_slot('kept')});
for my $slot ('kept', q{}) {
    $standby->reconfigure(primary_slot_name => $slot);
    $node->wait_for(
        $slot ? 'SELECT xmin IS NOT NULL FROM pg_replication_slots' : 'SELECT backend_xmin IS NOT NULL FROM pg_stat_replication');
    $node->sql(q{SELECT pg_drop_replication_slot('kept')}) if !$slot;
    reset_tables(q{});
    $early = $standby->session;
    $early->query_safe($begin);
    $call = start_call($node, $widen);
    await_notice($call, $slot ? qr/waiting\ for.*slot\ kept/x : qr/waiting\ for.*process/x);
    is($early->query_safe('SELECT count(*) FROM account; COMMIT'), 1000, "a standby with feedback is waited for, with slot '$slot'");
    like(outcome($call), qr/is\ widened/x, 'until its transaction ends');
    $early->quit;
}

for my $server ($node, $standby) {
    reset_tables(q{});
    $node->sql(<<~'SQL');
        ALTER TABLE account ADD scrap text DEFAULT 'x', ADD story text, ADD account_ids integer[] DEFAULT '{-1,NULL}';
        ALTER TABLE account DROP scrap;
        UPDATE account SET story = (SELECT string_agg(md5(id || '.' || n), '') FROM generate_series(1, 200) n) WHERE id % 50 = 0;
        CREATE UNIQUE INDEX ON account ((id + 1)) WHERE balance = 0;
        SQL
    $node->wait_for_catchup($standby);
    my $look = <<~'SQL';
        SELECT count(*), md5(string_agg(a::text, '' ORDER BY id)), (SELECT sum(sum) FROM richest) FROM account a;
        SET LOCAL enable_seqscan = off;
        SELECT count(*) FROM account WHERE id + 1 > 0 AND balance = 0
        SQL
    $early = $server->session;
    $early->query_safe($begin);
    my $before = $early->query_safe("SAVEPOINT unlock; $look; ROLLBACK TO unlock");
    $node->wait_for('SELECT count(*) > 0 FROM pg_stat_activity WHERE backend_xmin IS NOT NULL AND pid <> pg_backend_pid()');
    $node->sql(<<~'SQL');
        DELETE FROM account WHERE id <= 100;
        INSERT INTO account VALUES (50, 0), (2000, 0);
        UPDATE account SET balance = 1 WHERE id BETWEEN 101 AND 200;
        BEGIN; DELETE FROM account WHERE id = 700; ROLLBACK;
        REFRESH MATERIALIZED VIEW CONCURRENTLY richest;
        SQL
    my $own = 'DELETE FROM account WHERE id = 300; UPDATE account SET balance = 3 WHERE id IN (50, 350)';
    my $now = $node->sql("BEGIN; $own; $look; ROLLBACK");
    $node->sql("BEGIN; $own; SELECT idgen.adopt('account', 'id', widen => true); COMMIT; VACUUM account");
    $node->wait_for_catchup($standby);
    is($early->query_safe($look), $before, 'after adopt(), an older snapshot sees exactly its rows on ' . $server->name);
    is($server->sql("BEGIN; $look"), $now, 'and so does a new one');
    is_sound($node, 'with old row versions');
    $early->quit;
}
$node->wait_for(q{SELECT bool_and(age(backend_xmin) <= 1) FROM pg_stat_replication WHERE backend_xmin IS NOT NULL});
$node->sql('VACUUM (FREEZE) account');
my $toast = $node->sql(q{SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'account'});
is($node->sql("SELECT count(DISTINCT chunk_id) = (SELECT count(story) FROM account) FROM $toast"), 't',
    'vacuum removes the old versions with their long values');

$standby->sql('ALTER SYSTEM RESET hot_standby_feedback');
$standby->reload;
$node->wait_for('SELECT bool_and(backend_xmin IS NULL) FROM pg_stat_replication');

my $adopt = q{SELECT idgen.adopt('account', 'id', widen => true, lock_timeout => '1 min')};
for my $statement ($widen, $adopt) {
    reset_tables(q{});
    $early = $standby->session;
    $early->query_safe($begin);
    my ($log_start, $wal_start) = (-s $standby->logfile, $node->lsn('insert'));
    $node->sql('DELETE FROM account WHERE id > 995');
    $node->sql($statement);
    $node->wait_for_catchup($standby);
    ok($standby->log_contains(qr/conflict\ with\ recovery/x, $log_start), "a standby without feedback ends an older transaction: $statement");
    $early->{run}->kill_kill;
    my ($records) = run_command([ qw(pg_waldump -r Btree -p), $node->data_dir, '-s', $wal_start, '-e', $node->lsn('flush') ]);
    like($records, qr/REUSE_PAGE/x, 'even if no other record would');
}

# Each of these takes its snapshot before its lock, even under READ COMMITTED.
my %waiter = (
    'a STABLE function' => 'SELECT counted()',
    'COPY TO'           => 'COPY (SELECT count(*) FROM account) TO STDOUT',
    'REFRESH'           => 'REFRESH MATERIALIZED VIEW total; TABLE total',
    'postgres_fdw'      => 'SELECT count(*) FROM far.remote',
    'an update'         => 'COPY (UPDATE account SET balance = balance + 10 WHERE id = 1 RETURNING id) TO STDOUT');
my ($host, $port) = ($node->host, $node->port);
$node->sql(<<~"SQL");
    CREATE FUNCTION counted() RETURNS bigint STABLE LANGUAGE plpgsql AS 'BEGIN RETURN (SELECT count(*) FROM public.account); END';
    CREATE MATERIALIZED VIEW total AS SELECT counted() WITH NO DATA;
    CREATE EXTENSION postgres_fdw;
    CREATE SERVER loopback FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$host', port '$port', dbname 'postgres');
    CREATE USER MAPPING FOR CURRENT_USER SERVER loopback;
    CREATE SCHEMA far;
    CREATE FOREIGN TABLE far.remote (balance integer) SERVER loopback OPTIONS (schema_name 'public', table_name 'account');
    SQL
for my $statement ($widen =~ s/batch_size\ =>\ 200/lock_timeout => '1 min'/rx, $adopt) {
    reset_tables(q{});
    my $is_online = $statement ne $adopt;
    my $waits     = 'SELECT count(*) = %d FROM pg_locks WHERE NOT granted AND relation = $$account$$::regclass';
    my $writer    = $node->session;
    $call = hold_at($node, q{now = 'swapping'}, $statement) if $is_online;
    $node->sql('INSERT INTO account SELECT generate_series(1001, 1100), 0');
    $writer->query_safe('BEGIN; UPDATE account SET balance = 1 WHERE id = 1; DELETE FROM account WHERE id = 2');
    $node->sql('DELETE FROM gate.held');
    $call = start_call($node, $statement) if !$is_online;
    $node->wait_for(sprintf $waits, 1);
    my %waiting = map { $_ => start_call($node, '\set VERBOSITY sqlstate', $waiter{$_}) } keys %waiter;
    $node->wait_for(sprintf $waits, 1 + keys %waiter);
    $writer->query_safe('COMMIT');
    $writer->quit;
    outcome($call);
    like(outcome(delete $waiting{'an update'}), qr/40001/x, "an update that waited is told to retry, and is not lost: $statement");
    is(outcome($waiting{$_}), "1100\n", "$_ that waited sees the rows of its snapshot") for sort keys %waiting;
}

# A trigger that changes rows whose own triggers have not fired yet, and keys that pass through each other.
reset_tables('DEFERRABLE');
$node->sql(<<~'SQL');
    CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
      UPDATE account SET balance = balance + 1 WHERE id BETWEEN NEW.id - 1 AND NEW.id + 1;
      BEGIN DELETE FROM account WHERE id = NEW.id + 2; RAISE 'undo'; EXCEPTION WHEN raise_exception THEN NULL; END;
      RETURN NULL;
    END $$;
    CREATE TRIGGER a_meddle AFTER UPDATE OF id ON account FOR EACH ROW EXECUTE FUNCTION meddle();
    SQL
$call = hold_at($node, q{now = 'swapping'}, $widen);
$node->sql('UPDATE account SET id = id + 1 WHERE id > 900');
my ($one, $other) = map { $node->session } 1, 2;
$one->query_safe('BEGIN; DELETE FROM account WHERE id = 5');
$other->query_safe('BEGIN; SET CONSTRAINTS ALL DEFERRED; INSERT INTO account VALUES (5, 55)');
$_->query_safe('COMMIT') for $one, $other;
$_->quit for $one, $other;
my $rows = rows_of($node, ['account']);
release($call);
is(rows_of($node, ['account']), $rows, 'nested triggers and a deferrable key reach the twin exactly');

# Writers change both tables at once, so every snapshot finds them equal. A reader takes its snapshot, and
# waits a little before it takes its lock.
my %script = (
    writer => <<~'SQL',
        \set key random(1, 1200)
        \set amount random(1, 100)
        BEGIN;
        SELECT pg_advisory_xact_lock(:key);
        DELETE FROM account WHERE id = :key AND :amount < 30;
        DELETE FROM witness WHERE id = :key AND :amount < 30;
        INSERT INTO account SELECT :key, 1 WHERE :amount > 20 ON CONFLICT (id) DO UPDATE SET balance = account.balance + :amount;
        INSERT INTO witness SELECT :key, 1 WHERE :amount > 20 ON CONFLICT (id) DO UPDATE SET balance = witness.balance + :amount;
        COMMIT;
        SQL
    reader => <<~'SQL');
        \set pause random(1, 150)
        BEGIN ISOLATION LEVEL REPEATABLE READ;
        SELECT 1;
        \sleep :pause ms
        SELECT 1 / (count(*) = 0)::integer FROM account a FULL JOIN witness w USING (id) WHERE a.balance IS DISTINCT FROM w.balance;
        COMMIT;
        SQL

# Whether a dump either fails, or has the same rows in both tables.
sub dump_is_whole {
    my ($server) = @_;
    my ($dump, $errors) = run_command([ qw(env PGAPPNAME=nightly pg_dump -a -n public), $server->connstr('postgres') ]);
    my @tables = map { join "\n", sort split /\n/x } $dump =~ /^COPY\ public[.](?:account|witness)\ [^\n]*\n(.*?)^\\[.]$/gmsx;
    return $errors || @tables == 2 && $tables[0] ne q{} && $tables[0] eq $tables[1];
}

for my $seed (1 .. 6) {
    my $statement = $seed % 2 ? $widen : $adopt;
    reset_tables(q{});
    my @clients = map { start_clients($_->[0], $script{ $_->[1] }, qw(-c 3 -R 300), "--random-seed=$seed") }
      [ $node, 'writer' ], [ $node, 'reader' ], [ $standby, 'reader' ];
    $node->wait_for('SELECT sum(balance) > 0 FROM witness');
    $call = start_call($node, $statement);
    my $whole = 1;
    wait_until(
        'the widening ends',
        sub {
            $whole &&= dump_is_whole($_) for $node, $standby;
            $call->{process}->pump_nb;
            return !$call->{process}->pumpable;
        });
    like(outcome($call), qr/is\ widened|SET\ DEFAULT/x, "seed $seed, under load: $statement");
    ok($whole && dump_is_whole($node) && dump_is_whole($standby), 'every dump is whole, or fails');
    my ($writers, $readers, $far_readers) = map { stop_clients($_) } @clients;
    unlike($writers . $readers, qr/error/ix, 'no client on the primary had an error');
    unlike($far_readers, qr/division/x, 'and none on the standby a wrong answer');
    is(rows_of($node, ['account']), rows_of($node, ['witness']), 'the tables end up equal');
}
is_sound($node, 'after the swaps');

done_testing;
