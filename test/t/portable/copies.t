# A copy of a database keeps the layout, goes on above the old IDs, and takes another worker number.
use strict;
use warnings;
use lib 'test/t/portable';
use FleetTest qw(copies_of stop_streaming);
use GeneratorTest;
use IdgenTest;
use List::Util qw(uniq);
use PortableTest;
use PostgreSQL::Test::Utils qw(system_or_bail);
use Test::More;

my $node = new_server('main', faketime => 1);

sub restore {
    my ($origin, $copy, @dump_options) = @_;
    my $dump = $node->basedir . '/dump';
    system_or_bail('pg_dump', '--no-sync', '-Fc', '-f', $dump, '-d', $node->connstr($origin), @dump_options);
    $node->sql("CREATE DATABASE $copy");
    return system_or_bail('pg_restore', '--exit-on-error', '-d', $node->connstr($copy), $dump);
}

sub clone {
    my ($origin, $copy) = @_;
    return $node->sql("CREATE DATABASE $copy TEMPLATE $origin");
}

# With two numbers in all, a copy that left its number to chance would soon meet its origin's.
$node->freeze_clock(int $node->clock);
my $origin = new_edition($node, 'origin', <<~'SQL');
    SELECT idgen_portable.configure('2020-06-01Z', worker_bits => 1);
    CREATE TABLE orders (id snowflake PRIMARY KEY CHECK (snowflake_timestamp(id) <= clock_timestamp()));
    SQL
my $insert = 'INSERT INTO orders DEFAULT VALUES RETURNING id, (snowflake_decode(id)).worker';
my ($id, $worker) = split /[|]/x, $node->sql($insert, $origin);
for my $copy (map { ("restored_$_", "cloned_$_") } 1 .. 3) {
    ($copy =~ /restored/x ? \&restore : \&clone)->($origin, $copy);

    # The clock still shows the tick that the origin has open.
    my $job = start_job($node, $copy, $insert, $copy);
    wait_until('the call waits or ends', sub {
            $job->{run}->pump_nb;
            $job->{stdout} || $node->sql("SELECT 1 FROM pg_stat_activity WHERE datname = '$copy' AND wait_event = 'PgSleep'");
    });
    $node->step_clock(1);
    my ($new_id, $new_worker) = split /[|]/x, finish_job($job);
    ok($new_id > $id && $new_worker == 1 - $worker, "$copy: a higher ID, under the other number");
    ($origin, $id, $worker) = ($copy, $new_id, $new_worker);
}
restore($origin, 'behind');
$node->step_clock(-60);
is($node->sqlstate('SELECT next_snowflake()', 'behind'), 'SF002', 'a restored database refuses a clock that is behind');

$node->set_clock(10);
restore($origin, 'bare', '--no-privileges');
$node->sql(edition_sql(), 'bare');
is(as_role(app => sub { worker_of($node, 'bare') }), 1 - $worker, 'the file mends a restore without privileges');

$node->set_clock(0);
new_edition($node, 'shop', 'SELECT idgen_portable.configure(worker_bits => 20, sequence_bits => 2)');
# PostgreSQL 15.18 cannot promote a standby whose unlogged sequences are newer than its last restartpoint.
as_superuser(sub { $node->sql('CHECKPOINT') });
my $standby = as_superuser(sub { new_standby('standby', $node) });
as_superuser(sub { stop_streaming($standby) });
$worker = worker_of($node, 'shop');
is($standby->sqlstate('SELECT next_snowflake()', 'shop'), '25006', 'a standby refuses');
restore('shop', 'from_standby', '-d', $standby->connstr('shop'));
is($node->sqlstate('SELECT next_snowflake()', 'from_standby'), '00000', 'but can be dumped');
$standby->promote;
isnt(worker_of($standby, 'shop'), $worker, 'once promoted, it has another number than its primary');

$node->restart;
isnt(my $restarted = worker_of($node, 'shop'), $worker, 'a restart, which is how a copy of the files begins, draws anew');
$node->crash;
$node->start;
isnt(worker_of($node, 'shop'), $restarted, 'and so does a crash');
my @numbers = map { worker_of($_, 'shop') } as_superuser(sub { copies_of($node, qw(first second third)) }), $node;
is(scalar(uniq @numbers), 4, 'copies of a stopped server differ from it and from each other');
cmp_ok(scalar(uniq map { $_ % 1024 } @numbers), '>', 1, 'in the low bits too');

# Whether PostgreSQL leaves the sequences unreadable depends on its minor release, so this does it by hand.
my $files = $node->sql(q{SELECT pg_relation_filepath(oid) FROM pg_class WHERE relpersistence = 'u'}, 'shop');
my $highest = next_id($node, 'shop');
$node->stop;
write_file($node->data_dir . "/$_", "\0" x 8192) for split /\n/x, $files;
$node->start;
like($node->error('SELECT next_snowflake()', 'shop'), qr/bad\ magic\ number/x, 'an early promotion can empty the sequences\' pages');
$node->sql(edition_sql(), 'shop');
cmp_ok(as_role(app => sub { next_id($node, 'shop') }), '>', $highest, 'running the file again mends that');

new_edition($node, 'hosted');
as_superuser(sub { $node->sql('REVOKE ALL ON FUNCTION pg_current_wal_lsn, pg_walfile_name, pg_control_system FROM PUBLIC', 'hosted') });
is($node->sqlstate('SELECT next_snowflake()', 'hosted'), '00000', 'IDs flow where the WAL functions are refused');

done_testing;
