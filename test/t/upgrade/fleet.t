# A fleet upgrades one server at a time, under load: first a member, then the registry, then the
# other member. So each release's keeper meets each release's registry.
use strict;
use warnings;
use FleetLoad;
use FleetTest;
use IdgenTest;
use ReleaseTest qw(install_this_tree release_postgres);
use Test::More;

my %bindirs  = map { $_ => release_postgres() } qw(registry early late);
my $registry = new_registry('registry', bindir => $bindirs{registry});
my @members  = map { new_generator($_, $registry, bindir => $bindirs{$_}, ttl => '60s') } qw(early late);
my %workers  = map { $_->name => await_worker($_) } @members;
my $load     = FleetLoad->start(@members);

sub restart {
    my ($member) = @_;
    $member->restart;
    return $workers{ $member->name } = await_worker($member);
}

# Each member renews, which a reload brings on, gives its number back, and claims one.
sub protocol_ok {
    my ($stage) = @_;
    for my $member (@members) {
        my $name   = $member->name;
        my $worker = $workers{$name};
        my $end    = lease_of($registry, $worker, 'valid_until');
        $member->reload;
        $registry->wait_for("SELECT valid_until > '$end' FROM idgen.lease WHERE worker = $worker");
        is(issuing_worker($member), $worker, "$stage: $name renews its lease");

        my $stopped = $registry->sql('SELECT now()');
        $worker = restart($member);
        is($registry->sql("SELECT worker FROM idgen.lease WHERE holder LIKE '$name %' AND token_hash IS NOT NULL AND valid_until > now()"),
            $worker, "$stage: $name gives it back when it stops");
        is(lease_of($registry, $worker, "valid_from > '$stopped'"), 't', "$stage: and claims anew");
    }
    return $load->await_progress;
}

sub update {
    my ($node) = @_;
    return $node->sql('ALTER EXTENSION idgen UPDATE');
}

my ($early, $late) = @members;
$load->await_progress;
install_this_tree($bindirs{early});
restart($early);
update($early);
protocol_ok('old registry');

install_this_tree($bindirs{registry});
$registry->restart;
ok(wait_until('claims are served', sub { $registry->sqlstate(claim_sql()) eq '00000' }), 'the registry serves claims again by itself');
protocol_ok('new library on the registry');
update($registry);
protocol_ok('updated registry');

install_this_tree($bindirs{late});
restart($late);
update($late);
$load->await_progress;
like(is_unique($load, 'no ID is repeated')->{refusals}, qr/\A(?:(?:SF\d{3}|SN006)\ ?)*\z/x, 'and every refusal was a passing one');

done_testing;
