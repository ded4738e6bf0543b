# The whole way, with the shipped files: a clock is stepped, and Prometheus fires the alerts.
use strict;
use warnings;
use Carp qw(croak);
use File::Copy qw(copy);
use FleetTest;
use HTTP::Tiny;
use IO::Socket::INET;
use IPC::Run ();
use IdgenTest;
use JSON::PP qw(decode_json);
use List::Util qw(uniq);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $examples = 'examples/prometheus';
my $http     = HTTP::Tiny->new(no_proxy => ['127.0.0.1']);
my (@reservations, @daemons);
END { local $? = $?; $_->kill_kill for @daemons }

# Bound but not listening, so that only a server that is told this address can come to have it.
sub reserve_address {
    push @reservations, IO::Socket::INET->new(LocalAddr => '127.0.0.1', Proto => 'tcp', ReuseAddr => 1);
    return '127.0.0.1:' . $reservations[-1]->sockport;
}

sub start_daemon {
    my ($name, @command) = @_;
    push @daemons, IPC::Run::start(\@command, '<', '/dev/null', '>&', "$PostgreSQL::Test::Utils::log_path/$name.log");
    return;
}

sub replaced {
    my ($text, %replacements) = @_;
    $text =~ s/\Q$_\E/$replacements{$_}/gx or croak "no $_ to replace" for keys %replacements;
    return $text;
}

sub start_exporter {
    my ($node, @databases) = @_;
    my $address = reserve_address();
    my ($arguments) = slurp_file("$examples/exporter.env") =~ /^ARGS='(.*)'/mx;
    local $ENV{DATA_SOURCE_NAME} =
      sprintf 'user=prometheus host=%s port=%d dbname=%s', $node->host, $node->port, $databases[0];
    start_daemon('exporter_' . $node->name, 'prometheus-postgres-exporter', split q{ },
        replaced($arguments, '127.0.0.1:9187' => $address, '/etc/prometheus' => $examples,
            'databases=app' => 'databases=' . join q{,}, @databases));
    return $address;
}

sub start_prometheus {
    my (@exporters) = @_;
    my ($address, $home) = (reserve_address(), PostgreSQL::Test::Utils::tempdir());
    copy("$examples/idgen-alerts.yml", $home) or croak "copy: $!";
    write_file("$home/prometheus.yml",
        replaced(slurp_file("$examples/prometheus.yml"), '127.0.0.1:9187' => join '", "', @exporters));
    start_daemon('prometheus', 'prometheus', "--config.file=$home/prometheus.yml",
        "--storage.tsdb.path=$home/data", "--web.listen-address=$address");
    return $address;
}

my $registry = new_registry('registry', faketime => 1);
my $member   = new_generator('member', $registry, ttl => '20s', conf => 'idgen.drift_warning = 500ms');
my $single   = new_node('single', faketime => 1, conf => 'idgen.drift_warning = 1h');
$_->sql('CREATE ROLE prometheus LOGIN IN ROLE pg_monitor') for $member, $single;
$single->sql("CREATE DATABASE $_") for qw(app idle);
$single->sql('CREATE EXTENSION idgen', $_) for qw(app idle);
await_worker($member);
await_worker($single, 'app');
my $prometheus = start_prometheus(start_exporter($member, 'postgres'), start_exporter($single, qw(app idle)));

sub series {
    my ($query) = @_;
    my $answer = $http->post_form("http://$prometheus/api/v1/query", { query => $query });
    return $answer->{success} ? @{ decode_json($answer->{content})->{data}{result} } : ();
}

sub await_series {
    my ($query) = @_;
    return wait_until($query, sub { (series($query))[0] });
}

sub await_alert {
    my ($name) = @_;
    return await_series(qq(ALERTS{alertname="$name", alertstate="firing"}))->{metric};
}

await_series('count(idgen_healthy == 1) == 3');
is_deeply({ map { @{ $_->{metric} }{qw(datname state)} } series('idgen_state_info') },
    { postgres => 'ready', app => 'ready', idle => 'idle' }, 'the state of each database is scraped');
is_deeply([ series('ALERTS{alertstate="firing"}') ], [], 'no alert while all is well');

my $check = qq{psql -XAtc 'SELECT idgen.healthy()' "\$1" | grep -qx t};
sub passes_health_check { return system('sh', '-c', $check, 'sh', $single->connstr('app')) == 0 }
ok(passes_health_check(), "the runbook's health check passes");

$single->step_clock(-3600);
like($single->sqlstate('SELECT next_snowflake()', 'app'), qr/\ASF00[12]\z/x, 'a clock is set back');
ok(!passes_health_check(), 'the health check fails');
is(await_alert('IdgenClockJumped')->{server}, $single->host . q{:} . $single->port,
    'Prometheus tells of the step');
is(await_alert('IdgenCallsRefused')->{datname}, 'app', 'of the refused call');
is(await_alert('IdgenRefusing')->{state}, 'clock_moved_back', 'and of the state');
$single->set_clock(0);
ok(await_series('absent(ALERTS{alertname="IdgenRefusing"})'), 'until the clock is right again');

$registry->set_clock(1.5);
is(await_series('ALERTS{alertname="IdgenClockDrift"}')->{metric}{server},
    $member->host . q{:} . $member->port, 'an offset to the registry is drift');

$registry->stop;
is(await_alert('IdgenLeaseEnding')->{datname}, 'postgres', 'without the registry, the lease is seen to end');

ok(await_series($_), "the rules' $_ is exported")
  for uniq slurp_file("$examples/idgen-alerts.yml") =~ /\b(idgen_\w+)/gx;

done_testing;
