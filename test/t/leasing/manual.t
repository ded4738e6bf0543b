# The manual's programs run as they are printed.
use strict;
use warnings;
use lib 'test/t/leasing';
use File::Basename qw(dirname);
use LeasingTest    qw(leasing_node url_of);
use PostgreSQL::Test::Utils;
use Test::More;

my $home    = dirname($ENV{IDGEN_ROOT}) . '/leasing';
my %program = slurp_file('docs/applications.md') =~ /^```(js|python)\n(.*?)^```/gmsx;
my $node    = leasing_node('main');
local @ENV{qw(DATABASE_URL PYTHONPATH)} = (url_of($node), "$home/python");

command_like([ 'env', "--chdir=$home", @{$_} ], qr/\A[{]"id":\ ?"\d{17,}"[}]\ \d{4}-/x, "$_->[0] prints an ID as a string, and its time")
  for [ 'node', '--input-type=module', '-e', $program{js} ], [ '/usr/bin/python3', '-c', $program{python} ];

done_testing;
