# A promoted standby repeats nothing of its primary, which keeps running beside it. The SQL-only
# edition must pass this file too.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use PostgreSQL::Test::Utils qw(command_ok slurp_file);
use RoutineTest;
use Test::More;

sub check_standby {
    my ($mode, $primary, $standby, $orders) = @_;
    is($standby->sql("SELECT (snowflake_decode($orders->{high})).worker"),
        $orders->{worker}, "$mode: a standby decodes");
    if ($mode eq 'local') {
        is($standby->sqlstate('SELECT next_snowflake()'), '25006', 'local: and refuses to generate');
    }
    else {
        is(repeats_side_by_side($primary, $standby), 0, 'registry: and issues beside its primary');
    }
    return;
}

sub rewind {
    my ($node, $source) = @_;
    my $conf = slurp_file($node->data_dir . '/postgresql.conf');
    $node->stop;
    $source->sql('CHECKPOINT');
    command_ok([ 'pg_rewind', '--no-sync', '--target-pgdata', $node->data_dir,
            '--source-server', $source->connstr('postgres') ], 'pg_rewind runs');
    write_file($node->data_dir . '/postgresql.conf', $conf);
    $node->enable_streaming($source);
    $node->start;
    return $source->wait_for_catchup($node);
}

sub check_chain {
    my ($mode, $oldest) = @_;
    my $standby = new_replica("${mode}_second", $oldest);
    my $session = $standby->session;
    $session->query('SELECT idgen.layout(), idgen.healthy()') if !is_portable();
    my $orders = place_orders($oldest);
    $oldest->wait_for_catchup($standby);
    check_standby($mode, $oldest, $standby, $orders);

    $standby->promote;
    cmp_ok($session->query_safe('SELECT next_snowflake()'),
        '>', $orders->{high}, "$mode: a session that outlives the promotion issues");
    $session->quit;
    $orders = succeeds_ok("$mode, promoted", $orders, $standby);
    is(repeats_side_by_side($oldest, $standby), 0, "$mode: no repeat beside the old primary");

    my $third = new_replica("${mode}_third", $standby);
    $third->promote;
    guards_checkpoint_ok("$mode, promoted again", $third);
    $orders = succeeds_ok("$mode, promoted again", $orders, $third);
    is(repeats_side_by_side($oldest, $standby, $third), 0, "$mode: nor over a chain of promotions");

    my $abandoned = place_orders($standby);
    rewind($standby, $third);
    is($standby->sql("SELECT count(*) FROM orders WHERE id = $abandoned->{high}"),
        0, "$mode: pg_rewind takes the diverged rows back");
    $standby->promote;
    my $check = $mode eq 'registry' ? \&continues_ok : \&succeeds_ok;
    $check->("$mode, rewound and promoted", $abandoned, $standby);
    is(repeats_side_by_side($oldest, $standby, $third), 0, "$mode: no repeat after pg_rewind");
    $_->stop for $standby, $third;
    return;
}

in_both_modes(sub {
        my ($mode, $registry) = @_;
        my $primary = new_shop("${mode}_first", registry => $registry, conf => 'wal_keep_size = 128MB');

        my $unaware = new_replica("${mode}_unaware", $primary);
        stop_streaming($unaware);
        my $orders  = place_orders($primary);
        my $lagging = new_replica("${mode}_lagging", $primary);
        stop_streaming($lagging);

        $unaware->promote;
        is(checkpoint_of($unaware), 0, "$mode: no checkpoint reached this standby");
        is($unaware->sql('SELECT count(*) FROM idgen.lease'), 0, "$mode: nor a lease row") if !is_portable();
        succeeds_ok("$mode, promoted without them", $orders, $unaware);
        is(repeats_side_by_side($primary, $unaware), 0, "$mode: no repeat without them");

        $lagging->promote;
        cmp_ok(checkpoint_of($lagging), '<', checkpoint_of($primary),
            "$mode: the last checkpoint never reached that one");
        is(repeats_side_by_side($primary, $lagging), 0, "$mode: no repeat without it");
        for my $node (is_portable() ? () : ($primary, $lagging, $primary)) {
            $node->sql('SELECT idgen.retire_worker()');
            is(repeats_side_by_side($primary, $lagging), 0, "$mode: nor when a side changes its number");
        }
        if ($registry) {
            is(repeats_side_by_side($unaware, $lagging), 0, 'registry: nor between copies on one timeline');
        }
        $_->stop for $unaware, $lagging;

        check_chain($mode, $primary);
        $primary->stop;
});

# The limit that the manual states, which also shows that these tests can see a shared number.
my $primary = new_shop('pinned', conf => 'idgen.worker_id = 7');
$primary->sql('SELECT idgen_portable.configure(worker => 7)') if is_portable();
my $standby = new_replica('pinned_copy', $primary);
$standby->promote;
is(repeats_side_by_side($primary, $standby), 1000, 'an inherited idgen.worker_id repeats every ID');

done_testing;
