# A copy of a server's disk is a new server, and the server itself keeps its number.
use strict;
use warnings;
use FleetTest qw(copies_of);
use GeneratorTest;
use IdgenTest;
use List::Util qw(uniq);
use Test::More;

my $draw = 'SELECT (snowflake_decode(next_snowflake())).worker';

# With two numbers, chance would hide no fault for long. With a million, it makes none up.
my $origin = new_node('origin', conf => 'idgen.checkpoint_window = 50ms');
my @narrow = map { new_database($origin, "narrow$_", 'worker_bits=1') } 1 .. 2;
my @unused = map { new_database($origin, "unused$_", 'worker_bits=20 sequence_bits=2') } 1 .. 2;
my @wide   = map { new_database($origin, "wide$_",   'worker_bits=20 sequence_bits=2') } 1 .. 2;

sub workers {
    my ($node, @databases) = @_;
    return join q{ }, map { $node->sql($draw, $_) } @databases;
}

my $numbers = workers($origin, @narrow, @wide);
my @copies  = copies_of($origin, qw(first second));
is(workers($origin, @narrow, @wide), $numbers, 'a restart keeps the numbers');
$origin->crash;
$origin->start;
is(workers($origin, @narrow, @wide), $numbers, 'and so does a crash');

for my $copy (@copies) {
    isnt(workers($copy, $_), workers($origin, $_), $copy->name . " copy of $_: another number") for @narrow, @unused;
    is($copy->sql('SELECT count(*) FROM idgen.events'), 0, 'with no alert');
}
my @drawn = map { workers($_, @wide) } @copies;
isnt($drawn[0], $drawn[1], 'two copies differ from each other');
$copies[0]->restart;
is(workers($copies[0], @wide), $drawn[0], 'a copy keeps its number over a restart');
$_->stop for @copies;

my @twins = map { new_standby("twin$_", $origin) } 1, 2;
$_->promote for @twins;
is(scalar(uniq map { $_->sql('SELECT substr(pg_walfile_name(pg_current_wal_lsn()), 1, 8)') } @twins),
    1, 'two standbys are promoted to one timeline');
isnt(workers($twins[0], @wide), workers($twins[1], @wide), 'and differ');
my @low_bits = map { $_ % 1024 } map { split /\ /x, workers($_, @wide) } @twins;
isnt("@low_bits[0, 1]", "@low_bits[2, 3]", 'in their low bits too, as unrelated servers do');
for my $twin (@twins) { $twin->sql('SELECT idgen.retire_worker()', $_) for @wide }
isnt(workers($twins[0], @wide), workers($twins[1], @wide), 'also after idgen.retire_worker()');
$_->stop for @twins;

reconfigure($origin, 'idgen.worker_id', 5);
is(workers($origin, 'postgres'), 5, 'a server is given a number');
$origin->backup('plain');
my $heir = IdgenTest->new('heir', install_path => $origin->install_path);
$heir->init_from_backup($origin, 'plain');
$heir->start;
is(workers($heir, 'postgres'), 5, 'a base backup inherits idgen.worker_id');
like($heir->sql(q{SELECT message FROM idgen.events WHERE kind = 'worker_reused'}), qr/idgen[.]worker_id\ is\ 5/x,
    'and raises an alert');
$origin->restart;
is(workers($origin, 'postgres') . alerts_in_log($origin, 'worker_reused'), '50', 'which its origin does not');

done_testing;
