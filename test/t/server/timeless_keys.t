# A key from a sequence is given no time, and no ID is read in a guessed layout.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use PostgreSQL::Test::Utils qw(system_or_bail);
use Test::More;

my $node  = new_node('main');
my $purge = q{WITH gone AS (DELETE FROM t WHERE snowflake_timestamp(id) < now() - interval '30 days' RETURNING 1) SELECT count(*) FROM gone};
my $adopt = 'CREATE TABLE t (id bigserial PRIMARY KEY); INSERT INTO t SELECT FROM generate_series(1, 1000);'
  . q{SELECT FROM idgen.adopt('t', 'id'); INSERT INTO t SELECT FROM generate_series(1, 10);};

$node->sql($adopt);
is($node->sql($purge), 0, 'a purge by time spares adopted keys');
is($node->sql('SELECT count(snowflake_timestamp(id)), count(d.worker), count(d.sequence), count(*) FROM t, snowflake_decode(id) AS d'),
    '10|10|10|1010', 'which have no time and no fields');
is($node->sql(q{SELECT snowflake_timestamp(1, 'default')}), '2026-01-01 00:00:00+00', 'the form with a layout stays plain arithmetic');

new_database($node, 'small', 'js53');
$node->sql($adopt, 'small');
new_database($node, 'restored');
system_or_bail('sh', '-c', 'pg_dump -t t "$1" | psql -Xq -o /dev/null "$2"', 'sh', map { $node->connstr($_) } qw(small restored));
is($node->sql($purge, 'restored'), 0, 'a dump of one adopted table is read in its layout at once');
is($node->sql('INSERT INTO t DEFAULT VALUES RETURNING id < 2^53', 'restored'), 't', 'and goes on in it');

new_database($node, 'young');
for my $case ([ '59 min', q{} ], [ '20 days', 'worker_bits=0 sequence_bits=0' ]) {
    my $configure = "SELECT idgen.configure(format('epoch=%s $case->[1]', (extract(epoch FROM %TIME%) * 1000)::bigint))";
    my ($latest) = $node->error($configure =~ s/%TIME%/now() - interval '$case->[0]'/rx, 'young') =~ /22023:.*HINT:\s+Choose\ an\ epoch\ before\ (.*?)[.]$/msx;
    ok($latest, "an epoch $case->[0] ago is too recent $case->[1]");
    is($node->sql(q{BEGIN;} . $configure =~ s/%TIME%/timestamptz '$latest' - interval '1 ms'/rx . '; SELECT snowflake_timestamp(snowflake_min(clock_timestamp())) IS NOT NULL', 'young'),
        "\nt", 'the one in the hint will do');
}
like($node->error(q{SELECT idgen.configure('tick=1s time_bits=30 worker_bits=0 sequence_bits=0')}, 'young'), qr/more\ bits/x,
    'a layout that fits an integer is refused');

done_testing;
