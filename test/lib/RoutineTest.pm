package RoutineTest;

# A small application with a layout of its own, and the checks that a copy of it must pass.
use strict;
use warnings;
use parent 'Exporter';

use Carp qw(croak);
use FleetTest;
use IdgenTest;
use List::Util qw(max uniq);
use PostgreSQL::Test::Utils qw(run_log);
use Test::More;
use Time::HiRes ();

## no critic (ProhibitAutomaticExportation)
our @EXPORT = qw(shop_layout shop_schema new_shop in_both_modes open_shop
  place_orders has_shop_layout checkpoint_of continues_ok succeeds_ok guards_checkpoint_ok
  repeats_side_by_side run_tool new_replica);
## use critic

my $BITS_BELOW_TIME = 22;
my $WINDOW          = is_portable() ? 0.5 : 0.2;    # two of them pass a checkpoint

# Its IDs lie far above the default layout's, so that a lost layout also shows as a lower ID.
sub shop_layout { return 'epoch=2020-06-01 worker_bits=11 sequence_bits=11' }

# The same for the SQL-only edition.
my $SHOP_SETTINGS = q{timestamptz '2020-06-01Z', 41, 11, 11};

# The check fails under the default layout, so a restore must have the layout before the rows.
sub shop_schema {
    return <<~'SQL';
        CREATE TABLE orders (
          id snowflake PRIMARY KEY,
          placed_at timestamptz DEFAULT now() CHECK (snowflake_timestamp(id) < placed_at + '1 day'));
        SQL
}

sub open_shop {
    my ($node, $database) = @_;
    my $configure = is_portable() ? "idgen_portable.configure($SHOP_SETTINGS)" : "idgen.configure('@{[shop_layout()]}')";
    $node->sql(create_idgen() . "SELECT $configure;" . shop_schema(), $database);
    return;
}

# A node with a fake clock that has issued no ID. Takes new_node's options, registry => $node, and
# empty => 1 for no extension and no table.
sub new_shop {
    my ($name, %options) = @_;
    my $conf = "idgen.checkpoint_window = '${WINDOW}s'\n" . ($options{conf} // q{});
    $conf .= sprintf "\nidgen.registry = '%s'", registry_string($options{registry}) if $options{registry};
    my $node = new_node($name, faketime => 1, %options, extension => 0, conf => $conf);
    open_shop($node) if !$options{empty};
    return $node;
}

sub new_replica {
    my ($name, $primary, %options) = @_;
    my $standby = new_standby($name, $primary, faketime => 1, %options);
    $primary->wait_for_catchup($standby);
    return $standby;
}

# Calls $scenario->($mode, $registry) without a registry and with one.
sub in_both_modes {
    my ($scenario) = @_;
    $scenario->('local', undef);
    return if is_portable();
    my $registry = new_registry('the_registry', layout => shop_layout());
    $scenario->('registry', $registry);
    return;
}

# Inserts rows, and returns a hash of their lowest and highest ID and the last one's worker.
sub place_orders {
    my ($node, $database) = @_;
    my %orders;
    @orders{qw(low high worker)} = split /[|]/x, $node->sql(<<~'SQL', $database);
        WITH placed AS (INSERT INTO orders SELECT FROM generate_series(1, 100) RETURNING id)
        SELECT min(id), max(id), (snowflake_decode(max(id))).worker FROM placed
        SQL
    return \%orders;
}

sub has_shop_layout {
    my ($node, $database) = @_;
    my $test = is_portable()
      ? "(epoch, time_bits, worker_bits, sequence_bits) = ($SHOP_SETTINGS) FROM idgen_portable.settings"
      : "idgen.layout() = '@{[shop_layout()]}'";
    return $node->sql("SELECT $test", $database) eq 't';
}

sub checkpoint_of {
    my ($node, $database) = @_;
    my $schema = is_portable() ? 'idgen_portable' : 'idgen';
    return $node->sql("SELECT last_value FROM $schema.checkpoint", $database);
}

# The database has the layout, and issues above the orders $before. Returns its own.
sub continues_ok {
    my ($name, $before, $node, $database) = @_;
    ok(has_shop_layout($node, $database), "$name: the layout is kept");
    my $after = place_orders($node, $database);
    cmp_ok($after->{low}, '>', $before->{high}, "$name: new IDs lie above the old");
    return $after;
}

# The same, under another number. Not for a number that was given back to a registry.
sub succeeds_ok {
    my ($name, $before, @place) = @_;
    my $after = continues_ok($name, $before, @place);
    isnt($after->{worker}, $before->{worker}, "$name: under another number");
    return $after;
}

# With a true clock new IDs lie above the old anyway. This shows that the checkpoint sees to it.
sub guards_checkpoint_ok {
    my ($name, $node, $database) = @_;
    $node->set_clock(-3600);
    like($node->sqlstate('SELECT next_snowflake()', $database),
        qr/\ASF00[27]\z/x, "$name: a clock that is behind is refused");
    $node->set_clock(0);
    await_worker($node, $database);
    return;
}

# Stops all clocks on the same ticks and draws from each node, so that a shared number would give
# the very same IDs. Returns how many were repeated.
sub repeats_side_by_side {
    my (@nodes) = @_;
    await_worker($_) for @nodes;
    my $start = max(map { $_->clock } @nodes) + 2 * $WINDOW;
    my $batch = is_portable() ? 'next_snowflake() FROM generate_series(1, 500)' : 'next_snowflakes(500)';
    my @ids;
    for my $time ($start, $start + 0.001) {
        $_->freeze_clock($time) for @nodes;
        push @ids, map { split /\n/x, $_->sql("SELECT $batch") } @nodes;
    }
    wait_until('the true time has caught up', sub { Time::HiRes::time() > $start + 0.002 });
    $_->set_clock(0) for @nodes;
    croak 'the nodes drew in different ticks' if uniq(map { $_ >> $BITS_BELOW_TIME } @ids) != 2;
    return @ids - uniq @ids;
}

# Runs one of the node's own client programs against it, and dies if that fails.
sub run_tool {
    my ($node, $program, @arguments) = @_;
    local @ENV{qw(PGHOST PGPORT)} = ($node->host, $node->port);
    my $errors;
    run_log([ $node->installed_command($program), @arguments ], '2>', \$errors)
      or croak "$program @arguments: $errors";
    return $errors;
}

1;
