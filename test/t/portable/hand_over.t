# Handing a database over to the extension.
use strict;
use warnings;
use lib 'test/t/portable';
use GeneratorTest;
use IdgenTest;
use PortableTest;
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my $node = new_server('main', faketime => 1);

sub schema_of {
    my ($database) = @_;
    my ($dump) = run_command([ 'pg_dump', '--schema-only', $node->connstr($database) ]);
    return [ grep { !/\A(?:--|\\|\z)/x } split /\n/x, $dump ];
}

my $tables = <<~'SQL';
    CREATE TABLE orders (id snowflake PRIMARY KEY, code text DEFAULT 'o-' || next_snowflake());
    CREATE TABLE "Line's %s" ("Order: id" snowflake NOT NULL REFERENCES orders DEFAULT NULL, id bigint DEFAULT next_snowflake());
    CREATE TABLE events (id bigint DEFAULT next_snowflake() PRIMARY KEY, cause snowflake) PARTITION BY RANGE (id);
    CREATE TABLE all_events PARTITION OF events DEFAULT;
    CREATE TABLE notes (id snowflake, since bigint DEFAULT snowflake_min(now()));
    CREATE TABLE old_notes (other snowflake) INHERITS (notes);
    ALTER TABLE old_notes ALTER since SET DEFAULT snowflake_max(now());
    CREATE DOMAIN ticket AS bigint DEFAULT next_snowflake();
    CREATE TABLE tickets (id ticket);
    CREATE VIEW codes AS SELECT code FROM orders;
    ALTER VIEW codes ALTER code SET DEFAULT next_snowflake();
    SQL
my $fill = join q{}, map { "INSERT INTO $_ DEFAULT VALUES;" } qw(orders events old_notes tickets codes);
my $layout     = 'epoch=2020-06-01 time_bits=42 worker_bits=9 sequence_bits=11';
my $own_schema = 'CREATE SCHEMA "My ids"; ALTER DATABASE %s SET search_path = "My ids";';
for my $database (qw(shop direct)) {
    $node->sql("CREATE DATABASE $database");
    $node->sql(sprintf($own_schema, $database), $database);
}
$node->sql(edition_sql() . "SELECT idgen_portable.configure('2020-06-01Z', 42, 9, 11); $tables $fill", 'shop');
$node->sql("CREATE EXTENSION idgen; SELECT idgen.configure('$layout'); $tables", 'direct');

my $files = q{SELECT array_agg(relfilenode ORDER BY oid) FROM pg_class
              WHERE relnamespace = '"My ids"'::regnamespace AND relkind = 'r'};
my ($files_before, $time) = map { $node->sql($_, 'shop') } $files, 'SELECT max(snowflake_timestamp(id)) FROM orders';

# A transaction that is still open makes its last ID after the hand-over has begun, by a clock that is ahead.
my $session = $node->session('shop');
$session->query_safe('BEGIN; SELECT next_snowflake()');
my $job = start_job($node, 'hand_over', hand_over_sql(), 'shop');
await_wait($node, 'hand_over', 'Lock');
$node->set_clock(60);
my $last = $session->query_safe('SELECT next_snowflake()');
$session->query_safe('COMMIT');
is(finish_job($job), q{}, 'the hand-over waits for a transaction that makes IDs');
is($node->sql("SELECT to_timestamp(last_value / 1000.0) > snowflake_timestamp($last) FROM idgen.checkpoint", 'shop'),
    't', 'the extension\'s checkpoint lies beyond its last ID');
$node->set_clock(0);
is($node->sqlstate('SELECT next_snowflake()', 'shop'), 'SF002', 'so a clock that is behind that is refused');
$node->set_clock(61);
cmp_ok($session->query_safe('SELECT next_snowflake()'), '>', $last, 'a session from before goes on, above the old IDs');
$session->quit;

is($node->sql("SELECT idgen.layout() = '$layout'", 'shop'), 't', 'the layout is the same');
is($node->sql('SELECT max(snowflake_timestamp(id)) FROM orders', 'shop'), $time, 'old IDs read as before');
is($node->sql($files, 'shop'), $files_before, 'no table was rewritten');
is_deeply(schema_of('shop'), schema_of('direct'), 'the schema is that of a database that began with the extension');
is($node->sqlstate($fill, 'shop'), '00000', 'every default works');
$node->sql(edition_sql() . hand_over_sql(), 'shop');
is_deeply(schema_of('shop'), schema_of('direct'), 'neither file changes anything now');

