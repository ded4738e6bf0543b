# A registry that fails over, or is restored, and may have lost grants.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use FleetLoad;
use Test::More;

my $primary = new_registry('primary', conf => q{idgen.lease_ttl = '8s'});
my $standby = new_standby('standby', $primary, faketime => 1);
my $known   = new_generator('known', registry_string($primary, $standby), ttl => '8s');
my ($forgotten, $newcomer) = copies_of($known, qw(forgotten newcomer));

is(await_worker($known), 0, 'one grant reaches the standby');
$primary->wait_for_catchup($standby);
stop_streaming($standby);
# It will not hear of the failover, and so uses its grant to the end.
reconfigure($forgotten, 'idgen.registry' => registry_string($primary));
is(await_worker($forgotten), 1, 'and one does not');
my $load = FleetLoad->start($known, $forgotten);
$load->await_progress;
await_renewal($primary, 1);
my $lost_until = lease_of($primary, 1, 'valid_until');

# The new leader's clock is wrong at first, for requests and in the file that dates the promotion.
# It is wrong from the start, or a keeper could begin the era in between.
$standby->set_clock(86_400);
$primary->stop('immediate');
$standby->promote;
utime 0, 0, $standby->data_dir . '/pg_wal/00000002.history';
$standby->sql('SELECT idgen.release(gen_random_uuid(), 0, now(), now())');
$standby->set_clock(0);

like($standby->error(claim_sql()), qr/SF009.*may\ have\ lost\ grants.*before\ \d{4}-/sx,
    'after an asynchronous failover no number is given out');
is($newcomer->sqlstate('SELECT next_snowflake()'), 'SF009', 'a new server is told so');
is(await_worker($known), 0, 'a holder whose renewals were lost keeps its number');
is(await_worker($newcomer), 1, 'the lost number is given out again');
is(lease_of($standby, 1, "valid_from > '$lost_until'"), 't', 'only after the lost grant has ended');
reconfigure($forgotten, 'idgen.registry' => registry_string($standby));
is(await_worker($forgotten), 2, 'its former holder takes another');
$load->await_progress;
is_unique($load, 'no ID is repeated');
$_->stop for $known, $forgotten, $newcomer;

# Synchronous replication
$primary = $standby;
reconfigure($primary, 'idgen.synchronous_registry' => 'on', 'idgen.lease_ttl' => '10min');
$standby = new_standby('synchronous', $primary);
like($primary->error(claim_sql()), qr/SF009.*synchronous_standby_names\ is\ empty/sx,
    'idgen.synchronous_registry needs a synchronous standby');
$primary->sql('ALTER ROLE fleet SET synchronous_commit = off; ALTER ROLE fleet SET client_min_messages = error');
require_standby($primary, q{*});
$standby->stop;

$known->append_conf('postgresql.conf', sprintf q{idgen.registry = '%s'}, registry_string($primary, $standby));
$known->append_conf('postgresql.conf', q{idgen.lease_ttl = '10min'});
$known->start;
start_keeper($known);
wait_until('the keeper has seen a cancelled commit', sub {
        $primary->sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'});
        return status_of($known, q{worker IS NOT NULL OR problem LIKE '%canceling wait%'}) eq 't';
});
is(status_of($known, 'worker, state'), '|no_lease',
    'a commit that did not reach the standby is no grant, whatever the settings of the role');

$standby->start;
my $worker = await_worker($known);
$primary->stop('immediate');
$standby->append_conf('postgresql.conf', q{synchronous_standby_names = '*'});
my $third = new_standby('third', $standby);
$standby->reload;
$standby->promote;
isnt($standby->sql(claim_sql()), $worker, 'after a synchronous failover a claim is served at once');
await_renewal($standby, $worker);
is(await_worker($known), $worker, 'and the holder keeps its number');

done_testing;
