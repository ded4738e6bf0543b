# The manual's recipe for tokens keeps the key secret, whatever the default privileges are.
use strict;
use warnings;
use IdgenTest;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my ($recipe) = slurp_file('docs/queries.md') =~ /^```sql\n(BEGIN;\nCREATE\ TABLE\ token_keys.*?)^```/msx;
my $node = new_node('main');
$node->sql(<<~"SQL");
    CREATE ROLE app;
    ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app, PUBLIC;
    ALTER DEFAULT PRIVILEGES GRANT ALL ON FUNCTIONS TO app;
    CREATE TABLE orders (id bigint);
    $recipe
    SQL

is($node->sqlstate("SET ROLE app; $_"), '42501', "another role is refused $_")
  for 'TABLE token_keys', 'TRUNCATE token_keys', 'SELECT order_token(1)', q{SELECT order_id('x')};
is($node->sqlstate('SET ROLE shop; TABLE token_keys'),          '42501', 'the application cannot read the key');
is($node->sql('SET ROLE shop; SELECT order_id(order_token(7))'), 7,       'but can use it');

done_testing;
