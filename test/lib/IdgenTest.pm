package IdgenTest;

# Set-up shared by the TAP tests. A node is a PostgreSQL::Test::Cluster with a few methods more.
# CONTRIBUTING.md lists them.
use strict;
use warnings;
use feature qw(state);
use parent qw(PostgreSQL::Test::Cluster Exporter);

use Carp qw(croak);
use File::Basename qw(dirname);
use List::Util qw(min);
use POSIX qw(floor strftime);
use PostgreSQL::Test::Utils qw(append_to_file run_command slurp_file system_or_bail);
use Time::HiRes ();

## no critic (ProhibitAutomaticExportation)
our @EXPORT = qw(create_idgen is_portable last_sqlstate new_node new_standby reconfigure status_of wait_until write_file);
## use critic

# PostgreSQL::Test sends standard error to a log file, and with it the reason why a test died.
$SIG{__DIE__} = sub {    ## no critic (RequireLocalizedPunctuationVars)
    Test::More::diag("died: $_[0]") if defined $^S && !$^S;
};

sub write_file {
    my ($path, $content) = @_;
    unlink "$path.new";
    append_to_file("$path.new", $content);
    rename "$path.new", $path or croak "rename $path: $!";
    return $path;
}

# Returns the first true value of $condition, or dies. A long wait asks less often, since most
# conditions start a psql, and other tests need the processor.
sub wait_until {
    my ($what, $condition) = @_;
    my $began = Time::HiRes::time();
    while ((my $waited = Time::HiRes::time() - $began) <= $PostgreSQL::Test::Utils::timeout_default) {
        my $value = $condition->();
        return $value if $value;
        Time::HiRes::sleep(min(0.02 + $waited / 10, 0.2));
    }
    croak "timed out waiting until $what";
}

# True while the suite "portable" runs one of the extension's tests against the SQL-only edition.
sub is_portable { return !!$ENV{IDGEN_PORTABLE} }

sub create_idgen {
    return is_portable() ? slurp_file('sql/portable/idgen_portable.sql') : 'CREATE EXTENSION idgen;';
}

