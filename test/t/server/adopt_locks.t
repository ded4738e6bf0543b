# adopt() among other sessions: its lock waits are bounded, and it misses no key committed meanwhile.
use strict;
use warnings;
use IdgenTest;
use Test::More;

my $node = new_node('main');
my ($holder, $adopter, $rival) = map { $node->session } 1 .. 3;

# Starts a statement, and returns once $waiters sessions in all are waiting for a lock.
sub start_blocked {
    my ($session, $statement, $waiters) = @_;
    $session->query_until(qr/started/x, "\\echo started\n$statement;\n");
    $node->wait_for("SELECT count(DISTINCT pid) = $waiters FROM pg_locks WHERE NOT granted");
    return;
}

sub state_of {
    my ($table) = @_;
    return $node->sql("SELECT state FROM idgen.adoptable WHERE tbl = '$table'::regclass");
}

sub patient_adoption {
    my ($table) = @_;
    return "SELECT count(*) FROM idgen.adopt('$table', 'id', lock_timeout => '10 min')";
}

$node->sql(<<'SQL');
CREATE TABLE orders (id bigserial PRIMARY KEY) PARTITION BY HASH (id);
CREATE TABLE orders_0 PARTITION OF orders FOR VALUES WITH (MODULUS 1, REMAINDER 0);
CREATE TABLE tickets (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
CREATE TABLE raced (id bigserial PRIMARY KEY);
SQL

$holder->query_safe(q{BEGIN; SELECT count(*) FROM orders_0; SELECT nextval('tickets_id_seq')});
like(
    $node->error(q{SELECT idgen.adopt('orders', 'id', lock_timeout => '50 ms')}),
    qr/55P03:\ could\ not\ lock\ table\ public[.]orders_0\ within\ 50\ ms/x,
    'it gives up on a table in use, and names it');
is($node->sqlstate(q{SELECT idgen.adopt('orders', 'id')}), '55P03', 'by default too');
is($node->sqlstate(q{SELECT idgen.adopt('tickets', 'id', lock_timeout => '50 ms')}),
    '55P03', 'and on a sequence in use');
is(state_of('orders') . state_of('tickets'), 'readyready', 'having changed nothing');
is($node->sqlstate(q{SELECT idgen.adopt('orders', 'id', dry_run => true)}),
    '00000', 'a dry run does not wait for readers');

start_blocked($adopter, patient_adoption('orders'), 1);
start_blocked($rival,   patient_adoption('orders'), 2);
$holder->query_safe('COMMIT');
is(last_sqlstate($adopter) . last_sqlstate($rival), '0000000000', 'two callers at once both succeed');
is(state_of('orders'),                  'adopted',    'and the column is adopted');

$holder->query_safe('BEGIN; INSERT INTO orders DEFAULT VALUES');
is($node->sqlstate(q{SELECT idgen.adopt('orders', 'id')}), '00000', 'a second call waits for nobody');
is($node->sqlstate(q{SELECT idgen.unadopt('orders', 'id', lock_timeout => '50 ms')}),
    '55P03', 'the wait of the way back is bounded too');
$holder->query_safe('COMMIT');

$holder->query_safe('BEGIN; LOCK raced IN SHARE UPDATE EXCLUSIVE MODE');
start_blocked($adopter, patient_adoption('raced'), 1);
is($node->sqlstate(q{SET lock_timeout = '10s'; INSERT INTO raced DEFAULT VALUES}),
    '00000', 'writers go on while it waits for the lock of a vacuum');
$rival->query_safe(q{BEGIN; INSERT INTO raced VALUES (snowflake_min(now() + interval '1 day'))});
$holder->query_safe('COMMIT');
$node->wait_for(q{SELECT count(*) = 1 FROM pg_locks WHERE NOT granted AND mode = 'AccessExclusiveLock'});
$rival->query_safe('COMMIT');
is(last_sqlstate($adopter), '55000', 'a key committed after its first look is found');

# It locks a and b, and waits for c. The holder of c then wants a.
$node->sql('CREATE TABLE c (id serial PRIMARY KEY); CREATE TABLE a (c integer REFERENCES c); CREATE TABLE b (LIKE a, FOREIGN KEY (c) REFERENCES c)');
$holder->query_safe('BEGIN; TABLE c');
like($node->error(q{SELECT idgen.adopt('c', 'id', widen => true, lock_timeout => '50 ms')}),
    qr/in\ use\ by\ process\ \d+\ [(]/x, 'a timeout names the process that is in the way');
$adopter->query_safe(q{SET deadlock_timeout = '1ms'; SET client_min_messages = warning});
start_blocked($adopter, q{SELECT count(*) FROM idgen.adopt('c', 'id', widen => true, lock_timeout => '10 min')}, 1);
$holder->query('TABLE a');
is($holder->{stderr}, q{}, 'in a deadlock, it is the call that gives way');
$node->wait_for(q{SELECT count(*) = 1 FROM pg_locks WHERE NOT granted});
is($node->sql(q{SELECT relation::regclass FROM pg_locks WHERE granted AND mode = 'AccessExclusiveLock' AND locktype = 'relation'}),
    'b', q{it keeps the locks that are in nobody's way});
$holder->query('COMMIT');
is(last_sqlstate($adopter), '00000', 'and finishes afterwards');

$_->quit for $holder, $adopter, $rival;
done_testing();
