# A database that makes its own IDs is a registry too, and its number is never a client's.
use strict;
use warnings;
use FleetTest;
use GeneratorTest;
use IdgenTest;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = new_node('main', faketime => 1, conf => 'idgen.checkpoint_window = 50ms');
my $hour = q{ttl => '1 h'};
new_database($node, $_, 'worker_bits=2') for qw(issuing granting);
reconfigure($node, 'idgen.lease_ttl' => '1h');

my $own = issuing_worker($node, 'issuing');
is($node->sqlstate(claim_sql("worker_id => $own"), 'issuing'), 'SF006', 'its number is refused when asked for');
is(join(q{ }, map { $node->sql(claim_sql($hour), 'issuing') } 1 .. 3), join(q{ }, grep { $_ != $own } 0 .. 3), 'and passed over');
is($node->sqlstate(claim_sql(), 'issuing'), 'SF006', 'even if no other is left');
$node->restart;
is($node->sqlstate(claim_sql(), 'issuing'), 'SF006', 'also after a restart, before its first ID');
is(issuing_worker($node, 'issuing'),        $own,    'so it goes on under it');

my $token = q{md5('client')::uuid};
$node->sql("SELECT idgen.claim($token, idgen.layout(), clock_timestamp(), '5 s', 'checkout-7')", 'granting');
like(slurp_file($node->logfile), qr/LOG:\s+idgen\ granted\ worker\ number\ 0\ to\ "checkout-7"\ from\ \d{4}-/x, 'a grant is logged');
$node->sql(claim_sql($hour), 'granting') for 1, 2;
my $open = $node->session('granting');
$open->query_until(qr/sent/x, "\\echo sent\n" . claim_sql($hour) . ', pg_sleep(worker * 1000);' . "\n");
$node->wait_for(q{SELECT true FROM pg_stat_activity WHERE wait_event = 'PgSleep'});
$node->freeze_clock($node->sql('SELECT extract(epoch FROM min(valid_from)) + 1 FROM idgen.lease', 'granting'));
is($node->sqlstate('SELECT next_snowflake()', 'granting'), 'SF006', 'it passes over live grants, even one that is not yet committed');
$node->set_clock(60);
is(issuing_worker($node, 'granting'), 0, 'and takes a number whose lease has run out');
is($node->sqlstate(<<~"SQL", 'granting'), 'SF010', 'which can then no longer be renewed');
    SELECT idgen.renew($token, 0, valid_until, gen_random_uuid(), clock_timestamp())
    FROM idgen.lease WHERE worker = 0 AND source = 'registry'
    SQL
$node->sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep'});
$open->quit;

$node->set_clock(0);
new_database($node, 'failing', 'worker_bits=6');
$node->sql(claim_sql($hour), 'failing');
my $standby = new_standby('standby', $node);
stop_streaming($standby);
$node->sql(claim_sql($hour), 'failing') for 1 .. 20;
$standby->promote;
cmp_ok(issuing_worker($standby, 'failing'), '>', 20, 'after a failover it draws above the grants that were lost');

my $numbered = new_node('numbered', conf => 'idgen.worker_id = 0');
my $lease    = "SELECT * FROM idgen.claim($token, idgen.layout(), clock_timestamp()) \\gset\n";
is($numbered->sql("$lease SELECT :worker"), 1, "the server's fixed number is passed over, even before the first ID");
reconfigure($numbered, 'idgen.worker_id' => 1);
is($numbered->sqlstate("$lease SELECT idgen.renew($token, :worker, :'valid_until', gen_random_uuid(), clock_timestamp())"),
    'SF010', 'and a lease is not renewed once the server has been given its number');

my $member = new_generator('member', new_registry('registry'));
await_worker($member);
like($member->error(claim_sql()), qr/SN007.*another\ registry/sx, 'a member of a fleet sends clients to its registry');

done_testing;
