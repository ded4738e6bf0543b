# A database of an earlier release survives the upgrade to this tree.
#
# The earlier release is the commit IDGEN_UPGRADE_FROM, else the latest tag v*, else this tree. If
# it has this tree's version, this tree plays the next one, with an empty update script.
use strict;
use warnings;
use IdgenTest;
use PackageTest qw(bare_postgres new_repository shell version_of);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $commit = $ENV{IDGEN_UPGRADE_FROM}
  || shell('git describe --tags --abbrev=0 --match="v*" 2>/dev/null || true');
my $old = $commit ? PostgreSQL::Test::Utils::tempdir() : new_repository();
shell('git archive "$1" | tar -x -C "$2"', $commit, $old) if $commit;

my $new  = new_repository();
my $from = version_of($old);
if (version_of($new) eq $from) {
    shell(<<~'SH', $new, $from, $from =~ s/(\d+)\z/$1 + 1/erx);
        cd "$1"
        sed -i "s/'$2'/'$3'/" idgen.control
        mkdir -p sql/upgrade
        touch "sql/upgrade/idgen--$2--$3.sql"
        SH
}
my $to = version_of($new);

my (undef, $bindir) = bare_postgres();
sub install { return shell('make -C "$1" install PG_CONFIG="$2/pg_config"', shift, $bindir) }

install($old);
my $node = new_node('main', bindir => $bindir, faketime => 1);
$node->sql(<<~'SQL');
    SELECT idgen.configure('epoch=2020-06-01 worker_bits=6 sequence_bits=16');
    CREATE TABLE orders (id snowflake PRIMARY KEY, n int);
    CREATE INDEX ON orders (snowflake_timestamp(id, 'discord'));
    CREATE VIEW decoded AS SELECT * FROM orders, snowflake_decode(id);
    INSERT INTO orders (n) SELECT generate_series(1, 1000);
    SQL
my %questions = (
    layout => 'SELECT idgen.layout()',
    rows   => q{SELECT md5(string_agg(decoded::text, ',' ORDER BY id)) FROM decoded},
    leases => 'SELECT worker FROM idgen.lease',
);
my %before = map { $_ => $node->sql($questions{$_}) } keys %questions;

$node->stop;
install($new);
$node->set_clock(-3600);
$node->start;
$node->sql('ALTER EXTENSION idgen UPDATE');
is($node->sql(q{SELECT extversion FROM pg_extension WHERE extname = 'idgen'}), $to, "$from became $to");
is($node->sql($questions{$_}), $before{$_}, "unchanged: $_") for sort keys %questions;
like($node->sqlstate('SELECT next_snowflake()'), qr/\ASF/x, 'the checkpoint still bars the past');

$node->set_clock(0);
$node->sql('INSERT INTO orders (n) SELECT generate_series(1001, 2000)');
is($node->sql('SELECT array_agg(n ORDER BY id) = array_agg(n ORDER BY n), count(DISTINCT worker) FROM decoded'),
    't|1', 'new IDs follow the old, from the same worker');

$node->sql('CREATE DATABASE fresh');
$node->sql('CREATE EXTENSION idgen', 'fresh');
my $surface = slurp_file('scripts/lib/surface.sql') . <<~'SQL';
    SELECT oid::regprocedure, md5(pg_get_functiondef(oid)), proacl FROM pg_proc
    WHERE prokind <> 'a' AND oid IN (SELECT objid FROM pg_depend WHERE deptype = 'e');
    SQL
my ($updated, $fresh) = map { [ sort split /\n/x, $node->sql($surface, $_) ] } qw(postgres fresh);
is_deeply($updated, $fresh, 'the updated extension is the same as a new one');

done_testing;
