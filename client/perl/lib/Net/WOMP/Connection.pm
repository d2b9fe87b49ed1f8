package Net::WOMP::Connection;

# Internal: one connection, with its frames and its check that the server is alive. Every failure has the code
# "connection".

use 5.020;
use warnings;

use List::Util qw(min);

use Net::WOMP::Clock    qw(now remaining);
use Net::WOMP::Envelope qw(frame headers);
use Net::WOMP::Error;
use Net::WOMP::HeartbeatProcess;
use Net::WOMP::Reply;
use Net::WOMP::Stream;

my $PING = frame( headers( command => 'PING' ) );

sub new {
    my ( $class, $address, $socket ) = @_;
    my $stream = Net::WOMP::Stream->new($socket);
    return bless { address => $address, server => $stream, stream => $stream }, $class;
}

sub address { return shift->{address} }
sub writing { return shift->{stream}->unwritten }

sub start_heartbeats {
    my ( $self, $seconds ) = @_;
    @{$self}{qw(heartbeat ping_at)} = ( $seconds, now() + $seconds );
    $self->{stream} = Net::WOMP::HeartbeatProcess->start( $self->{server}, $seconds );
    return;
}

sub queue {
    my ( $self, $frames ) = @_;
    return $self->{stream}->queue($frames);
}

sub flush {
    my ($self) = @_;

    # A server that reads a long frame is alive.
    $self->{unanswered} = 0 if $self->{stream}->flush && $self->writing;
    return;
}

sub await {
    my ( $self, $seconds ) = @_;
    $seconds = min( $seconds, remaining( $self->{ping_at} ) ) if $self->{heartbeat};
    return Net::WOMP::Stream->await( $seconds, ( [ $self->{stream} ] ) x 2 ) > 0;
}

# Returns the replies that have arrived.
sub replies {
    my ($self) = @_;
    my $stream = $self->{stream};
    $self->{unanswered} = 0 if $stream->fill;
    _fail( $stream->ended ) if $stream->ended;
    my ( $input, @replies ) = ( $stream->input );
    while ( length ${$input} ) {
        my $head = substr ${$input}, 0, 16;
        last if $head =~ /\A\d{1,15}\z/xa;
        my ($length) = $head =~ /\A(\d+)\n/xa
          or _fail( 'the server does not speak WOMP here: it sent ' . $head =~ tr/ -~/?/cr );
        my $start = length($length) + 1;
        last if length ${$input} < $start + $length;
        push @replies, Net::WOMP::Reply->parse( substr substr( ${$input}, 0, $start + $length, q{} ), $start );
    }
    $self->_check_heartbeat if $self->{heartbeat} && now() >= $self->{ping_at};
    return @replies;
}

# Closes the sending side. The server then answers everything and closes.
sub finish { return shift->{stream}->shut(1) }

sub abort {
    my ($self) = @_;
    $_->shut(2) for @{$self}{qw(stream server)};
    return;
}

sub _check_heartbeat {
    my ($self) = @_;
    _fail("the server answered no heartbeat for $self->{heartbeat} s") if $self->{unanswered};
    @{$self}{qw(unanswered ping_at)} = ( 1, now() + $self->{heartbeat} );
    $self->queue($PING);
    return $self->flush;
}

sub _fail {
    my ($message) = @_;
    return Net::WOMP::Error->throw( connection => $message );
}

1;
