# The PostgreSQL JDBC driver.
use strict;
use warnings;
use lib 'test/t/clients';
use ClientTest qw(client_node for_each_key_type keys_match run_client);
use Test::More;

my @java = qw(jdbc java -XX:-UsePerfData -cp /usr/share/java/postgresql.jar);

# At -1 the driver prepares a statement on the server, and receives binary, from its first use.
my %transfers = (text => 'binaryTransfer=false', binary => 'prepareThreshold=-1');
my %traps     = (
    bigint => "array_element Long\nparameter BIGINT\ncolumn BIGINT\ndefault next_snowflake()\nautoincrement NO\n",
    domain => "array_element PGobject\nparameter DISTINCT\ncolumn DISTINCT\ndefault null\nautoincrement NO\n",
);

my $node = client_node();
for_each_key_type($node, sub {
    my ($type) = @_;
    my $url = "jdbc:postgresql://127.0.0.1:$ENV{PGPORT}/$type?user=$ENV{PGUSER}";
    for my $transfer (sort keys %transfers) {
        $node->sql('TRUNCATE orders', $type);
        keys_match($node, run_client(@java, 'Example.java', "$url&$transfers{$transfer}"),
            { single => 1, array => 3 }, "$type, $transfer");
    }
    is(run_client(@java, 'Traps.java', $url), $traps{$type}, "$type: as the manual says");
});

done_testing();
