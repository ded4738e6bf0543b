# pg_upgrade to the major version of PG_CONFIG_NEXT, by copy and by link.
use strict;
use warnings;
use Cwd qw(getcwd);
use IdgenTest;
use PostgreSQL::Test::Utils qw(run_command slurp_file);
use RoutineTest;
use Test::More;

plan skip_all => 'needs a later major version in PG_CONFIG_NEXT' if !$ENV{IDGEN_NEXT_BINDIR};

# Newer minor releases give every column this option. An older release of the later major version
# rejects it, and so can upgrade no table at all.
sub releases_clash {
    my $probe = new_node('probe', extension => 0);
    $probe->sql('CREATE TABLE plain (n integer)');
    my ($schema) = run_command([ "$ENV{IDGEN_NEXT_BINDIR}/pg_dump", '--dbname', $probe->connstr('postgres') ]);
    $probe->stop;
    return $schema =~ /SET\ [(]pg_attver=/x;
}

plan skip_all => 'PG_CONFIG_NEXT was released before PG_CONFIG, and cannot upgrade its tables' if releases_clash();

sub upgrade {
    my ($old, $new, $method) = @_;
    my $home = getcwd();
    chdir PostgreSQL::Test::Utils::tempdir() or die "chdir: $!\n";
    my @places = ('--socketdir', $new->host,
        '--old-bindir', $ENV{IDGEN_BINDIR},      '--old-datadir', $old->data_dir, '--old-port', $old->port,
        '--new-bindir', $ENV{IDGEN_NEXT_BINDIR}, '--new-datadir', $new->data_dir, '--new-port', $new->port);
    if (!eval { run_tool($new, 'pg_upgrade', '--no-sync', $method eq 'link' ? '--link' : (), @places); 1 }) {
        my @logs = glob $new->data_dir . '/pg_upgrade_output.d/*/log/*.log';
        die join("\n", $@, grep { /ERROR|FATAL|Command\ was/x } map { split /\n/x, slurp_file($_) } @logs), "\n";
    }
    chdir $home or die "chdir: $!\n";
    return;
}

sub check_upgrade {
    my ($mode, $registry, $method) = @_;
    my $name    = "$mode, by $method";
    my %options = (registry => $registry, init => { extra => [qw(--data-checksums --locale=C)] },
        conf => $method eq 'link' ? "shared_preload_libraries = 'idgen'" : q{});
    my $old = new_shop("${mode}_${method}_old", %options);
    my $new = new_shop("${mode}_${method}_new", %options, bindir => $ENV{IDGEN_NEXT_BINDIR}, start => 0, empty => 1);

    # The claim of a transaction that rolled back is a frozen row, with a number of the old cluster.
    $old->sql('BEGIN; SELECT idgen.retire_worker(); ROLLBACK');
    my $orders = place_orders($old);
    my $state  = 'SELECT * FROM idgen.lease ORDER BY 1, 2; SELECT last_value FROM idgen.checkpoint';
    my $before = $old->sql($state);
    $old->stop;
    upgrade($old, $new, $method);

    $new->start;
    is($new->sql($state), $before, "$name: leases and checkpoint are kept");
    is($new->sqlstate(q{UPDATE idgen.stored_layout SET layout = 'twitter'}), 'SN004', "$name: and the guard");
    guards_checkpoint_ok($name, $new);
    my $check = $registry ? \&continues_ok : \&succeeds_ok;
    $check->($name, $orders, $new);
    $new->sql('TRUNCATE idgen.stored_layout');
    ok(has_shop_layout($new), "$name: the comment still holds the layout");
    if ($method eq 'copy') {
        $old->start;
        is(repeats_side_by_side($old, $new), 0, "$name: no repeat beside the old cluster");
        $old->stop;
    }
    return $new->stop;
}

in_both_modes(sub { check_upgrade(@_, 'copy'); check_upgrade(@_, 'link') });

done_testing;
