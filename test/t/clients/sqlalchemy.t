# SQLAlchemy and Alembic: migrations, autogenerate and create_all().
use strict;
use warnings;
use lib 'test/t/clients';
use FrameworkTest;
use Test::More;

FrameworkTest::need_python();
my $app        = FrameworkTest->new('sqlalchemy');
my @alembic    = qw(python -m alembic);
my @example    = qw(python example.py);
my @create_all = (qw(python -c), 'from models import *; Base.metadata.drop_all(engine); Base.metadata.create_all(engine)');
$app->page_names('SQLAlchemy', $app->run(qw(python -c), 'import sqlalchemy; print(sqlalchemy.__version__)'));
$app->page_names('Alembic',    $app->run(@alembic, '--version'));

sub models_match {
    my ($name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return like($app->run(@alembic, 'check'), qr/No\ new\ upgrade/x, "$name: Alembic finds no difference");
}

$app->run(@alembic, qw(upgrade head));
$app->run(@alembic, qw(revision --autogenerate));
$app->run(@alembic, qw(upgrade head));
models_match('migrated');
$app->keys_are_exact('migrated', @example);

my $filtered = $app->edit('migrations/env.py', ', include_name=include_name', q{});
like($app->failure(@alembic, 'check'), qr/remove_table.*schema='idgen'/sx,
    'without the filter, it proposes to drop the tables of idgen');
$app->put('migrations/env.py', $filtered);

$app->run(@alembic, qw(downgrade 0001));
is($app->sql(q{INSERT INTO invoices (note) VALUES ('') RETURNING id = lastval()}), 't', 'the migrations can be reversed');

$app->new_database('created');
$app->run(@create_all) for 1 .. 2;
$app->keys_are_exact('from create_all()', @example);

$app->edit('models.py', 'next_snowflake()', q{next_snowflake('js53'::text)});
$app->new_database('short');
$app->run(@create_all);
$app->run(@alembic, qw(stamp head));
models_match('js53');
$app->layout_is_js53(@example);

done_testing();
