# A caller is paused before each of its accesses to a sequence, while others draw and the clock moves.
# Then it goes on or is cancelled. The pauses are added to a copy of the file.
use strict;
use warnings;
use lib 'test/t/portable';
use IdgenTest;
use PortableTest;
use Test::More;

my $node = new_server('main', faketime => 1, conf => 'autovacuum = off');
$node->freeze_clock(int $node->clock);
$node->sql('CREATE DATABASE paused');

# Without worker bits, a counter that passes its tick's eight IDs runs straight into the next tick's.
my $with_pauses = edition_sql() =~ s/(nextval|setval|last_value)[(]('[\w.]+')/$1(public.pause($2)/grx;
$node->sql(<<~"SQL", 'paused');
    CREATE SEQUENCE accesses;
    CREATE TABLE drawn (id bigint);
    CREATE FUNCTION pause(sequence regclass) RETURNS regclass LANGUAGE plpgsql AS \$\$ BEGIN
      IF current_setting('application_name') = 'caller' THEN
        IF nextval('public.accesses') = current_setting('test.pause_at')::integer THEN
          PERFORM pg_advisory_xact_lock_shared(1);
        END IF;
      END IF;
      RETURN sequence;
    END \$\$;
    $with_pauses
    SELECT idgen_portable.configure(worker_bits => 0, sequence_bits => 3);
    SQL

my $control = $node->session('paused');
my %session = map { ($_ => $node->session('paused')) } qw(caller second third);
$session{$_}->query_safe("SET application_name = $_") for keys %session;
my $draw  = 'INSERT INTO drawn SELECT next_snowflake()';
my $calls = 0;

# Lets a session draw. Returns when it has finished, or waits for a lock; in that case, true.
sub blocks {
    my ($name) = @_;
    $calls++;
    $session{$name}->query_until(qr/sent/x, "\\echo sent\n$draw AS call_$calls;\n");
    return 't' eq wait_until("$name is done or blocked", sub {
            $control->query_safe(<<~"SQL") });
                SELECT state = 'active' FROM pg_stat_activity WHERE application_name = '$name'
                AND query LIKE '%call_$calls;' AND (state = 'idle' OR pg_blocking_pids(pid) <> '{}')
                SQL
}

# Any role may do this.
sub use_up_tick {
    return $control->query_safe(q{SELECT nextval('idgen_portable.counter')
        FROM idgen_portable.counter, generate_series(last_value % 8, 6)});
}

# How far the clock moves before the call, and during its pause.
my %starts = (
    'in an open tick' => { before => 0,     during => 0.001 },
    'in a new tick'   => { before => 0.001, during => 0.001 },
    'in a new second' => { before => 1,     during => 0.001 },
    'in a new run'    => { before => 1,     during => 1, sql => q{SELECT setval('idgen_portable.run', 0)} });
my %endings = (
    'overtaken in the next tick' => sub { blocks('third') },
    'its tick used up'           => \&use_up_tick,
    'cancelled'                  => sub {
        $control->query_safe(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'caller'});
        $session{caller}->query(q{});
        $session{caller}{stderr} =~ s/.*57014.*//sx;
    });

# False if the call ended before its access number $pause_at.
sub interleave {
    my ($start, $ending, $pause_at) = @_;
    $node->step_clock(1);
    $control->query_safe("$draw; ALTER SEQUENCE accesses RESTART; SELECT pg_advisory_lock(1);" . ($start->{sql} // q{}));
    use_up_tick() if $start->{before};
    $node->step_clock($start->{before});

    $session{caller}->query_safe("SET test.pause_at = $pause_at");
    my $paused = blocks('caller');
    blocks('second');
    $node->step_clock($start->{during});
    $ending->() if $paused;
    $control->query_safe('SELECT pg_advisory_unlock(1)');
    $_->query_safe(q{}) for values %session;
    return $paused;
}

for my $start (reverse sort keys %starts) {
    for my $ending (sort keys %endings) {
        my ($pause_at, $unordered) = (0, 0);
        $control->query_safe('TRUNCATE drawn');
        while (interleave($starts{$start}, $endings{$ending}, ++$pause_at)) {
            $unordered += $control->query_safe("$draw RETURNING (id <= (SELECT max(id) FROM drawn))::integer");
        }
        is( $control->query_safe("SELECT $pause_at > 3, count(*) - count(DISTINCT id), $unordered FROM drawn"),
            't|0|0', "$start, $ending: at none of @{[ $pause_at - 1 ]} pauses does an ID repeat or go back");
    }
}

$_->quit for $control, values %session;
done_testing;
