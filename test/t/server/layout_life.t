# The generator as a layout runs out.
use strict;
use warnings;

use IdgenTest;
use Test::More;

my $DAY  = 86_400;
my $node = new_node('life', faketime => 1);

sub ending_alerts {
    my ($database) = @_;
    return $node->sql(
        q{SELECT count(*) FROM idgen.events WHERE kind = 'layout_ending' AND database = current_database()},
        $database);
}

# In the order of their ends. Past its end, js53 would outgrow 53 bits and the default would go negative.
for my $layout (qw(js53 default)) {
    $node->sql(qq{CREATE DATABASE "$layout"});
    my $end = $node->sql(<<~"SQL", $layout) + 0;
        CREATE EXTENSION idgen;
        DO \$\$ BEGIN PERFORM idgen.configure('$layout'); END \$\$;
        SELECT extract(epoch FROM ends_at) FROM snowflake_layout_info();
        SQL
    my $session  = $node->session($layout);
    my $issue_at = sub { $node->freeze_clock(shift); return $session->query('SELECT next_snowflake()') };

    $issue_at->($end - 366 * $DAY);
    is(ending_alerts($layout), 0, "$layout: no alert over a year before the end");
    $issue_at->($end - 364 * $DAY);
    is(ending_alerts($layout), 1, "$layout: an alert in its last year");

    # The session now holds a permit that would reach past the end, were it not cut short.
    my ($id) = $issue_at->($end - 0.002);
    is($node->sql("SELECT ends_at - snowflake_timestamp($id) FROM snowflake_layout_info()", $layout),
        '00:00:00.002', "$layout: IDs flow until the end");
    for my $after (0, 0.001, $DAY) {
        my ($output) = $issue_at->($end + $after);
        is($output, q{}, "$layout: an open session gets no ID $after s after the end");
        is($node->sqlstate('SELECT next_snowflake()', $layout), 'SN003', 'nor does a new one');
        is($node->sqlstate('SELECT next_snowflakes(2)', $layout), 'SN003', 'nor a batch');
    }
    is($node->sql("SELECT $id < snowflake_min(now()), idgen.healthy()", $layout),
        't|f', "$layout: old IDs can still be read, and monitoring sees the fault");
    $session->quit;
    $node->set_clock($node->clock - time);
}

my (undef, undef, $warning) =
  $node->psql('postgres', q{SELECT idgen.configure(format('epoch=%s time_bits=30', current_date)::snowflake_layout)});
like($warning, qr/WARNING:.*runs\sout/x, 'a layout with less than a year left is set with a warning');

# The last tick of a 63-bit layout holds the largest bigint, which snowflake_min() needs unissued.
$node->freeze_clock($node->sql(q{SELECT extract(epoch FROM ends_at) - 0.001 FROM snowflake_layout_info('default')}));
is($node->sqlstate('SELECT next_snowflake()', 'default'), 'SN003', 'the last tick of 63 bits is not used');

done_testing();
