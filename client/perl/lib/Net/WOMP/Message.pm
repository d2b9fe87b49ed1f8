package Net::WOMP::Message;

use 5.020;
use warnings;

use Carp qw(croak);

use Net::WOMP::Envelope qw(options reason);
use Net::WOMP::Error;

sub new {
    my ( $class, $client, $session, $reply ) = @_;
    my %self = ( client => $client, session => $session, reply => $reply, ack_id => $reply->header('ack-id') );
    @self{qw(body binary)} = $reply->body;
    return bless \%self, $class;
}

sub body                 { return shift->{body} }
sub binary               { return !!shift->{binary} }
sub headers              { return { %{ shift->{reply}->x_headers } } }
sub message_id           { return shift->{reply}->header('message-id') }
sub destination          { return shift->{reply}->header('destination') }
sub correlation_id       { return shift->{reply}->header('correlation-id') }
sub content_type         { return shift->{reply}->header('content-type') }
sub reply_to             { return shift->{reply}->header('reply-to') }
sub key                  { return shift->{reply}->header('key') }
sub group                { return shift->{reply}->header('group') }
sub original_destination { return shift->{reply}->header('original-destination') }
sub dead_reason          { return shift->{reply}->header('dead-reason') }
sub priority             { return shift->{reply}->header('priority')       // 4 }
sub delivery_count       { return shift->{reply}->header('delivery-count') // 0 }
sub timestamp            { return shift->{reply}->header('timestamp') / 1000 }
sub redelivered          { return ( shift->{reply}->header('redelivered')   // q{} ) eq 'true' }
sub persistent           { return ( shift->{reply}->header('delivery-mode') // q{} ) ne 'NONPERSISTENT' }
sub settled              { return !defined shift->{ack_id} }

sub header {
    my ( $self, $name ) = @_;
    return $self->{reply}->x_headers->{$name};
}

sub header_type {
    my ( $self, $name ) = @_;
    return $self->{reply}->x_types->{$name};
}

sub ack { return shift->_settle( command => 'ACK' ) }

sub original_time_to_live {
    my $milliseconds = shift->{reply}->header('original-time-to-live');
    return defined $milliseconds ? $milliseconds / 1000 : undef;
}

sub nack {
    my ( $self, @pairs ) = @_;
    return $self->_settle( command => 'NACK', options( [qw(dead delay reason)], @pairs ) );
}

sub touch {
    my ($self) = @_;
    $self->{session}->perform( connection_bound => ( command => 'TOUCH', ack_id => $self->{ack_id} ) )
      if !$self->settled;
    return;
}

sub reply {
    my ( $self, @arguments ) = @_;
    local $@ = q{};
    my $receipt = eval { $self->{client}->put( $self->_reply_arguments(@arguments) ) };

    # A requester that has gone is not an error, because an error would cause the request to be handled again.
    return $receipt if $receipt || Net::WOMP::Error->caught( $@, 'not-found' ) && $self->reply_to =~ /\Atemp-/x;
    die $@;
}

sub _reply_arguments {
    my ( $self, $body, @pairs ) = @_;
    my $destination = $self->reply_to // croak 'message ' . $self->message_id . ' has no reply_to to answer';
    return ( $destination, $body, correlation_id => $self->correlation_id // $self->message_id, @pairs );
}

# Makes the caller responsible for settling the message, and returns the ack-id.
sub _take_ack_id { return delete shift->{ack_id} }

sub _settlement {
    my ( $self, @headers ) = @_;
    my $call =
      { kind => 'connection_bound', headers => Net::WOMP::Envelope::headers( @headers, ack_id => $self->{ack_id} ) };
    $self->_take_ack_id;
    return $call;
}

sub _settle {
    my ( $self, @headers ) = @_;
    $self->{session}->call( $self->_settlement(@headers) ) if !$self->settled;
    return;
}

sub _settle_async {
    my ( $self,    @headers ) = @_;
    my ( $session, $id )      = ( $self->{session}, $self->message_id );
    return if $self->settled || !$session->usable;
    my $call = $self->_settlement(@headers);
    $call->{on_result} = sub {
        my ($result) = @_;
        $session->warning("message $id may come again: $result") if Net::WOMP::Error->caught($result);
    };
    $session->post($call);
    return;
}

# Runs a handler and settles the message by its outcome. Returns nothing, or what the handler died with.
sub _handle {
    my ( $self, $handler ) = @_;
    local $@ = q{};
    if ( eval { $handler->($self); 1 } ) {
        $self->_settle_async( command => 'ACK' );
        return;
    }
    my $error = $@;
    $self->_settle_async( command => 'NACK', reason => reason($error) );
    return $error;
}

1;

__END__

=head1 NAME

Net::WOMP::Message - a message that was received

=head1 DESCRIPTION

A message returns to its queue unless it is acknowledged. Settling it a second time does nothing.

=head1 METHODS

=head2 body, binary

The body is a string of characters, or of bytes if C<binary> is true.

=head2 header, header_type, headers

    $message->header('count');         # 7
    $message->header_type('count');    # 'int'
    $message->headers;                 # { count => 7 }

The application's own headers. Numbers are numbers, and booleans are 1 and 0. A header without a type is a C<string>.

=head2 message_id, destination, correlation_id, content_type, reply_to, key, group, priority, persistent

The standard headers; undefined where the message has none.

=head2 timestamp

When the server accepted it, in seconds since 1970, with a fraction.

=head2 redelivered, delivery_count

False and 1 the first time.

=head2 original_destination, dead_reason

Where and why a dead letter died.

=head2 original_time_to_live

The time-to-live that a dead letter had, in seconds. It no longer expires.

=head2 ack

Removes the message for good, and returns once that is on disk. If it dies with C<stale-ack> or C<connection>, the
message may come again.

=head2 nack

    $message->nack( delay => 30, reason => 'the database is down' );
    $message->nack( dead  => 1,  reason => 'no such customer' );

Returns the message to its queue, to come again after C<delay> seconds; or dead-letters it.

=head2 touch

Restarts the C<ack_timeout>.

=head2 settled

Whether it needs no acknowledgement any more.

=head2 reply

    $message->reply( $body, %options );

Answers a request. It takes the options of L<Net::WOMP/put>, and returns a receipt, or C<undef> if the requester has
gone.

=cut
