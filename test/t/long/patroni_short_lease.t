# A failover that outlasts the lease costs requests, but repeats no ID.
use strict;
use warnings;
use PatroniTest qw(run_fleet);
use Test::More;

for my $fault (qw(kill partition)) {
    my $result = run_fleet('--fault', $fault, qw(--lease 5 --generators 4 --seconds 70));
    is_deeply([ keys %{ $result->{failures} } ], ['SF005'], "$fault: requests fail for want of a lease");
    is($result->{ids}, ($result->{requests} - $result->{failed_requests}) * $result->{batch},
        "$fault: the others got their IDs");
    is($result->{duplicates}, 0, "$fault: no duplicate");
    is(scalar @{ $result->{workers} }, 5, "$fault: all hold a lease again, and so does a newcomer");
    is($result->{status}, 1, "$fault: the exit status tells of the failed requests");
}

done_testing;
