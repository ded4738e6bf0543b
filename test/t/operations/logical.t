# Logical replication with FOR ALL TABLES, which takes in the extension's tables too.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use RoutineTest;
use Test::More;

# A server divides the layout's numbers into this many stripes, and draws from one.
my $STRIPES = 64;

sub stripe_of {
    my ($node) = @_;
    open_shop($node);
    my $worker = issuing_worker($node);
    $node->sql('DROP TABLE orders; DROP EXTENSION idgen');
    $node->restart;
    return $worker % $STRIPES;
}

# Without a registry, unrelated servers are only likely to draw from different stripes. These do.
sub new_pair {
    my ($mode, $registry) = @_;
    my $publisher = new_shop("${mode}_publisher", registry => $registry, empty => 1);
    for my $candidate (1 .. 5) {
        my $subscriber = new_shop("${mode}_subscriber_$candidate", registry => $registry, empty => 1);
        return ($publisher, $subscriber) if $registry || stripe_of($subscriber) != stripe_of($publisher);
        $subscriber->stop;
    }
    die "six unrelated servers draw from one stripe\n";
}

sub subscribe {
    my ($publisher, $subscriber, $database) = @_;
    $publisher->sql('CREATE PUBLICATION everything FOR ALL TABLES', $database);
    my $connection = $publisher->connstr($database) =~ s/'/''/grx;
    $subscriber->sql("CREATE SUBSCRIPTION $database CONNECTION '$connection' PUBLICATION everything", $database);
    return $subscriber->wait_for_subscription_sync($publisher, $database, $database);
}

sub flows_ok {
    my ($name, $publisher, $subscriber, $database) = @_;
    my $orders = place_orders($publisher, $database);
    $subscriber->wait_for("SELECT EXISTS (SELECT FROM orders WHERE id = $orders->{high})", $database);
    ok(!$subscriber->log_contains(qr/ERROR:/x), $name);
    return $orders;
}

sub check_both_sides_issuing {
    my ($mode, @pair) = @_;
    my ($publisher, $subscriber) = @pair;
    open_shop($publisher);
    place_orders($publisher);
    $subscriber->sql('CREATE EXTENSION idgen;' . shop_schema() =~ s/CHECK.*'\)//rx);
    my $session = $subscriber->session;
    $session->query_safe('SELECT idgen.layout()');
    subscribe(@pair, 'postgres');
    is($session->query_safe(sprintf q{SELECT idgen.layout() = '%s'}, shop_layout()),
        't', "$mode: the first sync brings the layout, also to an open session");
    $session->quit;

    for my $node (@pair, @pair) {
        is(repeats_side_by_side(@pair), 0, "$mode: both sides issue without a repeat");
        $node->sql('SELECT idgen.retire_worker()');
        place_orders($subscriber);
        flows_ok("$mode: rows flow after a change of number", @pair, 'postgres');
    }

    $_->wait_for('SELECT count(*) = 0 FROM idgen.lease WHERE valid_until > now()') for @pair;
    $publisher->sql('DELETE FROM idgen.lease; DELETE FROM idgen.stored_layout');
    $publisher->sql('TRUNCATE idgen.lease, idgen.stored_layout, idgen.registry_era, orders');
    my $orders = flows_ok("$mode: and after a clean-up of every table", @pair, 'postgres');

    $subscriber->sql('DROP SUBSCRIPTION postgres');
    succeeds_ok("$mode, cutover", $orders, $subscriber);
    return;
}

sub check_schema_from_dump {
    my (@pair) = @_;
    my ($publisher, $subscriber) = @pair;
    my $file = $publisher->basedir . '/schema.sql';
    $_->sql('CREATE DATABASE dumped') for @pair;
    open_shop($publisher, 'dumped');
    place_orders($publisher, 'dumped');
    run_tool($publisher,  qw(pg_dump --schema-only -f), $file, 'dumped');
    run_tool($subscriber, qw(psql -Xq -v ON_ERROR_STOP=1 -d dumped -f), $file);
    place_orders($subscriber, 'dumped');
    $subscriber->sql('ALTER TABLE orders ADD arrival snowflake UNIQUE', 'dumped');
    subscribe(@pair, 'dumped');
    flows_ok('a subscriber made by a schema-only dump may issue before its first sync', @pair, 'dumped');
    is($subscriber->sql('SELECT count(arrival) FROM orders', 'dumped'), 300, 'its workers fill a column of its own');

    $publisher->set_clock(3600);
    place_orders($publisher, 'dumped');
    $subscriber->sql($publisher->sql(<<~'SQL', 'dumped'), 'dumped');
        SELECT format('SELECT setval(''%I.%I'', %s);', schemaname, sequencename, last_value) FROM pg_sequences
        SQL
    like(await_sqlstate($subscriber, 'SF002', 'dumped'), qr/behind\ the\ checkpoint/x,
        'with copied sequence values it does not issue below a publisher whose clock is ahead');
    return;
}

sub check_subscriber_without_extension {
    my ($mode, @pair) = @_;
    my ($publisher) = @pair;
    for my $node (@pair) {
        $node->sql('CREATE DATABASE unaware');
        $node->sql('CREATE TABLE orders (id bigint PRIMARY KEY)', 'unaware');
    }
    subscribe(@pair, 'unaware');
    $publisher->sql(<<~'SQL', 'unaware');
        CREATE EXTENSION idgen;
        SELECT idgen.configure('twitter');
        ALTER TABLE orders ALTER id SET DEFAULT next_snowflake();
        SQL
    my (undef, undef, $messages) =
      $publisher->psql('unaware', sprintf q{SELECT idgen.configure('%s')}, shop_layout());
    like($messages, qr/WARNING:.*do\ not\ receive\ the\ layout/x, "$mode: configure() warns of subscribers");
    flows_ok("$mode: a subscriber without the extension follows its creation and use", @pair, 'unaware');
    $publisher->sql('SELECT idgen.retire_worker(); VACUUM FULL idgen.lease', 'unaware');
    flows_ok("$mode: and a change of number", @pair, 'unaware');
    return;
}

in_both_modes(sub {
        my ($mode, $registry) = @_;
        my @pair = new_pair($mode, $registry);
        check_both_sides_issuing($mode, @pair);
        check_subscriber_without_extension($mode, @pair);
        check_schema_from_dump(@pair) if !$registry;
        $_->stop for reverse @pair;
});

done_testing;
