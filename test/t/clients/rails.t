# Active Record: migrations, both formats of the schema file, the test database, and fixtures.
use strict;
use warnings;
use lib 'test/t/clients';
use FrameworkTest;
use Test::More;

my $app = FrameworkTest->new('rails');
$app->page_names('Active Record', $app->run(qw(ruby -ractive_record/version -e), 'puts ActiveRecord.version'));

# pg_dump puts a random word in each dump.
sub structure {
    return $app->content('db/structure.sql') =~ s/^\\(?:un)?restrict\ .*//gmrx;
}

$app->run(qw(rake db:migrate VERSION=1));
$app->sql(q{INSERT INTO invoices (note) VALUES ('old')});
$app->run(qw(rake db:migrate));
$app->keys_are_exact('migrated', qw(rake example));
is($app->column(qw(lines invoice_id)), 'bigint', 'the foreign key was widened too');

my $schema = $app->content('db/schema.rb');

$app->run(qw(rake db:test:prepare));
$app->use_database('shop_test');
is($app->column(qw(baskets id)), 'bigint', 'schema.rb loses the default of the domain');
is($app->column(qw(carts id)), 'bigint next_snowflake()', 'but not one that the column has itself');
$app->run(qw(rake db:schema:dump SCHEMA=db/again.rb));
my $domain_tables = qr/^.*"(?:baskets|carts)".*$/mx;
is($app->content('db/again.rb') =~ s/$domain_tables//grx, $schema =~ s/$domain_tables//grx,
    'the test database dumps the same schema.rb');
$app->keys_are_exact('from schema.rb', qw(rake example));

$app->use_database('shop');
like($app->failure(qw(rake db:schema:load)), qr/schema\ "idgen"\ already\ exists/x, 'schema.rb needs a new database');
$app->run(qw(rake db:schema:dump SCHEMA_FORMAT=sql));
my $structure = structure();
$app->use_database('structure');
$app->run(qw(rake db:create db:schema:load db:schema:dump SCHEMA_FORMAT=sql));
is(structure(), $structure, 'a database that loads structure.sql dumps the same');
$app->keys_are_exact('from structure.sql', qw(rake example));

$app->use_database('shop');
$app->run(qw(rake db:fixtures:load));
is($app->sql('SELECT id FROM invoices'), '129000000000000001', 'fixtures load');
ok(!eval { $app->sql(q{SELECT nextval('invoices_id_seq')}) } && $@ =~ /reached\ maximum/x, 'and do not revive the old sequence');
$app->run(qw(rake db:migrate VERSION=1));
is($app->sql('INSERT INTO invoices DEFAULT VALUES RETURNING id = lastval()'), 't', 'the migrations can be reversed');

$app->put('db/schema.rb', $schema =~ s/next_snowflake[(][)]/next_snowflake('js53'::text)/grx);
$app->run(qw(rake db:reset db:schema:dump));
like($app->content('db/schema.rb'), qr/"orders".*next_snowflake[(]'js53'::text[)]/x, 'js53: schema.rb keeps it');
$app->layout_is_js53(qw(rake example));

done_testing();
