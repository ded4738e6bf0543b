package FrameworkTest;

# A copy of a project in test/clients, run by a role that owns its database and has no other right
# than to create more, as a framework's test runner does. Each project has a new table "orders" and
# an adopted one "invoices". Its example inserts 51 rows into each, looks every row up by the ID
# that came back, and prints the row's note and that ID.
use strict;
use warnings;

use Carp qw(croak);
use File::Basename qw(dirname);
use IdgenTest;
use IPC::Run ();
use PostgreSQL::Test::Utils qw(slurp_file system_or_bail);
use Test::More;

my $clients = "$ENV{IDGEN_ROOT}/test/clients";
my $tools   = dirname($ENV{IDGEN_ROOT}) . '/clients';    # what "setup" has fetched

# Prisma reports each run and downloads its native engines, unless told otherwise. The commands that
# we run use none of them.
my @environment = (
    "RUBYLIB=$tools/ruby", "PATH=$tools/python/bin:$ENV{PATH}", 'PYTHONDONTWRITEBYTECODE=1',
    qw(CI=true CHECKPOINT_DISABLE=1 PRISMA_SCHEMA_ENGINE_BINARY=/bin/false PRISMA_QUERY_ENGINE_LIBRARY=/bin/false),
);

sub need_python {
    plan skip_all => 'needs micromamba' if !-d "$tools/python";
    return;
}

# @tables names the two tables, if the framework calls them otherwise.
sub new {
    my ($class, $folder, @tables) = @_;
    my $node = new_node('main', extension => 0);
    $node->sql('CREATE ROLE app LOGIN CREATEDB');
    my $self = bless { node => $node, name => $folder, folder => $node->basedir . "/$folder" }, $class;
    $self->{tables} = @tables ? \@tables : [qw(orders invoices)];
    system_or_bail('cp', '-r', "$clients/$folder", "$clients/package.json", $node->basedir);
    symlink "$tools/node/node_modules", "$self->{folder}/node_modules" or croak "symlink: $!";
    $self->new_database('shop');
    return $self;
}

# Later commands and queries go to this database.
sub use_database {
    my ($self, $name) = @_;
    $self->{database} = $name;
    return;
}

sub new_database {
    my ($self, $name) = @_;
    $self->{node}->sql("CREATE DATABASE $name OWNER app");
    return $self->use_database($name);
}

# Returns whether a command succeeded, its output, and its errors.
sub attempt {
    my ($self, @command) = @_;
    my $node = $self->{node};
    my @connection = ('PGHOST=' . $node->host, 'PGPORT=' . $node->port, 'PGUSER=app', "PGDATABASE=$self->{database}");
    my ($output, $errors);
    my $succeeded = IPC::Run::run([ 'env', "--chdir=$self->{folder}", @environment, @connection, @command ],
        \undef, \$output, \$errors);
    return ($succeeded, $output, $errors);
}

# The output of a command that must succeed.
sub run {
    my ($self, @command) = @_;
    my ($succeeded, $output, $errors) = $self->attempt(@command);
    return $succeeded ? $output : croak "@command failed:\n$output$errors";
}

# All that a command prints which must fail.
sub failure {
    my ($self, @command) = @_;
    my ($succeeded, $output, $errors) = $self->attempt(@command);
    return $succeeded ? croak "@command succeeded:\n$output$errors" : $output . $errors;
}

sub sql {
    my ($self, $sql) = @_;
    return $self->run(qw(psql -XAtq --set=ON_ERROR_STOP=1 --command), $sql) =~ s/\n\z//rx;
}

sub path {
    my ($self, $file) = @_;
    return "$self->{folder}/$file";
}

sub content {
    my ($self, $file) = @_;
    return slurp_file($self->path($file));
}

sub put {
    my ($self, $file, $content) = @_;
    system_or_bail('mkdir', '-p', $self->path($file) =~ s{/[^/]*\z}{}rx);
    return write_file($self->path($file), $content);
}

# Replaces a text, or what a pattern matches, throughout a file. Returns what the file held.
sub edit {
    my ($self, $file, $old, $new) = @_;
    my $content = $self->content($file);
    my $pattern = ref $old ? $old : quotemeta $old;
    croak "$file lacks $old" if $content !~ $pattern;
    $self->put($file, $content =~ s/$pattern/$new/grx);
    return $content;
}

# The type and default of a column, as "bigint next_snowflake()".
sub column {
    my ($self, $table, $column) = @_;
    return $self->sql(<<"SQL");
SELECT concat_ws(' ', data_type, column_default) FROM information_schema.columns
WHERE table_schema = 'public' AND table_name = '$table' AND column_name = '$column'
SQL
}

# Runs the example, and returns what it printed and what the database gained, each sorted.
sub run_example {
    my ($self, @command) = @_;
    my $rows   = join ' UNION ALL ', map { "SELECT note, id FROM $_" } @{ $self->{tables} };
    my $before = $self->sql("SELECT coalesce(max(id), 0) FROM ($rows) r");
    my $output = $self->run(@command);
    my $stored = $self->sql("SELECT note || ' ' || id FROM ($rows) r WHERE id > $before");
    return map { [ sort split /\n/x ] } $output, $stored;
}

# Many IDs of a bulk insert differ only in their lowest bits, which a double cannot hold.
sub keys_are_exact {
    my ($self, $name, @command) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my ($printed, $stored) = $self->run_example(@command);
    is_deeply($printed, $stored, "$name: the keys come back exactly, and find their rows");
    is(scalar(grep { (split)[1] > 2**53 } @{$stored}), 102, "$name: every key is a Snowflake ID");
    return;
}

# For a database whose defaults name js53.
sub layout_is_js53 {
    my ($self, @command) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my ($printed, $stored) = $self->run_example(@command);
    is_deeply([ scalar @{$printed}, $printed ], [ 102, $stored ], 'js53: the keys come back exactly');
    is($self->sql(q{SELECT layout = 'js53' FROM idgen.status}), 't', 'js53: the database has that layout');
    return;
}

# The page names the version that ran.
sub page_names {
    my ($self, $product, $version) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my ($release) = $version =~ /(\d+[.]\d+)/x or croak "no version in '$version'";
    like(slurp_file("docs/frameworks/$self->{name}.md"), qr/\Q$product\E\s\Q$release\E\b/x,
        "the page names $product $release");
    return;
}

sub module_version {
    my ($self, $module) = @_;
    my ($version) = $self->content("node_modules/$module/package.json") =~ /"version":\s*"([^"]+)"/x;
    return $version;
}

1;
