# A seeded loop of kills under load. After each, the clock is set back into the IDs just issued.
use strict;
use warnings;
use GeneratorTest qw(stall_wal_writer);
use IdgenTest;
use IPC::Run ();
use List::Util qw(all max min shuffle uniq);
use PostgreSQL::Test::Utils qw(slurp_file);
use RoutineTest;
use Test::More;
use Time::HiRes ();

my $ADMITTED_OFFSET = 1.5;    # by a registry, in seconds
my $seed            = $ENV{IDGEN_SEED} // 1;
srand $seed;
note("seed $seed");

my $files = PostgreSQL::Test::Utils::tempdir();

# None of them commits a write, which would flush the checkpoint along with it.
my @loads = (
    'SELECT next_snowflake() FROM generate_series(1, 200);',
    'SELECT next_snowflakes(200);',
    'BEGIN; INSERT INTO orders SELECT FROM generate_series(1, 50) RETURNING id; ROLLBACK;',
);

# A client that goes on after a refusal, until its server is gone.
sub start_client {
    my ($node, $load, $output) = @_;
    write_file("$output.sql", "$load SELECT FROM pg_sleep(0.002);\n" x 20_000);
    write_file($output, q{});
    my $login = $node->connstr('postgres') . ' application_name=load';
    return IPC::Run::start([ 'psql', '-XAtq', '-d', $login, '-f', "$output.sql" ], '>', $output, '2>', "$output.errors");
}

sub ids_in {
    my ($output) = @_;
    return slurp_file($output) =~ /^(\d+)\n/gmx;
}

# A WAL writer that runs flushes most checkpoints in time by itself.
my $STALLED = 'SIGKILL with the WAL writer stalled';
my %kill    = (
    $STALLED                => sub { $_[0]->crash },
    'SIGKILL of the server' => sub { $_[0]->crash },
    'immediate shutdown'    => sub { $_[0]->stop('immediate') },
    'SIGKILL of a backend'  => sub {
        my ($node) = @_;
        kill 'KILL', $node->sql(q{SELECT min(pid) FROM pg_stat_activity WHERE application_name = 'load'});
        $node->await_exit;
    },
);

# Returns the IDs that reached a client.
sub run_until_killed {
    my ($node, $how) = @_;
    stall_wal_writer($node) if $how eq $STALLED;
    my @outputs = map { "$files/$_" } keys @loads;
    my @clients = map { start_client($node, $loads[$_], $outputs[$_]) } keys @loads;
    wait_until('every client has IDs', sub { all { ids_in($_) } @outputs });
    Time::HiRes::sleep(rand 0.4);
    $kill{$how}->($node);
    $_->finish for @clients;
    return map { ids_in($_) } @outputs;
}

sub unix_time_of {
    my ($id) = @_;
    return 1_590_969_600 + ($id >> 22) / 1000;
}

in_both_modes(sub {
        my ($mode, $registry) = @_;
        my $node = new_shop($mode, registry => $registry, conf => "wal_writer_delay = 10s\nautovacuum = off");
        my ($highest, $round) = (place_orders($node)->{high}, 0);
        for my $how (shuffle((sort keys %kill) x 2)) {
            $round++;
            my @ids = run_until_killed($node, $how);
            is(scalar uniq(@ids), scalar @ids, "$mode, round $round: no repeat among the clients");
            cmp_ok(min(@ids), '>', $highest, "$mode, round $round: all lie above those before the kill");
            $highest = max(@ids);

            # The clock stands still while the server recovers, however long that takes.
            my $time = $node->freeze_clock(unix_time_of($highest) - rand 0.3);
            $node->start;
            cmp_ok(checkpoint_of($node) / 1000, '>', unix_time_of($highest),
                "$mode, round $round: after $how the checkpoint lies beyond every ID");
            my $offset = $time - Time::HiRes::time();
            $node->set_clock($registry ? max($offset, -$ADMITTED_OFFSET) : $offset);
        }
        $node->stop;
});

done_testing;
