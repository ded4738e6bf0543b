# Both kinds of widening finish under the clients of real applications, and those go on working.
use strict;
use warnings;
use lib 'test/t/online';
use IdgenTest;
use OnlineTest qw(online_node rows_of start_clients stop_clients type_of);
use Test::More;

my $node = online_node('applications', conf => q{search_path = 'app, public'});
my %call = (
    online  => q{SET statement_timeout = '100s'; CALL idgen_online.widen('t', 'id')},
    offline => q{SELECT idgen.adopt('t', 'id', widen => true, lock_timeout => '1 min')});

# Only adoption retires the sequence.
my %unexpected = (online => qr/ERROR/x, offline => qr/ERROR:(?!\s+nextval:\ reached\ maximum)/x);

sub reset_tables {
    my ($more) = @_;
    return $node->sql(<<~"SQL");
        SET client_min_messages = warning;
        DROP SCHEMA IF EXISTS app CASCADE;
        CREATE SCHEMA app;
        CREATE TABLE t (id serial PRIMARY KEY, note text);
        INSERT INTO t SELECT FROM generate_series(1, 100);
        $more
        SQL
}

# Returns what the clients printed.
sub under_load {
    my ($script, $statement) = @_;
    my $clients = start_clients($node, $script, qw(-c 8 --random-seed=1));
    $node->wait_for(q{SELECT count(*) = 8 FROM pg_stat_activity WHERE application_name = 'pgbench' AND query <> ''});
    is($node->sqlstate($statement), '00000', 'the call ends well');
    my $output = stop_clients($clients);
    $node->wait_for(q{SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pgbench'});
    return $output;
}

for my $kind (sort keys %call) {
    reset_tables(q{});
    unlike(under_load(<<~'SQL', $call{$kind}), $unexpected{$kind}, "$kind: clients that draw their key first");
        BEGIN;
        SELECT nextval('t_id_seq') AS key \gset
        INSERT INTO t VALUES (:key);
        COMMIT;
        SQL

    reset_tables(join q{}, map { "CREATE TABLE r$_ (id bigserial PRIMARY KEY, t integer REFERENCES t);" } 1 .. 20);
    my $script = join q{}, "BEGIN;\n", ("\\set n random(1, 20)\nINSERT INTO r:n (t) VALUES (:n);\n") x 3, "COMMIT;\n";
    unlike(under_load($script, $call{$kind}), qr/error/ix, "$kind: clients that write to 3 of 20 tables, in any order");

    reset_tables(<<~'SQL');
        CREATE FUNCTION label() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.note := 'key ' || NEW.id; RETURN NEW; END$$;
        CREATE TRIGGER label BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION label();
        CREATE FUNCTION newest() RETURNS bigint LANGUAGE plpgsql
          AS $$DECLARE r record; k t.id%TYPE; BEGIN SELECT max(id) INTO r FROM t; k := r.max + 0; RETURN k; END$$;
        CREATE TABLE tag (id bigint PRIMARY KEY, t_ids smallint[], t integer REFERENCES t);
        INSERT INTO tag VALUES (1, '{}'), (2, '[0:1][3:3]={{-1},{NULL}}'), (3, NULL), (4, ARRAY(SELECT generate_series(1, 9000)));
        DO $$BEGIN
          EXECUTE format('ALTER TABLE tag DISABLE TRIGGER %I', min(tgname)) FROM pg_trigger WHERE tgrelid = 'tag'::regclass;
          EXECUTE format('ALTER TABLE t ENABLE ALWAYS TRIGGER %I', min(tgname)) FROM pg_trigger WHERE tgconstrrelid = 'tag'::regclass;
        END$$;
        CREATE TABLE visit (id bigint PRIMARY KEY, t integer NOT NULL REFERENCES t) PARTITION BY RANGE (id);
        CREATE TABLE visit_old (id bigint PRIMARY KEY, t integer CONSTRAINT own_name NOT NULL);
        ALTER TABLE visit ATTACH PARTITION visit_old DEFAULT;
        SQL
    my $settings = <<~'SQL';
        SELECT string_agg(concat(tgrelid::regclass, tgfoid::regproc, tgenabled), ' ' ORDER BY tgrelid, tgfoid, tgenabled) FROM pg_trigger;
        SELECT string_agg(conname, ' ' ORDER BY conname) FROM pg_constraint WHERE connamespace = 'app'::regnamespace
        SQL
    my $before = $node->sql($settings) . rows_of($node, ['tag']);
    my $pooled = $node->session;
    my $work   = 'INSERT INTO t DEFAULT VALUES; SELECT count(*) FROM t WHERE (id, note) = (newest(), $$key $$ || id)';
    $pooled->query_safe($work);
    $node->sql($call{$kind});
    is($pooled->query_safe($work), 1, "$kind: an open connection goes on using its triggers and functions");
    $pooled->quit;
    is(type_of($node, 'tag', 't_ids'), 'bigint[]', "$kind: a reference without a foreign key is widened");
    is($node->sql($settings) . rows_of($node, ['tag']), $before, "$kind: its values, trigger states and constraint names are kept");
}

# None of these names the table.
my %body = (
    'archived() RETURNS bigint'      => 'DECLARE r archive; BEGIN SELECT * INTO r FROM archive; RETURN r.item_id; END',
    'looping() RETURNS bigint'        => 'DECLARE c CURSOR FOR SELECT * FROM oldest(); BEGIN FOR r IN c LOOP RETURN r.id; END LOOP; END',
    'returned(OUT o item)'            => 'BEGIN o := oldest(); o.id := o.id + 0; END',
    'field() RETURNS bigint'          => 'BEGIN RETURN (oldest()).id; END',
    'element(a item[]) RETURNS bigint' => 'BEGIN RETURN a[1].id; END');
for my $kind (sort keys %call) {
    reset_tables(<<~'SQL' . join q{}, map { "CREATE FUNCTION $_ LANGUAGE plpgsql AS '$body{$_}';" } sort keys %body);
        ALTER TABLE t RENAME TO item;
        CREATE TABLE line (n bigint PRIMARY KEY, item_id integer REFERENCES item) PARTITION BY LIST (n);
        CREATE TABLE archive PARTITION OF line DEFAULT;
        INSERT INTO line VALUES (1, 1);
        CREATE FUNCTION oldest() RETURNS item LANGUAGE sql AS 'SELECT * FROM item ORDER BY id';
        SQL
    my $pooled = $node->session;
    my @calls  = map { "SELECT $_" } qw{archived() looping() returned() field() element(ARRAY[oldest()])};
    my %before = map { $_ => $pooled->query_safe($_) } @calls;
    $node->sql($call{$kind} =~ s/'t'/'item'/rx);
    is(scalar $pooled->query($_), $before{$_}, "$kind: an open connection goes on with $_") for @calls;
    $pooled->quit;
}

reset_tables(<<~'SQL');
    CREATE TABLE log (id bigint PRIMARY KEY, t_id integer);
    CREATE FUNCTION find(k integer) RETURNS text LANGUAGE sql AS 'SELECT note FROM t WHERE id = k';
    SQL
like($node->error($call{online}), qr/55000.*Function\ app.find/sx, 'the online call stops for code too');
$node->sql(q{CALL idgen_online.widen('t', 'id', leave => '{log.t_id}', force => true)});
is(type_of($node, 't', 'id') . type_of($node, 'log', 't_id'), 'bigintinteger', 'and takes leave and force');

done_testing;
