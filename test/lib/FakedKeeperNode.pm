package FakedKeeperNode;

# A node with faketime => 1 whose keeper sees the faked clock too. plain_select.cpp says why.
use strict;
use warnings;
use parent 'IdgenTest';

use PostgreSQL::Test::Utils qw(system_or_bail);

# Takes a node that has not been started.
sub adopt {
    my ($class, $node) = @_;
    $node->{idgen_shim} = $node->basedir . '/plain_select.so';
    system_or_bail(qw(g++ -shared -fPIC test/lib/plain_select.cpp -o), $node->{idgen_shim});
    return bless $node, $class;
}

sub _get_env {    ## no critic (ProhibitUnusedPrivateSubroutines)
    my ($self, @overrides) = @_;
    my %environment = $self->SUPER::_get_env(@overrides);
    $environment{LD_PRELOAD} &&= "$self->{idgen_shim} $environment{LD_PRELOAD}";
    return %environment;
}

1;
