# A widening that an earlier release began is finished after the update.
use strict;
use warnings;
use IdgenTest;
use ReleaseTest qw(install_this_tree release_postgres);
use Test::More;

my $bindir = release_postgres();
my $node   = new_node('main', bindir => $bindir);
plan skip_all => 'that release has no idgen_online' if !$node->sql(q{SELECT count(*) FROM pg_available_extensions WHERE name = 'idgen_online'});

my $widen = q{CALL idgen_online.widen('t', 'id', batch_size => 100%s)};
$node->sql('CREATE EXTENSION idgen_online; CREATE TABLE t (id serial PRIMARY KEY); INSERT INTO t SELECT FROM generate_series(1, 1000)');
my $caller = $node->session;
$caller->query_until(qr/started/x, "\\echo started\n" . sprintf("$widen;\n", q{, pause => '1 min'}));
$node->wait_for('SELECT pg_cancel_backend(pid) FROM idgen_online.progress WHERE rows_done > 0');
$caller->query('SELECT');
$caller->quit;

install_this_tree($bindir);
$node->restart;
$node->sql('DELETE FROM t WHERE id = 1; ALTER EXTENSION idgen UPDATE; ALTER EXTENSION idgen_online UPDATE; DELETE FROM t WHERE id = 2');
$node->sql(sprintf $widen, q{});
is($node->sql('SELECT pg_typeof(min(id)), count(*), (SELECT count(*) FROM idgen_online.progress) FROM t'), 'bigint|998|0', 'with every change');

done_testing;
