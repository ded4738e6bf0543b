package PortableTest;

# Set-up for the tests of the SQL-only edition, which run as the ordinary role "owner".
use strict;
use warnings;
use parent qw(Exporter);

use Carp qw(croak);
use IdgenTest;
use PostgreSQL::Test::Utils qw(slurp_file);

## no critic (ProhibitAutomaticExportation)
our @EXPORT = qw(as_role as_superuser edition_sql hand_over_sql new_edition new_server run_extension_test worker_of);
## use critic

sub edition_sql   { return slurp_file('sql/portable/idgen_portable.sql') }
sub hand_over_sql { return slurp_file('sql/portable/to_extension.sql') }

# Calls $code, whose connections log in as $role.
sub as_role {
    my ($role, $code) = @_;
    local $ENV{PGUSER} = $role;
    return $code->();
}

sub as_superuser {
    my ($code) = @_;
    return as_role(scalar getpwuid $>, $code);
}

# A server with the roles "owner" and "app". From now on connections log in as "owner".
sub new_server {
    my ($name, %options) = @_;
    my $node = as_superuser(sub { new_node($name, %options, extension => 0) });
    as_superuser(sub { $node->sql('CREATE ROLE owner LOGIN CREATEDB; CREATE ROLE app LOGIN') });
    $ENV{PGUSER} = 'owner';    ## no critic (RequireLocalizedPunctuationVars)
    return $node;
}

# A database with the edition, in which $sql has run.
sub new_edition {
    my ($node, $database, $sql) = @_;
    $node->sql("CREATE DATABASE $database");
    $node->sql(edition_sql() . ($sql // q{}), $database);
    return $database;
}

sub worker_of {
    my ($node, $database) = @_;
    return $node->sql('SELECT worker FROM snowflake_decode(next_snowflake())', $database);
}

sub run_extension_test {
    my ($file) = @_;
    local $ENV{IDGEN_PORTABLE} = 1;
    return do("./test/t/$file") // croak "$file: " . ($@ || $!);
}

1;
