# PgBouncer in transaction mode.
use strict;
use warnings;
use lib 'test/t/clients';
use ClientTest qw(client_node for_each_key_type keys_match run_client);
use IdgenTest;
use IPC::Run ();
use Test::More;

my $node = client_node();
my ($host, $port, $user) = ($node->host, $node->port, $node->sql('SELECT current_user'));
my $pool_port = PostgreSQL::Test::Cluster::get_free_port();
my $users     = write_file($node->basedir . '/users', qq{"$user" ""\n});
my $settings  = write_file($node->basedir . '/pgbouncer.ini', <<"INI");
[databases]
* = host=$host port=$port
%include $ENV{IDGEN_ROOT}/test/clients/pgbouncer/pgbouncer.ini
unix_socket_dir = $host
listen_port = $pool_port
auth_type = trust
auth_file = $users
INI

my $pgbouncer = IPC::Run::start([ '/usr/sbin/pgbouncer', $settings ], '>&', $node->basedir . '/pgbouncer.log');
wait_until('PgBouncer listens', sub { -S "$host/.s.PGSQL.$pool_port" });

for_each_key_type($node, sub {
    my ($type) = @_;
    $node->sql('ALTER TABLE orders ADD backend integer DEFAULT pg_backend_pid()', $type);
    keys_match($node, run_client('pgbouncer', "PGPORT=$pool_port", qw(/usr/bin/python3 example.py)),
        { map { ("client$_" => 25) } 0 .. 7 }, $type);
    cmp_ok($node->sql('SELECT count(DISTINCT backend) FROM orders', $type),
        '<=', 2, "$type: the eight clients shared two backends");
});

$pgbouncer->kill_kill;
done_testing();
