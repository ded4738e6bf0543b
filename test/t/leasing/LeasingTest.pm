package LeasingTest;

# Works the Node and the Python client through test/clients/leasing, and keeps every ID that they make.
use strict;
use warnings;
use Exporter qw(import);

use File::Basename qw(dirname);
use IdgenTest;
use IPC::Run ();
use Test::More;

our @EXPORT_OK = qw(connected leasing_node new_clients none_twice url_of);

my $home     = dirname($ENV{IDGEN_ROOT}) . '/leasing';
my %commands = (
    node   => [ 'node', "$home/driver.js" ],
    python => [ 'env',  "PYTHONPATH=$home/python", '/usr/bin/python3', "$home/driver.py" ]);
my %times_seen;

# The role app owns the database of that name, and has no other right. Leases are the shortest there are.
sub leasing_node {
    my ($name, $layout) = @_;
    my $node = new_node($name, extension => 0, conf => "listen_addresses = '127.0.0.1'\nidgen.lease_ttl = '5s'");
    $node->sql('CREATE ROLE app LOGIN; CREATE DATABASE app OWNER app');
    $node->sql('SET ROLE app; CREATE EXTENSION idgen;' . ($layout ? "SELECT idgen.configure('$layout')" : q{}), 'app');
    return $node;
}

sub url_of {
    my @hosts = @_;
    return 'postgres://app@' . join(q{,}, map { '127.0.0.1:' . $_->port } @hosts) . '/app';
}

sub new_clients {
    return map { _start($_) } sort keys %commands;
}

sub _start {
    my ($name) = @_;
    my $self = bless { name => $name, input => q{}, output => q{} }, __PACKAGE__;
    $self->{run} = IPC::Run::start($commands{$name}, \$self->{input}, \$self->{output});
    return $self;
}

sub connected {
    my ($url) = @_;
    my @clients = new_clients();
    is($_->ask("connect $url"), 'ok', "$_->{name} connects") for @clients;
    return @clients;
}

sub ask {
    my ($self, $command) = @_;
    @{$self}{qw(input output)} = ("$command\n", q{});
    $self->{run}->pump until $self->{output} =~ /\n/x;
    chomp(my $answer = $self->{output});
    if ($command =~ /\A(?:next|step|parallel|fork)/x && $answer !~ /\Aerror/x) {
        $times_seen{$_}++ for split q{ }, $answer;
    }
    return $answer;
}

sub ids {
    my ($self, $command) = @_;
    return grep { /\A\d+\z/x } split q{ }, $self->ask($command) =~ s/\Aerror.*//rx;
}

# The worker number of a new ID, once there is one.
sub await_worker {
    my ($self) = @_;
    my $id = wait_until("$self->{name} issues", sub { ($self->ids('next 100'))[0] });
    return (split q{ }, $self->ask("decode $id"))[1];
}

sub await_error {
    my ($self) = @_;
    return wait_until("$self->{name} stops", sub { ($self->ask('next 100') =~ /\Aerror\ (\w+\ \w+)/x)[0] });
}

sub signal {
    my ($self, $signal) = @_;
    return $self->{run}->signal($signal);
}

# The driver stops reading, and closes nothing. True if the program then ends by itself, and well.
sub finish {
    my ($self) = @_;
    $self->{input} = "quit\n";
    return $self->{run}->finish;
}

# Takes further IDs, such as the database's.
sub none_twice {
    my @more = @_;
    $times_seen{$_}++ for @more;
    local $Test::Builder::Level = $Test::Builder::Level + 1;    ## no critic (ProhibitPackageVars)
    ok(%times_seen && !grep({ $_ > 1 } values %times_seen), 'none of ' . keys(%times_seen) . ' IDs came twice');
    %times_seen = ();
    return;
}

1;
