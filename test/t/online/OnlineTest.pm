package OnlineTest;

# Runs idgen_online.widen() in the background, and holds it just before a chosen step commits.
use strict;
use warnings;
use parent 'Exporter';

use IdgenTest;
use IPC::Run ();
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

our @EXPORT_OK =
  qw(await_notice cancel dump_of hold_at is_sound leftovers online_node outcome release rows_of
  start_call start_clients stop_clients type_of);

# The gate is a deferred trigger on the row that each step updates. It waits while table gate.held
# has a row, if the session's condition is true of the phase that was and the phase that is now.
my $GATE = <<~'SQL';
    CREATE SCHEMA gate;
    CREATE TABLE gate.held ();
    CREATE FUNCTION gate.wait() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
      reached boolean;
    BEGIN
      EXECUTE format('SELECT %s FROM (SELECT $1, $2) phase (was, now)',
                     coalesce(current_setting('test.hold_at', true), 'false'))
      INTO reached USING OLD.phase, NEW.phase;
      IF reached THEN
        SET LOCAL application_name = held;
        WHILE EXISTS (SELECT FROM gate.held) LOOP
          PERFORM pg_sleep(0.02);
        END LOOP;
      END IF;
      RETURN NULL;
    END $$;
    CREATE CONSTRAINT TRIGGER gate AFTER UPDATE ON idgen_online._job
      DEFERRABLE INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION gate.wait();
    SQL

sub online_node {
    my ($name, %options) = @_;
    my $node = new_node($name, %options);
    $node->sql("CREATE EXTENSION idgen_online; CREATE EXTENSION amcheck; $GATE");
    return $node;
}

sub start_call {
    my ($node, @statements) = @_;
    my $call = { node => $node, output => q{} };
    $call->{process} = IPC::Run::start(
        [ 'psql', '-XAtq', '-v', 'ON_ERROR_STOP=1', '-d', $node->connstr('postgres'), map { ('-c', $_) } @statements ],
        '>&', \$call->{output});
    return $call;
}

# Runs pgbench until it is killed.
sub start_clients {
    my ($node, $script, @options) = @_;
    my $file = PostgreSQL::Test::Utils::tempdir() . '/script.sql';
    PostgreSQL::Test::Utils::append_to_file($file, $script);
    my $clients = { output => q{} };
    $clients->{process} =
      IPC::Run::start([ qw(env PGAPPNAME=pgbench pgbench -n -T 600 -f), $file, @options, $node->connstr('postgres') ], '>&', \$clients->{output});
    return $clients;
}

# Returns all that they printed.
sub stop_clients {
    my ($clients) = @_;
    $clients->{process}->signal('TERM');
    return outcome($clients);
}

sub hold_at {
    my ($node, $condition, @statements) = @_;
    $node->sql('INSERT INTO gate.held DEFAULT VALUES');
    my $call = start_call($node, "SET test.hold_at = \$\$$condition\$\$", @statements);
    wait_until(
        "the call is held at $condition",
        sub {
            $call->{process}->pump_nb;
            die "the call ended early: $call->{output}\n" if !$call->{process}->pumpable;
            return $node->sql(q{SELECT count(*) FROM pg_stat_activity WHERE application_name = 'held'});
        });
    return $call;
}

sub await_notice {
    my ($call, $notice) = @_;
    return wait_until($notice, sub { $call->{process}->pump_nb; $call->{output} =~ $notice });
}

# Waits for the end of a call, and returns all that it printed.
sub outcome {
    my ($call) = @_;
    $call->{process}->finish;
    return $call->{output};
}

sub release {
    my ($call) = @_;
    $call->{node}->sql('DELETE FROM gate.held');
    return outcome($call);
}

sub cancel {
    my ($call) = @_;
    $call->{node}->sql(q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = 'held'});
    return outcome($call);
}

sub dump_of {
    my ($node, $database, @options) = @_;
    my ($dump, $errors) = run_command([ 'pg_dump', '--exclude-schema=gate', @options, $node->connstr($database) ]);
    die "pg_dump: $errors\n" if $errors;
    return $dump =~ s/^\\(?:un)?restrict\ .*$//gmrx;
}

# The count and a hash of the rows of each table, as text, which is the same for integer and bigint.
sub rows_of {
    my ($node, $tables, $database) = @_;
    return $node->sql(
        join(q{;}, map { "SELECT count(*), md5(string_agg(t::text, '' ORDER BY t::text)) FROM $_ t" } @{$tables}),
        $database);
}

sub type_of {
    my ($node, $table, $column) = @_;
    return $node->sql("SELECT atttypid::regtype FROM pg_attribute WHERE attrelid = '$table'::regclass AND attname = '$column'");
}

# The number of jobs, twins, logs, stand-ins and triggers.
sub leftovers {
    my ($node, $database) = @_;
    return $node->sql(<<~'SQL', $database);
        SELECT (SELECT count(*) FROM idgen_online.progress)
          + (SELECT count(*) FROM pg_class WHERE relname ~ '^(twin|log|backlog|stand_in)_\d')
          + (SELECT count(*) FROM pg_trigger WHERE tgname ~ '^idgen_online')
        SQL
}

sub is_sound {
    my ($node, $name) = @_;
    my ($found, $errors) = run_command(
        [ qw(pg_amcheck --heapallindexed --parent-check --exclude-schema=pg_catalog --exclude-schema=information_schema),
            $node->connstr('postgres') ]);
    local $Test::Builder::Level = $Test::Builder::Level + 1;    ## no critic (ProhibitPackageVars)
    return is($found . $errors, q{}, "amcheck finds nothing: $name");
}

1;
