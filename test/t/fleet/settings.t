# Only the server's configuration decides its identity.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use Test::More;

my $registry = new_registry('registry', layout => 'twitter');
my $server   = new_generator('server', $registry, layout => 'twitter', ttl => '60s',
    conf => "idgen.datacenter = 1\nidgen.worker_id = 40");
$server->sql('CREATE ROLE app LOGIN');
$server->sql('CREATE DATABASE altered TEMPLATE postgres', 'template1');
my $draw = 'SELECT (snowflake_decode(next_snowflake())).worker';

# The worker number, or the SQLSTATE of the last error. It goes on after a refused SET.
sub outcome {
    my ($node, $login, $sql) = @_;
    my (undef, $output, $errors) = $node->psql('postgres', "$sql", on_error_stop => 0,
        connstr => $node->connstr('postgres') . " $login", extra_params => [ '-v', 'VERBOSITY=verbose' ]);
    return $output if $output ne q{};
    return 'no session' if $errors =~ /FATAL:.*cannot\ be\ changed/x;
    return ($errors =~ /ERROR:\s+(\w{5}):/gx)[-1] // $errors;
}

is($server->sql(q{SELECT next_snowflake() > 0; SELECT pg_read_file('/proc/self/maps') ~ 'libpq'}), "t\nf",
    'a connection does not wait for libpq to load, even with a registry');

# A preloaded library lets PostgreSQL itself refuse the attempt.
my ($at_login, $stored) = $ENV{IDGEN_PRELOAD} ? ('no session', 40) : qw(SN001 SN001);

for my $attempt ([ worker_id => 41 ], [ worker_id => q{} ], [ datacenter => 2 ], [ registry => q{} ]) {
    my ($name, $value) = ("idgen.$attempt->[0]", $attempt->[1]);
    my $assign = "SET $name = '$value'";
    for my $user ('user=app', q{}) {
        is(outcome($server, $user, "$assign; $draw"), 40, "$assign before the library loads does nothing");
        is(outcome($server, $user, "DO 'BEGIN PERFORM next_snowflake(); END'; $assign; $draw"), 40,
            'nor afterwards');
        is(outcome($server, "$user options='-c $name=$value'", $draw), $at_login, 'as an option it is refused');
    }
    is(outcome($server, "user=app options='-c $name=$value'", "RESET ALL; DISCARD ALL; $draw"), $at_login,
        'also after a reset');
    for my $target ([ 'ROLE app', 'user=app' ], [ 'DATABASE altered', 'dbname=altered' ]) {
        $server->psql('postgres', "ALTER $target->[0] $assign");
        is(outcome($server, $target->[1], $draw), $stored, "ALTER $target->[0] gives no other number");
        $server->sql("ALTER $target->[0] RESET ALL");
    }
}
is($registry->sql('SELECT worker FROM idgen.lease'), 40, 'the registry has heard of one number only');

for my $option (qw(idgen.lease_ttl=1h idgen.synchronous_registry=off)) {
    is(outcome($registry, "user=fleet options='-c $option'", claim_sql()), $at_login,
        "a client of the registry cannot set $option");
}

for my $bad ([ worker_id => 'seven' ], [ worker_id => -1 ], [ datacenter => 32 ]) {
    reconfigure($server, 'idgen.worker_id' => q{}, "idgen.$bad->[0]" => $bad->[1]);
    like($server->error($draw), qr/SN001.*idgen[.]$bad->[0]\ is\ "?$bad->[1]/sx, "@{$bad} is refused by name");
}

my $last_id = 0;
for my $step ([ 40, 1, 40 ], [ 41, 1, 41 ], [ 40, q{}, 40 ], [ q{}, 3, undef ]) {
    my ($worker_id, $datacenter, $expected) = @{$step};
    reconfigure($server, 'idgen.registry' => q{}, 'idgen.worker_id' => $worker_id, 'idgen.datacenter' => $datacenter);
    my ($id, $worker, $part) =
      split /[|]/x, $server->sql('SELECT id, worker, datacenter FROM next_snowflake() AS id, snowflake_decode(id)');
    is(defined $expected ? $worker : $part, $expected // $datacenter,
        "without a registry, a reload applies worker_id '$worker_id' and datacenter '$datacenter'");
    cmp_ok($id, '>', $last_id, 'with a later ID');
    $last_id = $id;
}
ok(wait_until('the keeper ends', sub { keeper_of($server) eq q{} }), 'the keeper ends with the setting');
is(lease_of($registry, 40, 'token_hash IS NULL'), 't', 'and gives the number back');

done_testing;
