# Restores that are partial, or of another layout, cost a database neither its layout nor its IDs.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use PostgreSQL::Test::Utils qw(slurp_file);
use RoutineTest qw(run_tool);
use Test::More;

my $node  = new_node('main', conf => q{idgen.checkpoint_window = '100ms'});
my $files = PostgreSQL::Test::Utils::tempdir();

# The same instant has a lower ID here than in the default layout.
my $LATER = 'epoch=2026-01-01T00:10Z';

my $EMPTY_TABLE = <<~'SQL';
    ALTER TABLE idgen.stored_layout DISABLE TRIGGER ALL;
    TRUNCATE idgen.stored_layout;
    ALTER TABLE idgen.stored_layout ENABLE TRIGGER ALL;
    SQL

my $serial = 0;

# Its name, and its last ID.
sub used_database {
    my ($layout) = @_;
    my $database = new_database($node, 'used_' . ++$serial, $layout);
    return ($database, next_id($node, $database));
}

sub dump_of {
    my ($database) = @_;
    run_tool($node, qw(pg_dump --no-sync -Fc -f), "$files/$database", $database);
    return "$files/$database";
}

# Like most restores, it goes on after an error. Returns the errors.
sub restore {
    my ($dump, $database, @options) = @_;
    return eval { run_tool($node, 'pg_restore', '-d', $database, @options, $dump) } // $@;
}

sub issues_in_layout {
    my ($database, $layout, $last_id, $name) = @_;
    is($node->sql("SELECT idgen.layout() = '$layout'", $database), 't', "$name: the layout stays");
    return is($node->sql("SELECT id > $last_id, id <= snowflake_max(clock_timestamp(), '$layout') FROM next_snowflake() AS id",
            $database), 't|t', "$name: and IDs go on upward, in that layout");
}

# With a true clock IDs rise anyway, so this also looks at what would hold them up under a wrong one.
sub goes_on {
    my ($database, $layout, $last_id, $name) = @_;
    is($node->sql(<<~"SQL", $database), 't', "$name: a checkpoint is beyond the last ID");
        SELECT to_timestamp(greatest(main.last_value, spare.last_value) / 1000.0) > snowflake_timestamp($last_id, '$layout')
        FROM idgen.checkpoint AS main, idgen.spare_checkpoint AS spare
        SQL
    return issues_in_layout($database, $layout, $last_id, $name);
}

my (%dumps, %last_ids);
for my $layout ('default', $LATER) {
    (my $database, $last_ids{$layout}) = used_database($layout);
    $dumps{$layout} = dump_of($database);
}

for my $case ([ 'default', $LATER ], [ 'twitter', $LATER ], [ 'twitter', 'default' ]) {
    my ($own, $foreign) = @{$case};
    my ($database, $last_id) = used_database($own);
    like(restore($dumps{$foreign}, $database), qr/layout\ cannot\ change/x, "$foreign into $own is refused");
    $node->restart;
    goes_on($database, $own, $last_id, "$foreign into $own");
}

# With no row in the way, the dump's comment or its row gets in. The frozen layout then stops the IDs.
for my $case ([ 'after a clean-up', $EMPTY_TABLE ],
    [ 'without triggers', 'SELECT', '--data-only', '--disable-triggers' ])
{
    my ($name, $before, @options) = @{$case};
    my ($database, $last_id) = used_database();
    $node->sql($before, $database);
    restore($dumps{$LATER}, $database, @options);
    $node->restart;
    is($node->sqlstate('SELECT next_snowflake()', $database), 'SN005', "$name: no ID under the dump's layout");
    is($node->sqlstate("SELECT idgen.configure('$LATER')", $database), 'SN004', "$name: which cannot be chosen");
    $node->sql(q{SELECT idgen.configure('default')}, $database);
    goes_on($database, 'default', $last_id, $name);
}

$node->sql('CREATE DATABASE restored');
is(restore($dumps{default}, 'restored'), q{}, 'a dump goes into an empty database');
is($node->sqlstate(q{UPDATE idgen.stored_layout SET layout = 'twitter'}, 'restored'),
    'SN004', 'whose layout is frozen before its first ID');
isnt(restore($dumps{$LATER}, 'restored'), q{}, 'and takes no second one');
goes_on('restored', 'default', $last_ids{default}, 'restored');

