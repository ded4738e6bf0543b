# Drizzle: generate and migrate, push, pull and export.
use strict;
use warnings;
use lib 'test/t/clients';
use FrameworkTest;
use Test::More;

my $app     = FrameworkTest->new('drizzle');
my @kit     = qw(node node_modules/drizzle-kit/bin.cjs);
my @example = qw(node example.js);
$app->page_names('Drizzle ORM', $app->module_version('drizzle-orm'));
$app->page_names('Drizzle Kit', $app->module_version('drizzle-kit'));

sub nothing_to_push {
    my ($name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return like($app->run(@kit, qw(push --verbose)), qr/No\ changes\ detected/x, "$name: push finds no difference");
}

# One migration for each step that the page describes.
my $schema = $app->content('schema.js');
$app->put('schema.js', $app->content('before.js'));
$app->run(@kit, qw(generate --name before));
$app->run(@kit, qw(generate --custom --name extension));
$app->put('drizzle/0001_extension.sql', $app->content('extension.sql'));
$app->put('schema.js', $schema =~ s/^export\ const\ orders.*?^[}][)];//msrx);
$app->run(@kit, qw(generate --name adopt));
$app->put('drizzle/0002_adopt.sql', $app->content('adopt.sql'));
$app->put('schema.js', $schema);
$app->run(@kit, qw(generate --name orders));
$app->run(@kit, 'migrate');
nothing_to_push('migrated');
$app->keys_are_exact('migrated', @example);

$app->run(@kit, qw(pull --dialect postgresql --url postgresql:// --out pulled));
my @pulled = qw(node --import tsx example.js ./pulled/schema.ts);
like($app->run(@pulled), qr/^lost\ /mx, 'with the schema that pull writes, rows are not found by their keys');
$app->edit('pulled/schema.ts', 'mode: "number"', 'mode: "bigint"');
$app->keys_are_exact('pulled and mended', @pulled);

$app->new_database('exported');
$app->sql($app->content('extension.sql') . $app->run(@kit, 'export'));
$app->keys_are_exact('from export', @example);

$app->edit('schema.js', 'next_snowflake()', q{next_snowflake('js53'::text)});
$app->new_database('short');
$app->sql($app->content('extension.sql'));
$app->run(@kit, 'push');
nothing_to_push('js53');
$app->layout_is_js53(@example);

done_testing();
