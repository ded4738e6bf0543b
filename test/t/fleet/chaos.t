# The short form of test/t/long/fleet_chaos.t.
use strict;
use warnings;
use FleetChaos qw(survives_faults);
use Test::More;

survives_faults(1);
done_testing;
