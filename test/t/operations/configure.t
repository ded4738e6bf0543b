# idgen.configure() against a first ID: one of them wins, and no ID has another layout than the database.
use strict;
use warnings;
use GeneratorTest qw(await_wait finish_job start_job);
use IdgenTest;
use RoutineTest;
use Test::More;

my $seed = $ENV{IDGEN_SEED} // 1;
srand $seed;
note("seed $seed");

my $node      = new_node('main');
my $configure = sprintf q{SELECT idgen.configure('%s');}, shop_layout();

sub start_afresh {
    return $node->sql('DROP EXTENSION idgen; CREATE EXTENSION idgen');
}

# Under the wrong one of these two layouts an ID is off by more than five years.
sub fits_layout {
    my ($id) = @_;
    return $node->sql("SELECT snowflake_timestamp($id) BETWEEN now() - interval '1 day' AND now()") eq 't';
}

# A job that sets off within 3 ms of $time.
sub start_near {
    my ($time, $name, $sql) = @_;
    return start_job($node, $name, sprintf q{SELECT FROM pg_sleep_until(timestamptz '%s' + '%f s'); %s}, $time, rand 0.003, $sql);
}

my $session = $node->session;

for my $ending (qw(COMMIT ROLLBACK)) {
    start_afresh();
    $session->query_safe("BEGIN; $configure");
    my $caller = start_job($node, 'caller', 'SELECT next_snowflake()');
    await_wait($node, 'caller');
    $session->query_safe($ending);
    ok(fits_layout(finish_job($caller)), "a first ID waits for configure() and its $ending");
    is(has_shop_layout($node), $ending eq 'COMMIT', 'which decides the layout');
}

start_afresh();
$session->query_safe("BEGIN; $configure");
is($node->sqlstate('SELECT next_snowflake()'), 'SF004', 'it does not wait for ever');
$session->query_safe('ROLLBACK');

$session->query_safe('BEGIN; SELECT next_snowflake()');
is($node->sqlstate($configure), 'SN004', 'an ID in an open transaction freezes the layout');
$session->query_safe('ROLLBACK');
is($node->sqlstate($configure), 'SN004', 'also after its rollback');

start_afresh();
$session->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT idgen.layout()');
$node->sql($configure);
ok(fits_layout($session->query_safe('SELECT next_snowflake(); COMMIT')), 'an older snapshot issues under the new layout');

start_afresh();
my $id = $node->sql("BEGIN; $configure SELECT next_snowflake(); ROLLBACK") =~ s/\s//grx;
$node->await_permit_end;
ok(fits_layout($node->sql('SELECT next_snowflake()')), 'a migration that issued an ID and rolled back leaves its layout in force');
$node->sql($configure);
ok(fits_layout($id), 'and can be run again');
$session->quit;

start_afresh();
my $standby = new_standby('standby', $node);
$session = $standby->session;
for my $layout (qw(default twitter discord)) {
    $node->sql("SELECT idgen.configure('$layout')");
    $node->wait_for_catchup($standby);
    is($session->query_safe("SELECT idgen.layout() = '$layout'"), 't', "a session on a standby follows to $layout");
}
$session->quit;
$standby->stop;

my %wins;
for my $round (1 .. 30) {
    start_afresh();
    my $start   = $node->sql(q{SELECT clock_timestamp() + '60 ms'});
    my $changer = start_near($start, 'changer', $configure);
    my @callers = map { start_near($start, "caller$_", 'SELECT next_snowflake()') } 1, 2;
    my $outcome = finish_job($changer) =~ s/.*ERROR:\s+(\w+).*/$1/rsx || 'success';
    $wins{$outcome}++;
    is($outcome, has_shop_layout($node) ? 'success' : 'SN004', "race $round: configure() tells the truth");
    ok(fits_layout(finish_job($_)), "race $round: the ID has the database's layout") for @callers;
}
note(explain(\%wins));

done_testing;
