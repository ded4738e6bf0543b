# idgen.maintain_partitions(), as the calendar goes by.
use strict;
use warnings;

use IdgenTest;
use Test::More;

my $node = new_node('partitions', faketime => 1, conf => q{timezone = 'Pacific/Auckland'});
$node->sql('CREATE ROLE app; CREATE ROLE stranger; GRANT CREATE ON SCHEMA public TO app');

sub travel_to {
    my ($time) = @_;
    return $node->step_clock($node->sql("SELECT extract(epoch FROM timestamp '$time')::bigint") - int $node->clock);
}

sub new_table {
    my ($table, $type) = @_;
    $type //= 'snowflake';
    return $node->sql("SET ROLE app; CREATE TABLE $table (id $type PRIMARY KEY) PARTITION BY RANGE (id)");
}

sub call_for { my ($table, $arguments) = @_; return "SET ROLE app; SELECT idgen.maintain_partitions('$table', $arguments)" }
sub maintain { my (@call) = @_; return $node->sql(call_for(@call)) }
sub warnings_of { my (@call) = @_; return ($node->psql('postgres', call_for(@call)))[2] }
sub id_at { my ($time) = @_; return $node->sql("SELECT snowflake_min('$time UTC')") }

sub partitions {
    my ($table) = @_;
    return $node->sql(<<~"SQL");
        SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_inherits JOIN pg_class ON oid = inhrelid
        WHERE inhparent = '$table'::regclass
        SQL
}

# Inserts a row, and gives the partition that took it.
sub home_of {
    my ($table, $id) = @_;
    return $node->sql("INSERT INTO $table VALUES ($id) RETURNING tableoid::regclass");
}

# It is 2028 in Auckland already.
travel_to('2027-12-31 22:30');

