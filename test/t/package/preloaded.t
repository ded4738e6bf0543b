# idgen needs no preloading, but works with it.
use strict;
use warnings;
use IdgenTest;
use Test::More;

for my $setting (qw(shared_preload_libraries session_preload_libraries)) {
    my $node = new_node($setting, extension => 0, faketime => 1, conf => "$setting = 'idgen'");
    is($node->sql('SHOW idgen.max_clock_wait'), '100ms', "$setting: loaded before it is created");
    $node->sql('CREATE EXTENSION idgen; CREATE TABLE drawn (id snowflake)');

    my $script = write_file($node->basedir . '/draw.sql', 'INSERT INTO drawn SELECT next_snowflakes(100)');
    $node->command_ok([ qw(pgbench --no-vacuum --client=4 --transactions=50 --file), $script ], 'four clients draw');
    is($node->sql('SELECT count(DISTINCT id) FROM drawn'), 20_000, 'distinct IDs');

    $node->crash;
    $node->set_clock(-3600);
    $node->start;
    is($node->sqlstate('SELECT next_snowflake()'), 'SF002', 'after a crash, none with the clock set back');
    $node->set_clock(0);
    is($node->sql('SELECT next_snowflake() > (SELECT max(id) FROM drawn)'), 't', 'and higher ones once it is right');
    $node->stop;
}

done_testing;
