# adopt() keeps the row versions of older snapshots, also where that is awkward.
use strict;
use warnings;
use IdgenTest;
use Test::More;

my $node  = new_node('main', conf => "shared_buffers = 16MB\nautovacuum = off\nwal_consistency_checking = generic");
my $adopt = q{SELECT idgen.adopt('t', 'id', widen => true)};
my $long  = q{(SELECT string_agg(md5(id || '.' || n), '') FROM generate_series(1, 200) n)};
my $early = $node->session;

sub create_table {
    my ($more) = @_;
    $early->query_safe('SET client_min_messages = error; ROLLBACK');
    return $node->sql(<<~"SQL");
        SET client_min_messages = warning;
        DROP TABLE IF EXISTS t CASCADE;
        CREATE TABLE t (id serial PRIMARY KEY, note text);
        INSERT INTO t (note) SELECT generate_series(1, 1000);
        $more
        SQL
}

# Takes a snapshot, runs the statements in another session, and compares the query's answers.
sub stays_the_same {
    my ($query, $statements, $name) = @_;
    my $before = $node->sql($query);
    $early->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
    $node->sql($statements);
    return is($early->query_safe($query), $before, $name);
}

create_table(<<~'SQL');
    ALTER TABLE t ALTER note SET STORAGE PLAIN;
    INSERT INTO t SELECT n, repeat('x', 100 + n * n % 7000) FROM generate_series(1001, 9000) n;
    CREATE MATERIALIZED VIEW v AS SELECT id, (SELECT string_agg(md5(id || '.' || n), '') FROM generate_series(0, id * id % 50) n)
      FROM t WHERE id <= 1000;
    CREATE UNIQUE INDEX ON v (id);
    SQL
# A scan that stops halfway has the next begin there, in a table of more than a quarter of shared_buffers.
stays_the_same('SELECT sum(id), (SELECT sum(id) FROM v) FROM t', <<~"SQL", 'rows of any size are known again, wherever scans begin');
    INSERT INTO t SELECT generate_series(-200, -1);
    REFRESH MATERIALIZED VIEW CONCURRENTLY v;
    SELECT FROM t WHERE id + 0 = 5000 LIMIT 1;
    $adopt
    SQL

create_table('CREATE MATERIALIZED VIEW v AS SELECT id, n FROM t, generate_series(1, 100) n; CREATE UNIQUE INDEX ON v (id, n)');
stays_the_same('SELECT sum(id) FROM v', <<~"SQL", 'and where a parallel scan would be cheaper');
    INSERT INTO t SELECT generate_series(-200, -1);
    REFRESH MATERIALIZED VIEW CONCURRENTLY v;
    SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;
    SET parallel_leader_participation = off;
    $adopt
    SQL

create_table(q{INSERT INTO t (note) VALUES ('n/a'), ('7')});
stays_the_same('SELECT count(*), max(note) FROM t', <<~"SQL", 'a version that is older than an index need not fit it');
    UPDATE t SET note = '0' WHERE note = 'n/a';
    DELETE FROM t WHERE id = 1002;
    CREATE INDEX by_number ON t ((note::integer));
    $adopt
    SQL
is($node->sql(q{SELECT indexrelid::regclass FROM pg_index WHERE indrelid = 't'::regclass AND indcheckxmin}),
    'by_number', 'older snapshots then avoid that index alone');

# The open transaction holds back the horizon of a new snapshot, but not that of vacuum.
create_table("UPDATE t SET note = $long WHERE id <= 10");
my $elsewhere = $node->session('template1');
$elsewhere->query_safe('BEGIN; SELECT pg_current_xact_id()');
$node->sql('DELETE FROM t WHERE id <= 5');
$node->sql($node->sql(q{SELECT 'VACUUM ' || reltoastrelid::regclass FROM pg_class WHERE relname = 't'}));
is($node->sqlstate($adopt), '00000', 'a deleted row whose long value is vacuumed already is no obstacle');
$elsewhere->quit;

create_table(q{});
my @plan = split /(?<=;)\n/x, $node->sql(q{SELECT idgen.adopt('t', 'id', widen => true, dry_run => true)});
stays_the_same('SELECT sum(id) FROM t', join("\n", 'DELETE FROM t WHERE id < 9; BEGIN;', (map { "SAVEPOINT s; $_ RELEASE s;" } @plan), 'COMMIT'),
    'the statements of a dry run may each have a savepoint');

create_table(q{});
$node->sql(<<~'SQL');
    BEGIN;
    SELECT idgen._save_row_versions('t');
    ALTER TABLE t ALTER id TYPE bigint;
    SAVEPOINT s;
    SELECT idgen._restore_row_versions('t');
    ROLLBACK TO s;
    COMMIT;
    SQL
is($node->sql(q{SELECT age(relfrozenxid) >= (SELECT max(age(xmin)) FROM t) FROM pg_class WHERE relname = 't'}),
    't', 'no row is older than relfrozenxid, even after a rollback to one');

create_table("UPDATE t SET note = $long");
my (undef, $result, $errors) = $node->psql('postgres', <<~"SQL", on_error_stop => 0);
    SET temp_file_limit = '1MB';
    BEGIN; DELETE FROM t WHERE id > 1; SAVEPOINT s; $adopt; ROLLBACK TO s; COMMIT;
    SELECT count(*) FROM t
    SQL
like("$errors $result", qr/\A(?:(?!ERROR).)*ERROR:[^\n]*temp_file_limit(?:(?!ERROR|WARNING).)*\ 1\z/sx, 'a full disk fails the call, and not the commit');

like($node->error(<<~'SQL'), qr/a\ type\ in\ "pairs"\ was\ altered/x, 'saved rows are never read as another type');
    BEGIN;
    CREATE TYPE pair AS (a integer);
    CREATE TABLE pairs (p pair[]);
    SELECT idgen._save_row_versions('pairs');
    DROP TABLE pairs;
    ALTER TYPE pair ALTER ATTRIBUTE a TYPE text;
    CREATE TABLE pairs (p pair[]);
    SELECT idgen._restore_row_versions('pairs');
    SQL

create_table('INSERT INTO t (note) VALUES (1); INSERT INTO t (note) VALUES (2)');
$early->quit;
$node->sql("CHECKPOINT; BEGIN; DELETE FROM t WHERE id <= 10; $adopt; COMMIT");
$node->crash;
$node->start;
is($node->sql('SELECT count(*), pg_typeof(min(id)) FROM t'), '992|bigint', 'a crash replays it all, and passes the check of each page');

done_testing;
