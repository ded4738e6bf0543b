# A fleet loses its registry's leader under load. test/t/long has the long forms.
use strict;
use warnings;
use PatroniTest qw(survives);
use Test::More;

survives($_, qw(--generators 2 --seconds 4)) for qw(kill partition);

done_testing;
