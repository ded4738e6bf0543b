package GeneratorTest;

# Set-up shared by the tests of one server's generator.
use strict;
use warnings;
use parent qw(Exporter);

use IdgenTest;
use IPC::Run ();
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

## no critic (ProhibitAutomaticExportation)
our @EXPORT = qw(alerts_in_log await_wait draw finish_job new_database next_id refused
  stall_wal_writer start_job);
## use critic

sub next_id {
    my ($node, $database) = @_;
    return $node->sql('SELECT next_snowflake()', $database);
}

# A query for the highest of $count new IDs, each from a call of its own.
sub draw {
    my ($count) = @_;
    return "SELECT max(next_snowflake()) FROM (SELECT generate_series(1, $count)) AS calls";
}

# A database with the extension, and with a layout if one is given.
sub new_database {
    my ($node, $name, $layout) = @_;
    $node->sql("CREATE DATABASE $name");
    $node->sql('CREATE EXTENSION idgen;' . ($layout ? "SELECT idgen.configure('$layout')" : q{}), $name);
    return $name;
}

# Stops the WAL writer while it holds no lock. From then on, WAL reaches the file only if a backend
# flushes it.
sub stall_wal_writer {
    my ($node) = @_;
    my $pid = wait_until('the WAL writer runs',
        sub { $node->sql(q{SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'}) });
    return wait_until('the WAL writer is stopped while idle', sub {
            kill 'STOP', $pid;
            return 1 if $node->sql("SELECT wait_event FROM pg_stat_activity WHERE pid = $pid") eq 'WalWriterMain';
            kill 'CONT', $pid;
            return 0;
    });
}

# Tests that the whole message of an error has this SQLSTATE, detail and hint.
sub refused {
    my ($error, $sqlstate, $detail, $hint, $name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;    ## no critic (ProhibitPackageVars)
    return like($error, qr/ERROR:\s+$sqlstate:\ .+\nDETAIL:\ .*$detail.*\nHINT:\ .*$hint/x, $name);
}

sub alerts_in_log {
    my ($node, $kind) = @_;
    my @lines = slurp_file($node->logfile) =~ /LOG:\s+idgen\ alert\ \[$kind\]:\ \S/gx;
    return scalar @lines;
}

# Runs SQL in the background, under $name as its application_name.
sub start_job {
    my ($node, $name, $sql, $database) = @_;
    my $job = { stdout => q{}, stderr => q{} };
    my @command = (
        'psql', '-XAtq', '-v', 'ON_ERROR_STOP=1', '-v', 'VERBOSITY=verbose',
        '-d' => $node->connstr($database // 'postgres') . " application_name=$name",
        '-f' => write_file($node->basedir . "/$name.sql", $sql));
    $job->{run} = IPC::Run::start(\@command, '<', \undef, '>', \$job->{stdout}, '2>', \$job->{stderr},
        IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
    return $job;
}

# The job's errors or, if it had none, its output.
sub finish_job {
    my ($job) = @_;
    $job->{run}->finish;
    return ($job->{stderr} || $job->{stdout}) =~ s/\s+\z//rx;
}

# Returns once pg_stat_activity shows the job in a wait of idgen, or in one of another type.
sub await_wait {
    my ($node, $name, $type) = @_;
    $type //= 'Extension';
    return $node->wait_for(
        "SELECT true FROM pg_stat_activity WHERE application_name = '$name' AND wait_event_type = '$type'");
}

1;
