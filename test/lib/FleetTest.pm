package FleetTest;

# A registry, and generators that lease their numbers from it. The nodes are IdgenTest's.
use strict;
use warnings;
use parent 'Exporter';

use IdgenTest;

## no critic (ProhibitAutomaticExportation)
our @EXPORT = qw(new_registry new_generator registry_string reconfigure
  issuing_worker await_worker await_sqlstate status_of);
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
    my $node   = new_node($name, %options,
        conf => "idgen.registry = '$string'\nidgen.lease_ttl = '$ttl'\n" . ($options{conf} // q{}));
    $node->sql("SELECT idgen.configure('$options{layout}')") if $options{layout};
    return $node;
}

# Changes settings in postgresql.conf, and returns once new sessions have them.
sub reconfigure {
    my ($node, %settings) = @_;
    my $loaded = $node->sql('SELECT pg_conf_load_time()');
    $node->append_conf('postgresql.conf', "$_ = '$settings{$_}'") for sort keys %settings;
    $node->reload;
    return $node->wait_for("SELECT pg_conf_load_time() <> '$loaded'");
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

# Columns of idgen.status, joined by "|".
sub status_of {
    my ($node, $columns) = @_;
    return $node->sql("SELECT $columns FROM idgen.status");
}

1;