for my $case (
    [ '1 hour',   't_2027_12_31_22 t_2027_12_31_23 t_2028_01_01_00', '2027-12-31 23:00' ],
    [ '6 hours',  't_2027_12_31_18 t_2028_01_01_00 t_2028_01_01_06', '2028-01-01' ],
    [ '1 day',    't_2027_12_31 t_2028_01_01 t_2028_01_02',          '2028-01-01' ],
    [ '1 week',   't_2027_w52 t_2028_w01 t_2028_w02',                '2028-01-03' ],
    [ '1 month',  't_2027_12 t_2028_01 t_2028_02',                   '2028-01-01' ],
    [ '3 months', 't_2027_10 t_2028_01 t_2028_04',                   '2028-01-01' ],
    [ '1 year',   't_2027 t_2028 t_2029',                            '2028-01-01' ])
{
    my ($every, $names, $border) = @{$case};
    new_table('t');
    maintain('t', "'$every', 2");
    is(partitions('t'), $names, "every $every");
    my $id = id_at($border);
    is(join(q{ }, home_of('t', $id - 1), home_of('t', $id)), $names =~ s/\ \S+\z//rx, "... with a border at $border UTC");
    is(maintain('t', "'$every', 2"), q{}, '... and a second call does nothing');
    $node->sql('DROP TABLE t');
}

new_table('events', 'bigint');
my $planned = maintain('events', q{'1 month', dry_run => true});
is(partitions('events'), q{}, 'a dry run changes nothing');
is(maintain('events', q{'1 month'}), $planned, 'and shows what a call then runs');
is(partitions('events'), 'events_2027_12 events_2028_01 events_2028_02 events_2028_03 events_2028_04', 'four are ahead');

new_table('by_cron');
$node->sql(q{SELECT idgen.maintain_partitions('by_cron', '1 year', 0)});
is($node->sql(q{SELECT relowner::regrole FROM pg_class WHERE relname = 'by_cron_2027'}), 'app',
    'a superuser makes them for the owner');

my $odd = q{"A%s "" b;} . ('x' x 52) . q{"};
new_table($odd);
maintain($odd, q{'1 month', 0});
is(partitions($odd), 'A%s " b;' . ('x' x 47) . '_2027_12', 'an odd and long name keeps its date');

new_table('changed');
maintain('changed', q{'1 day', 1});
maintain('changed', q{'1 month', 1});
is(partitions('changed'), 'changed_2027_12 changed_2027_12_31 changed_2028_01 changed_2028_01_01',
    'longer periods go around the partitions that exist');
is(home_of('changed', id_at('2028-01-02')), 'changed_2028_01', '... with no gap');
is(maintain('changed', q{'1 hour', 100}), q{}, 'shorter ones wait until those end');

new_table('mixed');
$node->sql(<<~'SQL');
    SET ROLE app;
    CREATE TABLE mixed_old PARTITION OF mixed FOR VALUES FROM (MINVALUE) TO (snowflake_min('2027-12-15Z'));
    CREATE TABLE mixed_2028_01 PARTITION OF mixed
      FOR VALUES FROM (snowflake_min('2028-01-01Z')) TO (snowflake_min('2028-02-01Z'));
    CREATE TABLE mixed_2028_02 (unrelated text);
    INSERT INTO mixed VALUES (-1), (1);
    SQL
maintain('mixed', q{'1 month', 2});
is(partitions('mixed'), 'mixed_2027_12 mixed_2028_01 mixed_2028_02_part2 mixed_old',
    'partitions and names that others made are respected');

new_table('late');
$node->sql('SET ROLE app; CREATE TABLE late_rest PARTITION OF late DEFAULT');
my $stray = id_at('2027-12-20');
home_of('late', $stray);
like(warnings_of('late', q{'1 month', 1}), qr/2027_12\ stay\ in\ the\ default\ partition\ public.late_rest/x,
    'rows in the default partition are reported');
is(home_of('late', $stray + 1), 'late_2027_12', 'later rows get their partition');
is($node->sql('TABLE late_rest'), $stray, 'and the earlier stay');
is(maintain('late', q{'1 month', 1}), q{}, 'a second call does nothing there either');

home_of('events', id_at($_)) for '2027-12-31', '2028-01-31', '2028-02-29';
travel_to('2028-02-29 23:00');
is(maintain('events', q{'1 month', 0, '1 month'}), 'ALTER TABLE public.events DETACH PARTITION public.events_2027_12;',
    'a partition that ended more than keep ago is detached');
is($node->sql('SELECT count(*) FROM events_2027_12'), 1, 'with its rows');
travel_to('2028-03-01 01:00:01');
maintain('events', q{'1 month', 0, '1 month', drop_old => true});
is($node->sql(q{SELECT to_regclass('events_2027_12'), to_regclass('events_2028_01'), count(*) FROM events}),
    'events_2027_12||1', 'drop_old drops the next, and nothing else');

$node->sql(<<~'SQL');
    ALTER TABLE mixed DETACH PARTITION mixed_2027_12;
    ALTER TABLE mixed ATTACH PARTITION mixed_2027_12
      FOR VALUES FROM (snowflake_min('2027-12-16Z')) TO (snowflake_min('2028-01-01Z'));
    SQL
maintain('mixed', q{'1 hour', 0, '1 hour', true});
is(partitions('mixed'), 'mixed_2027_12 mixed_2028_01 mixed_2028_03_01_01 mixed_old', 'only its own partitions are retired');

# The first year's partition begins at key 0.
travel_to('2026-06-01');
my %first_key = (serial => 7, bigserial => 5_000_000_000, fresh => id_at('2026-01-02'));
for my $table (keys %first_key) {
    new_table($table);
    maintain($table, q{'1 year', 0});
    home_of($table, $first_key{$table});
}
travel_to('2029-06-01');
for my $table (qw(serial bigserial)) {
    like(warnings_of($table, q{'1 year', 0, '1 year', true}), qr/${table}_2026\ is\ kept/x, "$table keys are reported");
    is($node->sql("TABLE $table"), $first_key{$table}, 'and not taken for old rows');
}
maintain('fresh', q{'1 year', 0, '1 year', true});
is(partitions('fresh'), 'fresh_2029', 'without such keys the first partition goes');

new_table('lasting');
maintain('lasting', q{'100 years', 3});
is(home_of('lasting', '9223372036854775806') . q{ } . partitions('lasting'), 'lasting_2000 lasting_2000',
    'partitions stop where the layout does');

is($node->sqlstate(call_for('events', $_)), '22023', "refused: $_")
  for q{'0'}, q{'-1 day'}, q{'30 minutes'}, q{'90 minutes'}, q{'1 month 1 day'}, q{'1 day', -1}, q{'1 day', 1001},
  q{'1 day', keep => '12'}, q{'1 day', keep => '6m'}, q{'1 day', keep => '3650'},
  q{'1 day', keep => '-1 day'}, q{'1 day', drop_old => true}, q{'1 day', lock_timeout => '0'};
is($node->sqlstate(call_for('events', 'NULL')), '22004', 'refused: a null period');
for my $shape (q{}, 'PARTITION BY HASH (id)', 'PARTITION BY RANGE (n)', 'PARTITION BY RANGE (id, n)',
    'PARTITION BY RANGE ((id + 1))')
{
    is($node->sqlstate("BEGIN; SET ROLE app; CREATE TABLE t (id bigint, n integer) $shape;" . call_for('t', q{'1 day'})),
        '42809', "refused: a table $shape");
}
is($node->sqlstate(call_for('events', q{'1 day', dry_run => true}) =~ s/app/stranger/rx), '42501', 'refused: a stranger');

done_testing();
