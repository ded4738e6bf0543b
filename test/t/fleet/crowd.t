# Many servers that start at once, and servers that start again and again.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use IPC::Run ();
use List::Util qw(uniq);
use Test::More;

{
    my $registry = new_registry('registry');
    my $first = new_generator('first', $registry, ttl => '60s',
        conf => "shared_buffers = 1MB\nautovacuum = off");
    my @servers = ($first, copies_of($first, map { "copy_$_" } 1 .. 19));
    my @calls   = map {
        IPC::Run::start([ qw(psql -Xq -o /dev/null -c), 'SELECT next_snowflake()', $_->connstr('postgres') ])
    } @servers;
    $_->finish for @calls;
    is_deeply([ sort { $a <=> $b } map { await_worker($_) } @servers ], [ 0 .. 19 ],
        'twenty servers that start at once get twenty numbers');
    is($registry->sql('SELECT count(*) FROM idgen.lease'), 20, 'and no more are used');
    $_->stop('immediate') for @servers, $registry;
}

my $layout   = 'worker_bits=1';
my $registry = new_registry('small', layout => $layout);
my $server   = new_generator('restless', $registry, layout => $layout, ttl => '60s');
my $draw     = sub { await_worker($server); return $server->sql('SELECT next_snowflake()') };

my @ids = $draw->();
$server->stop;
is(lease_of($registry, 0, q{token_hash IS NULL AND valid_until < now() + '2 s'}), 't',
    'a clean shutdown gives back the rest of the lease');
$server->append_conf('postgresql.conf', q{idgen.lease_ttl = '5s'});
for my $end (qw(stop crash crash stop)) {
    $server->start;
    push @ids, $draw->();
    $server->$end;
}
is_deeply(\@ids, [ sort { $a <=> $b } uniq @ids ], 'five lives on two numbers give increasing IDs');

done_testing;
