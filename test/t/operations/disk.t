# A write that fails at the checkpoint gives an error, and never an ID that a restart could repeat.
use strict;
use warnings;
use IdgenTest;
use PostgreSQL::Test::Utils qw(run_command system_or_bail);
use RoutineTest;
use Test::More;

# The kernel fails each write beyond this offset of a file, which PostgreSQL takes as a full disk.
my $FILE_LIMIT = 1 << 18;

sub fill_disk {
    my ($node) = @_;
    $node->sql("SELECT pg_switch_wal(); SELECT pg_logical_emit_message(true, 'pad', repeat('x', 2 * $FILE_LIMIT))");
    system_or_bail('prlimit', '--pid=' . $node->postmaster_pid, "--fsize=$FILE_LIMIT");
    run_command([ 'prlimit', "--pid=$_", "--fsize=$FILE_LIMIT" ]) for $node->child_pids;
    return;
}

sub file_of {
    my ($node, $relation) = @_;
    return $node->data_dir . q{/} . $node->sql("SELECT pg_relation_filepath('idgen.$relation')");
}

# Nothing else may write WAL, and so meet the fault first.
my $quiet = "autovacuum = off\nbgwriter_delay = 10s\nwal_level = minimal\nmax_wal_senders = 0";

in_both_modes(sub {
        my ($mode, $registry) = @_;
        my $node    = new_shop($mode, registry => $registry, conf => $quiet);
        my $highest = $node->sql('SELECT snowflake_max(now())');
        for my $moment ('the first ID', 'a later checkpoint') {
            $node->wait_for('SELECT last_value < extract(epoch FROM now()) * 1000 FROM idgen.checkpoint');
            $node->sql('VACUUM (FREEZE); CHECKPOINT');
            fill_disk($node);
            my $offset = -s $node->logfile;
            my (undef, $id) = $node->psql('postgres', 'SELECT next_snowflake()');
            is($id, q{}, "$mode: a full disk at $moment gives no ID");
            $node->await_exit;
            $node->start;
            ok($node->log_contains(qr/PANIC:\s+could\ not\ write\ to\ log\ file/x, $offset),
                "$mode: since the WAL could not be written");
            my $orders = place_orders($node);
            cmp_ok($orders->{low}, '>', $highest, "$mode: with room again, IDs go on upward");
            $highest = $orders->{high};
        }
        $node->restart;
        guards_checkpoint_ok("$mode, after a full disk", $node);
        $node->stop;
});

my $node   = new_shop('unreadable');
my $orders = place_orders($node);
for my $relation (qw(checkpoint spare_checkpoint seal_shape stored_layout lease)) {
    my $file = file_of($node, $relation);
    $node->stop;
    rename $file, "$file.away" or die "$file: $!\n";
    $node->start;
    is($node->sqlstate('SELECT next_snowflake()'), '58P01', "no ID while idgen.$relation cannot be read");
    rename "$file.away", $file or die "$file: $!\n";
    my $next = place_orders($node);
    cmp_ok($next->{low}, '>', $orders->{high}, 'service returns with the file');
    is($next->{worker}, $orders->{worker}, 'under the same number');
    $orders = $next;
}

my $file = file_of($node, 'checkpoint');
$node->stop;
write_file($file, "\0" x -s $file);
$node->start;
is($node->sqlstate('SELECT next_snowflake()'), 'SN005', 'a zeroed checkpoint is not taken for a new one');

done_testing;
