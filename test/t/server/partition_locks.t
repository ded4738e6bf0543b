# idgen.maintain_partitions() among other sessions.
use strict;
use warnings;

use IdgenTest;
use Test::More;

my $node = new_node('locks');
sub call_for { my ($arguments) = @_; return "SELECT idgen.maintain_partitions('events', '10 years', $arguments)" }

$node->sql('CREATE TABLE events (id snowflake PRIMARY KEY) PARTITION BY RANGE (id);' . call_for(0));

my $writer = $node->session;
$writer->query_safe('BEGIN; INSERT INTO events DEFAULT VALUES');
is($node->sql(call_for(q{0, lock_timeout => '1 ms'})), q{}, 'a call with nothing to do waits for no writer');
is($node->error('BEGIN; LOCK events IN ACCESS SHARE MODE;' . call_for(q{1, lock_timeout => '20 ms'})), q{}, 'nor does one that makes a partition');
$writer->query_safe('LOCK events IN SHARE UPDATE EXCLUSIVE MODE');
like($node->error(call_for(q{1, lock_timeout => '20 ms'})),
    qr/55P03.*could\ not\ lock\ table\ public.events.*within\ 20\ ms/x, 'behind other DDL, it gives up in time');

my @callers = map { $node->session } 1 .. 2;
$_->query_until(qr/sent/x, "\\echo sent\n" . call_for(q{1, lock_timeout => '3 min'}) . ";\n") for @callers;
$node->wait_for('SELECT count(*) = 2 FROM pg_locks WHERE NOT granted');
$writer->query_safe('COMMIT');
is(join(q{ }, sort map { $_->query("\\echo :ROW_COUNT :SQLSTATE\n") =~ /(\d+\ \w+)\s*\z/x } @callers),
    '0 00000 3 00000', 'of two calls at once, one does the work');
$_->quit for $writer, @callers;

like($node->sql('BEGIN; SET lock_timeout = 7000;' . call_for(2) . '; SHOW lock_timeout'),
    qr/\n7s\z/x, 'the transaction keeps its own lock_timeout');

done_testing();
