# scripts/test cannot be made to report success by a test that did not finish.
use strict;
use warnings;
use IdgenTest;
use PackageTest qw(shell);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $folder = PostgreSQL::Test::Utils::tempdir();

# Runs these lines of shell as test files. Returns the closing count and whether the run passed.
sub outcome {
    my (@scripts) = @_;
    my @files = map { write_file("$folder/$_.t", "#!/bin/sh\n$scripts[$_]\n") } keys @scripts;
    my $output = shell(<<~'SH', @files);
        prove --exec scripts/lib/run-test --formatter CountingFormatter "$@" && echo success || echo failure
        SH
    return join q{ }, $output =~ /^(\d+)\ passed,\ (\d+)\ failed,\ (\d+)\ skipped\n(\w+)\z/mx;
}

my @cases = (
    [ 'a pass and a skip', '1 0 1 success', 'echo 1..2; echo ok; echo "ok # skip"' ],
    [ 'a skipped file',    '1 0 1 success', 'echo "1..0 # SKIP why"', 'echo 1..1; echo ok' ],
    [ 'a failure',         '0 1 0 failure', 'echo 1..1; echo not ok' ],
    [ 'no output',         '0 1 0 failure', 'true' ],
    [ 'a short run',       '1 1 0 failure', 'echo 1..2; echo ok' ],
    [ 'a bad exit status', '1 1 0 failure', 'echo 1..1; echo ok; exit 3' ],
    [ 'a crash',           '1 1 0 failure', 'echo 1..1; echo ok; kill -KILL $$' ],
    [ 'a file that bails out, and the next', '1 1 0 failure', 'echo "Bail out! no server"', 'echo 1..1; echo ok' ],
    [ 'a process left behind', '1 0 0 success', "sleep 900 & echo \$! >$folder/pid; echo 1..1; echo ok" ],
);
is(outcome(@{$_}[ 2 .. $#{$_} ]), $_->[1], "$_->[0]: $_->[1]") for @cases;
ok(!readlink '/proc/' . (0 + slurp_file("$folder/pid")) . '/exe', 'which is ended');
{
    local $ENV{IDGEN_TIME_LIMIT} = 1;
    is(outcome('echo 1..1; exec sleep 900'), '0 1 0 failure', 'a test that hangs fails');
}

like(shell('! scripts/test fuzz no_such_test'), qr/^0\ passed,\ 1\ failed,\ 0\ skipped\z/mx, 'no test at all fails');
like(shell('! scripts/test no_such_suite'), qr/the\ suites\ are/x, 'an unknown suite is refused');
like(shell('! IDGEN_TEST_JOBS=many scripts/test fuzz'), qr/must\ be\ a\ number/x, 'so is a bad number of jobs');

done_testing;
