package Net::WOMP::Transaction;

use 5.020;
use warnings;

use Carp qw(croak);

use Net::WOMP::Envelope qw(headers put_parts reason);
use Net::WOMP::Error;

# The client keeps the parts until the code returns, so that the whole transaction can be resent after a lost
# connection.
sub run {
    my ( $class, $session, $code ) = @_;
    my $self = bless { session => $session, parts => [ [ headers( command => 'BEGIN' ) ] ], ack_ids => [] }, $class;
    my ( $list, @values ) = (wantarray);
    local $@ = q{};
    my $committed = eval {
        @values = $list ? $code->($self) : scalar $code->($self);
        $session->call( { kind => 'commit', headers => headers( command => 'COMMIT' ), parts => $self->{parts} } );
    };
    my $error = $@;
    $self->{ended} = 1;
    return $list ? @values : $values[0] if $committed;
    $self->_roll_back( reason($error) ) if $session->usable;
    die $error;
}

sub put {
    my ( $self, @arguments ) = @_;
    push @{ $self->_open->{parts} }, [ put_parts(@arguments) ];
    return;
}

sub reply {
    my ( $self, $message, @arguments ) = @_;
    return $self->put( $message->_reply_arguments(@arguments) );
}

sub ack {
    my ( $self, $message ) = @_;
    $self->_open;
    my $ack_id = $message->_take_ack_id // croak 'message ' . $message->message_id . ' is settled already';
    push @{ $self->{ack_ids} }, $ack_id;
    push @{ $self->{parts} },   [ headers( command => 'ACK', ack_id => $ack_id ) ];
    $self->_post( command => 'TOUCH', ack_id => $ack_id, taken => 1 );
    return;
}

sub _open {
    my ($self) = @_;
    return $self->{ended} ? Net::WOMP::Error->throw( closed => 'the transaction has ended' ) : $self;
}

sub _post {
    my ( $self, @headers ) = @_;
    return $self->{session}->post( { kind => 'connection_bound', headers => headers(@headers) } );
}

# One stale ack-id fails a whole request, so each NACK is sent separately. Only the last delivery counts as a failure.
sub _roll_back {
    my ( $self, $reason ) = @_;
    my @ack_ids   = @{ $self->{ack_ids} } or return;
    my $failed_id = pop @ack_ids;
    $self->_post( command => 'NACK', ack_id => $_, unseen => 1 ) for @ack_ids;
    my $call = $self->_post( command => 'NACK', ack_id => $failed_id, recover => 1, reason => $reason );
    return $self->{session}->run_until( $self->{session}->timeout, sub { $call->{result} } );
}

1;

__END__

=head1 NAME

Net::WOMP::Transaction - sends and acknowledgements that take effect together

=head1 DESCRIPTION

L<Net::WOMP/transaction> passes one to its code.

=head1 METHODS

=head2 put

Takes the arguments of L<Net::WOMP/put>.

=head2 reply

    $transaction->reply( $message, $body, %options );

Answers a request, as L<Net::WOMP::Message/reply> does.

=head2 ack

    $transaction->ack($message);

Acknowledges a message if the transaction commits, and returns it to its queue if not.

=cut
