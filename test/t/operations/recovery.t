# Point-in-time recovery repeats no ID of the abandoned history, even with the clock set back into it.
use strict;
use warnings;
use File::Path qw(remove_tree);
use IdgenTest;
use List::Util qw(uniq);
use RoutineTest;
use Test::More;

sub archive_everything {
    my ($node) = @_;
    my $segment = $node->sql(q{SELECT pg_walfile_name(pg_switch_wal())});
    return $node->wait_for("SELECT last_archived_wal >= '$segment' FROM pg_stat_archiver");
}

# Archives where the origin does, as a recovered server must: that is how timelines stay distinct.
sub recover {
    my ($name, $origin, $target) = @_;
    my $node = new_shop($name, start => 0, empty => 1);
    remove_tree($node->data_dir);
    $node->init_from_backup($origin, 'base', has_restoring => 1, standby => 0);
    $node->append_conf('postgresql.conf', <<~"CONF");
        recovery_target_name = '$target'
        recovery_target_timeline = current
        recovery_target_action = promote
        CONF
    $node->start;
    $node->wait_for('SELECT NOT pg_is_in_recovery()');
    my $history = sprintf '%s/%08X.history', $origin->archive_dir,
      hex substr $node->sql('SELECT pg_walfile_name(pg_current_wal_lsn())'), 0, 8;
    wait_until("$history is archived", sub { -e $history });
    return $node;
}

sub draw_at {
    my ($node, $time) = @_;
    $node->freeze_clock($time);
    return split /\n/x, $node->sql('SELECT next_snowflakes(500)');
}

in_both_modes(sub {
        my ($mode, $registry) = @_;
        my $origin = new_shop("${mode}_origin", registry => $registry, init => { has_archiving => 1 });
        $origin->backup('base');
        $origin->sql(q{SELECT pg_create_restore_point('unused')});
        my $kept = place_orders($origin);
        $origin->sql(q{SELECT pg_create_restore_point('used')});
        my $lost    = place_orders($origin);
        my $instant = $origin->clock + 1;
        my @ids     = draw_at($origin, $instant);
        archive_everything($origin);
        wait_until('the true time has caught up', sub { time > $instant + 1 });
        $origin->set_clock(0);

        my @recovered;
        for my $target (qw(used unused used)) {
            my $node = recover("${mode}_" . @recovered, $origin, $target);
            my $name = "$mode, recovery " . push(@recovered, $node) . " to the $target database";
            is($node->sql('SELECT max(id) FROM orders'), $target eq 'used' ? $kept->{high} : q{},
                "$name: later rows are gone");
            guards_checkpoint_ok($name, $node) if @recovered == 1;

            # A registry grants no time in the past, and the checkpoint has just moved on.
            if (!$registry && @recovered > 1) {
                push @ids, draw_at($node, $instant);
                is(scalar uniq(@ids), 500 * @recovered, "$name: an abandoned tick gives other IDs");
                $node->set_clock(0);
            }
            succeeds_ok($name, $lost, $node);
        }
        is(repeats_side_by_side($origin, @recovered), 0, "$mode: no repeat among the four histories");
        $_->stop for $origin, @recovered;
});

done_testing;
