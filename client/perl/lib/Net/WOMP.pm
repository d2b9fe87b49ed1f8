package Net::WOMP;

use 5.020;
use warnings;

use Carp         qw(croak);
use Scalar::Util qw(reftype);

use Net::WOMP::Clock qw(now remaining);
use Net::WOMP::Dialer;
use Net::WOMP::Envelope qw(headers options put_parts seconds);
use Net::WOMP::Error;
use Net::WOMP::Message;
use Net::WOMP::Outbox;
use Net::WOMP::Pipeline;
use Net::WOMP::Receipt;
use Net::WOMP::Session;
use Net::WOMP::Subscription;
use Net::WOMP::Transaction;
use Net::WOMP::Worker;

our $VERSION = '0.001';

my @MATCH = qw(key message_id selector);

sub new {
    my ( $class, @pairs ) = @_;
    my %options = options( [qw(ca_file heartbeat login on_warning passcode servers timeout)], @pairs );
    $options{servers} //= $ENV{WOMP_SERVER} || '127.0.0.1:9667';
    $options{timeout}   = 0 + seconds( timeout   => $options{timeout} // 30 ) || croak 'timeout is 0; it must be more';
    $options{heartbeat} = 0 + seconds( heartbeat => $options{heartbeat} // 10 ) || undef;
    _code( on_warning => $options{on_warning} ) if defined $options{on_warning};
    my $dialer  = Net::WOMP::Dialer->new(%options);
    my $session = Net::WOMP::Session->new(
        dialer     => $dialer,
        connection => $dialer->first_connection,
        map { $_ => $options{$_} } qw(timeout on_warning)
    );
    return bless { session => $session, stop_count => 0 }, $class;
}

sub put {
    my ( $self,    @arguments ) = @_;
    my ( $headers, $body )      = put_parts(@arguments);
    return Net::WOMP::Receipt->new( $self->_session->call( { kind => 'put', headers => $headers, body => $body } ) );
}

sub pipeline {
    my ( $self, $code ) = @_;
    return Net::WOMP::Pipeline->run( $self->_session, _code( pipeline => $code ) );
}

sub transaction {
    my ( $self, $code ) = @_;
    return Net::WOMP::Transaction->run( $self->_session, _code( transaction => $code ) );
}

sub get {
    my ( $self, $destination, @pairs ) = @_;
    my %options = options( [ @MATCH, qw(ack_timeout params rule wait) ], @pairs );
    my $wait    = seconds( wait => delete $options{wait} // 0 );
    my $headers = headers( command => 'GET', destination => $destination, ack => 'client', %options );
    my $session = $self->_session;
    my $call    = { kind => 'idempotent', headers => $headers, wait_until => now() + $wait };
    my $reply   = $session->call( $call, $wait + $session->timeout );
    return $reply->header('status') eq 'EMPTY' ? undef : Net::WOMP::Message->new( $self, $session, $reply );
}

sub subscribe {
    my ( $self, $destination, @pairs ) = @_;
    return Net::WOMP::Subscription->new( $self, $self->_session, $destination, @pairs );
}

sub unsubscribe {
    my ( $self, $name, @pairs ) = @_;
    my %options = options( ['client_id'], @pairs );
    $self->_session->perform( at_most_once => ( command => 'UNSUBSCRIBE', name => $name, remove => 1, %options ) );
    return;
}

sub work {
    my ( $self, $destination, $handler, @pairs ) = @_;
    croak 'options must be name => value pairs' if @pairs % 2;
    Net::WOMP::Worker->run( $self, $destination, _code( work => $handler ), @pairs );
    return;
}

sub stop {
    my ($self) = @_;
    $self->{stop_count}++;
    return;
}

sub request {
    my ( $self, $destination, $body, @pairs ) = @_;
    croak 'options must be name => value pairs' if @pairs % 2;
    my ( $session, %options ) = ( $self->_session, @pairs );
    my $timeout  = seconds( timeout => delete $options{timeout} // $session->timeout );
    my $deadline = now() + $timeout;
    my $id       = ( $options{correlation_id} // Net::WOMP::Outbox::unique_id() ) =~ s/\A\s+|\s+\z//gxar;
    my $call     = { kind => 'put' };
    @{$call}{qw(headers body)} = put_parts( $destination, $body, %options, correlation_id => $id, reply_to => 'auto' );
    my $request = $session->refresh->inbox->send_request( $id, $call );
    $session->await( $call, $timeout );
    $session->run_until( remaining($deadline), sub { $request->{answer} || $request->{error} } );
    return Net::WOMP::Message->new( $self, $session, $request->{answer} ) if $request->{answer};
    return ( $request->{error} // Net::WOMP::Error->new( timeout => "no reply from $destination in $timeout s" ) )
      ->throw;
}

sub browse {
    my ( $self, $destination, @pairs ) = @_;
    my %options = options( [ @MATCH, qw(params rule) ], @pairs );
    my ( $ended, @page );
    return sub {
        while ( !@page && !$ended ) {
            my $reply =
              $self->_session->perform( idempotent => ( command => 'BROWSE', destination => $destination, %options ) );
            @page           = map { Net::WOMP::Message->new( $self, $self->_session, $_ ) } $reply->messages;
            $options{after} = $reply->header('next');
            $ended          = !defined $options{after};
        }
        return shift @page;
    };
}

sub delete {    ## no critic (ProhibitBuiltinHomonyms)
    my ( $self, $destination, @pairs ) = @_;
    my %options = options( [ @MATCH, 'remove' ], @pairs );
    $_ //= q{} for values %options;
    my $reply = $self->_session->perform( at_most_once => ( command => 'DEL', destination => $destination, %options ) );
    return 0 + $reply->header('count');
}

sub move {
    my ( $self, $destination, @pairs ) = @_;
    my %options = options( [qw(message_id selector to)], @pairs );
    $_ //= q{} for values %options;
    return $self->_session->perform( at_most_once => ( command => 'MOVE', destination => $destination, %options ) )
      ->moved_count;
}

sub stats {
    my ( $self, $destination ) = @_;
    return $self->_session->perform( idempotent => ( command => 'STATS', destination => $destination ) )->destinations;
}

sub schedules {
    my ($self) = @_;
    my ( $after, @all );
    do {
        my $page = $self->_session->perform( idempotent => ( command => 'SCHEDULES', after => $after ) );
        push @all, $page->schedules;
        $after = $page->header('next');
    } while ( defined $after );
    return @all;
}

sub unschedule {
    my ( $self, $id ) = @_;
    $self->_session->perform( at_most_once => ( command => 'UNSCHEDULE', message_id => $id ) );
    return;
}

sub close {    ## no critic (ProhibitBuiltinHomonyms ProhibitAmbiguousNames)
    my ($self) = @_;
    $self->{closed} = 1;
    $self->{session}->finish;
    return;
}

sub _session {
    my ($self) = @_;
    $self->{session} = $self->{session}->for_child if $self->{session}->inherited && !$self->{closed};
    return $self->{session};
}

# Returns how often stop has been called.
sub _stop_count { return shift->{stop_count} }

sub _code {
    my ( $name, $code ) = @_;
    return ( reftype $code // q{} ) eq 'CODE' ? $code : croak "$name needs a code reference";
}

# The client is not copied into a new thread, because the copy would close the connection when the thread ended.
sub CLONE_SKIP { return 1 }

sub DESTROY {
    my ($self) = @_;
    local ( $@, $!, $? ) = ( q{}, 0, 0 );
    return ${^GLOBAL_PHASE} eq 'DESTRUCT' || $self->close;
}

1;

__END__

=encoding UTF-8

=head1 NAME

Net::WOMP - a client for the WOMP message broker

=head1 SYNOPSIS

    use Net::WOMP;

    my $womp = Net::WOMP->new( servers => '127.0.0.1:9667' );
    $womp->put( orders => 'two crates of pears', headers => { region => 'NL' } );

    if ( my $message = $womp->get( 'orders', wait => 10 ) ) {
        print $message->body, "\n";
        $message->ack;
    }

=head1 DESCRIPTION

The client reconnects by itself, follows a cluster's leader, and sends again what was not confirmed without doubling it.
Durations are seconds, and may have a fraction. A failure is a L<Net::WOMP::Error>; a wrong argument croaks.

It needs only core modules, and L<IO::Socket::SSL> for C<womps://>. A forked process gets a connection of its own on
first use; the parent's messages and subscriptions stay the parent's. A thread needs a client of its own. A signal
handler may call L</stop> and nothing else. A call that succeeds leaves C<$@> as it was.

Each connection has a small process beside it that sends heartbeats while the program is busy. It is no child of the
program's, uses no signals, and ends with the connection. C<< heartbeat => 0 >> does without it.

=head1 METHODS

=head2 new

    my $womp = Net::WOMP->new(%options);

Connects to the first server that serves, or dies.

=over

=item servers

An array reference or a comma-separated string of C<HOST:PORT>, C<womp://> and C<womps://> addresses. The default is the
variable C<WOMP_SERVER>, or else C<127.0.0.1:9667>.

=item login, passcode

For a server with users. The default is the variables C<WOMP_LOGIN> and C<WOMP_PASSCODE>.

=item timeout

How long a call waits for its answer, reconnection included. The default is 30.

=item heartbeat

How often to show and to check that the connection lives. The default is 10; 0 is never.

=item ca_file

The certificates that C<womps://> trusts, in place of the system's.

=item on_warning

Code that is told of lost connections and failed handlers, in place of C<warn>. It must not use the client.

=back

=head2 put

    my $receipt = $womp->put( $destination, $body, %options );

Sends a message, and returns a L<Net::WOMP::Receipt> once the server has it safe. The body is a string of characters;
with C<< binary => 1 >> it is bytes, and with C<< xml => 1 >> it is XML. XML that Perl has not decoded is read as the
bytes of a file: by its BOM, or else the charset of its C<content_type>, or else its declaration. Bytes that do not
fit their encoding are an error. Without C<binary>, a string that is not UTF-8 and names no other encoding is taken as
characters. The other options are C<headers>, C<persistent>, C<priority>, C<time_to_live>, C<delay>,
C<key>, C<group>, C<duplicate_id>, C<correlation_id>, C<content_type> and C<reply_to>.

    headers => { region => 'NL', count => [ int => 7 ], urgent => [ boolean => 1 ] }

The types are C<string>, C<boolean>, C<byte>, C<short>, C<int>, C<long>, C<float> and C<double>.

With C<at>, C<every> or C<cron>, the server keeps the message and sends it on that schedule. C<at> is seconds since
1970, or a time in RFC 3339. C<count> limits the firings, and C<time_zone> is the zone of C<cron>. The receipt's
C<message_id> is then the schedule's id.

=head2 pipeline

    my @receipts = $womp->pipeline( sub {
        my ($pipeline) = @_;
        $pipeline->put( orders => $_ ) for @orders;
    } );

Sends without waiting for each confirmation, and returns when all have come. If the server refuses some messages, it
still receives the others, and the error's L<results|Net::WOMP::Error/results> say which.

=head2 get

    my $message = $womp->get( $queue, %options );

Takes a L<Net::WOMP::Message>, which the caller must settle. It is undefined if none comes in C<wait> seconds (default
0). The other options are C<key>, C<message_id>, C<selector>, C<rule>, C<params> and C<ack_timeout>.

=head2 subscribe

    my $subscription = $womp->subscribe( $destination, %options );

Returns a L<Net::WOMP::Subscription>. The options are C<selector>, C<rule>, C<params>, C<prefetch>, C<group_prefetch>,
C<ack_timeout>, C<exclusive>, C<no_local>, C<name>, C<client_id>, C<durable>, C<shared> and C<replace>.

=head2 unsubscribe

    $womp->unsubscribe( $name, client_id => $id );

Deletes a durable subscription and its backlog.

=head2 work

    $womp->work( $destination, sub { my ($message) = @_; ... }, concurrency => 4, %options );

Runs the code for each message, until L</stop>, SIGINT or SIGTERM; handlers that have begun finish first. A message is
acknowledged when the code returns. If the code dies, the message goes back to its queue and the work goes on. It takes
the options of L</subscribe>.

With a C<concurrency> above 1 the code runs in that many forked processes, each with its own connection and a prefetch
of 2. One that crashes is replaced.

=head2 stop

Makes the present subscriptions hand out no more, so that L</work> returns.

=head2 request

    my $answer = $womp->request( $destination, $body, timeout => 5, %options );

Sends a message and returns the one that answers it (see L<Net::WOMP::Message/reply>), or dies with C<timeout>. It takes
the options of L</put>.

=head2 transaction

    $womp->transaction( sub {
        my ($transaction) = @_;
        $transaction->ack($order);
        $transaction->put( invoices => $invoice );
    } );

Passes a L<Net::WOMP::Transaction> to the code, commits it unless the code dies, and returns what the code returns.

=head2 browse

    my $next = $womp->browse( $queue, %options );
    while ( my $message = $next->() ) { ... }

Returns an iterator over a queue's messages, which takes none. The options are C<key>, C<message_id>, C<selector>,
C<rule> and C<params>.

=head2 delete

    my $count = $womp->delete( $queue, %options );

Deletes a queue's messages, or those that match C<key>, C<message_id> or C<selector>. A match that is undefined or empty
is refused, so that a mistake does not empty the queue. With C<< remove => 1 >> the queue goes as well.

=head2 move

    my $count = $womp->move( $queue, to => $other, %options );

Moves a queue's messages, or those that match C<message_id> or C<selector>. Without C<to>, each dead letter returns to
where it died. If some messages stay behind, it dies with the reason, and the error says how many moved.

=head2 stats

    my @destinations = $womp->stats($name);

Returns a hash reference for each destination that a name or a wildcard matches, or for all, sorted by C<name>. The keys
C<ready>, C<in_flight>, C<delayed>, C<consumers> and C<bytes> describe the present. C<oldest> is the earliest timestamp
among the first message of each priority, in seconds since 1970, or undefined. C<received>, C<settled>, C<redelivered>,
C<expired> and C<dead> are totals since the server started.

=head2 schedules

    my @schedules = $womp->schedules;

Returns a hash reference for each schedule that the user may manage, oldest first. Its keys are C<id>, C<destination>,
C<user>, C<created>, C<next>, C<every>, C<count>, C<cron>, C<time_zone>, C<delay>, C<fired>, C<bytes> and C<problem>.
Times are seconds since 1970.

=head2 unschedule

    $womp->unschedule($id);

Ends a schedule. The messages that it has sent stay in their queues.

=head2 close

Closes the subscriptions and the connection, as going out of scope does. Unsettled messages return to their queues.

=head1 SEE ALSO

L<Net::WOMP::Message>, L<Net::WOMP::Subscription>, L<Net::WOMP::Error>. The other modules under C<Net::WOMP> that have
no manual, and the methods that no manual lists, are internal.

=cut
