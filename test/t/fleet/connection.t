# Logging in to the registry, and what a wrong idgen.registry is answered with.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use PostgreSQL::Test::Utils qw(slurp_file system_or_bail);
use Test::More;

my $secret   = 'opensesame';
my $registry = new_registry('registry');
my $server   = new_generator('server', $registry, ttl => '60s');
my $files    = $server->basedir;
my $tcp      = 'host=127.0.0.1 dbname=postgres port=' . $registry->port;
my $uri_host = '127.0.0.1:' . $registry->port;

# The error of a call on a server that has never had a lease.
sub error_with {
    my ($string, $cause) = @_;
    reconfigure($server, 'idgen.registry' => $string);
    start_keeper($server);
    wait_until("idgen.status reports $cause", sub { status_of($server, 'problem') =~ $cause });
    return $server->error('SELECT next_snowflake()');
}

for my $string (
    "$tcp password=$secret",
    "$tcp sslpassword=$secret",
    "postgresql://fleet:$secret\@$uri_host/postgres",
    "postgresql://$uri_host/postgres?password=$secret",
    "postgresql://127.0.0.1:$secret/x\@$uri_host/postgres",
    "$tcp user=fleet;Password=$secret",
    "$tcp user= password=$secret",
  )
{
    my $error = error_with($string, qr/contains\ a\ password/x);
    like($error, qr/SN001.*HINT:.*passfile/sx, "refused with a hint: $string");
    unlike($error, qr/$secret/x, 'and not quoted');
}
for my $string ("$tcp password=open $secret", "postgresql://fleet:$secret%zz\@$uri_host") {
    like(error_with($string, qr/not\ a\ valid/x), qr/SN001.*string:\ syntax\ error/sx, "not quoted either: $string");
}
unlike(join("\n", grep { !/parameter\ "idgen.registry"\ changed/x } split /\n/x, slurp_file($server->logfile)),
    qr/$secret/x, 'no log line of idgen holds the password');
unlike($server->sql('TABLE idgen.events'), qr/$secret/x, 'nor does idgen.events');

my $local = registry_string($registry);
like(error_with("$local colour=red", qr/colour/x), qr/SN001.*invalid\ connection\ option\ "colour"/sx,
    'a malformed string is named');
like(error_with("$local dbname=template1", qr/schema/x), qr/SN007.*schema\ "idgen".*CREATE\ EXTENSION/sx,
    'so is a registry without the extension');
$registry->sql('CREATE ROLE stranger LOGIN');
like(error_with("$local user=stranger", qr/denied/x), qr/SN007.*permission\ denied\ for\ function\ claim/sx,
    'a role without the grants');
is(status_of($server, 'state, healthy'), 'registry_unusable|f', 'idgen.status says so');
like(error_with("$local dbname=missing", qr/missing/x), qr/SF005.*database\ "missing"\ does\ not\ exist/sx,
    'and a wrong database');

for my $name (qw(127.0.0.1 certified)) {
    system_or_bail(qw(openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256),
        '-subj', "/CN=$name", '-keyout', "$files/$name.key", '-out', "$files/$name.crt");
}
$registry->sql("ALTER ROLE fleet PASSWORD '$secret'; CREATE ROLE certified LOGIN IN ROLE fleet");
write_file($registry->data_dir . '/pg_hba.conf', <<~'HBA');
    local   all all                    trust
    host    all fleet     127.0.0.1/32 scram-sha-256
    hostssl all certified 127.0.0.1/32 cert
    HBA
$registry->append_conf('postgresql.conf', <<~"CONF");
    listen_addresses = '127.0.0.1'
    log_connections = on
    ssl = on
    ssl_cert_file = '$files/127.0.0.1.crt'
    ssl_key_file = '$files/127.0.0.1.key'
    ssl_ca_file = '$files/certified.crt'
    CONF
chmod 0600, glob "$files/*.key";
$registry->restart;

my $passfile = write_file("$files/passfile", "*:*:*:fleet:wrong\n");
chmod 0600, $passfile;
reconfigure($server, 'idgen.registry' => "$tcp user=fleet sslmode=disable passfile=$passfile");
ok($server->wait_for(q{SELECT problem LIKE '%password authentication failed%' FROM idgen.status}),
    'a wrong password is named');
chmod 0600, write_file($passfile, "*:*:*:fleet:$secret\n");
is(await_worker($server), 0, 'a passfile works, and is read anew without a reload');
ok($registry->log_contains(qr/identity="fleet"\ method=scram-sha-256/x), 'with SCRAM');

$server->append_conf('postgresql.conf', "idgen.registry = '$tcp user=certified sslmode=verify-full "
      . "sslrootcert=$files/127.0.0.1.crt sslcert=$files/certified.crt sslkey=$files/certified.key'");
$server->restart;
await_worker($server);
ok($registry->log_contains(qr/user=certified\ .*application_name=idgen\ keeper\ SSL\ enabled/x),
    'TLS with a client certificate works');

done_testing;
