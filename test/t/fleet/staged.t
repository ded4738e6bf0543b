# idgen.registry is staged for the next reload, and an idle session reads it ahead of time.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $registry = new_registry('registry');
my $server   = new_node('server', conf => "idgen.worker_id = 5\nlog_min_messages = debug1");
my $draw     = 'SELECT (snowflake_decode(next_snowflake())).worker';

sub keepers_started {
    my @lines = slurp_file($server->logfile) =~ /starting\ background\ worker\ process\ "idgen\ keeper"/gx;
    return scalar @lines;
}

my $idle = $server->session;
$idle->query_safe($draw);
reconfigure($server, work_mem => '5MB');
$server->append_conf('postgresql.conf', sprintf q{idgen.registry = '%s'}, registry_string($registry));
$idle->query_safe('SELECT pg_sleep(0.3)');    # outlasts its cached permit
isnt($idle->query_safe('SHOW idgen.registry'), q{}, 'the idle session sees the staged setting');
is($idle->query($draw), 5, 'but issues as the server does');
is(keepers_started(), 0, 'and starts no keeper');

reconfigure($server);
is(issuing_worker($server), 5, 'a reload moves the server onto the registry');
is(keepers_started(), 1, 'with one keeper');
$idle->quit;

done_testing;
