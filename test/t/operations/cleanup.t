# Scripts that empty or reset everything, and do not know that idgen is there.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use RoutineTest;
use Test::More;

sub for_each {
    my ($kind, $command) = @_;
    return <<~"SQL";
        SELECT format(\$\$$command\$\$, oid::regclass) FROM pg_class
        WHERE relkind = '$kind' AND relnamespace::regnamespace::text IN ('public', 'idgen') \\gexec
        SQL
}

my $truncate = for_each(r => 'TRUNCATE %s RESTART IDENTITY CASCADE');
my $delete   = for_each(r => 'DELETE FROM %s');
my $setval   = for_each(S => 'SELECT setval(%L, 1, false)');
my $restart  = for_each(S => 'ALTER SEQUENCE %s RESTART');
my $replica  = "SET session_replication_role = replica;\n";

sub without_triggers {
    my ($sql) = @_;
    return for_each(r => 'ALTER TABLE %s DISABLE TRIGGER ALL') . $sql
      . for_each(r => 'ALTER TABLE %s ENABLE TRIGGER ALL');
}

my @scripts = (
    [ 'TRUNCATE',                    $truncate ],
    [ 'DELETE',                      $delete ],
    [ 'TRUNCATE in replica mode',    $replica . $truncate ],
    [ 'DELETE with triggers off',    without_triggers($delete) ],
    [ 'setval',                      $setval ],
    [ 'RESTART',                     $restart ],
    [ 'nextval',                     for_each(S => 'SELECT nextval(%L)') ],
    [ 'all at once',                 "BEGIN;\n" . without_triggers($truncate . $restart) . 'COMMIT' ],
    [ 'all at once, rolled back',    "BEGIN;\n$truncate $restart INSERT INTO orders DEFAULT VALUES; ROLLBACK" ],
);

sub new_database {
    my ($node) = @_;
    $node->sql('DROP DATABASE IF EXISTS shop; CREATE DATABASE shop');
    return open_shop($node, 'shop');
}

sub check_scripts {
    my ($mode, $node) = @_;
    for my $script (@scripts) {
        my ($name, $sql) = ("$mode, $script->[0]", $script->[1]);
        new_database($node);
        is($node->error($sql, 'shop'), q{}, "$name: runs before the first ID");
        ok(has_shop_layout($node, 'shop'), "$name: and leaves the layout");

        my $before = place_orders($node, 'shop');
        is($node->error($sql, 'shop'), q{}, "$name: runs after it");
        my $after = place_orders($node, 'shop');
        cmp_ok($after->{low}, '>', $before->{high}, "$name: IDs go on upward");
        is($after->{worker}, $before->{worker}, "$name: under the same number");
        is($node->sqlstate(q{SELECT idgen.configure('twitter')}, 'shop'), 'SN004', "$name: the layout stays frozen");
    }
    return;
}

in_both_modes(sub {
        my ($mode, $registry) = @_;
        my $node = new_shop($mode, registry => $registry, empty => 1);
        check_scripts($mode, $node);
        $node->stop;
});

my $node   = new_shop('main');
my $orders = place_orders($node);

$node->sql($setval);
$node->wait_for(q{SELECT next_snowflake() > 0 AND EXISTS (SELECT FROM idgen.events WHERE kind = 'checkpoint_lowered')});
$node->crash;
$node->start;
guards_checkpoint_ok('a reset checkpoint is repaired, with an alert', $node);

# Here no run of the server gets to repair it.
for my $reset ($setval, $restart) {
    $orders = place_orders($node);
    $node->sql($reset);
    $node->restart;
    $node->set_clock(-3600);
    isnt(issuing_worker($node), $orders->{worker}, 'reset, restart and a clock set back: another number');
    is($node->sql(q{SELECT count(*) FROM idgen.events WHERE kind = 'checkpoint_lost'}), 1, 'and an alert');
    $node->set_clock(0);
}

# The script that follows a cutover moves every sequence on by a margin.
$orders = place_orders($node);
$node->sql(for_each(S => 'SELECT setval(%L, last_value + 1000000) FROM %1$s'));
like(await_sqlstate($node, 'SF002'), qr/retire_worker/x, 'a checkpoint that was moved on is refused, with a hint');
$node->sql('SELECT idgen.retire_worker()');
$orders = succeeds_ok('after the hint', $orders, $node);

is($node->sqlstate($_), '55006', 'the quarantine of a retired number is not removed')
  for $truncate, $delete, $replica . $truncate, $replica . $delete;

my $change = q{UPDATE idgen.stored_layout SET layout = 'twitter';};
$node->sql(sprintf q{INSERT INTO idgen.stored_layout VALUES ('%s')}, shop_layout());
is($node->sqlstate($_), 'SN004', 'a frozen layout is not overwritten') for $change, $replica . $change;
$node->sql(without_triggers($change));
like(await_sqlstate($node, 'SN005'), qr/HINT:.*idgen[.]configure/x, 'with triggers off it is, and IDs stop');
$node->sql(sprintf q{SELECT idgen.configure('%s')}, shop_layout());
cmp_ok(place_orders($node)->{low}, '>', $orders->{high}, 'until it is configured again');

$node->sql(q{COMMENT ON EXTENSION idgen IS 'our keys'});
ok(has_shop_layout($node), 'a new comment on the extension leaves the layout');
for my $sql ('SELECT idgen.configure(idgen.layout())', map { "$_ idgen.stored_layout" } 'TRUNCATE', 'DELETE FROM') {
    $node->sql("COMMENT ON EXTENSION idgen IS 'our keys'; $sql");
    like($node->sql(q{SELECT obj_description(oid) FROM pg_extension WHERE extname = 'idgen'}),
        qr/\Aour\ keys;.*epoch=2020-06-01/x, "$sql adds it to that comment");
}

new_database($node);
$orders = place_orders($node, 'shop');
$node->sql(for_each(r => 'ALTER TABLE %s SET UNLOGGED') . for_each(S => 'ALTER SEQUENCE %s SET UNLOGGED'), 'shop');
my $hints = 0;
while (my ($remedy) = $node->error('SELECT next_snowflake() FROM pg_sleep(0.3)', 'shop') =~ /SN005.*HINT:\s+Run\ (ALTER.*?)[.]$/msx) {
    $node->sql($remedy, 'shop');
    die "the hints lead nowhere\n" if ++$hints > 6;
}
is($hints, 6, 'SET UNLOGGED on everything stops IDs, and each hint names a remedy');
cmp_ok(place_orders($node, 'shop')->{low}, '>', $orders->{high}, 'after which they go on upward');

$orders = place_orders($node, 'shop');
$node->sql('DROP SCHEMA public CASCADE; CREATE SCHEMA public', 'shop');
open_shop($node, 'shop');
cmp_ok(place_orders($node, 'shop')->{low}, '>', $orders->{high}, 'a schema that is dropped and made again');

done_testing;
