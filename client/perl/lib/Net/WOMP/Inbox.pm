package Net::WOMP::Inbox;

# Internal: routes deliveries to subscriptions and to the request that awaits an answer, and subscribes again after a
# lost connection.
#
# A route is a hash with these keys: headers, of the SUBSCRIBE; deliveries; attached; attach_at, which says when to
# subscribe again; and error, which ended the subscription.

use 5.020;
use warnings;

use Net::WOMP::Clock    qw(now);
use Net::WOMP::Envelope qw(headers);
use Net::WOMP::Error;

my $RETRY_SECONDS = 0.25;
my $LOST =
  Net::WOMP::Error->new( connection => 'the request was sent, but the connection that awaited its answer was lost' );

sub new {
    my ( $class, $outbox ) = @_;
    return bless { outbox => $outbox, routes => {}, request => undef }, $class;
}

sub subscribe {
    my ( $self, $id, $headers ) = @_;
    my $route     = $self->{routes}{$id} = { headers => $headers, deliveries => [] };
    my $on_result = sub { $route->{attached} = !Net::WOMP::Error->caught(shift) };
    $route->{call} = $self->{outbox}->add( { kind => 'idempotent', headers => $headers, on_result => $on_result } );
    return $route;
}

sub subscriptions { return keys %{ shift->{routes} } }

# Returns the call that ends a subscription, and requeues the deliveries that the application has not seen.
sub unsubscribe {
    my ( $self, $id ) = @_;
    my $route = delete $self->{routes}{$id} or return;
    $route->{error} = Net::WOMP::Error->new( closed => 'the subscription is closed' );
    $self->{outbox}->abandon( delete $route->{call} );
    my $call = $self->_post( command => 'UNSUBSCRIBE', subscription => $id, keep => 1 );
    $self->requeue($_) for splice @{ $route->{deliveries} };
    return $call;
}

# Sends a PUT, and returns the pending request, which later gets an answer or an error. The answer can come only on the
# connection where the server accepted the PUT.
sub send_request {
    my ( $self, $correlation_id, $call ) = @_;
    my $request = $self->{request} = { id => $correlation_id };
    $call->{on_result} = sub {
        my ($result) = @_;
        return if Net::WOMP::Error->caught($result);
        $request->{confirmed} = 1;
        $request->{error}     = $LOST if $result->header('duplicate') && $call->{send_count} > 1;
    };
    $self->{outbox}->add($call);
    return $request;
}

sub deliver {
    my ( $self, $reply ) = @_;
    if ( !defined $reply->header('ack-id') ) {
        my $request = $self->{request};
        $request->{answer} //= $reply if $request && $request->{id} eq ( $reply->header('correlation-id') // q{} );
        return;
    }
    my $route = $self->{routes}{ $reply->header('subscription') } or return $self->requeue($reply);
    push @{ $route->{deliveries} }, $reply;
    return;
}

# Requeues a delivery as if it had never been delivered.
sub requeue {
    my ( $self, $reply ) = @_;
    my $ack_id = $reply->header('ack-id') // return;
    return $self->_post( command => 'NACK', ack_id => $ack_id, unseen => 1 );
}

sub disconnected {
    my ($self) = @_;
    $self->{request}{error} = $LOST if $self->{request} && $self->{request}{confirmed};
    for my $route ( values %{ $self->{routes} } ) {
        $route->{deliveries} = [];
        $route->{attach_at}  = 0 if delete $route->{attached};
    }
    return;
}

# Sends each SUBSCRIBE that is due.
sub resubscribe {
    my ($self) = @_;
    $self->_attach($_) for grep { defined $_->{attach_at} && $_->{attach_at} <= now() } values %{ $self->{routes} };
    return;
}

sub fail_all {
    my ( $self, $error ) = @_;
    @{$_}{qw(error deliveries)} = ( $error, [] ) for values %{ $self->{routes} };
    $self->{routes} = {};
    return;
}

sub _post {
    my ( $self, @headers ) = @_;
    return $self->{outbox}->add( { kind => 'connection_bound', headers => headers(@headers) } );
}

# Sends the SUBSCRIBE again. The server refuses a subscription's name as in use until it notices that the lost
# connection is dead, so that refusal is retried.
sub _attach {
    my ( $self, $route ) = @_;
    delete $route->{attach_at};
    my $on_result = sub {
        my ($result) = @_;
        if    ( !Net::WOMP::Error->caught($result) ) { $route->{attached}  = 1 }
        elsif ( $result->code eq 'in-use' )          { $route->{attach_at} = now() + $RETRY_SECONDS }
        else                                         { $route->{error}     = $result }
    };
    $route->{call} =
      $self->{outbox}->add_first( { kind => 'idempotent', headers => $route->{headers}, on_result => $on_result } );
    return;
}

1;
