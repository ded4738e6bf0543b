# A registry that goes on from other files without a promotion: a snapshot, or a standby that is
# started as a primary.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use PostgreSQL::Test::Utils qw(system_or_bail);
use Test::More;

my $origin = new_registry('origin', conf => q{idgen.lease_ttl = '1h'});
my $token  = q{md5('holder')::uuid};
my $until = $origin->sql("SELECT valid_until FROM idgen.claim($token, idgen.layout(), clock_timestamp(), '1 h')");

$origin->sql(claim_sql());
$origin->crash;
$origin->start;
is($origin->sql(claim_sql()), 2, 'a crash causes no outage');

my ($snapshot) = copies_of($origin, 'snapshot');
is($origin->sql(claim_sql()), 3, 'nor a restart');
$until = $origin->sql("SELECT valid_until FROM idgen.renew($token, 0, '$until', gen_random_uuid(), clock_timestamp())");
is($snapshot->sqlstate(claim_sql()), 'SF009', 'a snapshot that is started elsewhere gives out no number at first');
is($snapshot->sql("SELECT worker FROM idgen.renew($token, 0, '$until', gen_random_uuid(), clock_timestamp())"),
    0, 'but makes up for a renewal that it lacks');
$snapshot->stop;

my $standby = new_standby('standby', $origin);
$_->stop for $standby, $origin;
unlink $standby->data_dir . '/standby.signal';
$standby->start;
is($standby->sql('SELECT timeline_id FROM pg_control_checkpoint()'), 1, 'a standby takes over on the same timeline');
is($standby->sqlstate(claim_sql()), 'SF009', 'which is a failover too');
$standby->sql('UPDATE idgen.registry_era SET claims_from = began');    # instead of waiting an hour
is($standby->sql(claim_sql()), 4, 'after its wait it grants');

$standby->stop;
system_or_bail('sh', '-ec', <<~'SH', 'sh', $standby->data_dir, $origin->data_dir);
    rm "$1/postgresql.conf"
    find "$2" -mindepth 1 ! -name postgresql.conf -delete
    cp -a "$1/." "$2"
    SH
$origin->start;
is($origin->sqlstate(claim_sql()), 'SF009', 'and so is the way back to the first place');
is($origin->sql('SELECT copy FROM idgen.registry_era ORDER BY began DESC LIMIT 1'),
    $origin->sql(q{SELECT copy FROM idgen.registry_era WHERE copy LIKE '%/%/%/%' ORDER BY began LIMIT 1}),
    'although that place has had an era on this timeline');

done_testing;
