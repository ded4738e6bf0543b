# TypeORM: a migration, synchronize, the schema's script, and a test database that is dropped.
use strict;
use warnings;
use lib 'test/t/clients';
use FrameworkTest;
use Test::More;

my $app     = FrameworkTest->new('typeorm');
my @example = qw(node --import tsx example.js);
$app->page_names('TypeORM', $app->module_version('typeorm'));

sub typeorm {
    my ($command) = @_;
    return $app->run(qw(NO_COLOR=1 node --import tsx node_modules/typeorm/cli.js --dataSource source.js), $command);
}

sub nothing_to_synchronize {
    my ($name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return like(typeorm('schema:log'), qr/schema\ is\ up\ to\ date/x, "$name: synchronize finds no difference");
}

my $invoice_key = qr/class\ Invoice\ [{]\K\n.*/x;
my $entities    = $app->edit('entities.ts', $invoice_key, "\n\@PrimaryGeneratedColumn()");
typeorm('schema:sync');
$app->put('entities.ts', $entities);
typeorm('migration:run');
nothing_to_synchronize('migrated');
$app->keys_are_exact('migrated', @example);

$app->edit('entities.ts', $invoice_key, "\n\@PrimaryGeneratedColumn({ type: 'bigint' })");
typeorm('schema:sync');
is($app->column(qw(invoices id)), 'bigint', 'with a generated key in the entity, synchronize drops the default');
$app->put('entities.ts', $entities);

typeorm($_) for qw(schema:drop schema:sync);
$app->keys_are_exact('dropped and synchronized', @example);

$app->edit('entities.ts', q{'next_snowflake()'}, q{"next_snowflake('js53')"});
$app->new_database('short');
$app->sql(join "\n", typeorm('schema:log') =~ /^(.*;)$/gmx);
nothing_to_synchronize('js53, from the script');
$app->layout_is_js53(@example);

done_testing();
