# A reboot, or a disk image on another machine with the same name, port and path, is a new place.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use List::Util qw(uniq);
use Sys::Hostname qw(hostname);
use Test::More;

my $node = new_node('main', conf => 'idgen.checkpoint_window = 10ms');
$node->sql(q{SELECT idgen.configure('js53')});
my $draw = 'SELECT (snowflake_decode(next_snowflake())).worker';

sub boot {
    my ($id) = @_;
    $node->stop;
    defined $id ? write_file($node->data_dir . '/boot_id', $id) : unlink $node->data_dir . '/boot_id';
    $node->start_with('other_boot');
    return $node->sql($draw);
}

my @numbers = boot('first');
is(boot('first'), $numbers[0], 'a restart keeps the number');
is($node->sql(q{SELECT split_part(holder, '/', 6) FROM idgen.lease}), hostname() . q{:} . $node->port,
    'the holder shows the host and the port');
push @numbers, boot('second'), boot(undef), boot(undef);
is(scalar(uniq @numbers), 4, 'another boot takes another number, and so does each start where the boot ID is hidden');
push @numbers, map { boot("boot $_") } 5 .. 32;
is(scalar(uniq @numbers),                32, 'every number is used before any is used again');
is(alerts_in_log($node, 'worker_reused'), 0,  'with no alert');

$node->stop;
$node->{idgen_clock} = $node->basedir . '/clock';
$node->set_clock(86_400);
$node->start;
my $ahead = $node->sql($draw);
ok((grep { $_ == $ahead } @numbers[ 0 .. 15 ]), 'then one of those comes back that were unused for longest');
$node->set_clock(0);
my $worker = $node->sql('SELECT idgen.retire_worker()');
is($node->sql($draw), $worker, 'after a clock that was a day ahead, IDs flow at once');
is($node->sql(q{SELECT worker FROM idgen.lease WHERE source = 'retired' ORDER BY valid_from}), "$numbers[-1]\n$ahead",
    'only the last two claims are in quarantine');

delete $node->{idgen_clock};
reconfigure($node, 'idgen.worker_id' => $worker);
$node->sql($draw);
my $alerts = alerts_in_log($node, 'worker_reused');
is(boot('later') . q{|} . alerts_in_log($node, 'worker_reused'), "$worker|$alerts", 'a fixed number raises no alert at a reboot');

done_testing;
