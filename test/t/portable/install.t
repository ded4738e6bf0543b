# Installing, configuring, and the calls that are refused.
use strict;
use warnings;
use lib 'test/t/portable';
use GeneratorTest;
use IdgenTest;
use PortableTest;
use Test::More;

my $node = new_server('main', faketime => 1);
my $call = 'SELECT next_snowflake()';
my $db   = new_edition($node, 'shop', 'CREATE TABLE orders (id snowflake PRIMARY KEY)');

sub configure {
    my ($arguments) = @_;
    return $node->sqlstate("SELECT idgen_portable.configure($arguments)", $db);
}

sub settings {
    return $node->sql('SELECT epoch::date, time_bits, worker_bits, sequence_bits, worker FROM idgen_portable.settings', $db);
}

is(settings(), '2026-01-01|41|10|12|', 'the layout is the default one');
is(configure($_), '22023', "configure($_) is refused")
  for 'NULL', 'time_bits => 0', 'time_bits => 46, worker_bits => 0', 'time_bits => 20', 'worker_bits => -1',
  'worker_bits => 21, sequence_bits => 0', 'sequence_bits => 2147483647', 'sequence_bits => 13', 'worker => 1024',
  'worker => -1', q{'infinity'}, q{'1969-12-31Z'}, q{now() + '1 day'}, q{'2020-01-01 00:00:00.0005Z'};

$node->sql("BEGIN; SELECT idgen_portable.configure(worker_bits => 14, sequence_bits => 8); $call; ROLLBACK", $db);
is(configure(q{'2020-06-01Z', 41, 5, 8, worker => 9}), '00000', 'a migration that rolled back freezes nothing');

# A first ID that comes during a change of the layout must not be of the old one.
my ($caller, $migration) = map { $node->session($db) } 1, 2;
$node->set_clock(-86_400 * 365 * 30);
$caller->query($call);
is($caller->query('\echo :LAST_ERROR_SQLSTATE'), 'SF011', 'a clock before the epoch is refused');
$caller->{stderr} = q{};
$node->set_clock(86_400 * 365 * 70);
is($node->sqlstate($call, $db), 'SN003', 'and one after the end');
$node->set_clock(0);
$migration->query_safe('BEGIN; SELECT idgen_portable.configure(worker_bits => 6)');
$caller->query_until(qr/sent/x, "SET application_name = caller;\n\\echo sent\nINSERT INTO orders DEFAULT VALUES;\n");
await_wait($node, 'caller', 'Lock');
$migration->query_safe('COMMIT');
is($caller->query_safe(q{SELECT worker, now() - created_at BETWEEN '0' AND '1 hour' FROM orders, snowflake_decode(id)}),
    '9|t', 'a first ID waits for configure(), and has the new layout');
$_->quit for $caller, $migration;

is(configure('sequence_bits => 9'),      'SN004', 'the first ID freezes the layout');
is(configure(q{'2020-06-01Z', 41, 6, 8}), '00000', 'naming the same one again is fine');
configure('worker => 10');
is(worker_of($node, $db), 10, 'the fixed number can still change');

my $before = $node->sql("REVOKE EXECUTE ON FUNCTION snowflake_max FROM PUBLIC; $call", $db);
is($node->sql('CREATE SCHEMA other; BEGIN; SET search_path = other;' . edition_sql() . 'SHOW search_path; COMMIT', $db),
    'other', 'the file runs again, in a migration, whose search_path it leaves alone');
is(settings(), '2020-06-01|41|6|8|10', 'that keeps the settings');
is($node->sql(q{SELECT count(*), bool_or(has_function_privilege('app', oid, 'EXECUTE')) FROM pg_proc
                WHERE proname = 'snowflake_max'}, $db), '1|f', 'and the functions\' schema and privileges');
is($node->sql("SELECT next_snowflake() > $before, lastval() > $before", $db), 't|t', 'and IDs go on rising');
is($node->sql(q{SELECT count(*) FROM pg_proc WHERE obj_description(oid, 'pg_proc') IS NULL
                AND pronamespace::regnamespace::text IN ('public', 'idgen_portable')}, $db), 0, 'each function has a comment');

is($node->sqlstate("BEGIN READ ONLY; $call", $db), '25006', 'a read-only transaction is refused as by nextval()');
is($node->sql("BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT next_snowflake() > $before; PREPARE TRANSACTION 'p';"
          . "SELECT next_snowflake() > $before; COMMIT PREPARED 'p'", $db), "t\nt", 'a prepared transaction holds nobody up');

$node->freeze_clock($node->clock + 1);
is($node->sql('SELECT count(DISTINCT next_snowflake()) FROM generate_series(1, 256)', $db), 256, 'a tick has all its IDs');
is($node->sqlstate($call, $db), 'SF003', 'then a stopped clock is an error');

# The way out that the manual gives for a clock that was ahead.
$node->set_clock(86_400);
configure('worker => NULL');
my $worker = worker_of($node, $db);
$node->set_clock(0);
is($node->sqlstate($call, $db), 'SF001', 'a clock that was a day ahead stops IDs');
$node->sql('ALTER SEQUENCE idgen_portable.checkpoint RESTART; ALTER SEQUENCE idgen_portable.tick RESTART', $db);
isnt(worker_of($node, $db), $worker, 'until the owner resets the state, which brings another number');

# A caller that has begun to read the state finishes its first ID while configure() waits.
$caller = $node->session(new_edition($node, 'racing'));
$caller->query_safe('BEGIN; SELECT ' . join q{,}, map { "pg_sequence_last_value('idgen_portable.$_')" } qw(run checkpoint));
my $job = start_job($node, 'migration', 'SELECT idgen_portable.configure(worker_bits => 6)', 'racing');
await_wait($node, 'migration', 'Lock');
$caller->query_safe("$call; COMMIT");
like(finish_job($job), qr/SN004/x, 'configure() sees a first ID that overtakes it');
$caller->quit;

$node->sql('CREATE DATABASE taken');
is($node->sqlstate('CREATE FUNCTION next_snowflake() RETURNS bigint RETURN 1;' . edition_sql(), 'taken'),
    '42723', 'a function of the user\'s is not replaced');
is($node->sql(q{SELECT next_snowflake(), to_regnamespace('idgen_portable')}, 'taken'), '1|', 'and nothing is left behind');

done_testing;
