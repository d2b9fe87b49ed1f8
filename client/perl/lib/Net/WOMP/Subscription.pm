package Net::WOMP::Subscription;

use 5.020;
use warnings;

use Carp qw(croak);

use Net::WOMP::Envelope qw(headers options seconds);
use Net::WOMP::Message;
use Net::WOMP::Outbox;

my @OPTIONS = qw(ack_timeout client_id durable exclusive group_prefetch name no_local params prefetch replace rule
  selector shared);

sub new {
    my ( $class, $client, $session, $destination, @pairs ) = @_;
    my %options = options( \@OPTIONS, @pairs );
    croak 'prefetch is 0; it must be 1 or more' if ( $options{prefetch} // 1 ) eq '0';
    my $id      = Net::WOMP::Outbox::unique_id();
    my $headers = headers( command => 'SUBSCRIBE', destination => $destination, subscription => $id, %options );
    my $route   = $session->refresh->inbox->subscribe( $id, "$headers<ack>client</ack>" );
    my $self    = bless { client => $client, session => $session, id => $id, route => $route }, $class;
    $self->{stop_count} = $client->_stop_count;
    $session->await( $route->{call} );
    return $self;
}

sub receive {
    my ( $self, @pairs ) = @_;
    my %options = options( ['wait'], @pairs );
    my $wait    = defined $options{wait} ? seconds( wait => $options{wait} ) : undef;
    my ( $session, $route ) = @{$self}{qw(session route)};
    $session->refresh->run_until( $wait, sub { @{ $route->{deliveries} } || $route->{error} || $self->_stopped } );
    $route->{error}->throw if $route->{error};
    my $reply = $self->_stopped ? undef : shift @{ $route->{deliveries} };
    return $reply && Net::WOMP::Message->new( $self->{client}, $session, $reply );
}

sub close {    ## no critic (ProhibitBuiltinHomonyms ProhibitAmbiguousNames)
    my ($self) = @_;
    $self->{session}->unsubscribe( $self->{id} ) if $self->{session}->usable;
    return;
}

sub _stopped {
    my ($self) = @_;
    return $self->{client}->_stop_count != $self->{stop_count};
}

# The subscription is not copied into a new thread, because the copy would unsubscribe when the thread ended.
sub CLONE_SKIP { return 1 }

sub DESTROY {
    my ($self) = @_;
    local ( $@, $!, $? ) = ( q{}, 0, 0 );
    return ${^GLOBAL_PHASE} eq 'DESTRUCT' || $self->close;
}

1;

__END__

=head1 NAME

Net::WOMP::Subscription - a stream of messages

=head1 SYNOPSIS

    my $prices = $womp->subscribe('topic://prices');
    while ( my $message = $prices->receive( wait => 60 ) ) {
        say $message->body;
        $message->ack;
    }

=head1 DESCRIPTION

A subscription outlives lost connections. It is closed when it goes out of scope.

=head1 METHODS

=head2 receive

The next L<Net::WOMP::Message>, which the caller must settle. It is undefined if none comes in C<wait> seconds (by
default there is no limit), or after L<Net::WOMP/stop>.

=head2 close

Ends the subscription. Messages that were received can still be settled; those that were only prefetched go back.

=cut
