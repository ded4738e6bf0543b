# The extension's own test of promotions.
use strict;
use warnings;
use lib 'test/t/portable';
use PortableTest;

run_extension_test('operations/failover.t');
