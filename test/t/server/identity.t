# All backends issue under the server's settings, however they met the library, and whatever their
# own copy of the configuration says.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $draw = 'SELECT (snowflake_decode(next_snowflake())).worker';
my $node = new_node('main', conf => <<~'CONF');
    idgen.worker_id = 1
    idgen.max_clock_wait = 123
    idgen.checkpoint_window = 50
    idgen.lease_ttl = 7000
    idgen.drift_warning = 1h
    idgen.synchronous_registry = on
    min_parallel_table_scan_size = 0
    parallel_setup_cost = 0
    parallel_tuple_cost = 0
    maintenance_work_mem = 256MB
    autovacuum = off
    CONF
$node->sql(<<~'SQL');
    CREATE TABLE t WITH (parallel_workers = 2) AS SELECT g::bigint AS id FROM generate_series(1, 20000) AS g;
    CREATE INDEX i ON t (snowflake_timestamp(id, 'default'));
    CREATE TABLE u WITH (parallel_workers = 2) AS TABLE t;
    CREATE FUNCTION wrapped(id bigint) RETURNS timestamptz LANGUAGE plpgsql STABLE PARALLEL SAFE
      AS 'BEGIN RETURN snowflake_timestamp(id); END';
    CREATE FUNCTION worker_seen(id bigint) RETURNS text LANGUAGE plpgsql STABLE PARALLEL SAFE
      AS $$BEGIN RETURN CASE WHEN id % 5000 = 0 THEN (idgen.current_status()).lease_source END; END$$;
    ANALYZE;
    SQL

my $settings = q{SELECT string_agg(setting, ' ' ORDER BY name) FROM pg_settings WHERE name ~ '^idgen' AND setting <> ''};
my $alone    = 'SET parallel_leader_participation = off;';
my %ways     = (
    'a call'                            => q{},
    'LOAD'                              => q{LOAD 'idgen'},
    'a parallel index build'            => 'REINDEX INDEX i',
    'a parallel query'                  => 'SELECT count(wrapped(id)) FROM u',
    'parallel workers alone'            => "$alone SELECT count(wrapped(id)) FROM u",
    'a parallel CREATE TABLE AS'        => 'CREATE TEMP TABLE c AS SELECT wrapped(id) FROM u',
    'the status in a parallel worker'   => "$alone SELECT count(worker_seen(id)) FROM u",
    'a transaction that is rolled back' => 'BEGIN; SELECT idgen.layout(); ROLLBACK',
    'a security-restricted operation'   => 'ANALYZE t',
);
for my $way (sort keys %ways) {
    # With nothing in shared memory, and then with the values there.
    $node->restart;
    for my $when ('first', 'later') {
        my (undef, $output, $errors) = $node->psql('postgres', "\\o /dev/null\n$ways{$way};\n\\o\n$draw; $settings");
        is($output . $errors, "1\n50 3600000 7000 123 on 1", "loaded by $way, $when: no setting is lost");
    }
}
is($node->sql("SET idgen.worker_id = 9; $alone SELECT max(worker_seen(id)) FROM u; $draw"), "configured\n1",
    q{a parallel worker does not publish its leader's SET}) if !$ENV{IDGEN_PRELOAD};

# A backend that is idle over a reload reads the files when it wakes, with the edits made since.
sub idle_over_reload {
    my ($session, $name, $value) = @_;
    reconfigure($node);
    $node->sql("LOAD 'idgen'; ALTER SYSTEM SET $name = '$value'");
    return is($session->query_safe("SELECT current_setting('$name')"), $value, "an idle backend sees a staged $name");
}

sub workers_over_several_permits {
    my (@sessions) = @_;
    my %seen;
    for (1 .. 4) {
        $seen{ $_->query_safe("$draw FROM pg_sleep(0.02)") }++ for @sessions;
        $seen{ $node->sql($draw) }++;
    }
    return join q{ }, sort keys %seen;
}

for my $staged ([ 'idgen.worker_id', 7 ], [ 'idgen.registry', 'host=' . $node->host . ' port=1' ]) {
    for my $before ($draw, 'SELECT 1') {
        $node->restart;
        my $session = $node->session;
        $session->query_safe($before);
        idle_over_reload($session, @{$staged});
        is(workers_over_several_permits($session), 1, 'and issues under the number of all others');
        $session->quit;
        $node->sql('ALTER SYSTEM RESET ALL');
    }
}
is($node->sql('SELECT string_agg(DISTINCT worker::text, $$ $$) FROM idgen.lease'), 1, 'no other number was claimed');

# An edit with a typo makes an idle backend give up on the reload, so it keeps the old number.
$node->restart;
my $stale = $node->session;
$stale->query_safe('SELECT 1');
reconfigure($node, 'idgen.worker_id', 2);
my $conf = slurp_file($node->data_dir . '/postgresql.conf');
$node->append_conf('postgresql.conf', 'shared_bufers = 1');
is($stale->query_safe("SHOW idgen.worker_id;\n$draw"), "1\n2", q{a backend that missed a reload issues under the server's number});
$stale->quit;
write_file($node->data_dir . '/postgresql.conf', $conf);

# A pool opens no new connection that could tell shared memory of a reload.
sub reload_from {
    my ($session, $worker) = @_;
    $session->query_safe("ALTER SYSTEM SET idgen.worker_id = $worker;\nSELECT pg_reload_conf()");
    return wait_until('the session has reloaded', sub { $session->query_safe('SHOW idgen.worker_id') eq $worker });
}

my $pooled = $node->session;
$pooled->query_safe($draw);
reload_from($pooled, 8);
is($pooled->query_safe("$draw FROM pg_sleep(0.1)"), 8, 'a real reload reaches a server that has only old connections');
$pooled->quit;

$node->append_conf('postgresql.conf', 'max_worker_processes = 0');
$node->restart;
$pooled = $node->session;
is($pooled->query_safe($draw), 8, 'a server without background workers issues');
reload_from($pooled, 9);
is($pooled->query_safe("$draw FROM pg_sleep(0.1)"), 8, 'an old connection goes on under the number of all others');
is(alerts_in_log($node, 'no_keeper_slot') > 0,      1, 'with an alert');
is($node->sql($draw),                               9, 'a new connection brings the reload');
is($pooled->query_safe("$draw FROM pg_sleep(0.1)"), 9, 'and the old one follows it');
$pooled->quit;

# Here nothing has told shared memory of the settings yet.
sub first_id_after_reload {
    $node->restart;
    my $session = $node->session;
    $session->query_safe('SELECT 1');
    reconfigure($node);
    my ($worker) = $session->query($draw);
    $session->quit;
    return $worker;
}

is(first_id_after_reload(), q{}, 'a connection that cannot know the number issues nothing');
like(slurp_file($node->logfile), qr/DETAIL:.*no\ background\ worker.*\n.*HINT:.*new\ connection/x, 'and says why');
$node->sql('ALTER SYSTEM RESET ALL');
reconfigure($node, 'idgen.worker_id', q{});
like(first_id_after_reload(), qr/\A\d+\z/x, 'with nothing configured, it issues');

done_testing;
