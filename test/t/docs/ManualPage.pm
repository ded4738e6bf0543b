package ManualPage;

# Finds the examples of a Markdown page: its ```sql blocks, also those hidden in an HTML comment.
# An ```output block right after one holds what psql must print. A comment on the line before one
# says how to run it:
#
#   <!-- example: skip REASON -->        not run, since it needs a second server, say
#   <!-- example: needs EXTENSION -->    run only where that extension is available
#   <!-- example: new database -->       this and later ones run in another fresh database
#   <!-- example: error SQLSTATE -->     must fail so
use strict;
use warnings;
use parent 'Exporter';

use Carp qw(croak);
use PostgreSQL::Test::Utils qw(slurp_file);

our @EXPORT_OK = qw(examples_of);

my $MARKER = qr/<!--\s*example:\s*(?<marker>[^\n]*?)\s*-->\s*/x;
my $SQL    = qr/^[ ]*```sql[ ]*\n(?<sql>.*?)^[ ]*```[ ]*$/msx;
my $OUTPUT = qr/\s*^[ ]*```output[ ]*\n(?<output>.*?)^[ ]*```/msx;

# Each is a hash of name, sql and output, and of the marker's first word to its others.
sub examples_of {
    my ($page) = @_;
    my $text = slurp_file($page);
    my @examples;
    while ($text =~ /$MARKER?$SQL$OUTPUT?/gx) {
        my %example = %+;
        $example{name} = "$page:" . (1 + substr($text, 0, $-[0]) =~ tr/\n//);
        if (defined $example{marker}) {
            my ($word, $rest) = $example{marker} =~ /\A(skip|needs|new|error)\b\W*(.*)/x
              or croak "$example{name}: unknown marker '$example{marker}'";
            $example{$word} = $rest || 'no reason given';
        }
        push @examples, \%example;
    }
    return @examples;
}

1;
