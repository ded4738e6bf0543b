# next_snowflake(layout), through which a schema file alone carries the layout.
use strict;
use warnings;
use GeneratorTest;
use IdgenTest;
use Test::More;

my $node = new_node('main', conf => q{idgen.checkpoint_window = '100ms'});
$node->sql('CREATE ROLE plain');
my $standby = new_standby('standby', $node);

my $call    = q{SELECT next_snowflake('js53')};
my $is_js53 = q{SELECT idgen.layout() = 'js53'};

sub start_afresh {
    my ($sql) = @_;
    return $node->sql('DROP EXTENSION idgen CASCADE; CREATE EXTENSION idgen;' . ($sql // q{}));
}

sub is_recent {
    my ($id, $layout, $name) = @_;
    return is($node->sql("SELECT snowflake_timestamp($id, '$layout') BETWEEN now() - interval '1 hour' AND now()"), 't', $name);
}

start_afresh(q{CREATE TABLE orders (id bigint DEFAULT next_snowflake('js53')); GRANT ALL ON orders TO plain});
is_recent($node->sql('SET ROLE plain; INSERT INTO orders DEFAULT VALUES RETURNING id'), 'js53', 'any role gets a first ID');
is($node->sql($is_js53), 't', 'which has set the layout');
is($node->sql(q{SELECT obj_description(oid) LIKE '%' || idgen.layout() FROM pg_extension WHERE extname = 'idgen'}),
    't', 'in the comment too, for a dump of the schema');
is($node->sql(q{SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = 'orders'::regclass}),
    q{next_snowflake('js53'::text)}, 'the default reads as it was written');
is($node->sql(<<~'SQL'), 't', 'all forms and spellings draw from one increasing series');
    SELECT bool_and(a < b AND b < c AND c < d) FROM (
      SELECT next_snowflake('js53') a, next_snowflake() b, next_snowflake(idgen.layout()) c, next_snowflake(spelling) d
      FROM unnest(ARRAY['JS53', ' js53 ', idgen.layout()::text]) AS spelling, generate_series(1, 2000)) AS ids
    SQL
is($node->sql('SELECT next_snowflake(NULL) IS NULL'),  't',     'NULL gives NULL');
is($node->sqlstate(q{SELECT next_snowflake('js35')}), '22P02', 'a typo is an error');
is($node->sqlstate("BEGIN READ ONLY; $call"),         '25006', 'so is a read-only transaction');

refused($node->error(q{SELECT next_snowflake('twitter')}), 'SN002', qr/has\ the\ layout.*asks\ for/x, qr/database's\ layout/x,
    'another layout is refused');
for my $argument ('name', 'name::snowflake_layout') {
    is($node->sqlstate("SELECT next_snowflake($argument) FROM unnest(array_fill('js53'::text, '{50}') || 'twitter'::text) AS name"),
        'SN002', "$argument: also amid calls with the right one");
}
is($node->sqlstate(<<~'SQL'), 'SN002', 'and from a variable, whose call site is the same');
    DO $$ DECLARE name text; id bigint; BEGIN
      FOREACH name IN ARRAY '{js53, js53, twitter}'::text[] LOOP id := next_snowflake(name); END LOOP;
    END $$
    SQL

for my $before (q{SELECT idgen.configure('twitter')}, q{SELECT idgen.configure('default')}, 'SELECT next_snowflake()',
    q{SELECT setval('idgen.checkpoint', 1e12::bigint)}, q{COMMENT ON EXTENSION idgen IS '; idgen.layout(): twitter'})
{
    start_afresh($before);
    is($node->sqlstate($call), 'SN002', "refused after $before");
}
is($node->sqlstate(q{SELECT idgen.configure('js53');} . $call), '00000', 'a refusal has frozen nothing');

start_afresh();
is($node->sqlstate("BEGIN READ ONLY; $call"), '25006', 'a read-only transaction sets no layout');
is($node->sqlstate(q{SELECT next_snowflake('epoch=9000-01-01')}), '22023', 'nor does a layout that has not begun');
is($node->sql('SELECT count(*) FROM idgen.stored_layout'), 0, 'neither has left a row');

# Frameworks run each test in a transaction that they roll back, and several at once.
$node->wait_for_catchup($standby);
my %readers = map { $_->name => $_->session } $node, $standby;
$_->query_safe($is_js53) for values %readers;
my $session = $node->session;
$session->query_safe("BEGIN; $call");
is($node->sqlstate($call), '00000', 'an open transaction that has set the layout holds up no other');
$session->query_safe('ROLLBACK');
$node->wait_for_catchup($standby, 'replay', $node->sql('SELECT pg_switch_wal()'));
is($readers{$_}->query_safe($is_js53), 't', "after its rollback, a session on $_ that knew the default follows") for sort keys %readers;
$_->quit for values %readers;
$standby->stop;
is_recent(next_id($node), 'js53', 'and so does next_snowflake()');

start_afresh(q{BEGIN; SELECT idgen.configure('js53'), next_snowflake(); ROLLBACK});
is($node->sql(q{SELECT snowflake_timestamp(next_snowflake()) BETWEEN now() - interval '1 min' AND clock_timestamp()}), 't',
    'after a migration that issued an ID and rolled back, the next connection reads IDs in that layout');
$node->await_permit_end;
is($node->sql("$call > 0; $is_js53"), "t\nt", 'and IDs go on in it');

start_afresh(q{SELECT idgen.configure('twitter')});
like($node->error(q{BEGIN; SELECT idgen.configure('js53'); SELECT next_snowflake()}), qr/55000:.*Commit/sx,
    'a layout that replaces another must be committed first');
is_recent(next_id($node), 'twitter', 'so the rollback leaves the old one whole');

start_afresh('GRANT CREATE ON SCHEMA public TO plain');
is($node->sqlstate("SET ROLE plain; $_"), 'SN002', "a role that may not configure sets no layout by $_")
  for $call, q{CREATE TEMP TABLE t (id bigint DEFAULT next_snowflake('js53')); INSERT INTO t DEFAULT VALUES};
is($node->sql('SELECT count(*) FROM idgen.stored_layout'), 0, 'and leaves no row');

for my $named (q{TABLE t (id bigint DEFAULT next_snowflake('js53'))}, q{DOMAIN d AS bigint DEFAULT next_snowflake('JS53'::varchar)},
    q{TABLE t (code text DEFAULT 'o-' || next_snowflake('js53'::snowflake_layout))})
{
    start_afresh('DROP TABLE IF EXISTS t');
    is($session->query_safe($is_js53), 'f', 'a session knows the default layout');
    $node->sql("CREATE $named");
    is($session->query_safe("$is_js53, next_snowflake() < 2^53"), 't|t', "and follows at once after CREATE $named") if $named !~ /DOMAIN/x;
    is($node->sql($is_js53), 't', "a new one follows CREATE $named");
}
start_afresh(q{CREATE TABLE two (a bigint DEFAULT next_snowflake('js53'), b bigint DEFAULT next_snowflake('tsid'))});
like($node->error('SELECT snowflake_timestamp(1)'), qr/SN002:.*name\ both.*configure/sx, 'between two layouts nothing is guessed');
is($node->sql(q{SELECT idgen.configure('js53');} . $is_js53), "\nt", 'and idgen.configure() decides');

for my $case ([ COMMIT => qr/SN002/x ], [ ROLLBACK => qr/\A\d+\z/x ]) {
    start_afresh();
    $session->query_safe(q{BEGIN; SELECT idgen.configure('twitter')});
    my $job = start_job($node, 'caller', $call);
    await_wait($node, 'caller');
    $session->query_safe($case->[0]);
    like(finish_job($job), $case->[1], "it waits for an open idgen.configure(), and its $case->[0] decides");
}
$session->quit;

for my $round (1 .. 8) {
    start_afresh();
    my $start = $node->sql(q{SELECT clock_timestamp() + '100 ms'});
    my %jobs = map { $_ => start_job($node, $_, "SELECT FROM pg_sleep_until('$start'); SELECT next_snowflake('$_')") }
      qw(js53 twitter default);
    my %outcomes = map { $_ => finish_job($jobs{$_}) } keys %jobs;
    my @winners  = grep { $outcomes{$_} !~ /SN002/x } sort keys %outcomes;
    is(scalar @winners, 1, "race $round: one of three layouts wins") or diag(explain(\%outcomes));
    is($node->sql("SELECT idgen.layout() = '$winners[0]'"), 't', "race $round: and is the database's");
    is_recent($outcomes{ $winners[0] }, $winners[0], "race $round: and its ID's");
}

done_testing;
