# Writers whose snapshot is older than the swap, and so sees older versions of the twin's rows.
use strict;
use warnings;
use lib 'test/t/online';
use OnlineTest qw(hold_at is_sound online_node outcome);
use Test::More;

my $node = online_node('snapshots');
$node->sql(<<~'SQL');
    CREATE TABLE account (id integer PRIMARY KEY, mail text UNIQUE, balance integer);
    INSERT INTO account SELECT n, 'mail' || n, 0 FROM generate_series(1, 4) n;
    CREATE TABLE letter (mail text REFERENCES account (mail));
    SQL

sub await_waiters {
    my ($count) = @_;
    return $node->wait_for("SELECT count(*) = $count FROM pg_locks WHERE relation = 'account'::regclass AND NOT granted");
}

my $call = hold_at($node, q{was = 'verifying' AND now = 'swapping'},
    q{CALL idgen_online.widen('account', 'id', lock_timeout => '1 min')});
my ($writer, $updater, $deleter, $early) = map { $node->session } 1 .. 4;
$early->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
$updater->query_safe('PREPARE change AS UPDATE account SET balance = balance + 10 WHERE id = 1');
$deleter->query_safe('PREPARE change AS DELETE FROM account WHERE id = 2');

# The swap copies these rows under its lock. EXECUTE takes its snapshot before it waits for that lock.
$writer->query_safe(q{BEGIN; UPDATE account SET balance = 1 WHERE id < 3; UPDATE account SET mail = 'new' WHERE id = 3});
$node->sql('DELETE FROM gate.held');
await_waiters(1);
$_->query_until(qr/sent/x, "\\echo sent\nEXECUTE change;\n") for $updater, $deleter;
await_waiters(3);
$writer->query_safe('COMMIT');
like(outcome($call), qr/is\ widened/x, 'the call ends well');
is($updater->query_safe('SELECT balance FROM account WHERE id = 1'), 11, 'an UPDATE that waited finds a row that had just changed');
is($deleter->query_safe('SELECT count(*) FROM account WHERE id = 2'), 0, 'and so does a DELETE');

$early->query(q{INSERT INTO letter VALUES ('mail3')});
like($early->{stderr}, qr/40001/x, 'a foreign key cannot refer to a value that only an old snapshot sees');
$_->quit for $writer, $updater, $deleter, $early;
is_sound($node, 'after the swap');

done_testing;
