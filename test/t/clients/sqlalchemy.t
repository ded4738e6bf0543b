# SQLAlchemy and Alembic: a model, its migration, a bulk insert, and reflection.
use strict;
use warnings;
use lib 'test/t/clients';
use ClientTest qw(client_node for_each_key_type keys_match run_client);
use Test::More;

my @python = qw(sqlalchemy /usr/bin/python3);
my %traps  = (
    bigint => "differences 0\narray int\nid BIGINT\nids ARRAY\n",
    domain => "differences 0\narray str\nid BIGINT\nids BIGINT\n",
);

my $node = client_node();
for_each_key_type($node, sub {
    my ($type) = @_;
    run_client(@python, qw(-m alembic upgrade head));
    keys_match($node, run_client(@python, 'example.py'), { model => 1, bulk => 3, reflected => 1 },
        $type, '(TABLE invoices UNION ALL TABLE orders) both_tables');
    is(run_client(@python, 'traps.py'), $traps{$type}, "$type: as the manual says");
});

done_testing();
