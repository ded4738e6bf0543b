package LoopbackProxy;

# Stands between a keeper and a test's own registry, on loopback, and misbehaves on request:
#
#   pass          forwards everything
#   hang          accepts connections and forwards nothing
#   hang_up       accepts connections and closes them, as a load balancer before a dead node does
#   vanish        drops connection attempts, as a dead route does
#   lose_replies  forwards a claim or renewal, and closes the connection instead of answering
use strict;
use warnings;

use Carp qw(croak);
use IdgenTest;
use IO::Select;
use IO::Socket::INET;
use IO::Socket::UNIX;
use POSIX ();
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);

my $BACKLOG = 8;

sub new {
    my ($class, $target) = @_;
    my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => $BACKLOG) or croak $!;
    my $self = bless {
        port      => $listener->sockport,
        target    => $target->host . '/.s.PGSQL.' . $target->port,
        directory => PostgreSQL::Test::Utils::tempdir(),
        owner     => $$,
    }, $class;
    write_file("$self->{directory}/$_", q{}) for qw(mode lost);
    $self->{pid} = fork // croak "fork: $!";
    return $self if $self->{pid};

    # The child must not run the test's END blocks, which stop its servers.
    local @SIG{qw(INT TERM PIPE)} = qw(DEFAULT DEFAULT IGNORE);
    # Nor hold its pipes open. Perl would never really close a descriptor that it thought in use.
    POSIX::dup2(0, $_) for grep { $_ != fileno $listener } 3 .. 255;
    POSIX::_exit(eval { $self->_serve($listener); 1 } ? 0 : 1);
    return;
}

sub host { return '127.0.0.1' }

sub port {
    my ($self) = @_;
    return $self->{port};
}

sub set_mode {
    my ($self, $mode) = @_;
    write_file("$self->{directory}/mode", $mode);
    kill $mode eq 'vanish' ? 'STOP' : 'CONT', $self->{pid};
    # The kernel drops what arrives at a full queue of connections.
    $self->{fillers} = [ map { IO::Socket::INET->new(PeerAddr => "127.0.0.1:$self->{port}", Blocking => 0) }
          $mode eq 'vanish' ? 1 .. 2 * $BACKLOG : () ];
    return;
}

sub lost_replies {
    my ($self) = @_;
    return length slurp_file("$self->{directory}/lost");
}

sub DESTROY {
    my ($self) = @_;
    return if $$ != $self->{owner};
    local $? = $?;
    kill 'KILL', $self->{pid};
    waitpid $self->{pid}, 0;
    return;
}

sub _mode {
    my ($self) = @_;
    return slurp_file("$self->{directory}/mode");
}

sub _serve {
    my ($self, $listener) = @_;
    my $sockets = IO::Select->new($listener);
    my %ends;    # by socket: its peer, and whether what it says next is lost
    while (getppid == $self->{owner}) {
        for my $socket ($sockets->can_read(1)) {
            if ($socket == $listener) {
                my $client = $listener->accept or next;
                next if $self->_mode eq 'hang_up';
                if ($self->_mode eq 'hang') {
                    push @{ $self->{held} }, $client;
                    next;
                }
                my $server = IO::Socket::UNIX->new(Peer => $self->{target}) or next;
                @ends{ $client, $server } = ({ peer => $server }, { peer => $client });
                $sockets->add($client, $server);
            }
            elsif ($ends{$socket} && !$self->_forward($socket, \%ends)) {
                my @pair = ($socket, $ends{$socket}{peer});
                $sockets->remove(@pair);
                delete @ends{@pair};
                $_->close for @pair;
            }
        }
    }
    return;
}

# False if the connection is over.
sub _forward {
    my ($self, $socket, $ends) = @_;
    my $peer = $ends->{$socket}{peer};
    sysread $socket, my $bytes, 65_536 or return 0;
    my $mode = $self->_mode;
    return 1 if $mode eq 'hang';
    if ($ends->{$socket}{lost}) {
        return 1 if $bytes !~ /Z\0\0\0\x05I\z/x;    # ReadyForQuery follows the commit
        append_to_file("$self->{directory}/lost", q{.});
        return 0;
    }
    $ends->{$peer}{lost} = $mode eq 'lose_replies' && $bytes =~ /idgen[.](?:claim|renew)[(]/x;
    return syswrite $peer, $bytes;
}

1;
