package Net::WOMP::Session;

# Internal: a client's state in one process, and the loop that moves it on while a call waits.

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

# The longest wait between two looks at a condition that no input announces.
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
    delete $self->{link};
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

# Checks that the session can be used, and takes in what came while the program was busy: perhaps the connection's end.
sub refresh {
    my ($self) = @_;
    Net::WOMP::Error->throw( closed => q{this belongs to the parent process's connection} ) if $self->inherited;
    Net::WOMP::Error->throw( closed => 'the client is closed' )                             if $self->{closed};
    return $self if now() < $self->{read_at} + 0.05;
    my $deadline = now() + $TICK_SECONDS;
    1 while $self->{link} && $self->_step(0) && now() < $deadline;
    return $self;
}

# Sends a call, and returns it without waiting for its answer.
sub post {
    my ( $self, $call ) = @_;
    $self->refresh->{outbox}->add($call);
    $self->_step(0) if $self->{link};

    # No frame is left half written: heartbeats go only between frames.
    $self->run_until( $self->{timeout}, sub { !$self->{link} || !$self->{link}->writing } );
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
    Net::WOMP::Error->throw( timeout => join '; ', "no answer in $seconds s", $self->{trouble} // () ) if !$result;
    return Net::WOMP::Error->caught($result) ? $result->throw : $result;
}

sub abandon {
    my ( $self, @calls ) = @_;
    $self->{outbox}->abandon(@calls);
    $self->{inbox}->give_back($_) for grep { $_ && !Net::WOMP::Error->caught($_) } map { $_->{result} } @calls;
    return;
}

# Works the connection until the condition holds, or for so many seconds if that is defined.
sub run_until {
    my ( $self, $seconds, $condition ) = @_;
    my $deadline = now() + ( $seconds // 9**9**9 );
    until ( $condition->() ) {
        Net::WOMP::Error->throw( closed => 'the client is closed' ) if $self->{closed};
        $self->{link} ? $self->_step( min( remaining($deadline), $TICK_SECONDS ) ) : $self->_reconnect($deadline);
        last if now() >= $deadline;
    }
    return;
}

# Deliveries that were on their way are given back as they come, so the PING is answered after them all.
sub unsubscribe {
    my ( $self, @ids ) = @_;
    my @calls = map { $self->{inbox}->unsubscribe($_) } @ids or return;
    $self->_settle_down( $calls[-1] );
    return $self->_settle_down( $self->{outbox}->add( { kind => 'bound', headers => headers( command => 'PING' ) } ) );
}

# Sends what is queued and waits for the server to finish with it.
sub finish {
    my ($self) = @_;
    return if !$self->usable;
    $self->{closing} = 1;
    $self->unsubscribe( $self->{inbox}->subscriptions );
    $self->run_until( $self->{timeout}, sub { !$self->{link} || !$self->{link}->writing && !$self->{outbox}->unsent } );
    $self->{link}->finish if $self->{link};
    $self->run_until( $self->{timeout}, sub { !$self->{link} } );
    $self->_disconnect('the server did not close in time') if $self->{link};
    $self->{closed} = 1;
    return $self->_fail_all( Net::WOMP::Error->new( closed => 'the client is closed' ) );
}

sub _settle_down {
    my ( $self, $call ) = @_;
    return $self->run_until( $self->{timeout}, sub { $call->{result} } );
}

# Writes, waits and reads once. Returns whether the socket was ready.
sub _step {
    my ( $self, $seconds ) = @_;
    my ( $link, $ready )   = ( $self->{link} );
    local $@ = q{};
    my $stepped = eval {

        # A signal handler that dies outside the wait may leave a frame half handled.
        Net::WOMP::Error->throw( connection => 'a call was interrupted' ) if $self->{torn}++;
        $self->{inbox}->restore;
        $link->queue( $self->{outbox}->drain );
        $link->flush;
        $self->{torn} = 0;
        $ready        = $link->await($seconds);
        $self->{torn} = 1;
        $self->_dispatch($_) for $link->replies;
        @{$self}{qw(torn read_at)} = ( 0, now() );
        1;
    };
    return $ready if $stepped;
    my $error = $@;
    die $error if !Net::WOMP::Error->caught( $error, 'connection' );
    return $self->_disconnect( $error->message );
}

sub _dispatch {
    my ( $self, $reply ) = @_;
    if ( $reply->elsewhere ) {
        $self->{outbox}->declined($reply);
        $self->{dialer}->leave( $self->{link}, $reply );
    }
    return $self->{inbox}->deliver($reply) if ( $reply->header('command') // q{} ) eq 'DELIVER';
    my $id = $reply->header('request-id');
    $self->{dialer}->served if $id;
    my $call = $self->{outbox}->answer($reply);
    $self->{inbox}->give_back($reply) if $call && $call->{abandoned};

    # An error that answers no request says why the server is about to close the connection.
    Net::WOMP::Error->throw( connection => q{} . $reply->error ) if !$call && !$id && $reply->code;
    return;
}

sub _disconnect {
    my ( $self, $cause ) = @_;
    my $link = delete $self->{link};
    $link->abort;
    my $trouble = 'lost the connection to ' . $link->address->{name} . ": $cause";
    @{$self}{qw(torn trouble dial_at)} = ( 0, $trouble, now() + $self->{dialer}->pause );
    $self->{inbox}->disconnected;
    $self->{outbox}
      ->rewind( Net::WOMP::Error->new( connection => "$trouble; the request may or may not have taken effect" ) );
    $self->warning("$trouble; reconnecting") if !$self->{closing};
    return;
}

sub _reconnect {
    my ( $self, $deadline ) = @_;
    my $pause = remaining( $self->{dial_at} // 0 );
    return sleep min( $pause, remaining($deadline) ) if $pause;
    my $outcome = $self->{dialer}->dial;
    $self->{dial_at} = now() + $self->{dialer}->pause;
    if    ( !Net::WOMP::Error->caught($outcome) ) { @{$self}{qw(link trouble)} = ( $outcome, undef ) }
    elsif ( $outcome->code eq 'connection' )      { $self->{trouble} = 'cannot connect to ' . $outcome->message }
    else                                          { $self->_fail_all($outcome) }
    return;
}

sub _fail_all {
    my ( $self, $error ) = @_;
    $_->fail_all($error) for @{$self}{qw(outbox inbox)};
    return;
}

1;
