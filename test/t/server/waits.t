# Every wait shows in pg_stat_activity, is bounded, and can be broken off without harm to others.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use Test::More;

my $node   = new_node('main', faketime => 1, conf => 'fsync = on');
my %ending = (cancel => '57014', terminate => '57P01');
$node->freeze_clock(int $node->clock);
my $highest = next_id($node);

sub others_go_on {
    my ($name) = @_;
    my $id = next_id($node);
    cmp_ok($id, '>', $highest, "$name: others go on");
    $highest = $id;
    return;
}

sub break_off_waits {
    my ($name) = @_;
    for my $how (sort keys %ending) {
        my $job = start_job($node, $how, 'SELECT next_snowflake()');
        await_wait($node, $how);
        $node->sql("SELECT pg_${how}_backend(pid) FROM pg_stat_activity WHERE application_name = '$how'");
        like(finish_job($job), qr/$ending{$how}/x, "$name: $how");
    }
    return;
}

$node->step_clock(-0.05);
break_off_waits('clock behind');
$node->step_clock(0.05);
others_go_on('clock behind');

$node->sql(draw(4094));
break_off_waits('tick used up');
refused($node->error('SELECT next_snowflake()'),
    'SF003', qr/no\ ID\ left/x, qr/clock\ runs/x, 'a clock that stands still ends the wait with an error');
$node->step_clock(0.001);
others_go_on('tick used up');

$node->restart;
break_off_waits('checkpoint ahead');
$node->step_clock(1);
others_go_on('checkpoint ahead');

my $holder = $node->session;
$holder->query_safe('BEGIN; ALTER SEQUENCE idgen.checkpoint CACHE 1');
$node->step_clock(0.5);
others_go_on('checkpoint locked, within its window');
$node->step_clock(2);
break_off_waits('checkpoint locked');
refused($node->error('SELECT next_snowflake()'),
    'SF004', qr/idgen[.]checkpoint\ is\ locked/x, qr/pg_locks/x, 'a lock that stays ends the wait with an error');
$holder->query_safe('ROLLBACK');
others_go_on('checkpoint locked');

# DROP EXTENSION locks the objects one by one, and here waits for a reader of one, such as a dump.
for my $object (qw(lease checkpoint)) {
    $holder->query_safe("BEGIN; SELECT FROM idgen.$object");
    my $drop = start_job($node, 'drop', 'DROP EXTENSION idgen');
    await_wait($node, 'drop', 'Lock');
    $node->step_clock(2);
    like($node->sqlstate(q{SET lock_timeout = '1ms'; SELECT next_snowflake()}),
        qr/\A(?:00000|SF004)\z/x, "DROP EXTENSION waits for $object: a caller does not queue behind it");
    $node->sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'drop'});
    finish_job($drop);
    $holder->query_safe('ROLLBACK');
    others_go_on("DROP EXTENSION waited for $object");
}
$holder->quit;

# A session whose every flush takes ten times its window is nearly always moving the checkpoint.
my $slow_disk = q{SET commit_siblings = 0; SET commit_delay = 100000; SET idgen.checkpoint_window = '10ms';};
$node->set_clock($node->clock + 2 - time);
is($node->sqlstate("$slow_disk SET statement_timeout = '60s'; SELECT next_snowflake()"),
    '00000', 'a disk that is slower than the window still yields an ID');

new_database($node, 'long_history');
is($node->sqlstate(<<~'SQL', 'long_history'), '00000', 'so does a lease table that takes longer to read');
    INSERT INTO idgen.lease (worker, source, holder, valid_from)
    SELECT 0, 'local', 'ancestor', '2026-01-01' FROM generate_series(1, 200000);
    SET idgen.checkpoint_window = '10ms';
    SET statement_timeout = '60s';
    SELECT next_snowflake();
    SQL

for my $how (sort keys %ending) {
    my $job = start_job($node, $how, $slow_disk . draw(2_000_000_000));
    $node->wait_for("SELECT pg_${how}_backend(pid) FROM pg_locks WHERE locktype = 'advisory'");
    like(finish_job($job), qr/$ending{$how}/x, "moving the checkpoint: $how");
    $node->step_clock(2);
    others_go_on("moving the checkpoint, after $how");
}

my $stream = start_job($node, 'stream', 'SELECT count(*) FROM (SELECT next_snowflakes(1e12::bigint)) AS ids');
$node->wait_for(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity
                  WHERE application_name = 'stream' AND query ~ 'next_snowflakes'
                    AND clock_timestamp() > query_start + interval '100 ms'});
like(finish_job($stream), qr/57014/x, 'a huge batch can be cancelled');

done_testing;
