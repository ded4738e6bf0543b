# Twenty generators lose their registry's leader, and go on until all its grants have run out.
use strict;
use warnings;
use PatroniTest qw(survives);
use Test::More;

survives($_, qw(--generators 20 --seconds 150 --rate 1000 --batch 100)) for qw(kill partition);

done_testing;
