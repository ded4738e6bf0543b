# The analysis foretells what plpgsql_check finds once the columns are really bigint.
use strict;
use warnings;
use IdgenTest;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = new_node('main');
plan skip_all => 'plpgsql_check is not installed for this server'
  if !$node->sql(q{SELECT count(*) FROM pg_available_extensions WHERE name = 'plpgsql_check'});

my $helpers = slurp_file('test/pgtap/lib/adopt.sql') =~ s/^SELECT.*no_plan.*$//mrx;
my $rows    = $node->sql('CREATE EXTENSION plpgsql_check;' . $helpers . slurp_file('test/pgtap/lib/shop.sql') . <<~'SQL');
    SET LOCAL check_function_bodies = off;
    CREATE FUNCTION peer_error(setup text) RETURNS text LANGUAGE sql AS $$
      SELECT message FROM failure('ALTER TABLE customers ALTER id TYPE bigint; ALTER TABLE orders ALTER buyer TYPE bigint;' || setup || $q$;
        DO $do$ BEGIN RAISE '%', (
          SELECT concat(max(sqlstate))
          FROM plpgsql_check_function_tb('f'::regproc::oid, coalesce((SELECT tgrelid FROM pg_trigger WHERE tgname = 't'), 0), 
            newtable => (SELECT tgnewtable FROM pg_trigger WHERE tgname = 't'))
          WHERE level = 'error'); END $do$ $q$)
    $$;
    ALTER EXTENSION idgen ADD FUNCTION peer_error;
    SELECT CASE WHEN found_after(setup) ~ 'does not take bigint|will not exist|will fail' THEN '42883'
                WHEN setup ~ 'RETURN QUERY' AND found_after(setup) ~ 'into parameter|would return' THEN '42804' END, peer_error(setup), setup
    FROM (SELECT setup FROM breaking UNION ALL TABLE harmless) cases
    WHERE setup ~ 'plpgsql' AND setup !~ 'TEMPORARY';
    SQL

my @cases = map { [ split /[|]/x, $_, 3 ] } split /\n/x, $rows;
cmp_ok(scalar(grep { $_->[1] } @cases), '>=', 10, 'the peer finds errors');
is($_->[1], $_->[0], $_->[2]) for @cases;

done_testing;