my %obstacles = (
    'column id of table public.parted'  => 'CREATE TABLE parted (id snowflake) PARTITION BY RANGE (id)',
    'column id of table public.viewed'  => 'CREATE TABLE viewed (id snowflake); CREATE VIEW ids AS TABLE viewed',
    'column ids of table public.arrays' => 'CREATE TABLE arrays (ids snowflake[])',
    'view public.recent'                => 'CREATE VIEW recent AS SELECT snowflake_min(now())',
    'function public.find'              => 'CREATE FUNCTION find(snowflake) RETURNS integer RETURN 1',
    'constraint past on table public.t' => 'CREATE TABLE t (id bigint CONSTRAINT past CHECK (id < snowflake_max(now())))',
    'constraint positive of the domain' => 'ALTER DOMAIN snowflake ADD CONSTRAINT positive CHECK (VALUE > 0) NOT VALID',
    'changed default'                   => 'ALTER DOMAIN snowflake SET DEFAULT next_snowflake() + 0',
    'type public.order_id'              => 'CREATE DOMAIN order_id AS snowflake',
    'set idgen.worker_id to 7'          => 'SELECT idgen_portable.configure(worker => 7)',
    'column id of table public.theirs'  => 'GRANT CREATE ON SCHEMA public TO app');
new_edition($node, 'stuck', join q{;}, 'CREATE TABLE movable (id snowflake)', map { $obstacles{$_} } sort keys %obstacles);
as_role(app => sub { $node->sql('CREATE TABLE theirs (id snowflake)', 'stuck') });
my $schema = schema_of('stuck');
my $error  = $node->error(hand_over_sql(), 'stuck');
like($error,   qr/2BP01.*\Q$_\E/sx, "it names what it cannot move: $_") for sort keys %obstacles;
unlike($error, qr/movable/x,        'and nothing else');
is_deeply(schema_of('stuck'), $schema, 'and changes nothing');
is(worker_of($node, 'stuck'), 7, 'so the edition goes on');

new_edition($node, 'fixed', 'SELECT idgen_portable.configure(worker => 7)');
new_edition($node, 'sibling', 'SELECT idgen_portable.configure(worker => 8)');
as_superuser(sub { reconfigure($node, 'idgen.worker_id' => 7) });
$node->sql(hand_over_sql(), 'fixed');
is(worker_of($node, 'fixed'), 7, 'a fixed number carries over once the server has it too');
like(($node->psql('sibling', hand_over_sql()))[2], qr/NOTICE:.*gives\ up.*8.*Leave\ idgen[.]worker_id/sx,
    'a second database with a fixed number is not told to change the server\'s');
is(worker_of($node, 'sibling'), 7, 'and shares it');

# Each decoy fits better than what PostgreSQL has, or comes first on the search_path.
$node->sql('CREATE DATABASE decoys');
$node->sql('GRANT CREATE ON SCHEMA public TO app', 'decoys');
as_role(app => sub { $node->sql(<<~'SQL', 'decoys') });
    CREATE FUNCTION decoy(float8, numeric) RETURNS float8 LANGUAGE plpgsql AS 'BEGIN RAISE ''a decoy ran''; END';
    CREATE OPERATOR * (LEFTARG = float8, RIGHTARG = numeric, FUNCTION = decoy);
    CREATE FUNCTION unnest(text[]) RETURNS text RETURN decoy(1, 1);
    CREATE DOMAIN text AS pg_catalog.text CHECK (decoy(1, 1) > 0);
    CREATE DOMAIN regprocedure AS pg_catalog.regprocedure CHECK (decoy(1, 1) > 0);
    SQL
is($node->error(join(q{;}, 'SET search_path = public, pg_catalog', (map { ($_, 'SELECT next_snowflake()') } (edition_sql()) x 2, hand_over_sql())), 'decoys'),
    q{}, 'neither file binds another role\'s operator, function or type');
is($node->sqlstate(hand_over_sql()), '42704', 'a database without the edition is an error');

done_testing;
