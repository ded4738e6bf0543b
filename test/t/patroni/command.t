# scripts/fleet as a command: its options, its report, and cleaning up however it ends.
use strict;
use warnings;
use IPC::Run ();
use IdgenTest;
use JSON::PP qw(decode_json);
use PackageTest qw(shell);
use PostgreSQL::Test::Utils ();
use Test::More;

local $ENV{TMPDIR} = PostgreSQL::Test::Utils::tempdir_short();

sub processes_in_scratch {
    return grep { (readlink "$_/cwd" // q{}) =~ /\A\Q$ENV{TMPDIR}\E/x } glob '/proc/[0-9]*';
}

sub left_nothing {
    my ($how) = @_;
    is_deeply([ processes_in_scratch() ], [], "$how: no process is left");
    is(shell('ls -A "$TMPDIR"'), q{}, "$how: no file is left");
    return;
}

like(shell("! scripts/fleet $_"), qr/\Afleet:\ [^\n]+\z/x, "$_ is refused in one line")
  for '--generators', '--generators 0', '--batch=many', '--rate 010', '--lease 4', '--fault flood',
  '--logs', '--fast';

my $files = PostgreSQL::Test::Utils::tempdir();
write_file("$files/a", "10\n9\n3\n3\n");
write_file("$files/b", "30\n10\n3\n");
my $tally = 'import json, sys, tally; print(json.dumps(tally.tally(sys.argv[1:])))';
is_deeply(decode_json(shell('cd scripts/lib/fleet && /usr/bin/python3 -Bc "$1" "$2"/[ab]', $tally, $files)),
    { ids => 7, duplicates => 3 }, 'duplicates are counted within and between generators');

my %report = shell('scripts/fleet --fault=none --generators 2 --seconds 2 --batch 1 --rate 0')
  =~ /^(\w[\w ]+?)\ {2,}(.*)$/gmx;
like($report{'IDs issued'}, qr/\A[1-9][\d,]+\ [(][\d,]+\ a\ second[)]\z/x, 'it prints the IDs and their rate');
is($report{'Requests made'}, $report{'IDs issued'}, 'which came one to a request');
is_deeply([ @report{ 'Worker numbers', 'Requests failed', 'Duplicates' } ], [ '0 1', 0, 0 ], 'and the rest');
left_nothing('a whole run');

# Ctrl-C goes to a whole process group.
my $shown = q{};
my $fleet = IPC::Run::start([ qw(setsid bash -c), 'echo $$; exec scripts/fleet --seconds 900 --generators 1' ],
    '<', \undef, '>&', \$shown, IPC::Run::timeout(600));
$fleet->pump until $shown =~ /Load\ on/x;
cmp_ok(scalar processes_in_scratch(), '>', 20, 'the servers run in the scratch directory');
kill 'INT', -($shown =~ /\A(\d+)/x)[0];
$fleet->finish;
is($fleet->result, 130, 'Ctrl-C ends it');
unlike($shown, qr/Traceback/x, 'quietly');
left_nothing('Ctrl-C');

done_testing;
