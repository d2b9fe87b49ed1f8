package Fixture;

# What the tests share: a broker for each test file, and short ways to use it.

use 5.020;
use warnings;

use Exporter qw(import);
use Test::More;

use Fixture::Broker;
use Fixture::Proxy;
use Net::WOMP;

our @EXPORT_OK = qw(bodies broker client error_of missing output_of proxy put_all take warnings_so_far);

my ( $broker, @warnings );

# Skips the test file, unless all tests must run.
sub missing {
    my ($what) = @_;
    return $ENV{WOMP_TEST_ALL} ? BAIL_OUT("$what is missing") : plan skip_all => "$what is missing";
}

missing(q{the variable WOMP, which names the broker's binary,}) if !$ENV{WOMP};
binmode Test::More->builder->$_, ':encoding(UTF-8)' for qw(output failure_output);

sub broker { return $broker //= Fixture::Broker->new }

END { undef $broker }

sub client {
    my (@options) = @_;
    return Net::WOMP->new( servers => broker->address, on_warning => sub { push @warnings, @_ }, @options );
}

sub warnings_so_far { return [ splice @warnings ] }

sub proxy {
    my ($script) = @_;
    return Fixture::Proxy->new( broker->address, $script );
}

sub take {
    my ( $womp, $queue ) = @_;
    return $womp->get( $queue, wait => 30 );
}

sub bodies {
    my ( $womp, $queue )  = @_;
    my ( $next, @bodies ) = $womp->browse($queue);
    while ( my $message = $next->() ) { push @bodies, $message->body }
    return \@bodies;
}

sub put_all {
    my ( $womp, $queue, $bodies, @options ) = @_;
    return $womp->pipeline( sub { my $pipeline = shift; $pipeline->put( $queue, $_, @options ) for @{$bodies} } );
}

sub error_of {
    my ($code) = @_;
    return eval { $code->(); 1 } ? 'no error' : $@;
}

# Runs a program with the library loaded, and returns what it prints.
sub output_of {
    my ( $program, @switches ) = @_;
    local $ENV{WOMP_SERVER} = broker->address;
    my $library = $INC{'Net/WOMP.pm'} =~ s{/Net/WOMP[.]pm\z}{}xr;
    open my $output, q{-|}, $^X, "-I$library", @switches, '-MNet::WOMP', '-E', $program or die $!;
    my $text = join q{}, readline $output;
    return close $output ? $text : "failed with status $?: $text";
}

1;
