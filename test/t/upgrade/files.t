# The new files are installed, and the server has not been restarted: backends of both releases run
# side by side. The clock stands still, so two counters under one number would repeat at once.
use strict;
use warnings;
use FleetTest;
use IdgenTest;
use List::Util qw(uniq);
use ReleaseTest qw(install_this_tree release_postgres);
use Test::More;

my $bindir   = release_postgres();
my $registry = new_registry('registry');
my %options  = (bindir => $bindir, faketime => 1, preload => 0);
my %nodes    = (
    (map { $_ => new_node($_, %options) } qw(issued loaded updated)),
    member    => new_generator('member', $registry, %options, ttl => '60s'),
    preloaded => new_node('preloaded', %options, preload => 1),
);
$nodes{loaded}->restart;    # CREATE EXTENSION may have set up the shared memory
my %old = map { $_ => $nodes{$_}->session } keys %nodes;
my %ids;

# Calls in the session that has the old library, or in a new one. Returns the SQLSTATE.
sub call {
    my ($name, $age) = @_;
    my $session = $age eq 'old' ? $old{$name} : $nodes{$name}->session;
    my ($id)       = $session->query('SELECT next_snowflake()');
    my ($sqlstate) = $session->query('\echo :SQLSTATE');
    $session->quit if $age ne 'old';
    push @{ $ids{$name} }, $id if length $id;
    return $sqlstate;
}

sub calls {
    my ($name, @ages) = @_;
    return join q{ }, map { call($name, $_) } @ages;
}

await_worker($nodes{member});
$nodes{$_}->freeze_clock for grep { $_ ne 'member' } keys %nodes;    # a registry refuses a late clock
call($_, 'old') for qw(issued updated member preloaded);
$old{loaded}->query_safe(q{SELECT snowflake_timestamp(0, 'default')});
install_this_tree($bindir);

for my $name (qw(issued member)) {
    is(calls($name, qw(new old new old)), 'SN006 00000 SN006 00000', "$name: only the old library goes on");
    like($nodes{$name}->error($_), qr/SN006.*HINT:\s+Restart/sx, "$name: $_ asks for a restart")
      for 'SELECT next_snowflakes(2)', 'SELECT idgen.retire_worker()';
    is($nodes{$name}->sql('SELECT snowflake_timestamp(86400000::bigint << 22)'), '2026-01-02 00:00:00+00', "$name: IDs can still be read");
}
is(calls('loaded', qw(new old new old)), '00000 SN006 00000 SN006', 'if the old library had not issued, only the new one does');
is(calls('preloaded', qw(new old new)), '00000 00000 00000', 'a preloaded library serves new sessions too');

like($nodes{updated}->sqlstate('ALTER EXTENSION idgen UPDATE'), qr/\A(?:00000|SN006)\z/x, 'an early update may have to wait');
like(calls('updated', qw(new old new old)), qr/\ASN006\ \w+\ SN006\ \w+\z/x, 'and does not let the new library in');

# The keeper that follows has the new library.
my $keeper = keeper_of($nodes{member});
$nodes{member}->sql("SELECT pg_terminate_backend($keeper)");
wait_until('the old keeper is gone', sub { keeper_of($nodes{member}) ne $keeper });
is(calls('member', qw(old new)), '00000 SN006', 'the lease outlasts the old keeper');

for my $name (sort keys %nodes) {
    my $node = $nodes{$name};
    $old{$name}->quit;
    $node->set_clock(0);
    $node->restart;
    $node->sql('ALTER EXTENSION idgen UPDATE');
    await_worker($node);
    is(call($name, 'new'), '00000', "$name: the restart ends that");
    is_deeply($ids{$name}, [ sort { $a <=> $b } uniq @{ $ids{$name} } ], "$name: and all IDs have increased");
    $node->stop;
}

done_testing;
