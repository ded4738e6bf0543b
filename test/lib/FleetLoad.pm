package FleetLoad;

# Draws IDs on several servers at once, and then compares what they issued. The clients are those of
# scripts/fleet, and connect again by themselves. Each server notes its calls in the tables "issued"
# and "refused".
use strict;
use warnings;

use FleetTest qw(fleet_program);
use IdgenTest;
use IPC::Run ();
use List::Util qw(uniq);
use PostgreSQL::Test::Utils qw(slurp_file);

sub start {
    my ($class, @nodes) = @_;
    my $self = bless { nodes => \@nodes, clients => [], folder => PostgreSQL::Test::Utils::tempdir() }, $class;
    my $go   = write_file("$self->{folder}/go", "go\n");
    for my $node (@nodes) {
        $node->sql(<<~'SQL');
            DROP TABLE IF EXISTS issued, refused;
            CREATE TABLE issued (id bigint);
            CREATE TABLE refused (code text, at timestamptz DEFAULT clock_timestamp());
            CREATE OR REPLACE FUNCTION draw() RETURNS SETOF bigint LANGUAGE plpgsql AS $$
            BEGIN
              RETURN QUERY INSERT INTO issued SELECT next_snowflakes(3) RETURNING id;
            EXCEPTION WHEN OTHERS THEN
              INSERT INTO refused VALUES (SQLSTATE);
            END $$;
            SQL
        for my $file (map { "$self->{folder}/" . $node->name . "_$_" } 1, 2) {
            my @command = (fleet_program('client'), $node->connstr('postgres'), 'draw()', 0.01, "$file.ids");
            push @{ $self->{clients} }, IPC::Run::start(\@command, '<', $go, '>', "$file.counts");
        }
    }
    return $self;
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
    my (%users, %refusals);
    $self->_end_clients;
    # What reached a client counts, also if a crash has taken it out of the table since.
    my @ids = map { slurp_file($_) =~ /^(\d+)\n/gmx } glob "$self->{folder}/*.ids";
    for my $node (@{ $self->{nodes} }) {
        $users{$_}++ for split /\n/x, $node->sql(<<~'SQL');
            SELECT DISTINCT worker, floor(extract(epoch FROM created_at) * 10)
            FROM issued, snowflake_decode(id)
            SQL
        $refusals{$_} = 1 for split /\n/x, $node->sql('SELECT DISTINCT code FROM refused');
    }
    return {
        ids        => scalar @ids,
        duplicates => @ids - uniq(@ids),
        overlaps   => scalar(grep { $_ > 1 } values %users),
        refusals   => join(q{ }, sort keys %refusals),
    };
}

sub _end_clients {
    my ($self) = @_;
    $_->kill_kill(grace => $PostgreSQL::Test::Utils::timeout_default) for splice @{ $self->{clients} };
    return;
}

sub DESTROY {
    my ($self) = @_;
    local $? = $?;
    return $self->_end_clients;
}

1;
