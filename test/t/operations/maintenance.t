# Routine maintenance leaves the layout, the checkpoint and the worker number as they were.
use strict;
use warnings;
use IdgenTest;
use RoutineTest;
use Test::More;

# VACUUM FULL of the catalogs can deadlock with autovacuum.
my $node = new_shop('main', empty => 1, conf => "allow_in_place_tablespaces = on\nautovacuum = off",
    init => { extra => ['--data-checksums'] });
$node->sql(<<~'SQL');
    CREATE ROLE founder SUPERUSER;
    CREATE ROLE heir;
    CREATE ROLE clerk;
    CREATE TABLESPACE elsewhere LOCATION '';
    CREATE DATABASE shop;
    ALTER DATABASE shop SET role = founder;
    SQL
open_shop($node, 'shop');
$node->sql('ALTER DATABASE shop RESET role');
my $orders = place_orders($node, 'shop');

sub unchanged_ok {
    my ($name) = @_;
    my $after = place_orders($node, 'shop');
    cmp_ok($after->{low}, '>', $orders->{high}, "$name: IDs go on upward");
    is($after->{worker}, $orders->{worker}, "$name: under the same number");
    $orders = $after;
    return;
}

my $session = $node->session('shop');
my @routines = (
    'VACUUM FULL',
    'VACUUM (FREEZE, ANALYZE)',
    'CLUSTER orders USING orders_pkey; CLUSTER',
    'REINDEX DATABASE shop',
    'REINDEX SCHEMA CONCURRENTLY idgen',
    'ALTER TABLE ALL IN TABLESPACE pg_default SET TABLESPACE elsewhere',
    'ALTER TABLE ALL IN TABLESPACE elsewhere SET TABLESPACE pg_default',
    'REASSIGN OWNED BY founder TO heir; DROP OWNED BY founder; DROP ROLE founder',
    'REVOKE ALL ON ALL TABLES IN SCHEMA idgen FROM PUBLIC; REVOKE ALL ON ALL SEQUENCES IN SCHEMA idgen FROM PUBLIC',
    'ALTER TABLE idgen.lease ENABLE ROW LEVEL SECURITY; ALTER TABLE idgen.stored_layout ENABLE ROW LEVEL SECURITY',
    'ALTER TABLE idgen.lease ADD touched date DEFAULT now(); ALTER TABLE idgen.stored_layout ADD touched date',
    'ALTER SCHEMA public RENAME TO blue; ALTER SCHEMA blue RENAME TO public',
    'SELECT pg_stat_reset(); CHECKPOINT',
);
$session->query_safe('SET ROLE clerk');
for my $routine (@routines) {
    is($node->error($routine, 'shop'), q{}, "$routine runs");
    cmp_ok($session->query_safe('SELECT next_snowflake()'), '>', $orders->{high}, 'an open session goes on');
    unchanged_ok($routine);
}

# What a pooler does between two clients.
for my $reset ('DISCARD ALL', 'RESET ALL', 'SELECT pg_advisory_unlock_all()') {
    $session->query_safe($reset);
    cmp_ok($session->query_safe('SELECT next_snowflake()'), '>', $orders->{high}, "$reset: the session goes on");
    unchanged_ok($reset);
}

$session->query_safe('BEGIN; LOCK idgen.lease, idgen.stored_layout');
is($node->sql('SELECT count(DISTINCT next_snowflake()) FROM generate_series(1, 10) AS i, pg_sleep(0.05 + 0 * i)', 'shop'),
    10, 'IDs flow for longer than a window while maintenance holds our tables');
$session->query_safe('COMMIT');
$session->quit;

$node->sql('ALTER DATABASE shop RENAME TO renamed; ALTER DATABASE renamed SET TABLESPACE elsewhere');
$node->restart;
is(place_orders($node, 'renamed')->{worker}, $orders->{worker}, 'a renamed and moved database keeps its number');
$node->sql('ALTER DATABASE renamed RENAME TO shop');
$node->restart;
guards_checkpoint_ok('after all that', $node, 'shop');
ok(has_shop_layout($node, 'shop'), 'and the layout is kept');

$node->sql('CREATE INDEX advised ON idgen.lease (worker)', 'shop');
like($node->error('SELECT idgen.retire_worker()', 'shop'), qr/SN005.*Drop\ the\ index/sx,
    'an index that would miss rows is refused');
$node->sql('DROP INDEX idgen.advised', 'shop');
unchanged_ok('without the index');

$node->stop;
$node->command_ok([ 'pg_checksums', '--check', '--pgdata', $node->data_dir ], 'every page has its checksum');

done_testing;
