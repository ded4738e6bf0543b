# Every form of dump restores without an error, and keeps the layout and the checkpoint.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use PostgreSQL::Test::Utils ();
use RoutineTest;
use Test::More;

my $source = new_shop('source', empty => 1);
my $target = new_shop('target', empty => 1);
my $files  = PostgreSQL::Test::Utils::tempdir();
$_->sql('CREATE ROLE shopkeeper LOGIN') for $source, $target;
$source->sql('CREATE DATABASE shop OWNER shopkeeper');
open_shop($source, 'shop');
$source->sql('ALTER TABLE orders OWNER TO shopkeeper; SELECT idgen.retire_worker()', 'shop');
my $orders = place_orders($source, 'shop');

my $serial = 0;

sub dump_shop {
    my (@options) = @_;
    my $file = "$files/" . ++$serial;
    is(run_tool($source, 'pg_dump', '--no-sync', '-f', $file, @options, 'shop'),
        q{}, "pg_dump @options has no complaint");
    return $file;
}

sub restore {
    my ($node, $database, $file, @options) = @_;
    my @tool = -T $file && !-d $file ? qw(psql -Xq -v ON_ERROR_STOP=1 -o /dev/null -f) : qw(pg_restore --exit-on-error);
    return run_tool($node, @tool, $file, '-d', $database, @options);
}

sub new_database {
    my ($sql) = @_;
    my $database = 'copy_' . ++$serial;
    $target->sql("CREATE DATABASE $database");
    $target->sql($sql, $database) if $sql;
    return $database;
}

sub check_copy {
    my ($name, $node, $database) = @_;
    is($node->sql('SELECT max(id) FROM orders', $database), $orders->{high}, "$name: the rows are there");
    is($node->sqlstate(q{SELECT idgen.configure('twitter')}, $database), 'SN004', "$name: the layout is frozen");
    is(checkpoint_of($node, $database), checkpoint_of($source, 'shop'), "$name: the checkpoint is kept");
    return succeeds_ok($name, $orders, $node, $database);
}

my $plain     = dump_shop();
my $custom    = dump_shop('-Fc');
my $directory = dump_shop('-Fd', '-j2');
my $schema    = dump_shop('--schema-only');
my $data      = dump_shop('--data-only');

my $migrated   = 'CREATE EXTENSION idgen;' . shop_schema();
my $configured = sprintf q{%s SELECT idgen.configure('%s')}, $migrated, shop_layout();

# A name, what the database holds beforehand, and the steps of the restore.
my @forms = (
    [ 'plain',           undef, [$plain] ],
    [ 'plain -1',        undef, [ $plain, '-1' ] ],
    [ 'custom',          undef, [$custom] ],
    [ 'custom -1',       undef, [ $custom,    '-1' ] ],
    [ '-j',              undef, [ $directory, '-j2' ] ],
    [ 'tar',             undef, [ dump_shop('-Ft') ] ],
    [ '--inserts',       undef, [ dump_shop('--column-inserts', '--on-conflict-do-nothing') ] ],
    [ 'stripped',        undef, [ dump_shop(qw(--no-owner --no-privileges --no-comments)) ] ],
    [ 'by the owner',    undef, [ dump_shop('--username=shopkeeper') ] ],
    [ 'one schema', 'DROP SCHEMA public', [ dump_shop('--schema=public', '--extension=idgen') ] ],
    [ '--clean, twice',  undef, ([ $custom, '--clean', '--if-exists' ]) x 2 ],
    [ 'by section',      undef, map { [ $custom, "--section=$_" ] } qw(pre-data data post-data) ],
    [ 'schema and data', undef, [$schema], [$data] ],
    [ 'schema and data -j', undef, [$schema], [ $directory, '--data-only', '-j2' ] ],
    [ '--clean over another layout',
        q{CREATE EXTENSION idgen; SELECT idgen.configure('js53')}, [ $custom, '--clean', '--if-exists' ] ],
    [ 'over the same layout', "$configured; DROP TABLE orders", [$plain] ],
    [ '--data-only',                  $migrated,   [$data] ],
    [ '--data-only, already set',     $configured, [$data] ],
    [ '--data-only --inserts',        $migrated,   [ dump_shop('--data-only', '--inserts') ] ],
    [ '--data-only --disable-triggers', "$migrated SELECT idgen.layout()",
        [ $custom, '--data-only', '--disable-triggers' ] ],
);
for my $form (@forms) {
    my ($name, $before, @steps) = @{$form};
    my $database = new_database($before);
    restore($target, $database, @{$_}) for @steps;
    check_copy($name, $target, $database);
    $target->sql("DROP DATABASE $database");
}

