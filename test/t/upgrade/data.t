# All that an earlier release stored opens whole: under the new library alone, after ALTER
# EXTENSION UPDATE, and from a dump.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use ReleaseTest qw(install_this_tree release_postgres same_objects_ok);
use RoutineTest qw(continues_ok guards_checkpoint_ok new_shop open_shop place_orders run_tool succeeds_ok);
use Test::More;

my $bindir = release_postgres();
my $node   = new_shop('main', bindir => $bindir, empty => 1, conf => q{idgen.lease_ttl = '1h'});
my $files  = $node->basedir;
my $token  = q{md5('application')::uuid};

$node->sql('CREATE ROLE app; CREATE DATABASE shop; CREATE DATABASE registry; CREATE DATABASE untouched');
open_shop($node, 'shop');
$node->sql(<<~'SQL', 'shop');
    CREATE INDEX by_time ON orders (snowflake_timestamp(id, 'discord'));
    CREATE VIEW decoded AS SELECT * FROM orders, snowflake_decode(id);
    CREATE VIEW monitor AS SELECT * FROM idgen.status;
    CREATE TABLE stamped (id bigint, made timestamptz GENERATED ALWAYS AS (snowflake_timestamp(id, 'discord')) STORED);
    INSERT INTO stamped VALUES (7), (175928847299117063);
    CREATE TABLE layouts AS SELECT 'sonyflake'::snowflake_layout AS layout;
    CREATE TABLE tickets (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
    INSERT INTO tickets DEFAULT VALUES;
    SELECT idgen.adopt('tickets', 'id', widen => true);
    GRANT SELECT ON idgen.status TO app;
    GRANT EXECUTE ON FUNCTION idgen.current_status, idgen.configure, idgen.claim, idgen.retire_worker TO app;
    SQL

# The first number is retired a day ahead of the clock.
$node->set_clock(86_400);
my $retired = issuing_worker($node, 'shop');
$node->set_clock(0);
$node->sql('SELECT idgen.retire_worker()', 'shop');
my $orders = place_orders($node, 'shop');

$node->sql('CREATE EXTENSION idgen', $_) for qw(registry untouched);
$node->sql("SELECT idgen.claim($token, idgen.layout(), clock_timestamp(), '1 h');" . claim_sql(q{'1 h'}), 'registry');

my %questions = (
    'the rows decode alike' => [ shop => "SELECT md5(array_agg(decoded ORDER BY id)::text) FROM decoded WHERE id <= $orders->{high}" ],
    'the index finds them' => [ shop => <<~"SQL" ],
        SET enable_seqscan = off;
        SELECT count(*) FROM orders WHERE snowflake_timestamp(id, 'discord') <= snowflake_timestamp($orders->{high}, 'discord')
        SQL
    'a generated column computes alike' => [ shop => 'UPDATE stamped SET id = id; SELECT * FROM stamped ORDER BY id' ],
    'a stored layout reads alike'    => [ shop => 'TABLE layouts' ],
    'the retired number stays barred' => [ shop => q{SELECT worker, valid_until FROM idgen.lease WHERE source = 'retired'} ],
    'the identity stays adopted'     => [ shop => q{SELECT state FROM idgen.adoptable WHERE tbl = 'tickets'::regclass} ],
    q{a user's view and grants work} => [ shop => <<~'SQL' ],
        SELECT layout FROM monitor;
        SELECT array_agg(has_function_privilege('app', name::regproc, 'EXECUTE'))
        FROM unnest('{idgen.configure, idgen.claim, idgen.retire_worker, idgen.release}'::text[]) AS name;
        SET ROLE app;
        SELECT layout FROM idgen.status;
        SQL
    'the grants stand' => [ registry => 'SELECT worker, token_hash, valid_from FROM idgen.lease WHERE worker < 2 ORDER BY 1' ],
);
my %answers = map { $_ => $node->sql(reverse @{ $questions{$_} }) } keys %questions;

# $prefix names the copies of the databases.
sub same_answers_ok {
    my ($stage, $prefix) = @_;
    is($node->sql($questions{$_}[1], $prefix . $questions{$_}[0]), $answers{$_}, "$stage: $_") for sort keys %questions;
    is($node->sqlstate(q{SELECT idgen.configure('twitter')}, "${prefix}shop"), 'SN004', "$stage: the layout is frozen");
    is($node->sql(q{INSERT INTO tickets DEFAULT VALUES RETURNING snowflake_timestamp(id) >= now() - interval '1 s'},
            "${prefix}shop"), 't', "$stage: the adopted column takes IDs");
    return;
}

sub dump_databases {
    my ($name, @options) = @_;
    run_tool($node, qw(pg_dump --no-sync -f), "$files/$name$_", @options, $_) for qw(shop registry);
    return;
}

sub restores_ok {
    my ($name, $before, @tool) = @_;
    for my $database (qw(shop registry)) {
        $node->sql("CREATE DATABASE $name$database");
        run_tool($node, @tool, "$files/$name$database", '-d', "$name$database");
    }
    same_answers_ok("dump $name", $name);
    isnt(succeeds_ok("dump $name", $before, $node, "${name}shop")->{worker}, $retired, 'nor under the retired one');
    is($node->sqlstate(claim_sql(), "${name}registry"), 'SF009', "dump $name: the registry knows that it was restored");
    return;
}

my $dumped = $orders;
dump_databases('plain_');
dump_databases('custom_', '-Fc');
$node->stop;

sub serves_ok {
    my ($stage) = @_;
    guards_checkpoint_ok($stage, $node, 'shop');
    my $after = continues_ok($stage, $orders, $node, 'shop');
    cmp_ok($after->{worker}, $stage =~ /before/x ? '!=' : '==', $orders->{worker}, "$stage: the upgrade takes one new number");
    $orders = $after;
    is($node->sql('SELECT worker, state FROM monitor', 'shop'), "$orders->{worker}|ready", "$stage: the status says so");
    same_answers_ok($stage, q{});
    is($node->sql(<<~"SQL", 'registry'), 0, "$stage: the registry renews an earlier grant");
        SELECT renewed.worker FROM idgen.lease AS l,
          idgen.renew($token, 0, l.valid_until, gen_random_uuid(), clock_timestamp(), '1 h') AS renewed
        WHERE l.worker = 0
        SQL
    is($node->sqlstate(claim_sql(q{'1 h'}), 'registry'), 'SF009', "$stage: and takes the upgrade for a failover");
    return;
}

install_this_tree($bindir);
$node->start;
serves_ok('before the update');

my $session = $node->session('shop');
$session->query_safe('SELECT next_snowflake()');
$node->sql('ALTER EXTENSION idgen UPDATE', $_) for qw(shop registry);
cmp_ok($session->query_safe('SELECT next_snowflake()'), '>', $orders->{high}, 'a session goes on through the update');
$session->quit;
$node->restart;
serves_ok('after the update');

restores_ok('plain_',  $dumped, qw(psql -Xq -v ON_ERROR_STOP=1 -o /dev/null -f));
restores_ok('custom_', $dumped, qw(pg_restore --exit-on-error));
# A grant in an update script can turn a user's grants into initial privileges, which no dump holds.
dump_databases('updated_', '-Fc');
restores_ok('updated_', $orders, qw(pg_restore --exit-on-error));

$node->sql('CREATE DATABASE fresh');
$node->sql('CREATE EXTENSION idgen;' . claim_sql(), 'fresh');
same_objects_ok($node, 'registry', 'fresh', 'a database that was in use updates to the objects of a fresh one');

$node->sql(q{SELECT idgen.unadopt('tickets', 'id', small_keys => true)}, 'shop');
is($node->sql('INSERT INTO tickets DEFAULT VALUES RETURNING id', 'shop'), 2, 'an earlier adoption can be taken back');
is($node->sql(q{SELECT idgen.configure('js53'); SELECT next_snowflake() < 2^53}, 'untouched'),
    "\nt", 'a database that never issued can still choose its layout, with no update');

done_testing;
