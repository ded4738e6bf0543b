# When idgen.configure() may change the layout, and when it may not.
use strict;
use warnings;

use IdgenTest;
use Test::More;

my $FROZEN = 'SN004';
my $node   = new_node('configure');

sub database {
    my ($name) = @_;
    $node->sql("CREATE DATABASE $name TEMPLATE postgres", 'template1');
    return $name;
}

sub configure {
    my ($database, $layout) = @_;
    return $node->sqlstate("SELECT idgen.configure('$layout')", $database);
}

sub layout_is {
    my ($database, $layout, $what) = @_;
    return is($node->sql("SELECT idgen.layout() = '$layout'", $database), 't', $what);
}

my $db = database('changed');
layout_is($db, 'default', 'a new database has the default');
like($node->error(q{SELECT idgen.configure('epoch=9000-01-01')}, $db), qr/22023:.*not\sbegun/x, 'a future layout');
like($node->error(q{SELECT idgen.configure('twitter time_bits=30')}, $db), qr/22023:.*run\sout/x, 'a past layout');
is($node->sqlstate('SELECT idgen.configure(NULL)', $db), '22004', 'no layout');
$node->sql(q{BEGIN; SELECT idgen.configure('js53'); ROLLBACK}, $db);
layout_is($db, 'default', 'refusals and a rollback change nothing');

my $bystander = $node->session($db);
$bystander->query_safe('SELECT snowflake_timestamp(0), snowflake_make(now(), 0, 0)');
is(configure($db, $_), '00000', "until the first ID it may change, to $_") for qw(twitter discord);
is( $bystander->query_safe(
        q{SELECT snowflake_timestamp(next_snowflake(), 'discord') - now() BETWEEN '-1 day' AND '1 day'}),
    't', 'a session that was open issues under the new layout');
$bystander->quit;

is(configure($db, 'twitter'),                                $FROZEN, 'after an ID it may not');
is(configure($db, 'discord datacenter_bits=4'),              $FROZEN, 'not even slightly');
is(configure($db, 'DATACENTER_BITS = 5, epoch=2015-01-01'), '00000', 'but the same one may be set again');
$node->crash;
$node->start;
is(configure($db, 'default'), $FROZEN, 'it is still frozen after a crash');
layout_is($db, 'discord', 'and unchanged');

$db = database('rolled_back');
$node->sql('BEGIN; SELECT next_snowflake(); ROLLBACK', $db);
is(configure($db, 'discord'), $FROZEN, 'an ID that was rolled back freezes it');
is(configure($db, 'default'), '00000', 'the default may still be named');

$db = database('still_open');
my $issuer = $node->session($db);
$issuer->query_safe('BEGIN; SELECT next_snowflake()');
is(configure($db, 'discord'), $FROZEN, 'so does an ID of an open transaction');
$issuer->quit;

$db = database('uncommitted');
my $changer = $node->session($db);
$changer->query_safe(q{BEGIN; SELECT idgen.configure('discord')});
is($node->sqlstate('SELECT next_snowflake()', $db), 'SF004', 'while a change is open, others get no ID');
my $id = $changer->query_safe('SELECT next_snowflake(); COMMIT');
$changer->quit;
is($node->sql("SELECT next_snowflake() > $id", $db), 't', 'one transaction may configure and issue');

done_testing();
