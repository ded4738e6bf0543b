# WAL and memory do not grow with the number of IDs, or of databases that are gone.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use PostgreSQL::Test::Utils qw(run_command slurp_file);
use Test::More;

# With mmap, dynamic shared memory is files that the test can read.
my $node = new_node('main', conf => <<~'CONF');
    dynamic_shared_memory_type = mmap
    autovacuum = off
    jit = off
    idgen.drift_warning = 1h
    wal_keep_size = 1GB
    CONF

# Segments are made large and empty, so this counts the 64-byte blocks that were ever written.
# PostgreSQL adds segments of its own at any time; idgen's are those that hold the layout's epoch.
sub shared_bytes {
    my $epoch    = pack 'q', 1_767_225_600_000;
    my @segments = grep { index($_, $epoch) >= 0 } map { slurp_file($_) } glob $node->data_dir . '/pg_dynshmem/*';
    die "no segment of idgen\n" if !@segments;
    return 64 * grep { /[^\0]/x } map { unpack '(a64)*' } @segments;
}

# The kind and size of each record since $start, except those that PostgreSQL writes by the clock.
sub wal_since {
    my ($start) = @_;
    my $end = $node->sql(q{SELECT FROM pg_create_restore_point('end'); SELECT pg_switch_wal()}) =~ s/\s//grx;
    my ($dump) = run_command([ 'pg_waldump', '--path', $node->data_dir . '/pg_wal', '--start', $start, '--end', $end ]);
    my @records = map { [/\Armgr:\ (\w+).*?\/\s*(\d+),/x] } split /\n/x, $dump;
    die "pg_waldump showed nothing\n" if !@records;
    return grep { $_->[0] !~ /\A(?:Standby|XLOG)\z/x } @records;
}

sub wal_position { return $node->sql('SELECT pg_current_wal_insert_lsn()') }

# A short window makes for many permits, each of which could leak.
my $session = $node->session;
my $pid     = $session->query_safe(q{LOAD 'idgen'; SET idgen.checkpoint_window = '10ms'; SELECT pg_backend_pid()});

# In kB: the backend's peak, which catches memory that is freed when the statement ends.
sub peak_after {
    my ($query) = @_;
    $session->query_safe($query);
    return slurp_file("/proc/$pid/status") =~ /^VmHWM:\s+(\d+)/mx ? $1 : die "no VmHWM\n";
}

for my $form ('next_snowflake() FROM (SELECT generate_series(1, %d)) AS calls', 'next_snowflakes(%d)') {
    my $query  = "SELECT count(id) FROM (SELECT $form) AS ids (id)";
    my $peak   = peak_after(sprintf $query, 400_000);
    my $shared = shared_bytes();
    my ($name) = $form =~ /\A(\w+)/x;
    cmp_ok(peak_after(sprintf $query, 4_000_000) - $peak, '<', 256, "$name: ten times the IDs, the same backend memory");
    cmp_ok(shared_bytes() - $shared, '<=', 256, "$name: and the same shared memory");
}
$session->quit;

# Otherwise a reader of the catalogs may prune them.
$node->sql('VACUUM');
my $start   = wal_position();
my $seconds = $node->sql(<<~'SQL');
    SELECT extract(epoch FROM snowflake_timestamp(max(id)) - snowflake_timestamp(min(id)))
    FROM (SELECT next_snowflakes(8000000) AS id) AS ids
    SQL
my @records = wal_since($start);
cmp_ok(scalar @records, '>=', 4,                "eight million IDs in $seconds s move the checkpoint");
cmp_ok(scalar @records, '<=', 4 + 4 * $seconds, 'and its spare, at most twice a second');
is_deeply([ grep { $_->[0] ne 'Sequence' || $_->[1] > 128 } @records ], [], 'with small records, and nothing else');

$start = wal_position();
$node->wait_for(q{SELECT checkpoint_lead < interval '-1 s' FROM idgen.status});
is(join(q{ }, map { $_->[0] } wal_since($start)), q{}, 'idle, and with the status being read, it writes no WAL');

sub churn_databases {
    my ($count) = @_;
    return $node->sql(<<~'SQL' x $count) =~ tr/t//;
        CREATE DATABASE brief TEMPLATE model STRATEGY file_copy;
        \connect brief
        SELECT next_snowflake() > 0;
        \connect postgres
        DROP DATABASE brief;
        SQL
}

new_database($node, 'model');
my $before = shared_bytes();
is(churn_databases(150), 150, 'databases are created, used and dropped');
# A counter and its share of the hash table, which grows by chance, take 90 to 200 bytes.
cmp_ok(shared_bytes() - $before, '<', 150 * 256, 'each leaves no more than the counter of its worker number');

reconfigure($node, 'idgen.worker_id', 7);
churn_databases(2);
$before = shared_bytes();
is(churn_databases(50), 50, 'two hundred of them exhaust nothing');
cmp_ok(shared_bytes() - $before, '<=', 256, 'and under a number that was used before, they leave nothing');

done_testing;
