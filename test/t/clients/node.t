# node-postgres.
use strict;
use warnings;
use lib 'test/t/clients';
use ClientTest qw(client_node for_each_key_type keys_match run_client);
use Test::More;

my %traps = (
    bigint => "text_array array\nbinary_bigint damaged\n",
    domain => "text_array string\nbinary_bigint damaged\n",
);

my $node = client_node();
for_each_key_type($node, sub {
    my ($type) = @_;
    keys_match($node, run_client(qw(node node example.js)),
        { string => 1, bigint => 1, binary => 1, array => 3 }, $type);
    is(run_client(qw(node node traps.js)), $traps{$type}, "$type: as the manual says");
});

done_testing();
