# Seeded random writers change a table and its mirror alike, while the widening is crashed or
# cancelled in each phase and called again. Afterwards the two must be equal.
use strict;
use warnings;
use lib 'test/t/online';
use IdgenTest;
use IPC::Run ();
use OnlineTest qw(cancel hold_at is_sound leftovers online_node outcome rows_of type_of);
use Test::More;

my $seed = $ENV{IDGEN_SEED} // 1;
my $node = online_node('crashes');
for my $schema (qw(live mirror)) {
    $node->sql(<<~"SQL");
        CREATE SCHEMA $schema;
        SET search_path = $schema;
        CREATE TABLE parent (gone text, id integer PRIMARY KEY, mail text UNIQUE, story text, version integer DEFAULT 0,
          boss integer REFERENCES parent ON UPDATE CASCADE ON DELETE SET NULL);
        CREATE INDEX ON parent (boss) WHERE boss IS NOT NULL;
        CREATE TABLE child (id integer, part integer, parent integer REFERENCES parent ON UPDATE CASCADE ON DELETE CASCADE,
          PRIMARY KEY (id, part)) PARTITION BY LIST (part);
        CREATE INDEX ON child (parent);
        CREATE TABLE child_0 PARTITION OF child FOR VALUES IN (0);
        CREATE TABLE child_1 PARTITION OF child DEFAULT;
        CREATE VIEW family AS SELECT parent.id FROM parent JOIN child ON child.parent = parent.id;
        INSERT INTO parent SELECT 'gone', n, 'mail' || n FROM generate_series(-3000, 3000) n WHERE n % 5 <> 0;
        INSERT INTO child SELECT id, abs(id) % 3, id FROM parent WHERE id % 3 <> 0;
        ALTER TABLE parent DROP gone;
        SQL
}

# Each of the two clients keeps to keys of its own parity, so that both schemas see one order.
$node->sql(<<~'SQL');
    CREATE TABLE writes (client integer PRIMARY KEY, count integer);
    INSERT INTO writes VALUES (0, 0), (1, 0);
    CREATE FUNCTION write(client integer, kind integer, a integer, b integer) RETURNS void LANGUAGE plpgsql AS $$
    DECLARE
      statement text := (ARRAY[
        $q$INSERT INTO %1$s.parent (id, mail) VALUES ($1, 'mail' || $2)$q$,
        $q$DELETE FROM %1$s.parent WHERE id = $1$q$,
        $q$UPDATE %1$s.parent SET id = $2 WHERE id = $1$q$,
        $q$UPDATE %1$s.parent SET boss = $2, version = version + 1 WHERE id = $1$q$,
        $q$UPDATE %1$s.parent SET mail = NULL WHERE mail = 'mail' || $2;
           UPDATE %1$s.parent SET mail = 'mail' || $2 WHERE id = $1$q$,
        $q$UPDATE %1$s.parent SET story = (SELECT string_agg(md5($2 || '.' || n), '') FROM generate_series(1, 200) n) WHERE id = $1$q$,
        $q$INSERT INTO %1$s.child VALUES ($1, abs($2 / 2) %% 3, $2) ON CONFLICT (id, part) DO UPDATE SET parent = NULL$q$,
        $q$UPDATE %1$s.child SET part = (part + 1) %% 3 WHERE id = $1$q$,
        $q$DELETE FROM %1$s.child WHERE id = $1$q$,
        $q$SELECT FROM %1$s.family WHERE id = $1$q$])[kind];
    BEGIN
      EXECUTE format(statement, 'live') USING 2 * a + client, 2 * b + client;
      EXECUTE format(statement, 'mirror') USING 2 * a + client, 2 * b + client;
      UPDATE writes w SET count = count + 1 WHERE w.client = write.client;
      ASSERT b % 10 <> 0, 'some changes are rolled back';
    EXCEPTION WHEN unique_violation OR foreign_key_violation OR assert_failure THEN
    END $$;
    SQL
