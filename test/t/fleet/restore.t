# A registry that is brought back from a dump, from a copy of its disk, or not at all.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use FleetLoad;
use PostgreSQL::Test::Utils qw(system_or_bail);
use Test::More;

my $registry = new_registry('registry', layout => 'js53', conf => q{idgen.lease_ttl = '8s'});
my $first    = new_generator('first', $registry, layout => 'js53', ttl => '8s');
my ($later)  = copies_of($first, 'later');
my $dump     = $registry->basedir . '/dump';

is(await_worker($first), 0, 'one grant is in the dump');
system_or_bail('pg_dump', '--format=custom', '--file', $dump, $registry->connstr('postgres'));
is(await_worker($later), 1, 'and one is not');
my $load = FleetLoad->start($first, $later);
$load->await_progress;

$registry->sql('CREATE DATABASE restored');
system_or_bail('pg_restore', '--single-transaction', '--dbname', $registry->connstr('restored'), $dump);
reconfigure($_, 'idgen.registry' => registry_string($registry) . ' dbname=restored') for $first, $later;
is($registry->sqlstate(claim_sql(), 'restored'), 'SF009', 'a restored registry gives out no number at first');
await_sqlstate($later, 'SF009');
is(status_of($later, 'state, healthy'), 'registry_recovering|f', 'the holder that it does not know stops');
is(await_worker($first), 0, 'the holder that it knows goes on');
is(await_worker($later), 1, 'the other is served when all lost grants have ended');

# Nothing tells an empty registry from a new one. Only the holders remember their numbers.
$registry->sql('CREATE DATABASE empty');
$registry->sql(<<~'SQL', 'empty');
    CREATE EXTENSION idgen;
    SELECT idgen.configure('js53');
    GRANT EXECUTE ON FUNCTION idgen.claim, idgen.renew, idgen.release TO fleet;
    SQL
reconfigure($later, 'idgen.registry' => registry_string($registry) . ' dbname=empty');
$registry->wait_for('SELECT count(*) = 1 FROM idgen.lease', 'empty');
is(await_worker($later), 1, 'a holder asks an empty registry for its own number, not for the lowest');
$load->await_progress;
is_unique($load, 'no ID is repeated');

$registry->sql('DELETE FROM idgen.registry_era', 'empty');
is($registry->sqlstate(claim_sql(), 'empty'), 'SF009',
    'emptying idgen.registry_era declares a restore that the registry cannot notice');

done_testing;
