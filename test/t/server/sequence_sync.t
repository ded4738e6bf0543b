# What PostgreSQL 19 has added: subscriptions to sequences, and property graphs.
use strict;
use warnings;
use IdgenTest;
use Test::More;

my $subscriber = new_node('subscriber');
plan skip_all => 'this needs PostgreSQL 19' if $subscriber->sql('SHOW server_version_num') < 190_000;

my $publisher = new_node('publisher');
$_->sql('CREATE SEQUENCE tickets') for $publisher, $subscriber;
$publisher->sql(<<~'SQL');
    SELECT idgen.configure('js53');
    SELECT next_snowflake(), setval('tickets', 7), setval('idgen.checkpoint', 4e12::bigint);
    CREATE PUBLICATION everything FOR ALL SEQUENCES;
    SQL
my $id     = $subscriber->sql('SELECT next_snowflake()');
my $source = $publisher->connstr('postgres') =~ s/'//grx;

for my $command ("CREATE SUBSCRIPTION everything CONNECTION '$source' PUBLICATION everything",
    map { "ALTER SUBSCRIPTION everything REFRESH $_" } qw(PUBLICATION SEQUENCES))
{
    $subscriber->sql($command);
    $subscriber->wait_for(q{SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel});
    $subscriber->restart;
    is($subscriber->sql("SELECT next_snowflake() > $id, last_value FROM tickets"), 't|7', 'IDs go on after ' . $command =~ s/\ CONN.*//rx);
}

$subscriber->sql('CREATE TABLE people (id serial PRIMARY KEY); CREATE PROPERTY GRAPH friends VERTEX TABLES (people)');
is($subscriber->sql('SELECT state FROM idgen.adoptable'), 'blocked', 'a property graph on a narrow key is found beforehand');

done_testing;
