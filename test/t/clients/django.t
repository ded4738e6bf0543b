# Django: migrations, the test runner, dumpdata and loaddata, and inspectdb.
use strict;
use warnings;
use lib 'test/t/clients';
use FrameworkTest;
use Test::More;

FrameworkTest::need_python();
my $app     = FrameworkTest->new(qw(django shop_order shop_invoice));
my @python  = qw(DJANGO_SETTINGS_MODULE=settings python);
my @admin   = (@python, qw(-m django));
my @example = (@python, 'example.py');
$app->page_names('Django', $app->run(@admin, '--version'));

$app->run(@admin, qw(migrate shop 0001));
$app->sql(q{INSERT INTO shop_invoice (note) VALUES ('old')});
unlike($app->run(@admin, qw(makemigrations --name new_tables)), qr/Alter/x, 'the adopted table needs no further change');
$app->run(@admin, 'migrate');
like($app->run(@admin, qw(makemigrations --check --dry-run)), qr/No\ changes/x, 'the migrations match the models');
$app->keys_are_exact('migrated', @example);
is($app->column('shop_line', $_), 'bigint', "the later foreign key $_ is wide") for qw(invoice_id order_id);
like($app->run(@admin, qw(test --verbosity 1)), qr/Found\ 3\ test/x, 'its tests pass in a database of their own');

my $inspected = $app->run(@admin, 'inspectdb');
like($inspected, qr/id\ =\ models[.]BigIntegerField[(]primary_key=True[)]/x, 'inspectdb leaves out the default');

$app->run(@admin, qw(dumpdata --output rows.json));
my $keys = 'SELECT id FROM shop_order UNION ALL SELECT id FROM shop_invoice ORDER BY id';
my $dumped = $app->sql($keys);
$app->sql($app->run(@admin, qw(sqlsequencereset shop)));
ok(!eval { $app->sql(q{SELECT nextval('shop_invoice_id_seq')}) } && $@ =~ /reached\ maximum/x, 'sqlsequencereset does not revive the old sequence');

$app->run(@admin, qw(migrate shop 0001));
is($app->sql(q{INSERT INTO shop_invoice (note) VALUES ('') RETURNING id = lastval()}), 't',
    'the migrations can be reversed');

$app->new_database('loaded');
$app->run(@admin, @{$_}) for ['migrate'], [qw(loaddata rows.json)];
is($app->sql($keys), $dumped, 'loaddata restores every key');
ok(!eval { $app->sql(q{SELECT nextval('shop_invoice_id_seq')}) } && $@ =~ /reached\ maximum/x, 'and does not revive it either');

my $adoption = 'shop/migrations/0003_adopt.py';
my $whole    = $app->edit($adoption, qr/state_operations=.*?^\ {12}\],/msx, q{});
$app->new_database('stateless');
$app->run(@admin, 'migrate');
is($app->column(qw(shop_line invoice_id)), 'integer', 'without state_operations, the next foreign key is narrow');
$app->put($adoption, $whole);

$app->edit('shop/models.py', 'Func(function=', 'Func(models.Value("js53"), function=');
unlink $app->path('shop/migrations/0004_new_tables.py');
$app->edit('shop/migrations/0002_idgen.py', '"idgen")]', q{"idgen"), migrations.RunSQL("SELECT idgen.configure('js53')")]});
$app->new_database('short');
$app->run(@admin, $_) for qw(makemigrations migrate);
$app->layout_is_js53(@example);

done_testing();
