package LoopbackProxy;

# Stands between a keeper and a test's own registry, on loopback, and misbehaves on request. It runs
# scripts/lib/fleet/proxy.py, which lists the modes.
use strict;
use warnings;

use FleetTest qw(fleet_program);
use IPC::Run ();

sub new {
    my ($class, $target) = @_;
    my $self = bless { input => q{}, output => q{} }, $class;
    $self->{run} = IPC::Run::start([ fleet_program('proxy'), $target->host . '/.s.PGSQL.' . $target->port ],
        \$self->{input}, \$self->{output});
    $self->{port} = $self->_answer(q{});
    return $self;
}

sub host { return '127.0.0.1' }

sub port {
    my ($self) = @_;
    return $self->{port};
}

sub set_mode {
    my ($self, $mode) = @_;
    return $self->_answer("$mode\n");
}

sub lost_replies {
    my ($self) = @_;
    return $self->_answer("\n");
}

sub _answer {
    my ($self, $line) = @_;
    @{$self}{qw(input output)} = ($line, q{});
    $self->{run}->pump until $self->{output} =~ /\n/x;
    return 0 + $self->{output};
}

1;
