package ClientTest;

# Runs the programs in test/clients. An example prints lines of a note and IDs: the keys that it got
# back, beside the note of the rows that it found by them.
use strict;
use warnings;
use Exporter qw(import);

use Carp qw(croak);
use IdgenTest;
use IPC::Run ();
use Test::More;

our @EXPORT_OK = qw(client_node create_orders for_each_key_type keys_match run_client);

my %key_types = (domain => 'snowflake', bigint => 'bigint DEFAULT next_snowflake()');

# JDBC cannot use a Unix socket.
sub client_node {
    return new_node('main', extension => 0, conf => "listen_addresses = '127.0.0.1'\nidgen.worker_id = 1");
}

# By default worker 1 is in the lowest bits. Every ID is then odd and above 2^53, so no double is equal to it.
sub create_orders {
    my ($node, $database, $key_type, $layout) = @_;
    $layout //= 'twitter order=time,sequence,worker';
    $node->sql("CREATE DATABASE $database");
    $node->sql(<<"SQL", $database);
CREATE EXTENSION idgen;
SELECT idgen.configure('$layout');
CREATE TABLE orders (id $key_type PRIMARY KEY, note text NOT NULL);
SQL
    return;
}

# Calls $test with "domain" and with "bigint": a database whose orders have such a key, and to which
# the environment leads.
sub for_each_key_type {
    my ($node, $test) = @_;
    for my $database (sort keys %key_types) {
        create_orders($node, $database, $key_types{$database});
        local @ENV{qw(PGHOST PGPORT PGDATABASE PGUSER)} =
          ($node->host, $node->port, $database, $node->sql('SELECT current_user'));
        $test->($database);
    }
    return;
}

# Returns the output of a command, run in a folder of test/clients. Dies if it fails.
sub run_client {
    my ($folder, @command) = @_;
    my ($output, $errors);
    IPC::Run::run([ 'env', "--chdir=test/clients/$folder", @command ], \undef, \$output, \$errors)
      or croak "@command failed:\n$output$errors";
    return $output;
}

# Checks that an example printed exactly the keys that the server holds in $rows, and as many for
# each note as $counts says.
sub keys_match {
    my ($node, $output, $counts, $name, $rows) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    $rows //= 'orders';
    my $stored = $node->sql("SELECT note || ' ' || id FROM $rows WHERE id > 2^53 AND id % 2 = 1 ORDER BY id",
        $ENV{PGDATABASE});
    my ($printed, $expected) = map { _keys_by_note($_) } $output, $stored;
    is_deeply($printed, $expected, "$name: the keys come back exactly, and find their rows");
    is_deeply({ map { $_ => scalar @{ $expected->{$_} } } keys %{$expected} },
        $counts, "$name: every row has a key that a double would round");
    return;
}

sub _keys_by_note {
    my ($lines) = @_;
    my %keys;
    for my $line (split /\n/x, $lines) {
        my ($note, @ids) = split q{ }, $line;
        push @{ $keys{$note} }, @ids;
    }
    return \%keys;
}

1;
