# psycopg 3.
use strict;
use warnings;
use lib 'test/t/clients';
use ClientTest qw(client_node for_each_key_type keys_match run_client);
use Test::More;

my %traps = (
    bigint => "text_array list\nbinary_array list\nregistered int\nregistered int\n",
    domain => "text_array str\nbinary_array bytes\nregistered int\nregistered int\n",
);

my $node = client_node();
for_each_key_type($node, sub {
    my ($type) = @_;
    keys_match($node, run_client(qw(psycopg /usr/bin/python3 example.py)),
        { text => 1, binary => 1, array => 3 }, $type);
    is(run_client(qw(psycopg /usr/bin/python3 traps.py)), $traps{$type}, "$type: as the manual says");
});

done_testing();
