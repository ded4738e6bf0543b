# The library refuses to issue through SQL objects of a version that it does not fit.
use strict;
use warnings;
use IdgenTest;
use PackageTest qw(version_of);
use Test::More;

my $node    = new_node('main');
my $version = version_of($ENV{IDGEN_ROOT});
my $first   = $node->sql('SELECT next_snowflake()');
$node->await_permit_end;

sub pretend_version {
    my ($claimed) = @_;
    return $node->sql("UPDATE pg_extension SET extversion = '$claimed' WHERE extname = 'idgen'");
}

for my $other ('0.0.1', '99.0.0') {
    pretend_version($other);
    my $error = $node->error('SELECT next_snowflake()');
    like($error, qr/\AERROR:\s+SN006:/x, "objects of version $other are refused");
    like($error, qr/\Q$_\E/x, "the message names $_") for $other, $version;
    like($error, qr/^HINT:.*ALTER\ EXTENSION/mx, 'and the way out');
}

pretend_version($version);
is($node->sql("SELECT next_snowflake() > $first"), 't', 'service returns once they fit');

done_testing;
