package Net::WOMP::Clock;

# Internal: measures seconds on a monotonic clock.

use 5.020;
use warnings;

use Exporter    qw(import);
use List::Util  qw(max);
use Time::HiRes qw(CLOCK_MONOTONIC clock_gettime);

our @EXPORT_OK = qw(now remaining);

sub now { return clock_gettime(CLOCK_MONOTONIC) }

sub remaining {
    my ($deadline) = @_;
    return max( 0, $deadline - now() );
}

1;
