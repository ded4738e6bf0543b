# Sequelize: dropping every schema before a test.
use strict;
use warnings;
use lib 'test/t/clients';
use FrameworkTest;
use Test::More;

my $app = FrameworkTest->new('sequelize');
$app->sql('CREATE EXTENSION idgen; CREATE SCHEMA other');
$app->run(qw(node example.js));
is($app->sql(q{SELECT to_regnamespace('other')}), q{}, 'the loop drops the other schemas');
$app->keys_are_exact('synchronized', qw(node example.js));

$app->edit('example.js', qr/^for\ [(]const\ schema.*?^[}]/msx, 'await sequelize.dropAllSchemas();');
like($app->failure(qw(node example.js)), qr/schema\ idgen/x, 'dropAllSchemas() fails');
is($app->column(qw(orders id)), 'bigint next_snowflake()', 'and harms no default');

done_testing();
