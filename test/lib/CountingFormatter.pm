package CountingFormatter;

# Ends the output of prove with "N passed, N failed, N skipped". A file that crashes, breaks its
# plan or runs no test counts as a failure.
use strict;
use warnings;
use parent 'TAP::Formatter::File';

sub summary {
    my ($self, $aggregate, @rest) = @_;
    $self->SUPER::summary($aggregate, @rest);
    my ($passed, $failed, $skipped) = (0, 0, 0);
    for my $file ($aggregate->parsers) {
        my $set_aside = $file->skipped + $file->todo;
        $passed  += $file->passed - $set_aside;
        $failed  += $file->failed || ($file->has_problems ? 1 : 0);
        $skipped += $set_aside + ($file->skip_all ? 1 : 0);
    }
    print { $self->stdout } "$passed passed, $failed failed, $skipped skipped\n";
    return;
}

1;
