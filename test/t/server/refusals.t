# Each refusal that needs neither a registry nor a wait: the error, and what the status and the
# events say meanwhile, here and on a standby.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use Test::More;

# The switches of WAL files bring on checkpoints, which must not remove what the standby still needs.
my $node    = new_node('main', faketime => 1, conf => 'wal_keep_size = 1GB');
my $standby = new_standby('standby', $node);
my $call    = 'SELECT next_snowflake()';

sub shows {
    my ($state, $sqlstate, $detail, $hint) = @_;
    is(status_of($node, 'state, healthy, idgen.healthy(), problem IS NULL'), "$state|f|f|f", "$state: the status");
    refused($node->error($call), $sqlstate, $detail, $hint, "$state: the error");
    is($node->sql("SELECT count(*) > 0 FROM idgen.events WHERE kind = '$state'"), 't', "$state: the event");
    $node->wait_for_catchup($standby, 'replay', $node->sql('SELECT pg_switch_wal()'));
    is(status_of($standby, 'healthy'), 'f', "$state: the standby's status answers");
    return;
}

$node->freeze_clock(1_700_000_000);
shows('clock_before_epoch', 'SF011', qr/begins\ at\ 2026-01-01/x, qr/correct\ this\ one's\ clock/x);
$node->freeze_clock(4_000_000_000);
shows('layout_ended', 'SN003', qr/ended\ at\ 2095-09-07/x, qr/another\ layout/x);
$node->set_clock(0);

for my $case ([ 'many', qr/not\ a\ number/x ], [ 1024, qr/between\ 0\ and\ 1023/x ]) {
    reconfigure($node, 'idgen.worker_id', $case->[0]);
    shows('bad_setting', 'SN001', $case->[1], qr/configuration/x);
}
reconfigure($node, 'idgen.worker_id', q{});
is($node->sql('SELECT count(*) FROM idgen.lease'), 0, 'none of these refusals claimed a number');

next_id($node);
refused($node->error(q{SELECT idgen.configure('discord')}),
    'SN004', qr/would\ become/x, qr/new\ database/x, 'layout_frozen: the error');

my $version = $node->sql(q{SELECT extversion FROM pg_extension WHERE extname = 'idgen'});
my $set_version = q{UPDATE pg_extension SET extversion = '%s' WHERE extname = 'idgen'};
$node->sql(sprintf $set_version, '99.0.0');
$node->step_clock(2);
shows('version_mismatch', 'SN006', qr/is\ 99[.]0[.]0/x, qr/ALTER\ EXTENSION/x);
$node->sql(sprintf $set_version, $version);

my @damage = (
    [ 'ALTER TABLE idgen.lease RENAME TO gone', 'ALTER TABLE idgen.gone RENAME TO lease', qr/lease\ is\ missing/x ],
    map { [ "ALTER $_->[0] idgen.$_->[1] SET UNLOGGED", "ALTER $_->[0] idgen.$_->[1] SET LOGGED", qr/$_->[1]\ is\ unlogged/x ] }
      [ SEQUENCE => 'checkpoint' ], [ SEQUENCE => 'seal_epoch' ], [ TABLE => 'lease' ], [ TABLE => 'stored_layout' ]);
for my $case (@damage) {
    my ($harm, $repair, $detail) = @{$case};
    $node->sql($harm);
    $node->step_clock(2);
    shows('state_damaged', 'SN005', $detail, qr/Undo|SET\ LOGGED/x);
    $node->sql($repair);
    is($node->sqlstate($call), '00000', "service returns after $repair");
}

is($node->sqlstate("BEGIN READ ONLY; $call"), '25006', 'a read-only transaction is refused as by nextval()');
is($standby->sqlstate($call),                 '25006', 'so is a standby');

done_testing;
