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

sub goes_on {
    my ($database, $layout, $last_id, $name) = @_;
    is($node->sql("SELECT idgen.layout() = '$layout'", $database), 't', "$name: the layout stays");
    return cmp_ok(next_id($node, $database), '>', $last_id, "$name: and IDs go on upward");
}

my %dumps = map { $_ => dump_of((used_database($_))[0]) } 'default', $LATER;

for my $case ([ 'default', $LATER ], [ 'twitter', $LATER ], [ 'twitter', 'default' ]) {
    my ($own, $foreign) = @{$case};
    my ($database, $last_id) = used_database($own);
    like(restore($dumps{$foreign}, $database), qr/layout\ cannot\ change/x, "$foreign into $own is refused");
    $node->restart;
    goes_on($database, $own, $last_id, "$foreign into $own");
}

# With no row in the way, the dump's comment or its row gets in. The seal then stops the IDs.
for my $case ([ 'after a clean-up', 'TRUNCATE idgen.stored_layout' ],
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
goes_on('restored', 'default', 0, 'restored');

new_database($node, 'fixtures');
restore($dumps{$LATER}, 'fixtures', '--data-only', '--disable-triggers');
$node->sql('TRUNCATE idgen.stored_layout', 'fixtures');
goes_on('fixtures', $LATER, 0, 'loaded past the triggers, and cleaned up');

# The manual's steps for an owner who is no superuser.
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
goes_on('owned', $LATER, $order, 'restored by the owner');

my ($cleaned) = used_database($LATER);
$node->sql('TRUNCATE idgen.stored_layout', $cleaned);
$node->wait_for('SELECT next_snowflake() > 0 AND EXISTS (TABLE idgen.stored_layout)', $cleaned);
$node->sql('CREATE DATABASE stripped');
restore(dump_of($cleaned), 'stripped', '--no-comments');
goes_on('stripped', $LATER, 0, 'a row that was cleaned up returns with later IDs');

done_testing;
