# What an ordinary role does in its own session holds up no other, and changes no identity.
# test/pgtap/privileges.sql goes through the objects.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use Test::More;

my $node = new_node('main', conf => 'idgen.worker_id = 5');
$node->sql('CREATE ROLE plain LOGIN');

my $session = $node->session;
$session->query_safe(<<~'SQL');
    SET ROLE plain;
    BEGIN;
    SELECT count((pg_advisory_lock(high, low), pg_advisory_lock(high::bigint << 32 | low)))
    FROM generate_series(0, 9) AS high, generate_series(0, 9) AS low;
    LOCK idgen.lease, idgen.stored_layout, idgen.registry_era IN ACCESS SHARE MODE;
    DECLARE pinned CURSOR FOR SELECT FROM idgen.checkpoint, idgen.spare_checkpoint, idgen.seal_epoch, idgen.seal_shape;
    MOVE pinned
    SQL
is($node->sqlstate('SELECT next_snowflake()'), '00000', 'its advisory and table locks do not stall a first caller');
is($node->sqlstate(q{SELECT idgen.claim(gen_random_uuid(), 'default', clock_timestamp())}),
    '00000', 'or a claim at the registry');
$session->query_safe(q{SELECT pg_sleep(0.3); SELECT next_snowflake()});
is($node->sql(q{SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objsubid > 2}),
    0, 'its own call leaves it no lock of idgen');
$session->quit;

# Until the library loads, PostgreSQL lets any role set any of these.
my $outcome = q{SELECT (snowflake_decode(next_snowflake())).worker,
  (SELECT last_value FROM idgen.checkpoint) < extract(epoch FROM clock_timestamp() + interval '30 s') * 1000};
for my $setting ('worker_id=9', 'datacenter=1', 'checkpoint_window=60000') {
    for my $way ('SET', 'options') {
        $node->wait_for(q{SELECT checkpoint_lead < interval '0' FROM idgen.status}) if $setting =~ /window/x;
        my (undef, $output, $error) = $node->psql(
            'postgres', ($way eq 'SET' ? "SET idgen.$setting;" : q{}) . "SELECT next_snowflake() > 0; $outcome",
            connstr => $node->connstr('postgres') . ' user=plain' . ($way eq 'SET' ? q{} : " options=-cidgen.$setting"));
        like($output || $error, qr/\At\n5[|]t\z|(?:ERROR|FATAL):.*idgen[.]/sx, "$way idgen.$setting is ignored or refused");
    }
}

done_testing;
