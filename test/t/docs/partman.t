# The manual's example of pg_partman, as the days go by.
use strict;
use warnings;

use FindBin;
use lib $FindBin::RealBin;

use IdgenTest;
use ManualPage qw(examples_of);
use Test::More;

my $DAY = 86_400;
my ($set_up, $daily) = map { $_->{sql} } grep { $_->{needs} } examples_of('docs/queries.md');

my $node = new_node('partman', faketime => 1);
plan skip_all => 'pg_partman is not available'
  if !$node->sql(q{SELECT 1 FROM pg_available_extensions WHERE name = 'pg_partman'});

# Noon, so that no day ends by itself during the test.
$node->step_clock(1.5 * $DAY - int($node->clock) % $DAY);
$node->sql($set_up);

sub after_days {
    my ($days, $sql) = @_;
    for (1 .. $days) {
        $node->step_clock($DAY);
        $node->sql($sql);
    }
    return;
}

sub partition_of_new_row {
    return $node->sql('INSERT INTO readings DEFAULT VALUES RETURNING tableoid::regclass');
}

sub todays_partition {
    return $node->sql(q{SELECT 'readings_p' || snowflake_min(current_date)});
}

after_days(7, 'INSERT INTO readings DEFAULT VALUES; SELECT partman.run_maintenance()');
is($node->sql('SELECT count(DISTINCT tableoid), count(*) FROM readings'), '7|7', 'a partition a day');
is(partition_of_new_row(), todays_partition(), 'maintenance stays ahead of a table in use');

after_days(7, "SELECT partman.run_maintenance(); $daily");
is(partition_of_new_row(), todays_partition(), 'the daily statement stays ahead of a quiet table');

after_days(5, 'SELECT partman.run_maintenance()');
is(partition_of_new_row(), 'readings_default', 'maintenance alone does not');

done_testing();
