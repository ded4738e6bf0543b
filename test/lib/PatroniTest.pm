package PatroniTest;

# Runs scripts/fleet, and judges its result.
use strict;
use warnings;
use Exporter qw(import);

use Carp qw(croak);
use File::Copy qw(move);
use File::Basename qw(basename);
use IPC::Run ();
use JSON::PP qw(decode_json);
use PostgreSQL::Test::Utils ();
use Test::More;

our @EXPORT_OK = qw(run_fleet survives);

my $runs = 0;

# The script's result, with its exit status as "status".
sub run_fleet {
    my (@options) = @_;
    my $logs = PostgreSQL::Test::Utils::tempdir();
    my ($json, $progress);
    IPC::Run::run([ qw(scripts/fleet --json --logs), $logs, @options ], \undef, \$json, \$progress);
    my $status = $? >> 8;
    $runs++;
    move($_, "$PostgreSQL::Test::Utils::log_path/run${runs}_" . basename($_)) for glob "$logs/*";
    croak "scripts/fleet @options gave no result:\n$progress" if !$json;
    note $json;
    return { %{ decode_json($json) }, status => $status };
}

# With the default lease, applications notice nothing of the fault.
sub survives {
    my ($fault, @options) = @_;
    my $result = run_fleet('--fault', $fault, @options);
    isnt($result->{failover}{new_leader}, $result->{failover}{old_leader}, "$fault: another node leads");
    cmp_ok($result->{requests}, '>', 10 * $result->{generators}, "$fault: there was load");
    is($result->{ids}, $result->{requests} * $result->{batch}, "$fault: every request got its IDs");
    is_deeply($result->{failures}, {}, "$fault: no request failed") or diag explain $result;
    is($result->{duplicates}, 0, "$fault: no duplicate");
    is($result->{failover}{lost_grants}, 0, "$fault: the old leader granted nothing on its own");
    is_deeply($result->{workers}, [ 0 .. $result->{generators} ],
        "$fault: all kept their numbers, and a newcomer got the next");
    is($result->{status}, 0, "$fault: the exit status says so");
    return $result;
}

1;