new_database($node, 'fixtures');
restore($dumps{$LATER}, 'fixtures', '--data-only', '--disable-triggers');
$node->sql('TRUNCATE idgen.stored_layout', 'fixtures');
goes_on('fixtures', $LATER, $last_ids{$LATER}, 'loaded past the triggers, and cleaned up');

# 0.1.0's manual had an owner leave idgen's state out of a restore, and scripts may still do so.
$node->sql('CREATE ROLE app LOGIN');
my ($source) = used_database($LATER);
$node->sql('CREATE TABLE orders (id snowflake); ALTER TABLE orders OWNER TO app', $source);
my $order = $node->sql('INSERT INTO orders DEFAULT VALUES RETURNING id', $source);
my $dump  = dump_of($source);
run_tool($node, qw(pg_restore --list -f), "$files/all", $dump);
write_file("$files/list", slurp_file("$files/all") =~ s/^.*EXTENSION\ idgen.*\n//gmrx);
$node->sql('ALTER DATABASE ' . new_database($node, 'owned', $LATER) . ' OWNER TO app');
is(restore($dump, 'owned', qw(-U app -1 -N idgen -L), "$files/list"), q{}, 'the owner restores without an error');
is($node->sql('TABLE orders', 'owned'), $order, 'with the rows');
issues_in_layout('owned', $LATER, $order, 'restored by the owner');

# A copy has no frozen layout before its first ID, so its row is all that names the layout in a dump's data.
for my $clean_up ('TRUNCATE idgen.stored_layout, idgen.lease', 'DELETE FROM idgen.stored_layout') {
    my $copy = new_database($node, 'copy_' . ++$serial);
    restore($dumps{$LATER}, $copy);
    $node->sql("$clean_up; COMMENT ON EXTENSION idgen IS 'our keys'", $copy);
    isnt(restore($dumps{default}, $copy, qw(--data-only -1)), q{}, "$clean_up: another layout is still refused");
    my $next = new_database($node, 'copy_' . ++$serial);
    restore(dump_of($copy), $next, '--data-only');
    goes_on($next, $LATER, $last_ids{$LATER}, "$clean_up: in a dump of the data");
}

my ($emptied) = used_database($LATER);
$node->sql($EMPTY_TABLE, $emptied);
ok($node->wait_for('SELECT next_snowflake() > 0 AND EXISTS (TABLE idgen.stored_layout)', $emptied),
    'a row that was removed past the triggers returns with later IDs');

new_database($node, 'chosen', 'default');
isnt(restore($dumps{$LATER}, 'chosen', '-1'), q{}, 'a default that was configured is kept like any layout');

# A cutover copies the checkpoint, and a restore that was rolled back leaves it behind.
my $set_checkpoint = q{SELECT setval('idgen.checkpoint', (extract(epoch FROM now()) * 1000)::bigint);};
new_database($node, 'failed');
$node->sql("$set_checkpoint TRUNCATE idgen.stored_layout", 'failed');
is($node->sqlstate(q{SELECT idgen.configure('twitter')}, 'failed'), 'SN004', 'a checkpoint alone counts as use');
is(restore($dumps{$LATER}, 'failed', '-1'), q{}, 'but a restore can be tried again');

$node->sql('CREATE DATABASE migrated');
restore($dumps{$LATER}, 'migrated', '--schema-only');
my $session = $node->session('migrated');
$session->query_safe("BEGIN; SELECT idgen.configure('$LATER')");
is($node->sqlstate('SELECT next_snowflake()', 'migrated'), '00000', 'a migration that is run again stops no ID');
$session->query_safe('COMMIT');

$session->query_safe('BEGIN; LOCK idgen.stored_layout IN ROW EXCLUSIVE MODE');
is($node->sqlstate(q{SET lock_timeout = '10s'; DELETE FROM idgen.stored_layout}, 'migrated'),
    '00000', 'a clean-up does not wait for another that has begun');
$session->quit;

my ($replaced) = used_database();
my $claim = 'SELECT (snowflake_decode(next_snowflake())).worker';
my $old_worker = $node->sql($claim, $replaced);
restore(dump_of($replaced), $replaced, qw(--clean -1));
$node->restart;
isnt($node->sql($claim, $replaced), $old_worker, '--clean may lose a quarantine, so the claim in the dump is not taken up');

my ($recreated) = used_database('twitter');
$node->sql('DROP EXTENSION idgen; CREATE EXTENSION idgen; SELECT next_snowflake()', $recreated);
is(alerts_in_log($node, 'layout_changed'), 1, 'a layout that went with the extension raises an alert');

done_testing;