my $database = new_database('CREATE EXTENSION idgen');
my $session  = $target->session($database);
$session->query_safe('SELECT idgen.layout()');
restore($target, $database, $schema);
ok(has_shop_layout($target, $database), 'a schema-only dump carries the layout');
cmp_ok($session->query_safe('SELECT next_snowflake()'),
    '>', $orders->{high}, 'also for a session that had seen the default');
$session->quit;
restore($target, $database, $data);
is($target->sql('SELECT count(*) FROM orders', $database), 100, 'an ID issued meanwhile does not fail the data');

$database = new_database("$migrated SELECT next_snowflake()");
like(eval { restore($target, $database, $data) } // $@, qr/layout\ cannot\ change/x,
    'data cannot go into a database that has issued under another layout');

$database = new_database();
restore($target, $database, $custom);
# An earlier database may have had its number, whose counter would refuse before the checkpoint does.
$target->restart;
guards_checkpoint_ok('restored', $target, $database);

run_tool($source, 'pg_dumpall', '--no-sync', '--no-role-passwords', '-f', "$files/all");
my $cluster = new_shop('cluster', empty => 1, init => { extra => ['--username=restorer'] });
run_tool($cluster, qw(psql -Xq -U restorer -v ON_ERROR_STOP=1 -o /dev/null -d postgres -f), "$files/all");
check_copy('pg_dumpall', $cluster, 'shop');
$cluster->stop;

for my $strategy (qw(wal_log file_copy)) {
    $source->sql("CREATE DATABASE $strategy TEMPLATE shop STRATEGY $strategy");
    check_copy("template, $strategy", $source, $strategy);
}

# An old dump over the database that it came from, whose server remembers the later IDs.
for my $steps ([ $custom, '--clean', '--if-exists' ], [$data]) {
    my $latest = place_orders($source, 'shop');
    $source->sql('TRUNCATE orders', 'shop');
    restore($source, 'shop', @{$steps});
    $source->set_clock(-3600);
    like($source->sqlstate('SELECT next_snowflake()', 'shop'), qr/\ASF00[12]\z/x, 'in place: no ID in the past');
    $source->set_clock(0);
    cmp_ok(place_orders($source, 'shop')->{low}, '>', $latest->{high}, 'in place: IDs go on upward');
}

# After a restart only the disk knows of them. The claim is older than this dump, and so is kept.
my $stale = dump_shop('--data-only');
$source->step_clock(600);
my $between = $source->clock;
$source->step_clock(600);
my $newest = place_orders($source, 'shop');
$source->sql('TRUNCATE orders', 'shop');
$source->restart;
restore($source, 'shop', $stale);
$source->step_clock(-600);
is($source->sql('SELECT state FROM idgen.status', 'shop'), 'checkpoint_ahead', 'in place, restarted: the status knows');
is($source->sqlstate('SELECT next_snowflake()', 'shop'), 'SF002', 'that no ID may lie in the past');
cmp_ok(checkpoint_of($source, 'shop'), '>', 1000 * ($between + 599), 'and the checkpoint is repaired for the next dump');
$source->step_clock(600);
cmp_ok(place_orders($source, 'shop')->{low}, '>', $newest->{high}, 'IDs go on upward');

for my $home (qw(idgen elsewhere)) {
    my $original = new_database(sprintf <<~'SQL', $home, $home, shop_layout());
        CREATE SCHEMA %s;
        CREATE EXTENSION idgen SCHEMA %s;
        SELECT idgen.configure('%s');
        SQL
    my $id = $target->sql("SELECT $home.next_snowflake()", $original);
    run_tool($target, 'pg_dump', '--no-sync', '-Fc', '-f', "$files/$home", $original);
    restore($target, $original, "$files/$home", '--clean', '--if-exists');
    cmp_ok($target->sql("SELECT $home.next_snowflake()", $original), '>', $id, "installed in schema $home");
}

in_both_modes(sub {
        my ($mode, $registry) = @_;
        my ($old, $new) = map { new_shop("${mode}_$_", registry => $registry, empty => 1) } qw(old new);
        open_shop($old);
        my $before = place_orders($old);
        run_tool($old, 'pg_dump', '--no-sync', '-Fc', '-f', "$files/$mode", 'postgres');
        restore($new, 'postgres', "$files/$mode");
        succeeds_ok("$mode, restored", $before, $new);
        is(repeats_side_by_side($old, $new), 0, "$mode: no repeat beside the original");
        $_->stop for $old, $new;
});

done_testing;
