# Django: a model, its migration there and back, a bulk insert, and inspectdb.
use strict;
use warnings;
use lib 'test/t/clients';
use ClientTest qw(client_node for_each_key_type keys_match run_client);
use Test::More;

my @python = qw(django DJANGO_SETTINGS_MODULE=settings /usr/bin/python3);
my @admin  = (@python, qw(-m django));
my %traps  = (
    bigint => "array list\ncast_array list\ninspected NotNullViolation\n",
    domain => "array str\ncast_array list\ninspected NotNullViolation\n",
);

my $node = client_node();
for_each_key_type($node, sub {
    my ($type) = @_;
    run_client(@admin, 'migrate');
    like(run_client(@admin, qw(makemigrations --check --dry-run)),
        qr/No\ changes/x, "$type: the migrations match the models");
    keys_match($node, run_client(@python, 'example.py'),
        { migrated => 1, migrated_bulk => 3, existing => 1, existing_bulk => 3, referenced => 1 },
        $type, '(TABLE shop_invoice UNION ALL TABLE orders) both_tables');
    like(run_client(@admin, qw(inspectdb orders)),
        qr/id\ =\ models[.]BigIntegerField[(]primary_key=True[)]/x, "$type: inspectdb sees a bigint");
    is(run_client(@python, 'traps.py'), $traps{$type}, "$type: as the manual says");

    $node->sql(run_client(@admin, qw(sqlsequencereset shop)), $type);
    run_client(@admin, qw(migrate shop 0001));
    is($node->sql(q{INSERT INTO shop_invoice (note) VALUES ('') RETURNING id = lastval()}, $type),
        't', "$type: the sequence can be reset, and the migration reversed");
});

done_testing();
