# scripts/demo shows what it promises, and cleans up however it ends.
use strict;
use warnings;
use IPC::Run ();
use IdgenTest;
use PackageTest qw(shell);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

local $ENV{TMPDIR} = PostgreSQL::Test::Utils::tempdir_short();

my $output = shell('scripts/demo --seconds=1 --clients 3 --psql <<<"SELECT $1"', q{'typed ' || 6 * 7});
my ($rows, $duplicates) = $output =~ /duplicates\s*\n[-+]+\n\s*(\d+)\ [|]\s*(\d+)/x;
cmp_ok($rows, '>', 999, 'old and new rows are counted');
is($duplicates, 0, 'without a duplicate');
like($output, qr/^\s*\d{10,}\ [|]\ \d{4}-\d\d-\d\d\ /mx, 'IDs are decoded');
like($output, qr/\d+\ ns\s*[|]\s*\d+\ ns/x, 'the cost stands beside that of nextval()');
like($output, qr/typed\ 42/x, '--psql ends in psql');
is(shell('ls -A "$TMPDIR"'), q{}, 'no file is left');

like(shell("! scripts/demo $_"), qr/\Ademo:\ [^\n]+\z/x, "$_ is refused in one line")
  for '--clients', '--clients 0', '--seconds=soon', '--fast';

# Ctrl-C goes to a whole process group.
my $shown = q{};
my $demo = IPC::Run::start([ qw(setsid bash -c), 'echo $$; exec scripts/demo --seconds 900' ],
    '<', \undef, '>&', \$shown, IPC::Run::timeout(600));
$demo->pump until $shown =~ /built-in\ workload/x;
my ($leader) = $shown =~ /\A(\d+)/x;
my ($home) = glob "$ENV{TMPDIR}/*/demo";
my ($postmaster) = slurp_file("$home/data/postmaster.pid") =~ /\A(\d+)/x;
# A signal that comes while the shell is starting pgbench would not reach it.
wait_until('pgbench runs', sub {
        shell('psql -XAt -h "$1" -p 5432 -U postgres -d postgres -c "$2"', $home,
            q{SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pgbench'}) > 0;
});
kill 'INT', -$leader;
$demo->finish;
is($demo->result, 130, 'Ctrl-C ends it');
ok(!readlink "/proc/$postmaster/exe", 'and its server');
is(shell('ls -A "$TMPDIR"'), q{}, 'and removes its files');

done_testing;
