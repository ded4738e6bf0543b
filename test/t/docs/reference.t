# The reference names all that the extension offers, and the runbook every refusal and alert.
use strict;
use warnings;

use IdgenTest;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

sub names_all {
    my ($page, $what, @names) = @_;
    my $text    = slurp_file($page);
    my @missing = grep { $text !~ /`\Q$_\E[`(]/x } @names;
    return ok(@names && !@missing, "$page names every $what") || diag("missing: @missing");
}

my $node    = new_node('reference');
my $members = q{(SELECT objid FROM pg_depend WHERE deptype = 'e'
                 AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'idgen'))};
my %queries = (
    # Left out: what PostgreSQL calls for a type, an operator or a trigger, and what is behind a view.
    function => <<~"SQL",
        SELECT concat(nullif(pronamespace::regnamespace::text, 'public') || '.', proname) FROM pg_proc
        WHERE oid IN $members AND prorettype <> 'trigger'::regtype
          AND proname !~ '^(_|snowflake_layout_(?!info)|current_status|recent_events)'
        SQL
    relation => "SELECT oid::regclass FROM pg_class WHERE oid IN $members AND relname !~ '^_'",
    column   => q{SELECT attname FROM pg_attribute WHERE attnum > 0
                  AND attrelid = ANY ('{idgen.status, idgen.events, idgen.lease}'::regclass[])},
    setting => q{LOAD 'idgen'; SELECT name FROM pg_settings WHERE name LIKE 'idgen.%'},
);
names_all('docs/reference.md', $_, split /\n/x, $node->sql($queries{$_})) for sort keys %queries;

my @refusals = slurp_file('src/pg/base/error.h') =~ /"(S[FN]\d{3})",\s*"(\w+)"/gx;
names_all('docs/runbook.md', 'SQLSTATE', @refusals);

my @alerts = slurp_file('src/pg/runtime/alerts.h') =~ /[.]name\ =\ "(\w+)"/gx;
names_all('docs/runbook.md', 'alert', @alerts);

# Counted in another way, which shows that none was overlooked.
my ($codes) = join(q{}, map { slurp_file($_) } glob 'src/*/*/*.h') =~ /enum\ class\ ErrorCode\b[^{;]*[{](.*?)[}]/sx;
is(@refusals / 2,  scalar(() = $codes =~ /^\s*k\w+/gmx), 'all refusals were found');
is(scalar @alerts, scalar(() = slurp_file('src/pg/runtime/alerts.h') =~ /AlertKind\ k\w+/gx), 'and all alerts');

done_testing();
