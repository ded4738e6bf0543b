# Applications that call the registry's protocol at the same moment.
use strict;
use warnings;
use FleetTest;
use GeneratorTest qw(finish_job start_job);
use IdgenTest;
use List::Util qw(uniq);
use Test::More;

my $registry = new_registry('registry', conf => q{idgen.lease_ttl = '1h'});

# The lines that six sessions print, each running the script forty times and going on after errors.
sub race {
    my ($script) = @_;
    my @jobs = map { start_job($registry, "racer_$_", "\\unset ON_ERROR_STOP\n" . "$script;\n" x 40) } 1 .. 6;
    finish_job($_) for @jobs;
    return map { split /\n/x, $_->{stdout} } @jobs;
}

# Each commit takes a while, as it does with a synchronous standby.
my $slowly = ', LATERAL (SELECT pg_sleep(0.002) WHERE worker >= 0) AS pause';

my @numbers = race(claim_sql(q{'1 h'}) . $slowly);
cmp_ok(scalar @numbers, '>', 100, 'concurrent claims are served');
is_deeply([ sort { $a <=> $b } @numbers ], [ keys @numbers ], 'each with the next number');

my $token  = q{md5('twins')::uuid};
my $worker = $registry->sql("SELECT worker FROM idgen.claim($token, idgen.layout(), clock_timestamp(), '1 h')");
my @replaced = race(<<~"SQL");
    SELECT valid_until AS held FROM idgen.lease WHERE worker = $worker \\gset
    SELECT :'held' FROM idgen.renew($token, $worker, :'held', gen_random_uuid(), clock_timestamp()) $slowly
    SQL
cmp_ok(scalar @replaced, '>=', 20, 'holders with one token renew');
is(scalar uniq(@replaced), scalar @replaced, 'but only one of them from each grant');

my $maintenance = $registry->session;
for my $table (qw(lease registry_era)) {
    $maintenance->query_safe("BEGIN; LOCK idgen.$table");
    is($registry->sqlstate(q{SET statement_timeout = '1min';} . claim_sql()), 'SF004',
        "requests do not pile up behind a lock on idgen.$table");
    $maintenance->query_safe('COMMIT');
}
$maintenance->quit;

done_testing;
