# examples/retry.py moves to another generator when that is safe, and only then.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use PackageTest qw(shell);
use Test::More;

my $registry = new_registry('registry');
my $one = new_generator('one', $registry, ttl => '60s', faketime => 1, conf => 'cluster_name = one');
my $two = new_generator('two', $registry, ttl => '60s', conf => 'cluster_name = two');
my %server_of = map { await_worker($_) => $_->name } $one, $two;
$_->sql('CREATE TABLE notes (id snowflake, note text)') for $one, $two;
my $both = sprintf 'host=%s,%s port=%d,%d dbname=postgres connect_timeout=10',
  $one->host, $two->host, $one->port, $two->port;

sub issuer {
    my @ids = split /\n/x, shell('/usr/bin/python3 -B examples/retry.py "$1" 3', $both);
    return @ids == 3 && $server_of{ $registry->sql("SELECT worker FROM snowflake_decode($ids[0])") };
}

# The outcome, the number of attempts, and the rows that each server has.
sub transact {
    my ($note, $first_attempt) = @_;
    my $outcome = shell('PYTHONPATH=examples /usr/bin/python3 -B test/t/patroni/transact.py "$@"',
        $both, $note, $first_attempt // 'SELECT');
    return [ $outcome, map { $_->sql("SELECT count(*) FROM notes WHERE note = '$note'") } $one, $two ];
}

is(issuer(), 'one', 'the first host serves while it can');
is_deeply(transact('plain'), [ 'one 1', 1, 0 ], 'and takes a transaction');

is_deeply(transact('lost', 'SELECT pg_terminate_backend(pg_backend_pid())'), [ 'two 2', 0, 1 ],
    'a connection lost before COMMIT: the work is done once, on the next host');
is_deeply(transact('wrong', 'SELECT 1/0'), [ '22012 1', 0, 0 ], "the application's own error is not retried");

$one->sql(<<~'SQL');
    CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE SQLSTATE 'SF005'; END $$;
    CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON notes INITIALLY DEFERRED
      FOR EACH ROW WHEN (NEW.note = 'deferred') EXECUTE FUNCTION refuse();
    SQL
is_deeply(transact('deferred'), [ 'two 2', 0, 1 ], 'a refusal at COMMIT is a rollback, and is retried');

# A backend that is ended while it waits for a standby has committed, and never says so.
$one->sql('ALTER DATABASE postgres SET synchronous_commit = local');
require_standby($one, 'absent');
my $terminator = $one->session;
$terminator->query_until(qr/waiting/x, <<~'SQL');
    \echo waiting
    DO $$ BEGIN
      WHILE NOT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'SyncRep') LOOP
        PERFORM pg_sleep(0.05), pg_stat_clear_snapshot();
      END LOOP;
      PERFORM pg_terminate_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep';
    END $$;
    SQL
is_deeply(transact('unknown', 'SET LOCAL synchronous_commit = on'), [ 'CommitUnknown 1', 1, 0 ],
    'a connection lost during COMMIT is not retried');
$terminator->quit;

reconfigure($one, 'idgen.datacenter' => 'north');
is_deeply(transact('misconfigured'), [ 'SN001 1', 0, 0 ], 'class SN is left to an operator');
reconfigure($one, 'idgen.datacenter' => q{});

issuing_worker($one);
$one->step_clock(-3600);
like($one->sqlstate('SELECT next_snowflake()'), qr/\ASF/x, 'a server with its clock set back refuses');
is(issuer(), 'two', 'so IDs come from the next');
is_deeply(transact('refused'), [ 'two 2', 0, 1 ], 'and a transaction moves there');

$one->set_clock(0);
my $postmaster = $one->postmaster_pid;
kill 'STOP', $postmaster;
my $despite_hang = eval { issuer() };
kill 'CONT', $postmaster;
is($despite_hang, 'two', 'a host that does not answer is passed over');

$two->stop;
$one->step_clock(-3600);
like(shell('! /usr/bin/python3 -B examples/retry.py "$1" 3', $both), qr/OperationalError/x,
    'when no host serves, it gives up with the last error');

$two->start;
%server_of = (await_worker($two) => 'two');
$one->stop('immediate');
is(issuer(), 'two', 'a host that is down is passed over');

done_testing;
