# The library writes its relations' pages itself, so it must be sure what they are. It also shares
# the backend's relcache callbacks with other extensions.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use PostgreSQL::Test::Utils qw(run_command slurp_file system_or_bail);
use Test::More;

my $node = new_node('main', conf => "ignore_checksum_failure = on\nidgen.checkpoint_window = '100ms'");
my $call = 'SELECT next_snowflake()';
next_id($node);
$node->await_permit_end;

for my $case (
    [ checkpoint    => 'TABLE',    'AS SELECT 1::bigint AS last_value' ],
    [ seal_shape    => 'VIEW',     'AS SELECT 1' ],
    [ lease         => 'VIEW',     'AS TABLE idgen.aside' ],
    [ stored_layout => 'SEQUENCE', q{} ])
{
    my ($name, $kind, $definition) = @{$case};
    $node->sql("ALTER TABLE idgen.$name RENAME TO aside; CREATE $kind idgen.$name $definition");
    like($node->error($call), qr/SN005:.*idgen[.]$name\ is\ missing,\ or\ is\ not\ a/sx, "a $kind in the place of $name");
    is(status_of($node, 'state'), 'state_damaged', 'which the status shows');
    $node->sql("DROP $kind idgen.$name; ALTER TABLE idgen.aside RENAME TO $name");
}

my $file = $node->data_dir . q{/} . $node->sql(q{SELECT pg_relation_filepath('idgen.spare_checkpoint')});
$node->stop;
my $page    = slurp_file($file);
my $foreign = substr($page, 0, -8) . pack 'Lx4', 0x1718;
write_file($file, $foreign);
$node->start;
like($node->error($call), qr/SN005:.*spare_checkpoint\ has\ lost\ its\ value/sx, 'a page with another magic number');
$node->stop;
ok(slurp_file($file) eq $foreign, 'is not written');
write_file($file, $page);
$node->start;
is($node->sqlstate($call), '00000', 'service returns with the page');

new_database($node, 'spare');
$node->sql(q{SELECT setval('idgen.spare_checkpoint', 1e12::bigint)}, 'spare');
is($node->sqlstate(q{SELECT idgen.configure('twitter')}, 'spare'), 'SN004', 'the spare checkpoint alone counts as use');

# Some builds of PostgreSQL name a header that this machine lacks, as the Makefile explains.
my $build = PostgreSQL::Test::Utils::tempdir();
write_file("$build/xlocale.h", "#include <locale.h>\n");
my @headers = map { "-I$_" } 'src', split /\n/x, (run_command([qw(pg_config --includedir-server --includedir)]))[0];
system_or_bail(qw(g++ -std=c++20 -w -shared -fPIC -idirafter), $build, @headers, '-o', "$build/other.so", 'test/lib/relcache_user.cpp');
$node->sql("CREATE FUNCTION take_relcache_callback() RETURNS boolean AS '$build/other.so' LANGUAGE c");

# How many the other extension gets before its backend ends.
sub callbacks_left_after {
    my ($sql) = @_;
    my (undef, $output, $error) = $node->psql('postgres',
        "DO 'BEGIN PERFORM ARRAY[1] = ARRAY[2]; $sql END';" . "SELECT take_relcache_callback();\n" x 11);
    like($error, qr/out\ of\ relcache_callback_list\ slots/x, 'the callbacks run out');
    return scalar(() = $output =~ /t/gx);
}
is( callbacks_left_after(<<~'SQL'), callbacks_left_after(q{}) - 1, 'idgen takes one of them');
    PERFORM snowflake_timestamp(next_snowflake()), next_snowflake(idgen.layout()), next_snowflakes(2),
      idgen.configure(idgen.layout()), idgen.retire_worker() FROM idgen.status;
    SQL

done_testing;
