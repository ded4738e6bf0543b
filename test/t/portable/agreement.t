# For seeded random layouts, IDs and times, the edition answers as the extension does.
use strict;
use warnings;
use lib 'test/t/portable';
use IdgenTest;
use List::Util qw(min);
use PortableTest;
use Test::More;

my $node = new_server('main');
$node->sql('CREATE DATABASE extension');
as_superuser(sub { $node->sql('CREATE EXTENSION idgen', 'extension') });
new_edition($node, 'edition');
srand($ENV{IDGEN_SEED} // 1);

sub random_layout {
    my $time_bits   = 41 + int rand 5;
    my $worker_bits = int rand min(21, 64 - $time_bits);
    return [ 100_000_000_000 + int rand 1.6e12, $time_bits, $worker_bits, int rand 64 - $time_bits - $worker_bits ];
}

# Random values, and those around each edge. The servers have one generator, so one seed gives both the same.
sub questions {
    my ($epoch_ms, $time_bits, $worker_bits, $sequence_bits) = @_;
    my $bits = $time_bits + $worker_bits + $sequence_bits;
    my $seed = rand;
    return <<~"SQL";
        SET TimeZone = 'Asia/Kathmandu';
        SELECT setseed($seed);
        CREATE FUNCTION pg_temp.answer(id bigint) RETURNS text LANGUAGE plpgsql AS \$\$ BEGIN
          RETURN format('%s %s', snowflake_timestamp(id), to_json(snowflake_decode(id)));
        EXCEPTION WHEN OTHERS THEN RETURN SQLSTATE; END \$\$;
        SELECT id, pg_temp.answer(id) FROM (
          SELECT ((random() * 2 ^ 32)::bigint << 32 # (random() * 2 ^ 32)::bigint) >> (random() * (66 - $bits))::integer
          FROM generate_series(1, 300)
          UNION ALL SELECT least((2::numeric ^ bit) + step, 9223372036854775807)::bigint
          FROM generate_series(0, 63) AS bit, generate_series(-2, 0) AS step
          UNION ALL SELECT NULL) AS ids (id);
        SELECT ts, snowflake_min(ts), snowflake_max(ts) FROM (
          SELECT timestamptz 'epoch' + format('%s ms %s us', $epoch_ms + ms, us)::interval
          FROM (SELECT ((random() * 1.2 - 0.1) * 2 ^ $time_bits)::bigint FROM generate_series(1, 100)
                UNION ALL VALUES (0), (1::bigint << $time_bits)) AS ticks (ms), unnest('{-1, 0, 999, 1000}'::integer[]) AS us
          UNION ALL SELECT unnest('{infinity, -infinity, 4713-01-01 BC, 294276-01-01, NULL}'::timestamptz[])) AS times (ts);
        SQL
}

for my $layout ([ 1_767_225_600_000, 41, 10, 12 ], [ 0, 45, 0, 0 ], [ 1_767_225_600_000, 40, 5, 8 ],
    map { random_layout() } 1 .. 12)
{
    my $text = sprintf 'epoch=%d time_bits=%d worker_bits=%d sequence_bits=%d', @{$layout};
    my $arguments = sprintf q{timestamptz 'epoch' + interval '%d ms', %d, %d, %d}, @{$layout};
    my $questions = questions(@{$layout});
    my @expected  = split /\n/x,
      as_superuser(sub { $node->sql("SELECT idgen.configure('$text'); $questions", 'extension') });
    die "too few answers\n" if @expected < 900;
    is_deeply([ split /\n/x, $node->sql("SELECT idgen_portable.configure($arguments); $questions", 'edition') ],
        \@expected, $text);
}

my $signatures = <<~'SQL';
    SELECT proname, pg_get_function_arguments(oid), pg_get_function_result(oid), provolatile, proisstrict, proparallel
    FROM pg_proc WHERE oid = ANY ('{next_snowflake(), snowflake_decode(bigint), snowflake_timestamp(bigint),
                                    snowflake_min(timestamptz), snowflake_max(timestamptz)}'::regprocedure[]) ORDER BY 1
    SQL
is($node->sql($signatures, 'edition'), $node->sql($signatures, 'extension'), 'the functions are declared alike');

done_testing;
