# Widening changes the types, and nothing else: not a row, an OID, a name or a setting.
use strict;
use warnings;
use lib 'test/t/online';
use OnlineTest qw(dump_of hold_at is_sound leftovers online_node release rows_of type_of);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = online_node('shapes', conf => q{search_path = '"Shop floor", public'});
$node->sql(slurp_file('test/t/online/shapes.sql'));
$node->sql(q{ALTER TABLE "Customer's" ADD whisper text GENERATED ALWAYS AS (lower(email)) VIRTUAL})
  if $node->pg_version >= 18;

my $customer = q{"Customer's"};
my $key      = q{'"Customer''s"', 'Id %s'};
my @tables   = ($customer, qw(sale profile wide visit wide_parts legacy event remark first_names remembered));

sub schema {
    my $dump = dump_of($node, 'postgres', '--schema-only');
    # PostgreSQL spells constants anew beside a bigint, and an IN list whenever it parses one again.
    $dump =~ s/\(([-\d]+)\)::bigint/$1/gx;
    $dump =~ s/^(CREATE\ UNIQUE\ INDEX\ by_part\ .*ANY).*/$1/mx;
    $dump =~ s/^\ +AS\ integer\n//gmx;
    return [ split /\n/x, $dump =~ s/\b(?:smallint|bigint)\b/integer/grx ];
}

sub identities {
    return $node->sql(<<~'SQL');
        SELECT c.oid, c.relname, c.reltablespace, toast.relname, toast.reloptions, toast.relowner
        FROM pg_class c LEFT JOIN pg_class toast ON toast.oid = c.reltoastrelid
          AND c.relname <> 'sale_new'  -- which needs none since a column was dropped
        WHERE c.relnamespace = '"Shop floor"'::regnamespace AND c.relkind IN ('r', 'p') ORDER BY 1;
        SELECT conrelid::regclass, conname, convalidated, obj_description(oid, 'pg_constraint') FROM pg_constraint
        WHERE connamespace = '"Shop floor"'::regnamespace AND contype <> 'n' ORDER BY 1, 2;
        SQL
}

my ($schema, $identities) = (schema(), identities());
my $wide_file = $node->sql(q{SELECT pg_relation_filenode('wide')});
my $prepared = $node->session;
$prepared->query_safe(qq{PREPARE key AS SELECT "Id %s" FROM $customer WHERE email = 'Mail7';}
      . qq{PREPARE mail (integer) AS SELECT email FROM $customer WHERE "Id %s" = \$1; EXECUTE key; EXECUTE mail (7)});

# Hostile settings, and changes that reach each twin by way of the log.
my $call = hold_at(
    $node, q{was = 'indexing' AND now = 'catching up'},
    q{SET default_transaction_isolation = serializable; SET extra_float_digits = -5; SET default_tablespace = side},
    "CALL idgen_online.widen($key, batch_size => 200)");
$node->sql(<<~"SQL");
    UPDATE $customer SET story = story || '.', "Id %s" = "Id %s" + 5000 WHERE "Id %s" BETWEEN 600 AND 900;
    UPDATE $customer SET mood = 'cross' WHERE "Id %s" IN (-2147483648, -300, 2147483647);
    UPDATE sale SET day = day + 400 WHERE id % 3 = 0;
    DELETE FROM sale WHERE id % 10 = 0;
    INSERT INTO profile VALUES (-41);
    UPDATE visit SET token = 'new' || token WHERE customer < -20;
    UPDATE legacy_child SET id = gen_random_uuid();
    SQL
my $rows   = rows_of($node, \@tables);
my $output = release($call);
like($output, qr/is\ widened/x, 'the call ends well');
like($output, qr/needs\ up\ to\ \d+\ kB\ of\ free\ disk/x, 'it says how much disk it needs');
like($output, qr/WARNING:\ +materialized\ view\ \S+\ \S+remembered/x, 'and warns of a materialized view');
is(join(q{,}, $output =~ /NOTICE:\ +(indexing|catching\ up|verifying|waiting|swapping|analyzing)$/gmx),
    'indexing,catching up,verifying,waiting,swapping,analyzing', 'and names each phase');
$node->sql(q{CALL idgen_online.widen('event', 'id')});

is(type_of($node, $_->[0] =~ s/'/''/grx, $_->[1]), 'bigint', "$_->[0].$_->[1] is bigint")
  for [ $customer, 'Id %s' ], [ $customer, 'referrer' ], [qw(first_names id)], [qw(event_1 id)], [qw(remark event)],
  map { [ $_, 'customer' ] } qw(sale_old_1 sale_new profile visit legacy_child);
is(type_of($node, 'remark', 'id'), 'integer', 'a column that the key does not reach stays');
is(rows_of($node, \@tables), $rows, 'every row is as it was');
is_deeply(schema(), $schema, 'the schema differs only in types');
is(identities(), $identities, 'OIDs, TOAST tables and constraints are the same, and valid');
is($node->sql(q{SELECT pg_relation_filenode('wide')}), $wide_file, 'a table that was wide keeps its file');
is(leftovers($node), 0, 'nothing is left behind');
is_sound($node, 'all tables');

for my $lookup ([ by_tags => q{tags @> '{t1}'} ], [ by_range => q{"Id %s" BETWEEN 5600 AND 5700} ],
    [ by_hash => 'referrer = 7' ], [ during_excl => q{during && '[3,9)'} ])
{
    my ($index, $condition) = @{$lookup};
    my $query = "SELECT count(*) FROM $customer WHERE $condition";
    my $only  = "BEGIN; SET enable_seqscan = off; DROP INDEX identifies, twice_here, twice_there; ALTER TABLE $customer DROP CONSTRAINT customer_key CASCADE;";
    like($node->sql("$only EXPLAIN $query"), qr/$index/x, "$index is used");
    is($node->sql("$only $query"), $node->sql("SET enable_indexscan = off; SET enable_bitmapscan = off; $query"), 'and complete');
}
is($node->sqlstate(qq{UPDATE $customer SET email = 'Mail2' WHERE "Id %s" = 1}), '23505', 'a unique index is enforced');
is($node->sqlstate('INSERT INTO wide_parts VALUES (999999)'), '23503', 'so is a foreign key');
is($node->sql(q{SELECT count(*) FROM pg_stats WHERE (tablename, attname) IN (('Customer''s', 'Id %s'), ('sale_new', 'customer'))}),
    2, 'the widened columns have statistics');
is($node->sql(q{SELECT setval('event_id_seq', 1e10::bigint); INSERT INTO event (kind) VALUES (0) RETURNING id}),
    "10000000000\n10000000001", 'the sequence goes beyond integer');

is($prepared->query_safe('EXECUTE mail (7)'), 'Mail7', 'a prepared statement that takes the key works');
$prepared->query('EXECUTE key');
like($prepared->{stderr}, qr/0A000/x, 'one that returns it must be prepared again');
$prepared->quit;

my $files = q{SELECT string_agg(relfilenode::text, ',' ORDER BY oid) FROM pg_class WHERE relkind = 'r'};
my $before = $node->sql($files);
$node->sql("SELECT idgen.adopt($key); CALL idgen_online.widen($key)");
is($node->sql($files), $before, 'neither adopt() nor a second call rewrites a table');

$node->sql('DROP EXTENSION idgen_online');
is($node->sql(q{SELECT to_regnamespace('idgen_online') IS NULL}), 't', 'the extension goes without a trace');
$node->sql('VACUUM FREEZE');
is_sound($node, 'after a vacuum');

done_testing;
