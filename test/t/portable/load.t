# Many clients insert through PgBouncer in transaction mode, while the clock steps back and forth.
use strict;
use warnings;
use lib 'test/t/portable';
use IdgenTest;
use IPC::Run ();
use PortableTest;
use Test::More;
use Time::HiRes ();

my $node = new_server('main', faketime => 1);
my ($host, $port, $base) = ($node->host, $node->port, $node->basedir);
my $pool_port = PostgreSQL::Test::Cluster::get_free_port();
write_file("$base/users",         qq{"app" ""\n});
write_file("$base/pgbouncer.ini", <<"INI");
[databases]
* = host=$host port=$port
[pgbouncer]
pool_mode = transaction
default_pool_size = 5
unix_socket_dir = $host
listen_port = $pool_port
auth_type = trust
auth_file = $base/users
INI
my $pgbouncer = IPC::Run::start([ '/usr/sbin/pgbouncer', "$base/pgbouncer.ini" ], '>&', "$base/pgbouncer.log");
wait_until('PgBouncer listens', sub { -S "$host/.s.PGSQL.$pool_port" });

write_file("$base/script", <<~'SQL');
    INSERT INTO orders (client) SELECT :client_id FROM generate_series(1, 50);
    BEGIN;
    SELECT next_snowflake();
    ROLLBACK;
    SQL

# The second layout's ticks are used up all the time.
for my $layout ([ usual => 10, 12 ], [ narrow => 0, 4 ]) {
    my ($database, $worker_bits, $sequence_bits) = @{$layout};
    new_edition($node, $database, <<~"SQL");
        SELECT idgen_portable.configure(worker_bits => $worker_bits, sequence_bits => $sequence_bits);
        CREATE TABLE orders (id snowflake, client integer, n bigint GENERATED ALWAYS AS IDENTITY);
        GRANT INSERT ON orders TO app;
        SQL
    my $pgbench = IPC::Run::start(
        [ qw(pgbench -n -c 8 -t 40 -U app -h), $host, '-p', $pool_port, '-f', "$base/script", $database ],
        '>&', \my $report);
    my $steps = 0;
    while ($pgbench->pumpable) {
        $node->set_clock($steps++ % 2 ? 0 : -0.02);
        Time::HiRes::sleep(0.03);
        $pgbench->pump_nb;
    }
    ok($pgbench->finish, "$database: no call fails during $steps steps of the clock") or diag $report;
    is($node->sql(<<~'SQL', $database), '16000|0', "$database: no ID repeats, and each client's increase");
        SELECT count(DISTINCT id), count(*) FILTER (WHERE id <= previous)
        FROM (SELECT id, lag(id) OVER (PARTITION BY client ORDER BY n) AS previous FROM orders) AS pairs
        SQL
}
$pgbouncer->kill_kill;
done_testing;
