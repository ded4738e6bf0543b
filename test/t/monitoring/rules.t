# The shipped alert rules do what they say, and speak of things that exist.
use strict;
use warnings;
use PostgreSQL::Test::Utils qw(command_ok slurp_file);
use Test::More;

my $cases = 'test/t/monitoring/alerts_test.yml';
command_ok([qw(promtool check config examples/prometheus/prometheus.yml)], 'the configuration is valid');
command_ok([ qw(promtool test rules), $cases ], 'the rules fire when they should, and only then');

my $rules  = slurp_file('examples/prometheus/idgen-alerts.yml');
my @alerts = $rules =~ /alert:\ (\w+)/gx;
my @names  = map { split /[|]/x } $rules =~ /(?:kind|state)[=!]~?"([^"]+)"/gx;
ok(@alerts && @names, 'the rules have alerts, and name states or events');
for my $alert (@alerts) {
    ok(slurp_file($cases) =~ /alertname:\ $alert\n/x, "$alert has a case that fires");
    ok(slurp_file('docs/runbook.md') =~ /`$alert`/x,  "$alert is in the runbook");
}

# A state is the name of an error, or one of the three that are none.
my %known = map { $_ => 1 } qw(ready idle standby),
  slurp_file('src/pg/base/error.h')     =~ /"S[FN]\d{3}",\s*"(\w+)"/gx,
  slurp_file('src/pg/runtime/alerts.h') =~ /[.]name\ =\ "(\w+)"/gx;
ok($known{$_}, "$_ is a name that idgen uses") for @names;

# The tests can run only Debian's exporter, 0.11. These flags are also in the source of 0.20.1.
my %lasting = map { $_ => 1 } qw(web.listen-address extend.query-path auto-discover-databases include-databases
  disable-default-metrics no-collector.database);
my @flags = (slurp_file('examples/prometheus/exporter.env') =~ /^ARGS=(.*)/mx)[0] =~ /--([\w.-]+)/gx;
ok($lasting{$_}, "later exporters still have --$_") for @flags;

done_testing;
