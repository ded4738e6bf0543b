# A slow disk slows calls as it slows commits, and refuses none.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use Test::More;

my $node = new_node('main', start => 0, conf => "fsync = on\nautovacuum = off");
$node->start_with('slow_fdatasync');
$node->sql('CREATE EXTENSION idgen');
my $standby = new_standby('standby', $node, conf => 'fsync = off', faketime => 1);
my $highest = next_id($node);

sub flushes_take {
    my ($milliseconds) = @_;
    return write_file($node->data_dir . '/flush_ms', $milliseconds);
}

# Returns a call that is waiting for its flush.
sub stalled_call {
    my ($milliseconds) = @_;
    $node->await_permit_end;
    flushes_take($milliseconds);
    my $job = start_job($node, 'first', 'SELECT next_snowflake()');
    $node->wait_for(q{SELECT count(*) FILTER (WHERE lower(wait_event) = 'walsync') > 0
                         AND count(*) FILTER (WHERE application_name = 'first' AND wait_event ~* '^wal(sync|write)') > 0
                      FROM pg_stat_activity});
    return $job;
}

sub is_higher {
    my ($id, $name) = @_;
    return fail($name) || diag($id) if $id !~ /\A\d+\z/x;
    cmp_ok($id, '>', $highest, $name);
    $highest = $id;
    return;
}

# Longer than any wait for a lock.
my $first  = stalled_call(6000);
my $second = start_job($node, 'second', 'SELECT next_snowflake()');
flushes_take(0);
my ($one, $other) = sort map { finish_job($_) } $first, $second;
is_higher($one,   'a call sits out a stalled flush');
is_higher($other, 'and so does one behind it');
cmp_ok(status_of($node, 'extract(epoch FROM checkpoint_lead)'), '<', 5, 'one stall does not put the checkpoint further ahead');
$node->stop;
$node->start_with('slow_fdatasync');
is_higher(next_id($node), 'so IDs flow after a restart');

is_higher(finish_job(stalled_call(2000)), 'IDs flow when every flush takes longer than the window');
flushes_take(0);
$node->wait_for(q{SELECT next_snowflake() > 0 AND checkpoint_lead > '3 s' FROM idgen.status});
$node->wait_for_catchup($standby);
$standby->promote;
# However long that took, the checkpoint is now further ahead than the usual window.
$standby->step_clock(status_of($standby, 'extract(epoch FROM checkpoint_lead)') - 3.5);
is_higher(next_id($standby), 'a promoted standby waits for the wider window, and does not blame its clock');

done_testing;