sub new_node {
    my ($name, %options) = @_;
    my $node = _allocate($name, %options);
    $node->init(allows_streaming => 'logical', %{ $options{init} // {} });
    $node->append_conf('postgresql.conf', <<~'CONF');
        max_connections = 50
        shared_buffers = 32MB
        max_prepared_transactions = 10
        log_statement = none
        timezone = 'UTC'
        CONF
    $node->append_conf('postgresql.conf', "shared_preload_libraries = 'idgen'")
      if $options{preload} // $ENV{IDGEN_PRELOAD};
    $node->append_conf('postgresql.conf', $options{conf}) if $options{conf};
    return $node if !($options{start} // 1);
    $node->start;
    $node->sql(create_idgen()) if $options{extension} // 1;
    return $node;
}

# Makes the data directory the quick way. The method of PostgreSQL::Test then only configures it,
# since an initdb that is asked to show its settings does nothing else. Small WAL files halve what
# there is to copy.
sub init {
    my ($self, %options) = @_;
    my @extra = ('--wal-segsize=1', @{ $options{extra} // [] });
    return $self->SUPER::init(%options, extra => \@extra) if !$ENV{IDGEN_TEMPLATES};
    local $ENV{PATH} = dirname($self->installed_command('initdb')) . ":$ENV{PATH}";
    system_or_bail("$ENV{IDGEN_ROOT}/scripts/lib/new-cluster", $self->data_dir, @extra);
    return $self->SUPER::init(%options, extra => ['--show']);
}

sub new_standby {
    my ($name, $primary, %options) = @_;
    $primary->backup($name);
    my $node = _allocate($name, %options);
    $node->init_from_backup($primary, $name, has_streaming => 1);
    $node->append_conf('postgresql.conf', $options{conf}) if $options{conf};
    $node->start if $options{start} // 1;
    return $node;
}

sub _allocate {
    my ($name, %options) = @_;
    my $bindir = $options{bindir} // $ENV{IDGEN_BINDIR} // croak 'run this test with scripts/test';
    my $node = IdgenTest->new($name, install_path => dirname($bindir));
    if ($options{faketime}) {
        $node->{idgen_clock} = $node->basedir . '/clock';
        $node->set_clock(0);
    }
    return $node;
}

# SQL

# A psql that is turned away can exit before it is given its input, and IPC::Run then dies. Nothing
# has reached the server, so trying again is safe.
sub psql {
    my ($self, @arguments) = @_;
    my @result;
    until (eval { @result = $self->SUPER::psql(@arguments); 1 }) {
        croak $@ if $@ !~ /\Aack\ Broken\ pipe/x;
    }
    return wantarray ? @result : $result[0];
}

sub sql {
    my ($self, $sql, $database) = @_;
    return $self->safe_psql($database // 'postgres', $sql);
}

# The first error of $sql, with its SQLSTATE, detail and hint; the empty string if there is none.
sub error {
    my ($self, $sql, $database) = @_;
    my ($status, undef, $stderr) =
      $self->psql($database // 'postgres', $sql, extra_params => [ '-v', 'VERBOSITY=verbose' ]);
    return q{} if $status == 0;
    return $stderr =~ /((?:ERROR|FATAL|PANIC):.*)/sx ? $1 : $stderr;
}

sub sqlstate {
    my ($self, @statement) = @_;
    my $error = $self->error(@statement);
    return '00000' if $error eq q{};
    return $error =~ /\A[A-Z]+:\s+([0-9A-Z]{5}):/x ? $1 : $error;
}

# A psql that stays connected, and goes on after an error.
sub session {
    my ($self, $database) = @_;
    my $session = $self->background_psql($database // 'postgres',
        on_error_stop => 0, extra_params => [ '-v', 'VERBOSITY=verbose' ]);
    $session->set_query_timer_restart;
    return $session;
}

# Waits for a session's statement, and forgets its messages.
sub last_sqlstate {
    my ($session) = @_;
    my $sqlstate = (split /\n/x, scalar $session->query('\echo :SQLSTATE'))[-1];
    $session->{stderr} = q{};
    return $sqlstate;
}

sub wait_for {
    my ($self, $query, $database) = @_;
    return wait_until($query,
        sub { ($self->psql($database // 'postgres', $query))[1] eq 't' });
}

# Until then, even a new connection may join the last permit, and so overlook damage done since.
sub await_permit_end {
    my ($self, $database) = @_;
    return $self->wait_for(q{SELECT checkpoint_lead < '0' FROM idgen.status}, $database);
}

sub status_of {
    my ($node, $columns, $database) = @_;
    return $node->sql("SELECT $columns FROM idgen.status", $database);
}

# Changes settings in postgresql.conf, and returns once new sessions have them. A setting of its
# own marks the reload: the server may spell a value otherwise, and its clock may stand still.
sub reconfigure {
    my ($node, %settings) = @_;
    state $reloads = 0;
    $settings{'test.reload'} = ++$reloads;
    $node->append_conf('postgresql.conf', join "\n", map { "$_ = '$settings{$_}'" } sort keys %settings);
    $node->reload;
    return $node->wait_for("SELECT current_setting('test.reload', true) = '$reloads'");
}

# The wall clock, of a node made with faketime => 1

# Lets the clock run $offset seconds from the true time.
sub set_clock {
    my ($self, $offset) = @_;
    @{$self}{qw(idgen_offset idgen_frozen)} = ($offset, undef);
    return $self->_write_clock(sprintf '%+.6f', $offset);
}

# Stops the clock at a Unix time in seconds, by default its present one. Returns that time.
sub freeze_clock {
    my ($self, $time) = @_;
    $time //= $self->clock;
    $self->{idgen_frozen} = $time;
    # Half a microsecond more, so that libfaketime's rounding down cannot reach the previous tick.
    my $micros = floor($time * 1e6 + 0.5);
    $self->_write_clock(strftime('%Y-%m-%d %H:%M:%S', gmtime floor($micros / 1e6))
          . sprintf('.%06d5', $micros % 1e6));
    return $time;
}

# Moves the clock by $seconds; a frozen one stays frozen.
sub step_clock {
    my ($self, $seconds) = @_;
    return $self->freeze_clock($self->{idgen_frozen} + $seconds) if defined $self->{idgen_frozen};
    return $self->set_clock($self->{idgen_offset} + $seconds);
}

sub clock {
    my ($self) = @_;
    return $self->{idgen_frozen} // Time::HiRes::time() + ($self->{idgen_offset} // 0);
}

sub _write_clock {
    my ($self, $setting) = @_;
    write_file($self->{idgen_clock} // croak('the node needs faketime => 1'), "$setting\n");
    return;
}

# Starting and stopping

# The path of test/lib/$name.cpp as a shared library.
sub _built_library {
    my ($name) = @_;
    state $directory = PostgreSQL::Test::Utils::tempdir();
    my $library = "$directory/$name.so";
    system_or_bail(qw(g++ -shared -fPIC -o), $library, dirname(__FILE__) . "/$name.cpp") if !-e $library;
    return $library;
}

# pg_ctl takes a server whose clock is behind its own for a stale one, so it gets the fake clock too.
sub start {
    my ($self, @options) = @_;
    return $self->SUPER::start(@options) if !$self->{idgen_clock};
    my ($faketime) = glob '/usr/lib/*/faketime/libfaketime.so.1';
    croak 'libfaketime is not installed' if !$faketime;
    local $ENV{LD_PRELOAD} = _built_library('plain_select') . " $faketime";
    local @ENV{qw(FAKETIME_TIMESTAMP_FILE FAKETIME_NO_CACHE FAKETIME_DONT_FAKE_MONOTONIC NO_FAKE_STAT TZ)} =
      ($self->{idgen_clock}, 1, 1, 1, 'UTC');
    return $self->SUPER::start(@options);
}

# Starts the server with test/lib/$name.cpp in the place of part of a system library.
sub start_with {
    my ($self, $name) = @_;
    local $ENV{LD_PRELOAD} = _built_library($name);
    return $self->start;
}

sub restart {
    my ($self) = @_;
    $self->stop;
    return $self->start;
}

sub restart_on_true_clock {
    my ($self) = @_;
    delete $self->{idgen_clock};
    return $self->restart;
}

# For a server that goes down without stop().
sub await_exit {
    my ($self) = @_;
    wait_until($self->name . ' is down', sub { !-e $self->data_dir . '/postmaster.pid' });
    $self->stop('immediate', fail_ok => 1);    # makes the node forget its process
    return 1;
}

sub postmaster_pid {
    my ($self) = @_;
    return (slurp_file($self->data_dir . '/postmaster.pid') =~ /\A(\d+)/x)[0];
}

sub child_pids {
    my ($self) = @_;
    my ($pids) = run_command([ 'pgrep', '--parent', $self->postmaster_pid ]);
    return split q{ }, $pids;
}

# SIGKILL to the postmaster and all its children: no process gets to write anything more.
sub crash {
    my ($self) = @_;
    my $postmaster = $self->postmaster_pid;
    kill 'STOP', $postmaster;
    wait_until('the postmaster stops', sub { _process_state($postmaster) eq 'T' });
    my @children = $self->child_pids;
    kill 'STOP', @children;
    kill 'KILL', @children;
    $self->kill9;
    for my $pid ($postmaster, @children) {
        wait_until("process $pid is gone", sub { _process_state($pid) =~ /[XZ]/x });
    }
    # In a container the dead may stay zombies, and their lock files would pass for live ones.
    unlink $self->data_dir . '/postmaster.pid', $self->host . '/.s.PGSQL.' . $self->port . '.lock';
    return;
}

sub _process_state {
    my ($pid) = @_;
    my $stat = eval { slurp_file("/proc/$pid/stat") } // q{};
    return $stat =~ /.*[)]\s(\S)/sx ? $1 : 'X';
}

1;
