package OwnerTest;

# The role "app", which has no right but that of owning its databases, and what it must be able to do.
use strict;
use warnings;
use parent qw(Exporter);

use PostgreSQL::Test::Utils qw(run_log);
use Test::More;

## no critic (ProhibitAutomaticExportation)
our @EXPORT = qw(app_error app_sql app_tool operates_ok owned_database restores_ok);
## use critic

# Its IDs lie far above the default layout's, so that a lost layout also shows as a lower ID.
my $LAYOUT = 'epoch=2020-06-01 worker_bits=11 sequence_bits=11';

my $serial = 0;

# The name of a new database that app owns. Takes further options of CREATE DATABASE.
sub owned_database {
    my ($node, $options) = @_;
    my $database = 'owned_' . ++$serial;
    $node->sql(q{SELECT 'CREATE ROLE app LOGIN' WHERE to_regrole('app') IS NULL \gexec}
          . "\nCREATE DATABASE $database OWNER app " . ($options // q{}));
    return $database;
}

sub app_sql {
    my ($node, $sql, $database) = @_;
    local $ENV{PGUSER} = 'app';
    return $node->sql($sql, $database);
}

sub app_error {
    my ($node, $sql, $database) = @_;
    local $ENV{PGUSER} = 'app';
    return $node->error($sql, $database);
}

# Runs a client program, and returns its errors and warnings.
sub app_tool {
    my ($node, $program, @arguments) = @_;
    local @ENV{qw(PGHOST PGPORT PGUSER)} = ($node->host, $node->port, 'app');
    my $errors;
    my $succeeded = run_log([ $node->installed_command($program), @arguments ], '2>', \$errors);
    return $succeeded ? $errors : "failed: $errors";
}

# The database has the extension, on the search_path, and has issued no ID. Leaves a table of orders.
sub operates_ok {
    my ($node, $database, $name) = @_;
    return is(app_sql($node, <<~"SQL", $database), "\nt\nready|t\nworker_retired", "$name: the owner operates it");
        SELECT idgen.configure('$LAYOUT');
        CREATE TABLE orders (
          id bigint DEFAULT next_snowflake() PRIMARY KEY CHECK (snowflake_timestamp(id) < now() + '1 day'));
        INSERT INTO orders DEFAULT VALUES;
        SELECT idgen.retire_worker() <> (snowflake_decode(id)).worker FROM orders;
        INSERT INTO orders SELECT FROM generate_series(1, 100);
        SELECT state, layout = '$LAYOUT' FROM idgen.status;
        SELECT DISTINCT kind FROM idgen.events WHERE kind LIKE 'worker%';
        SQL
}

my %STEPS = (
    'whole'            => [ [] ],
    'one transaction'  => [ ['--single-transaction'] ],
    'parallel'         => [ ['--jobs=3'] ],
    'schema then data' => [ ['--schema-only'], ['--data-only'] ],
    'no comments'      => [ [qw(--no-owner --no-privileges --no-comments --single-transaction)] ],
    '--no-owner'       => [ ['--no-owner'] ],
    '--clean'          => [ [qw(--clean --if-exists)], ['--clean'] ],
);

# After operates_ok(). The owner dumps, and restores in each of the named ways, by default in all.
sub restores_ok {
    my ($node, $source, $name, @ways) = @_;
    my $dump  = PostgreSQL::Test::Utils::tempdir() . '/dump';
    my $state = 'SELECT idgen.layout(), max(id), count(*) FROM orders; TABLE idgen.stored_layout;'
      . 'SELECT last_value FROM idgen.checkpoint; SELECT * FROM idgen.lease ORDER BY 1, 2';
    is(app_tool($node, qw(pg_dump --no-sync -Fc -f), $dump, $source), q{}, "$name: the owner dumps");
    my $expected = $node->sql($state, $source);

    for my $way (@ways ? @ways : sort keys %STEPS) {
        my $copy = owned_database($node);
        is(join(q{}, map { app_tool($node, qw(pg_restore --exit-on-error -d), $copy, @{$_}, $dump) } @{ $STEPS{$way} }),
            q{}, "$name, $way: and restores with no error or warning");
        is($node->sql($state, $copy), $expected, "$name, $way: layout, rows, checkpoint and leases are kept");
        is(app_sql($node, 'INSERT INTO orders DEFAULT VALUES RETURNING id > ALL (SELECT id FROM orders)', $copy),
            't', "$name, $way: IDs go on upward");
    }
    return $dump;
}

1;
