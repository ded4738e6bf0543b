# Prisma 7's client, and those of Prisma 6's commands that work with its engine in WebAssembly.
# That engine cannot read a PostgreSQL catalog, so nothing here compares a schema with a database.
use strict;
use warnings;
use lib 'test/t/clients';
use FrameworkTest;
use Test::More;

my $app     = FrameworkTest->new('prisma');
my @example = qw(node --import tsx example.js);
$app->page_names('Prisma Client',  $app->module_version('@prisma/client'));
$app->page_names('Prisma Migrate', $app->module_version('prisma-6'));

sub migrate {
    my @arguments = @_;
    return $app->run(qw(node node_modules/prisma-6/build/index.js migrate), @arguments, qw(--config wasm.config.js));
}

sub script {
    my @range = @_;
    return migrate('diff', @range, '--script') =~ s/\ALoaded\ .*//rx;
}

$app->run(qw(node node_modules/prisma/build/index.js generate --no-hints));

# Prisma 6 demands a URL here, which Prisma 7 forbids.
$app->edit('schema.prisma', '"postgresql"', qq{"postgresql"\nurl = "postgresql://"});
$app->put('before.prisma', $app->content('schema.prisma') =~ s/model\ Invoice\ [{]\K\n.*/\nid Int \@id \@default(autoincrement())/rx);
$app->put('migrations/migration_lock.toml',       qq{provider = "postgresql"\n});
$app->put('migrations/0_extension/migration.sql', $app->content('extension.sql'));
$app->put('migrations/1_tables/migration.sql',    script(qw(--from-empty --to-schema-datamodel before.prisma)));
$app->put('migrations/2_adopt/migration.sql',     $app->content('adopt.sql'));
like(script(qw(--from-schema-datamodel before.prisma --to-schema-datamodel schema.prisma)),
    qr/SET\ DEFAULT\ next_snowflake.*DROP\ DEFAULT/sx, q{Prisma's own migration would drop the new default});

migrate('deploy');
$app->keys_are_exact('migrated', @example);
is($app->column($_, 'id'), 'bigint next_snowflake()', "the key of $_ reads as the model has it") for qw(orders invoices);

# What "migrate reset" does, and "migrate dev" to a shadow database that it is given.
$app->sql('DROP SCHEMA public CASCADE; CREATE SCHEMA public');
migrate('deploy');
$app->keys_are_exact('reset', @example);

$app->edit('schema.prisma', 'next_snowflake()', q{next_snowflake('js53'::text)});
$app->new_database('short');
$app->sql($app->content('extension.sql') . script(qw(--from-empty --to-schema-datamodel schema.prisma)));
is($app->column(qw(orders id)), q{bigint next_snowflake('js53'::text)}, 'js53: the key reads as the model has it');
$app->layout_is_js53(@example);

done_testing();
