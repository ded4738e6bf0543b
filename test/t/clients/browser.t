# JavaScript rounds an ID that JSON gives as a number. Three cures.
use strict;
use warnings;
use lib 'test/t/clients';
use ClientTest qw(client_node create_orders run_client);
use Test::More;

my $node = client_node();
local @ENV{qw(PGHOST PGPORT PGUSER)} = ($node->host, $node->port, $node->sql('SELECT current_user'));

# For each way to write the ID: whether JavaScript holds what the server wrote, and finds its row.
sub trip {
    my ($database, $layout) = @_;
    create_orders($node, $database, 'snowflake', $layout);
    my %outcomes;
    for my $line (split /\n/x, run_client('node', "PGDATABASE=$database", qw(node browser.js))) {
        my ($way, $held, $found) = split q{ }, $line;
        my $form    = $way eq 'text_form' ? 'snowflake_to_text(id)' : 'id';
        my $written = $node->sql("SELECT $form FROM orders WHERE note = '$way'", $database);
        $outcomes{$way} = ($held eq $written ? 'exact' : 'rounded') . ($found ? ', found' : ', lost');
    }
    return \%outcomes;
}

my $long = trip('long_ids');
is($long->{$_},        'rounded, lost', "$_ gives a number that JavaScript rounds") for qw(to_json jsonb);
is($long->{string},    'exact, found',  'a string cures that');
is($long->{text_form}, 'exact, found',  'so does the text form');

my $short = trip('short_ids', 'js53');
is($short->{$_}, 'exact, found', "and with the js53 layout, $_ is exact") for qw(to_json jsonb);

done_testing();
