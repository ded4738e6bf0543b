package ReleaseTest;

# A PostgreSQL that has an earlier release, which test/t/upgrade/setup builds, and the upgrade from
# there to this tree. scripts/test names the release in IDGEN_RELEASE.
use strict;
use warnings;
use Exporter qw(import);

use IdgenTest;
use PackageTest qw(bare_postgres shell);
use PostgreSQL::Test::Utils ();
use Test::More;

our @EXPORT_OK = qw(install_this_tree release_postgres same_objects_ok);

my %root_of;    # by bindir

# Files are replaced, not overwritten, as by any installer: running backends keep the old library.
sub _install {
    my ($from, $root) = @_;
    return shell('cd "$1"; find . -type f -name "idgen*" -exec cp --parents --remove-destination -t "$2" {} +',
        $from, $root);
}

# Returns its bindir. Call it before the first assertion, since it may skip the file.
sub release_postgres {
    my $release = "$ENV{IDGEN_ROOT}/build/release-$ENV{IDGEN_RELEASE}";
    if (!-d $release) {
        my $why = "needs a git clone that has the commit of release $ENV{IDGEN_RELEASE}";
        BAIL_OUT($why) if $ENV{CI};
        plan skip_all => $why;
    }
    my ($root, $bindir) = bare_postgres();
    _install($release, $root);
    $root_of{$bindir} = $root;
    return $bindir;
}

sub install_this_tree {
    my ($bindir) = @_;
    return _install($ENV{IDGEN_STAGE}, $root_of{$bindir});
}

# For pg_upgrade's sake pg_dump spells out every member of an extension, with its comment, triggers,
# grants and initial privileges. This returns that, less the OIDs and in an order without history.
sub _objects {
    my ($node, $database) = @_;
    my $dump = shell('pg_dump --schema-only --binary-upgrade --dbname "$1"', $node->connstr($database));
    $dump =~ s/^(?:\\(?:un)?restrict|--\ For\ binary\ upgrade|.*binary_upgrade_(?:set_next|set_missing|create_empty)).*\n?//gmx;
    $dump =~ s/^UPDATE\ pg_catalog[.]pg_class\n[^;]*;\n//gmx;
    $dump =~ s/^(?:--)?\n//gmx;
    $dump =~ s/((?:^GRANT\ .*\n)+)/join q{}, sort split m{^}mx, $1/gemx;
    return join(q{}, sort split /^(?=--\ Name:)/mx, "$dump\n") . $node->sql(<<~'SQL', $database) . "\n";
        SELECT '-- Name: the extension';
        SELECT extname, extversion, extnamespace::regnamespace, extrelocatable FROM pg_extension ORDER BY 1;
        SELECT 'dumped', relation::regclass::text, condition
        FROM pg_extension, unnest(extconfig, extcondition) AS dumped (relation, condition) ORDER BY 2;
        SELECT 'initial privilege', pg_describe_object(classoid, objoid, objsubid), unnest(initprivs)::text
        FROM pg_init_privs WHERE privtype = 'e' ORDER BY 2, 3;
        SQL
}

# Asserts that two databases of the node define the same objects, and shows a diff if they do not.
sub same_objects_ok {
    my ($node, $updated, $fresh, $name) = @_;
    my $directory = PostgreSQL::Test::Utils::tempdir();
    write_file("$directory/updated", _objects($node, $updated));
    write_file("$directory/fresh",   _objects($node, $fresh));
    my $diff = shell('cd "$1"; diff -U2 --show-function-line="^-- Name:" updated fresh || (($? == 1))', $directory);
    local $Test::Builder::Level = $Test::Builder::Level + 1;    ## no critic (ProhibitPackageVars)
    return ok($diff eq q{}, $name) || diag("The update script lacks the lines with +, and leaves those with -:\n$diff");
}

1;
