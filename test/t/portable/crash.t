# The extension's own test of crashes.
use strict;
use warnings;
use lib 'test/t/portable';
use PortableTest;

run_extension_test('server/crash.t');
