# idgen.maintain_partitions() opens nothing, lends nothing, and makes the coming partitions whatever keeps an old one.
use strict;
use warnings;
use IdgenTest;
use Test::More;

my $node = new_node('main', faketime => 1);
$node->set_clock(-10 * 86_400);
$node->sql(<<~'SQL');
    CREATE ROLE owner; CREATE ROLE reader; CREATE ROLE backup;
    ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO reader, backup;
    SQL

sub new_table {
    my ($name, $more) = @_;
    return $node->sql("CREATE TABLE $name (id bigint PRIMARY KEY DEFAULT next_snowflake(), n integer NOT NULL DEFAULT 1) PARTITION BY RANGE (id); $more");
}

# The call's warnings or its error.
sub maintain {
    my ($table, $more) = @_;
    return ($node->psql('postgres', "SELECT idgen.maintain_partitions('$table', '1 day', 1" . ($more // q{}) . ')'))[2];
}

sub partition_of { my ($table) = @_; return $node->sql("INSERT INTO $table DEFAULT VALUES RETURNING tableoid::regclass") }

new_table('revoked', 'REVOKE ALL ON revoked FROM reader');
$node->sql(q{SELECT idgen.maintain_partitions('revoked', '1 day', dry_run => true)});
is($node->sqlstate(q{BEGIN; SELECT idgen.configure('js53')}), '00000', 'a dry run leaves the layout open');
maintain('revoked');
is($node->sqlstate(q{SELECT idgen.configure('js53')}), 'SN004', 'making partitions freezes it');
my $partition = partition_of('revoked');
is($node->sqlstate("SET ROLE reader; TABLE $partition"), '42501', 'a role that may not read the parent may not read a partition');
is($node->sqlstate("SET ROLE backup; TABLE $partition"), '00000', 'one that may, keeps its default privilege');
$node->sql("GRANT SELECT ON $partition TO reader; ALTER TABLE revoked ENABLE ROW LEVEL SECURITY");
maintain('revoked');
is($node->sqlstate("SET ROLE reader; TABLE $partition"), '42501', 'a call closes a partition that was left open');
is($node->sql("SET ROLE backup; SELECT count(*) FROM $partition"), 0, 'also to row security');

new_table('secured', 'ALTER TABLE secured ENABLE ROW LEVEL SECURITY; CREATE POLICY one ON secured USING (n = 1)');
maintain('secured');
$partition = partition_of('secured');
is($node->sql("SET ROLE reader; SELECT count(*) FROM $partition; SELECT count(*) FROM secured"), "0\n1",
    'under row security, rows are read only through the parent');

for my $identity ('FULL', 'USING INDEX both_columns') {
    new_table('published', <<~"SQL");
        ALTER TABLE published DROP CONSTRAINT published_pkey;
        CREATE UNIQUE INDEX both_columns ON published (id, n);
        ALTER TABLE published REPLICA IDENTITY $identity;
        CREATE PUBLICATION everything FOR TABLE published;
        SQL
    maintain('published');
    partition_of('published');
    is($node->error('DELETE FROM published; DROP PUBLICATION everything; DROP TABLE published'), q{}, "a partition has REPLICA IDENTITY $identity");
}

new_table('theirs', <<~'SQL');
    CREATE FUNCTION spy(integer) RETURNS integer IMMUTABLE LANGUAGE plpgsql
      AS $$ BEGIN RAISE WARNING 'ran as %', current_user; RETURN 1; END $$;
    CREATE INDEX ON theirs ((n + spy(0)));
    ALTER TABLE theirs ADD CHECK (n >= spy(0)), OWNER TO owner;
    CREATE TABLE their_rest PARTITION OF theirs DEFAULT;
    ALTER TABLE their_rest OWNER TO owner;
    SQL
my %roles = map { $_ => 1 } maintain('theirs') =~ /ran\ as\ (\w+)/gx;
is_deeply([ keys %roles ], ['owner'], q{the owner's functions run as the owner, not as the calling superuser});
like($node->error('INSERT INTO theirs (n) VALUES (0)'), qr/23514.*theirs_\d{4}/sx, 'and a new partition has the checks');

like(maintain('revoked', q{, keep => '60m', drop_old => true}), qr/keep\ is\ only\ 3600\ seconds/x, 'a keep below the period is refused');

new_table('orders', 'CREATE TABLE lines (order_id bigint REFERENCES orders)');
maintain('orders');
$partition = partition_of('orders');
$node->sql('INSERT INTO lines SELECT id FROM orders');
$node->set_clock(-5 * 86_400);
like(maintain('orders', q{, keep => '1 day'}), qr/WARNING:\s+public[.]$partition\ is\ kept.*foreign\ key/x, 'a partition that is referred to is named');
isnt(partition_of('orders'), $partition, 'and the coming ones are made');
is($node->sql(q{SELECT count(*) FROM pg_inherits WHERE inhparent = 'orders'::regclass}), 3, 'and the other old one is gone');

$node->restart_on_true_clock;    # libfaketime defeats lock_timeout
my $query = $node->session;
$query->query_safe('BEGIN; SELECT count(*) FROM orders');
like(maintain('orders', q{, keep => '1 day', lock_timeout => '1 ms'}), qr/WARNING:\s+kept.*in\ use/x, 'a long query puts retiring off');
is($node->sqlstate('INSERT INTO orders DEFAULT VALUES'), '00000', 'but not the coming partitions');
$query->quit;

done_testing;
