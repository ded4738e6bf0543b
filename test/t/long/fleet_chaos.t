# A fleet under load, through many faults of its servers, its network and its registry.
use strict;
use warnings;
use FleetChaos qw(survives_faults);
use Test::More;

survives_faults(10);
done_testing;