my $script = write_file($node->basedir . '/write.sql', <<~'PGBENCH');
    \set kind random(1, 10)
    \set a random(-1600, 1600)
    \set b random(-1600, 1600)
    SELECT write(:client_id, :kind, :a, :b);
    PGBENCH

my ($writers, $complaints);

sub await_writes {
    my $count = $node->sql('SELECT sum(count) FROM writes');
    return $node->wait_for("SELECT sum(count) > $count + 20 FROM writes");
}

sub start_writers {
    $writers = IPC::Run::start(
        [ qw(pgbench --no-vacuum --client=2 --rate=300 --time=3600), '--random-seed=' . $seed++, "--file=$script",
            $node->connstr('postgres') ],
        '>&', \$complaints);
    return await_writes();
}

sub rows_in {
    my ($schema) = @_;
    return rows_of($node, [ "$schema.parent", "$schema.child_0", "$schema.child_1" ]);
}

my $widen = q{CALL idgen_online.widen('live.parent', 'id', batch_size => 300, lock_timeout => '200 ms')};
my $bulk  = <<~'SQL';
    BEGIN; LOCK live.family, mirror.family, writes NOWAIT;
    UPDATE live.parent SET version = version + 1; UPDATE live.parent SET version = version + 1;
    UPDATE mirror.parent SET version = version + 2; COMMIT
    SQL

# The phase that the call is in, the step to hold it at, and what to do to it.
my @faults = (
    [ copying       => q{now = 'copying' AND (SELECT rows_done > 500 FROM idgen_online.progress)},  'crash' ],
    [ copying       => q{now = 'copying' AND (SELECT rows_done > 5500 FROM idgen_online.progress)}, 'cancel' ],
    [ indexing      => q{(SELECT count(*) > 2 FROM pg_class WHERE relname ~ '^index_\d')},          'crash' ],
    [ 'catching up' => q{(SELECT pg_relation_size(backlog) > 0 FROM idgen_online._job)},            'crash' ],
    [ 'catching up' => q{(SELECT backlog_position > '(0,0)' FROM idgen_online._job)},               'crash' ],
    [ verifying     => q{(SELECT count(*) > 1 FROM idgen_online._copy WHERE verified)},             'crash' ],
    [ swapping      => q{now = 'analyzing'},                                                        'cancel' ],
    [ swapping      => q{now = 'analyzing'},                                                        'crash' ],
    [ analyzing     => q{was = 'analyzing' AND NOT EXISTS (SELECT FROM idgen_online._job)},         'crash' ],
);
start_writers();
for my $fault (@faults) {
    my ($phase, $condition, $kind) = @{$fault};
    my $call = hold_at($node, $condition, $widen);
    if ($kind eq 'cancel') {
        like(cancel($call), qr/canceling\ statement/x, "cancelled while $phase");
        await_writes();
    }
    else {
        $writers->pump_nb;
        unlike($complaints, qr/error/ix, "no writer failed before the crash while $phase");
        $node->sql($phase eq 'swapping' ? 'CHECKPOINT' : 'SELECT pg_switch_wal()');
        $node->crash;
        outcome($call);
        $writers->finish;
        $node->start;
        is(rows_in('live'), rows_in('mirror'), 'the rows survive it');
        # More than the swap could replay under its lock.
        $node->sql($bulk) if $phase eq 'indexing';
        start_writers();
    }
    is($node->sql('SELECT phase FROM idgen_online.progress'), $phase, "it is still $phase");
    is(type_of($node, 'live.child', 'parent'), $phase eq 'analyzing' ? 'bigint' : 'integer', 'with the type to match');
}

$node->sql($widen);
await_writes();
$writers->pump_nb;
unlike($complaints, qr/error/ix, 'no writer failed at the end');
$writers->kill_kill;
$node->wait_for(q{SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pgbench'});
is(rows_in('live'), rows_in('mirror'), 'the widened tables equal their mirrors');
is(leftovers($node), 0, 'nothing is left behind');
is_sound($node, 'after all crashes');

done_testing;
