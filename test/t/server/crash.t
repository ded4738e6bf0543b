# IDs of a transaction that never committed are not issued again after a crash. The SQL-only
# edition must pass this file too, but before PostgreSQL 17 it needs the transaction to commit.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use Test::More;
use Time::HiRes qw(time);

my $node = new_node('main', faketime => 1, conf => <<~'CONF');
    synchronous_commit = off
    wal_writer_delay = 10s
    bgwriter_lru_maxpages = 0
    autovacuum = off
    CONF

my $checkpoint   = is_portable() ? 'idgen_portable.checkpoint' : 'idgen.checkpoint';
my $hint         = is_portable() ? qr/correct\ this/x          : qr/idgen[.]retire_worker/x;
my $needs_commit = is_portable() && $node->sql('SHOW server_version_num') < 170_000;

# $work draws IDs in an open transaction, and returns the highest.
sub survives_crash {
    my ($name, $work) = @_;
    $node->sql('CHECKPOINT');
    stall_wal_writer($node);
    my $session = $node->session;
    $session->query_safe('BEGIN');
    my $highest = $work->($session);
    my $worker  = $session->query_safe("SELECT (snowflake_decode($highest)).worker");
    $session->query_safe('SET LOCAL synchronous_commit = on; COMMIT') if $needs_commit;
    $node->crash;
    $session->quit;

    $node->step_clock(-60);
    $node->start;
    is($node->sql("SELECT to_timestamp(last_value / 1000.0) > snowflake_timestamp($highest) FROM $checkpoint"),
        't', "$name: the checkpoint is beyond the last ID");
    is(status_of($node, 'state, healthy'), 'checkpoint_ahead|f', "$name: the status knows before any call")
      if !is_portable();
    refused($node->error('SELECT next_snowflake()'),
        'SF002', qr/s\ ahead\ of\ the\ clock/x, $hint, "$name: 60 s back, it refuses");

    $node->set_clock($node->clock + 60 - time);
    cmp_ok(next_id($node), '>', $highest, "$name: with the clock right, it issues above them all");
    is($node->sql('SELECT worker FROM idgen.lease'), $worker, "$name: under the same number, with one lease row")
      if !is_portable();
    return;
}

survives_crash('first call ever', sub { $_[0]->query_safe(draw(50_000)) });

# An hour on, the checkpoint from before is no help.
$node->step_clock(3600);
survives_crash('later call', sub { $_[0]->query_safe(draw(50_000)) });

# The second call writes the next window ahead of need, and the third is the first to need it.
$node->freeze_clock($node->clock + 3600);
survives_crash(
    'window written ahead',
    sub {
        my ($session) = @_;
        my $id;
        for my $step (0, 0.6, 0.45) {
            $node->step_clock($step);
            $id = $session->query_safe('SELECT next_snowflake()');
        }
        return $id;
    });

my $before = next_id($node);
$node->stop;
$node->step_clock(-60);
$node->start;
is($node->sqlstate('SELECT next_snowflake()'), 'SF002', 'a clean restart keeps the checkpoint too');
$node->step_clock(60);
cmp_ok(next_id($node), '>', $before, 'and its IDs increase');

done_testing;
