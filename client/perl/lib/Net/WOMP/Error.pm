package Net::WOMP::Error;

use 5.020;
use warnings;

use Carp         ();
use Scalar::Util qw(blessed);

use overload
  q{""}    => sub { "$_[0]{code}: $_[0]{message}$_[0]{place}" },
  bool     => sub { 1 },
  fallback => 1;

# An error names the line of the program that called the library, not one inside it.
$Carp::Internal{"Net::WOMP$_"}++    ## no critic (ProhibitPackageVars)
  for q{}, map { "::$_" } qw(Connection Dialer Envelope Error Message Outbox Pipeline Reply Session
  Subscription Transaction Worker);

sub new {
    my ( $class, $code, $message, %more ) = @_;
    return bless { %more, code => $code, message => $message, place => q{} }, $class;
}

sub code    { return shift->{code} }
sub message { return shift->{message} }
sub results { return @{ shift->{results} // [] } }

sub throw {
    my ( $self, @arguments ) = @_;
    $self = $self->new(@arguments) if !ref $self;
    die bless { %{$self}, place => Carp::shortmess(q{}) }, ref $self;
}

sub caught {
    my ( $class, $error, $code ) = @_;
    return !!( blessed $error && $error->isa($class) && ( !defined $code || $error->code eq $code ) );
}

1;

__END__

=head1 NAME

Net::WOMP::Error - what Net::WOMP dies with

=head1 SYNOPSIS

    eval { $womp->put( orders => $order ); 1 } or do {
        die $@ if !Net::WOMP::Error->caught( $@, 'queue-full' );
        try_again_later($order);
    };

=head1 DESCRIPTION

As a string, an error gives its code, its message and the line that called the library. A wrong argument is a plain
C<croak> instead.

=head1 METHODS

=head2 caught

    Net::WOMP::Error->caught( $@ )
    Net::WOMP::Error->caught( $@, $code )

Whether an exception is one of these, and has that code.

=head2 code

The server's code, such as C<queue-full>, C<stale-ack> or C<unauthenticated>, or one of the library's:

=over

=item C<connection>

No server could be reached, or the connection was lost under a request that cannot be repeated.

=item C<timeout>

No answer came in time. The request may still take effect.

=item C<closed>

The client, subscription, pipeline or transaction has ended.

=item C<pipeline>

Some messages of a pipeline were not confirmed.

=back

=head2 message

The cause, in words.

=head2 results

For the code C<pipeline>, a list with a receipt or an error for each message, in the order sent.

=cut
