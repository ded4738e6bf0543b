package FleetTest;

# A registry, and generators that lease their numbers from it. The nodes are IdgenTest's.
use strict;
use warnings;
use parent 'Exporter';

use File::Basename qw(dirname);
use IdgenTest;
use Test::More ();

## no critic (ProhibitAutomaticExportation)
our @EXPORT = qw(new_registry new_generator registry_string copies_of stop_streaming require_standby
  issuing_worker await_worker await_sqlstate
  claim_sql lease_of await_renewal keeper_of start_keeper is_unique fleet_program);
## use critic

my $NEXT_WORKER = 'SELECT (snowflake_decode(next_snowflake())).worker';

# Takes new_node's options, and layout => $text. The role "fleet" may call the protocol.
sub new_registry {
    my ($name, %options) = @_;
    my $node = new_node($name, %options);
    $node->sql("SELECT idgen.configure('$options{layout}')") if $options{layout};
    $node->sql(<<~'SQL');
        CREATE ROLE fleet LOGIN;
        GRANT EXECUTE ON FUNCTION idgen.claim, idgen.renew, idgen.release TO fleet;
        SQL
    return $node;
}

# A value for idgen.registry. Each host is anything with the methods host and port.
sub registry_string {
    my (@hosts) = @_;
    return sprintf 'host=%s port=%s dbname=postgres user=fleet',
      join(q{,}, map { $_->host } @hosts), join(q{,}, map { $_->port } @hosts);
}

# $registry is a host or a connection string. Takes new_node's options, layout => $text, and
# ttl => $setting, which is the shortest lease unless given.
sub new_generator {
    my ($name, $registry, %options) = @_;
    my $string = ref $registry ? registry_string($registry) : $registry;
    my $ttl    = $options{ttl} // '5s';
    my $node   = new_node($name, %options, conf => <<~"CONF" . ($options{conf} // q{}));
        idgen.registry = '$string'
        idgen.lease_ttl = '$ttl'
        # Above what the kernel of a test machine estimates for its own clock.
        idgen.drift_warning = 250ms
        CONF
    $node->sql("SELECT idgen.configure('$options{layout}')") if $options{layout};
    return $node;
}

# Running servers, each on a copy of the disk of $source, which is stopped meanwhile.
sub copies_of {
    my ($source, @names) = @_;
    $source->stop;
    $source->backup_fs_cold($names[0]);
    $source->start;
    my @copies = map { IdgenTest->new($_, install_path => dirname($ENV{IDGEN_BINDIR})) } @names;
    for my $copy (@copies) {
        $copy->init_from_backup($source, $names[0]);
        $copy->start;
    }
    return @copies;
}

sub stop_streaming {
    my ($standby) = @_;
    reconfigure($standby, primary_conninfo => q{});
    return $standby->wait_for('SELECT count(*) = 0 FROM pg_stat_wal_receiver');
}

# Returns once commits wait for these standbys, which they do when the checkpointer has reloaded.
sub require_standby {
    my ($node, $names) = @_;
    reconfigure($node, synchronous_standby_names => $names);
    return $node->sql('CHECKPOINT');
}

# The worker number in a new ID. Dies if the call is refused.
sub issuing_worker {
    my ($node, $database) = @_;
    return $node->sql($NEXT_WORKER, $database);
}

# The same, but tries until an ID comes.
sub await_worker {
    my ($node, $database) = @_;
    my $answer = wait_until($node->name . ' issues an ID', sub {
            my ($status, $worker) = $node->psql($database // 'postgres', $NEXT_WORKER);
            return $status == 0 && [$worker];
    });
    return $answer->[0];
}

# Asks for IDs until a call is refused with that SQLSTATE. Returns the whole error.
sub await_sqlstate {
    my ($node, $sqlstate, $database) = @_;
    return wait_until($node->name . " refuses with $sqlstate", sub {
            my $error = $node->error('SELECT next_snowflake()', $database);
            return $error =~ /\AERROR:\s+$sqlstate:/x && $error;
    });
}

# An application's claim, which prints its number. $more holds further named arguments.
sub claim_sql {
    my ($more) = @_;
    return sprintf 'SELECT worker FROM idgen.claim(gen_random_uuid(), idgen.layout(), clock_timestamp()%s)',
      $more ? ", $more" : q{};
}

# Columns of the registry's row for a number.
sub lease_of {
    my ($registry, $worker, $columns) = @_;
    return $registry->sql("SELECT $columns FROM idgen.lease WHERE worker = $worker AND source = 'registry'");
}

sub await_renewal {
    my ($registry, $worker) = @_;
    my $end = lease_of($registry, $worker, 'valid_until');
    return $registry->wait_for("SELECT valid_until > '$end' FROM idgen.lease WHERE worker = $worker");
}

# The process IDs of the server's keepers, one on a line.
sub keeper_of {
    my ($node) = @_;
    return $node->sql(q{SELECT pid FROM pg_stat_activity WHERE backend_type = 'idgen keeper'});
}

# Asks for an ID, but does not sit out the wait for a grant.
sub start_keeper {
    my ($node) = @_;
    return wait_until($node->name . ' has a keeper, or cannot have one', sub {
            my $code = $node->sqlstate(q{SET statement_timeout = '200ms'; SELECT next_snowflake()});
            return $code ne '57014' || keeper_of($node);
    });
}

# The command for a module of scripts/fleet.
sub fleet_program {
    my ($module) = @_;
    return ('env', "PYTHONPATH=$ENV{IDGEN_ROOT}/scripts/lib", qw(/usr/bin/python3 -B -m), "fleet.$module");
}

# Ends a FleetLoad, and asserts that it issued IDs, none of which could be another's.
sub is_unique {
    my ($load, $name) = @_;
    my $result = $load->finish;
    local $Test::Builder::Level = $Test::Builder::Level + 1;    ## no critic (ProhibitPackageVars)
    Test::More::is_deeply([ $result->{ids} > 0, @{$result}{qw(duplicates overlaps)} ], [ 1, 0, 0 ], $name);
    Test::More::note("$result->{ids} IDs; refused with: $result->{refusals}");
    return $result;
}

1;
