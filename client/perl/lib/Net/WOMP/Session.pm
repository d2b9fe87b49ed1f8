package Net::WOMP::Session;

# Internal: a client's state in one process, and the I/O loop that runs while a call waits.

use 5.020;
use warnings;

use Carp        qw(carp);
use List::Util  qw(min);
use Time::HiRes qw(sleep);

use Net::WOMP::Clock    qw(now remaining);
use Net::WOMP::Envelope qw(headers);
use Net::WOMP::Error;
use Net::WOMP::Inbox;
use Net::WOMP::Outbox;

# The longest wait between two checks of a condition that can change without any input.
my $TICK_SECONDS = 0.25;

sub new {
    my ( $class, %self ) = @_;
    my $outbox = Net::WOMP::Outbox->new;
    return bless { %self, pid => $$, outbox => $outbox, inbox => Net::WOMP::Inbox->new($outbox), read_at => now() },
      $class;
}

# A forked process shares neither the socket nor the producer's numbers with its parent.
sub for_child {
    my ($self) = @_;
    delete $self->{connection};
    return ref($self)->new( map { $_ => $self->{$_} } qw(dialer timeout on_warning) );
}

sub inherited { return shift->{pid} != $$ }
sub usable    { return !$_[0]->inherited && !$_[0]{closed} }    ## no critic (RequireArgUnpacking)
sub timeout   { return shift->{timeout} }
sub inbox     { return shift->{inbox} }

sub warning {
    my ( $self, $text ) = @_;
    return $self->{on_warning} ? $self->{on_warning}->($text) : carp "Net::WOMP: $text";
}

