# scripts/test cannot be made to report success by a test that did not finish.
use strict;
use warnings;
use PackageTest qw(shell);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my @cases = (
    [ 'a pass and a skip', 'echo 1..2; echo ok; echo "ok # skip"', '1 0 1' ],
    [ 'a skipped file',    'echo "1..0 # SKIP why"',               '0 0 1' ],
    [ 'a failure',         'echo 1..1; echo not ok',               '0 1 0' ],
    [ 'no output',         'true',                                 '0 1 0' ],
    [ 'a short run',       'echo 1..2; echo ok',                   '1 1 0' ],
    [ 'a bad exit status', 'echo 1..1; echo ok; exit 3',           '1 1 0' ],
    [ 'a crash',           'echo 1..1; echo ok; kill -KILL $$',    '1 1 0' ],
);
for my $case (@cases) {
    my ($name, $test, $counts) = @{$case};
    my $tally = PostgreSQL::Test::Utils::tempdir() . '/tally';
    shell('scripts/lib/run-tap "$1" case sh -c "$2" || true', $tally, $test);
    is(slurp_file($tally), "$counts\n", "$name: $counts passed, failed, skipped");
}

like(shell('! scripts/test fuzz no_such_test'), qr/^0\ passed,\ 1\ failed,\ 0\ skipped\z/mx, 'no test at all fails');
like(shell('! scripts/test no_such_suite'), qr/the\ suites\ are/x, 'an unknown suite is refused');

done_testing;
