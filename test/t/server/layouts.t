# The generator and the reading functions under each layout, and on a standby.
use strict;
use warnings;

use IdgenTest;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = new_node('primary');

my %layouts = (
    (map { $_ => $_ } qw(default twitter discord instagram sonyflake pgedge js53 tsid mastodon)),
    wide     => 'worker_bits=2 sequence_bits=20',
    coarse   => 'epoch=2020-01-01T00:00:00.003 tick=7ms time_bits=38 sequence_bits=9 datacenter_bits=3',
    narrow   => 'worker_bits=0 sequence_bits=0',
    reversed => 'pgedge order=time,sequence,worker',
);
for my $name (sort keys %layouts) {
    my $layout = "'$layouts{$name}'";
    $node->sql(qq{CREATE DATABASE "$name"});
    # Three ticks' worth, where that is not too many, so that the sequence is used up.
    $node->sql(<<~"SQL", $name);
        CREATE EXTENSION idgen;
        SELECT idgen.configure($layout);
        CREATE TABLE issued (n serial, before timestamptz, id bigint, after timestamptz);
        INSERT INTO issued (before, id, after) SELECT clock_timestamp(), next_snowflake(), clock_timestamp()
        FROM snowflake_layout_info(), generate_series(1, least(3 * 2 ^ sequence_bits + 20, 13000)::integer);
        SQL
    is($node->sql(<<~"SQL", $name), 't|t|t|t', "$name: IDs increase, and hold their time and worker");
        SELECT bool_and(id > previous),
          bool_and(id BETWEEN snowflake_min(before, $layout) AND snowflake_max(after, $layout)),
          bool_and(worker = (SELECT worker FROM idgen.status)),
          bool_and(id = snowflake_make(created_at, worker, sequence, $layout))
        FROM (SELECT *, lag(id, 1, 0) OVER (ORDER BY n) AS previous FROM issued) AS i, snowflake_decode(id)
        SQL
}

my $miscopied = 'epoch=1288834974657 datacenter_bits=5 worker_bits=5';
my (undef, $bits, $warning) = $node->psql('postgres',
    "BEGIN; SELECT worker_bits FROM idgen.configure('$miscopied'), snowflake_layout_info('$miscopied'); ROLLBACK");
is($bits, 5, "Twitter's names for its fields keep their meaning here");
like($warning, qr/WARNING:.*worker_bits=10/x, 'with a warning');
is(($node->psql('postgres', q{BEGIN; SELECT idgen.configure('twitter'); ROLLBACK}))[2], q{}, 'the preset has none');

my $standby = new_standby('standby', $node);
is($standby->sql(<<~'SQL', 'discord'), '2016-04-30 11:18:25.796+00|t|t|t', 'a standby reads IDs');
    SELECT snowflake_timestamp(id), snowflake_make(created_at, worker, sequence) = id,
      id BETWEEN snowflake_min(created_at) AND snowflake_max(created_at),
      snowflake_from_text(snowflake_to_text(id)) = id
    FROM (VALUES (175928847299117063)) AS sample (id), snowflake_decode(id)
    SQL

my $first_instant = q{SELECT snowflake_timestamp(86400000::bigint << 22) - interval '1 day'};
my $reader        = $standby->session;
is($reader->query_safe($first_instant), '2026-01-01 00:00:00+00', 'a standby has the default layout');
$node->sql(q{SELECT idgen.configure('discord')});
$node->wait_for_catchup($standby);
is($reader->query_safe($first_instant), '2015-01-01 00:00:00+00', 'its open session follows a change');
$reader->quit;

# The binary form, through COPY.
my $file = PostgreSQL::Test::Utils::tempdir() . '/layouts';
my $rows = join ', ', map { "('$_')" } values %layouts;
is($node->sql(<<~"SQL"), keys(%layouts) . '|0', 'layouts survive binary COPY');
    CREATE TABLE sent (layout snowflake_layout);
    CREATE TABLE received (LIKE sent);
    INSERT INTO sent VALUES $rows;
    COPY sent TO '$file' (FORMAT binary);
    COPY received FROM '$file' (FORMAT binary);
    SELECT count(*), (SELECT count(*) FROM (TABLE sent EXCEPT TABLE received) AS lost) FROM received;
    SQL
my %damaged = ('a negative epoch' => 0, 'too long a tick' => 8, 'too many bits' => 10, 'an unknown order' => 14,
    'an unknown format' => 15);
for my $damage (sort keys %damaged) {
    $node->sql(qq{COPY (SELECT set_byte(snowflake_layout_send('default'), $damaged{$damage}, 128))
        TO '$file' (FORMAT binary)});
    is($node->sqlstate("COPY received FROM '$file' (FORMAT binary)"), '22P03', "$damage is refused");
}

done_testing();
