# The extension's own test of a clock that steps back.
use strict;
use warnings;
use lib 'test/t/portable';
use PortableTest;

run_extension_test('server/clock_back.t');