# Checks that the session can be used, and reads what arrived while the program was busy, which may be the end of the
# connection.
sub refresh {
    my ($self) = @_;
    Net::WOMP::Error->throw( closed => q{this belongs to the parent process's connection} ) if $self->inherited;
    Net::WOMP::Error->throw( closed => 'the client is closed' )                             if $self->{closed};
    return $self if now() < $self->{read_at} + 0.05;
    my $deadline = now() + $TICK_SECONDS;
    1 while $self->{connection} && $self->_step(0) && now() < $deadline;
    return $self;
}

# Sends a call, and returns it without waiting for its answer.
sub post {
    my ( $self, $call ) = @_;
    $self->refresh->{outbox}->add($call);
    $self->_step(0) if $self->{connection};

    # No frame is left half written: heartbeats go only between frames.
    $self->run_until( $self->{timeout}, sub { !$self->{connection} || !$self->{connection}->writing } );
    return $call;
}

# Sends a call and returns its reply.
sub call {
    my ( $self, $call, $seconds ) = @_;
    return $self->await( $self->refresh->{outbox}->add($call), $seconds );
}

sub perform {
    my ( $self, $kind, @headers ) = @_;
    return $self->call( { kind => $kind, headers => headers(@headers) } );
}

# Returns a call's reply or throws its error. If a signal handler dies meanwhile, the call is given up.
sub await {
    my ( $self, $call, $seconds ) = @_;
    $seconds //= $self->{timeout};
    local $@ = q{};
    my $waited = eval {
        $self->run_until( $seconds, sub { $call->{result} } );
        1;
    };
    my ( $error, $result ) = ( $@, $call->{result} );
    $self->abandon($call) if !$waited || !$result;
    die $error            if !$waited;
    Net::WOMP::Error->throw( timeout => join '; ', "no answer in $seconds s", $self->{last_failure} // () ) if !$result;
    return Net::WOMP::Error->caught($result) ? $result->throw : $result;
}

sub abandon {
    my ( $self, @calls ) = @_;
    $self->{outbox}->abandon(@calls);
    $self->{inbox}->requeue($_) for grep { $_ && !Net::WOMP::Error->caught($_) } map { $_->{result} } @calls;
    return;
}

# Runs the I/O loop until the condition holds, or for so many seconds if that is defined.
sub run_until {
    my ( $self, $seconds, $condition ) = @_;
    my $deadline = now() + ( $seconds // 9**9**9 );
    until ( $condition->() ) {
        Net::WOMP::Error->throw( closed => 'the client is closed' ) if $self->{closed};
        $self->{connection} ? $self->_step( min( remaining($deadline), $TICK_SECONDS ) ) : $self->_reconnect($deadline);
        last if now() >= $deadline;
    }
    return;
}

# Deliveries that were in flight are requeued as they arrive, so the reply to the PING comes after all of them.
sub unsubscribe {
    my ( $self, @ids ) = @_;
    my @calls = map { $self->{inbox}->unsubscribe($_) } @ids or return;
    $self->_wait_for( $calls[-1] );
    return $self->_wait_for(
        $self->{outbox}->add( { kind => 'connection_bound', headers => headers( command => 'PING' ) } ) );
}

# Sends what is queued and waits for the server to finish with it.
sub finish {
    my ($self) = @_;
    return if !$self->usable;
    $self->{closing} = 1;
    $self->unsubscribe( $self->{inbox}->subscriptions );
    $self->run_until( $self->{timeout},
        sub { !$self->{connection} || !$self->{connection}->writing && !$self->{outbox}->unsent } );
    $self->{connection}->finish if $self->{connection};
    $self->run_until( $self->{timeout}, sub { !$self->{connection} } );
    $self->_disconnect('the server did not close in time') if $self->{connection};
    $self->{closed} = 1;
    return $self->_fail_all( Net::WOMP::Error->new( closed => 'the client is closed' ) );
}

sub _wait_for {
    my ( $self, $call ) = @_;
    return $self->run_until( $self->{timeout}, sub { $call->{result} } );
}

# Writes, waits and reads once. Returns whether the socket was ready.
sub _step {
    my ( $self,       $seconds ) = @_;
    my ( $connection, $ready )   = ( $self->{connection} );
    local $@ = q{};
    my $stepped = eval {

        # A signal handler that dies outside the wait may leave a frame half handled.
        Net::WOMP::Error->throw( connection => 'a call was interrupted' ) if $self->{mid_step};
        $self->{mid_step} = 1;
        $self->{inbox}->resubscribe;
        $connection->queue( $self->{outbox}->drain );
        $connection->flush;
        $self->{mid_step} = 0;
        $ready            = $connection->await($seconds);
        $self->{mid_step} = 1;
        $self->_dispatch($_) for $connection->replies;
        @{$self}{qw(mid_step read_at)} = ( 0, now() );
        1;
    };
    return $ready if $stepped;
    my $error = $@;
    die $error if !Net::WOMP::Error->caught( $error, 'connection' );
    return $self->_disconnect( $error->message );
}

sub _dispatch {
    my ( $self, $reply ) = @_;
    if ( $reply->unavailable ) {
        $self->{outbox}->note_not_run($reply);
        $self->{dialer}->redirect( $self->{connection}, $reply );
    }
    return $self->{inbox}->deliver($reply) if ( $reply->header('command') // q{} ) eq 'DELIVER';
    my $id = $reply->header('request-id');
    $self->{dialer}->reset_backoff if $id;
    my $call = $self->{outbox}->answer($reply);
    $self->{inbox}->requeue($reply) if $call && $call->{abandoned};

    # An error that answers no request says why the server is about to close the connection.
    Net::WOMP::Error->throw( connection => q{} . $reply->error ) if !$call && !$id && $reply->code;
    return;
}

sub _disconnect {
    my ( $self, $cause ) = @_;
    my $connection = delete $self->{connection};
    $connection->abort;
    my $last_failure = 'lost the connection to ' . $connection->address->{name} . ": $cause";
    @{$self}{qw(mid_step last_failure dial_at)} = ( 0, $last_failure, now() + $self->{dialer}->pause );
    $self->{inbox}->disconnected;
    $self->{outbox}
      ->rewind( Net::WOMP::Error->new( connection => "$last_failure; the request may or may not have taken effect" ) );
    $self->warning("$last_failure; reconnecting") if !$self->{closing};
    return;
}

sub _reconnect {
    my ( $self, $deadline ) = @_;
    my $pause = remaining( $self->{dial_at} // 0 );
    return sleep min( $pause, remaining($deadline) ) if $pause;
    my $outcome = $self->{dialer}->dial;
    $self->{dial_at} = now() + $self->{dialer}->pause;
    if    ( !Net::WOMP::Error->caught($outcome) ) { @{$self}{qw(connection last_failure)} = ( $outcome, undef ) }
    elsif ( $outcome->code eq 'connection' )      { $self->{last_failure} = 'cannot connect to ' . $outcome->message }
    else                                          { $self->_fail_all($outcome) }
    return;
}

sub _fail_all {
    my ( $self, $error ) = @_;
    $_->fail_all($error) for @{$self}{qw(outbox inbox)};
    return;
}

1;
