# idgen.backdate() gives old rows IDs of their time that nothing else has.
use strict;
use warnings;
use FleetTest;
use GeneratorTest;
use IdgenTest;
use Test::More;

my $node = new_node('main');
my $day  = q{timestamptz '2026-02-01Z'};
$node->sql('CREATE ROLE plain; CREATE TABLE orders (id bigint PRIMARY KEY DEFAULT next_snowflake(), made timestamptz)');

sub import_sql {
    my ($table, $time, $rows) = @_;
    return "INSERT INTO $table SELECT idgen.backdate('$table', 'id', t), t FROM (SELECT $time FROM generate_series(1, $rows) AS n) AS old (t);";
}

sub lateness {
    my ($table, $database) = @_;
    return $node->sql(<<~"SQL", $database);
        SELECT count(*), min(snowflake_timestamp(id) - made), max(snowflake_timestamp(id) - made) FROM $table WHERE made IS NOT NULL
        SQL
}

like($node->error(import_sql('orders', q{date '2019-01-01'}, 1)), qr/22008:.*too\ early.*HINT:.*epoch/sx, 'a time before the layout');
is($node->sqlstate(q{BEGIN; SELECT idgen.configure('twitter')}), '00000', 'leaves the layout open');
like($node->error(import_sql('orders', $_->[0], 1)), $_->[1], "$_->[0] is refused") for (
    [ q{timestamptz '2026-01-01 00:30Z'}, qr/too\ early/x ],
    [ q{now() + '1 min'}, qr/22008:.*future.*HINT/sx ], [ q{timestamptz 'infinity'}, qr/future/x ]);
$node->sql('CREATE TABLE loose (id bigint, made timestamptz, small integer); CREATE INDEX ON loose (id) WHERE id > 0');
like($node->error("SELECT idgen.backdate($_->[0], $day)"), $_->[1], "$_->[0] is refused") for (
    [ q{'loose', 'id'}, qr/55000:.*no\ index.*HINT/sx ], [ q{'loose', 'small'}, qr/42804/x ],
    [ q{'orders', 'ID'}, qr/42703:.*HINT/sx ], [ q{'pg_tables', 'id'}, qr/42809/x ]);
like($node->error("BEGIN; $_; SET ROLE plain; SELECT idgen.backdate('orders', 'id', $day)"), qr/42501:.*HINT/sx, "refused after $_")
  for 'GRANT INSERT ON orders TO plain', 'GRANT ALL ON orders TO plain; ALTER TABLE orders ENABLE ROW LEVEL SECURITY';

$node->sql('SELECT setseed(0.23);' . import_sql('orders', "$day + floor(random() * 500) * interval '1 s'", 20_000) x 3);
is(lateness('orders'), '60000|00:00:00|00:00:00', 'batches in any order get IDs of their own time');
is($node->sql('SELECT DISTINCT (snowflake_decode(id)).worker FROM orders'), issuing_worker($node), q{under the database's number});

$node->sql('TRUNCATE orders;' . import_sql('orders', $day, 50_000) x 2);
is(lateness('orders'), '100000|00:00:00|00:00:00.024', '100,000 rows of one date fill the following ticks');

$node->sql('TRUNCATE orders; CREATE TABLE stop ()');
my $live = start_job($node, 'live', <<~'SQL');
    DO $$ BEGIN WHILE NOT EXISTS (SELECT FROM stop) LOOP INSERT INTO orders DEFAULT VALUES; COMMIT; END LOOP; END $$
    SQL
$node->wait_for('SELECT count(*) > 100 FROM orders');
my @jobs = map { start_job($node, "importer$_", join q{}, map { import_sql('orders', $_, 8000) } $day, 'now()', q{now() - interval '5 ms'}) } 1 .. 3;
my $errors = join q{}, map { finish_job($_) } @jobs;
$node->sql('INSERT INTO stop DEFAULT VALUES');
is($errors . finish_job($live), q{}, 'importers and live inserts do not collide, even in the present');

# Without a unique index, a repeat would go in.
for my $by ('RANGE (id)', 'HASH (id)', 'RANGE (made)') {
    my $bound = $by =~ /made/x ? "$day + interval '1 ms'" : "snowflake_min($day + interval '1 ms')";
    my @parts = $by =~ /HASH/x ? map { "FOR VALUES WITH (MODULUS 2, REMAINDER $_)" } 0, 1 : ("FOR VALUES FROM (MINVALUE) TO ($bound)", 'DEFAULT');
    $node->sql(<<~"SQL" . import_sql('parted', $day, 3000) x 2 . import_sql('parted', "$day + interval '1 ms'", 3000));
        DROP TABLE IF EXISTS parted;
        CREATE TABLE parted (id snowflake, made timestamptz) PARTITION BY $by;
        CREATE TABLE one PARTITION OF parted $parts[0];
        CREATE TABLE other PARTITION OF parted $parts[1];
        CREATE INDEX ON parted (id);
        SQL
    is($node->sql('SELECT count(DISTINCT id) FROM parted'), 9000, "a table partitioned by $by");
}

new_database($node, 'sony', 'sonyflake');
$node->sql('CREATE TABLE orders (id bigint PRIMARY KEY, made timestamptz);' . import_sql('orders', $day, 300) x 2, 'sony');
is(lateness('orders', 'sony'), '600|00:00:00|00:00:00.02', 'a layout with the sequence above the worker');

reconfigure($node, 'idgen.registry' => registry_string(new_registry('registry')));
like($node->error(import_sql('orders', $day, 1)), qr/55000:.*HINT:.*idgen[.]worker_id/sx, 'with a registry it asks for a fixed number');
reconfigure($node, 'idgen.worker_id' => 9);
await_worker($node);
is($node->sql("SELECT (snowflake_decode(idgen.backdate('orders', 'id', $day))).worker"), 9, 'and uses that');

done_testing;
