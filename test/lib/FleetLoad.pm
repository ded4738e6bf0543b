package FleetLoad;

# Draws IDs on several servers at once, and then compares what they issued.
use strict;
use warnings;

use IdgenTest;
use IPC::Run ();

sub start {
    my ($class, @nodes) = @_;
    my $self = bless { nodes => \@nodes, clients => {} }, $class;
    for my $node (@nodes) {
        $node->sql(<<~'SQL');
            DROP TABLE IF EXISTS issued, refused;
            CREATE TABLE issued (id bigint);
            CREATE TABLE refused (code text, at timestamptz DEFAULT clock_timestamp());
            CREATE OR REPLACE FUNCTION draw() RETURNS void LANGUAGE plpgsql AS $$
            BEGIN
              INSERT INTO issued SELECT next_snowflakes(3);
            EXCEPTION WHEN OTHERS THEN
              INSERT INTO refused VALUES (SQLSTATE);
            END $$;
            SQL
        $self->resume($node);
    }
    return $self;
}

# Starts a server's client, also again after the server was down.
sub resume {
    my ($self, $node) = @_;
    $self->_end_client($node);
    my $script = write_file($node->basedir . '/load.sql', "SELECT draw();\n\\sleep 4 ms\n");
    my $log    = $node->basedir . '/load.log';
    $self->{clients}{ $node->name } =
      IPC::Run::start([ qw(pgbench -n -c 2 -T 3600 -f), $script, $node->connstr('postgres') ], '>&', $log);
    return;
}

# Returns once each of these servers, by default all, has issued some more.
sub await_progress {
    my ($self, @nodes) = @_;
    @nodes = @{ $self->{nodes} } if !@nodes;
    my @counts = map { $_->sql('SELECT count(*) FROM issued') } @nodes;
    $nodes[$_]->wait_for("SELECT count(*) > $counts[$_] + 300 FROM issued") for keys @nodes;
    return;
}

# Returns the number of IDs and of duplicates, the SQLSTATEs of refused calls, and "overlaps": how
# often two servers used one number within a tenth of a second. A light load could do that for long
# before it repeated an ID.
sub finish {
    my ($self) = @_;
    my (%ids, %users, %refusals);
    my $count = 0;
    $self->_end_client($_) for @{ $self->{nodes} };
    for my $node (@{ $self->{nodes} }) {
        my @issued = split /\n/x, $node->sql('SELECT id FROM issued');
        $count += @issued;
        @ids{@issued} = ();
        $users{$_}++ for split /\n/x, $node->sql(<<~'SQL');
            SELECT DISTINCT worker, floor(extract(epoch FROM created_at) * 10)
            FROM issued, snowflake_decode(id)
            SQL
        $refusals{$_} = 1 for split /\n/x, $node->sql('SELECT DISTINCT code FROM refused');
    }
    return {
        ids        => $count,
        duplicates => $count - keys %ids,
        overlaps   => scalar(grep { $_ > 1 } values %users),
        refusals   => join(q{ }, sort keys %refusals),
    };
}

sub _end_client {
    my ($self, $node) = @_;
    my $client = delete $self->{clients}{ $node->name } or return;
    $client->kill_kill;
    return;
}

1;
