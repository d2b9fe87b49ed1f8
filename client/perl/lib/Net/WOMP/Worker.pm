package Net::WOMP::Worker;

# Internal: the loop behind Net::WOMP's work, in this process or in several forked ones.

use 5.020;
use warnings;

use Carp        qw(croak);
use IO::Handle  ();
use IO::Select  ();
use POSIX       qw(WNOHANG);
use Time::HiRes qw(sleep);

use Net::WOMP::Clock qw(now);
use Net::WOMP::Error;

my $PREFETCH        = 2;
my $RESTART_SECONDS = 0.5;

sub run {
    my ( $class, $client, $destination, $handler, %options ) = @_;
    my $concurrency = delete $options{concurrency} // 1;
    croak "concurrency is '$concurrency'; it must be a whole number, 1 or more" if $concurrency !~ /\A[1-9]\d*\z/xa;
    croak 'several processes would each get every message of a topic; give the options name and shared'
      if $concurrency > 1 && !$options{shared} && $destination =~ m{\btopic://|/topics?/}xi;

    my @signals = grep { ( $SIG{$_} || 'DEFAULT' ) eq 'DEFAULT' } qw(INT TERM);
    local @SIG{@signals} = ( sub { $client->stop } ) x @signals;
    my %self = ( client => $client, stop_count => $client->_stop_count, handler => $handler, children => {} );
    my $self = bless { %self, subscription => [ $destination, prefetch => $PREFETCH, %options ] }, $class;
    return $concurrency == 1 ? $self->_work : $self->_supervise($concurrency);
}

sub _stopped {
    my ($self) = @_;
    return $self->{client}->_stop_count != $self->{stop_count}
      || $self->{shutdown_reader} && $self->{shutdown_reader}->can_read(0);
}

sub _work {
    my ($self)       = @_;
    my $session      = $self->{client}->_session;
    my $subscription = $self->{client}->subscribe( @{ $self->{subscription} } );
    while ( $session->usable && !$self->_stopped ) {
        my $message = $subscription->receive( wait => 0.25 ) or next;
        my ($error) = $message->_handle( $self->{handler} )  or next;
        $session->warning( 'message ' . $message->message_id . ' failed: ' . "$error" =~ s/\n\z//xr );
    }
    return $subscription->close;
}

# The children work until the shutdown pipe is closed, either here or by the death of this process.
sub _supervise {
    my ( $self, $concurrency ) = @_;
    pipe my $shutdown_reader, my $shutdown_writer or croak "cannot make a pipe: $!";
    local $? = 0;
    local $@ = q{};
    my $supervised = eval {
        until ( $self->_stopped || $self->{ended} ) {
            $self->_spawn( $shutdown_reader, $shutdown_writer )
              while keys %{ $self->{children} } < $concurrency && now() >= ( $self->{restart_at} // 0 );
            $self->_reap;
        }
        1;
    };
    my $error = $supervised ? undef : $@;
    close $shutdown_writer;
    $self->{ended} = 1;
    $self->_reap while %{ $self->{children} };
    $error //= $self->{error} // return;
    return Net::WOMP::Error->caught($error) ? $error->throw : die $error;
}

# A child reports "stop", or the code and text of the error that ended it. A child that reports nothing has crashed.
sub _spawn {
    my ( $self, $shutdown_reader, $shutdown_writer ) = @_;
    pipe my $reports, my $report or croak "cannot make a pipe: $!";
    my $pid = fork // croak "cannot fork a worker: $!";
    if ($pid) {
        $reports->blocking(0);
        $self->{children}{$pid} = $reports;
        return;
    }
    close $shutdown_writer;
    srand;
    $self->{shutdown_reader} = IO::Select->new($shutdown_reader);
    my $text =
        eval { $self->_work; $self->{client}->close; 1 } ? 'stop'
      : Net::WOMP::Error->caught($@)                     ? $@->code . "\n" . $@->message
      :                                                    "\n$@";
    utf8::encode($text);
    syswrite $report, $text, 4096;
    exit 0;
}

sub _reap {
    my ($self) = @_;
    sleep 0.05;
    for my $pid ( keys %{ $self->{children} } ) {
        next if !waitpid $pid, WNOHANG;
        my ( $status, $text ) = ( $?, q{} );
        sysread delete $self->{children}{$pid}, $text, 4096;
        utf8::decode($text);
        my ( $code, $message ) = split /\n/x, $text, 2;
        if ( !defined $code || $code eq 'timeout' ) {
            $self->{restart_at} = now() + $RESTART_SECONDS;
            $self->{client}->_session->warning( "worker $pid ended: " . ( $message // "wait status $status" ) );
            next;
        }
        $self->{ended} = 1;
        $self->{error} //= $code ? Net::WOMP::Error->new( $code, $message ) : $message if $code ne 'stop';
    }
    return;
}

1;
