package Net::WOMP::HeartbeatProcess;

# Internal: a process between the program and the server, which sends heartbeats while the program is busy.
#
# A timer signal would cut the program's sleeps short and wait for its XS calls, and two processes cannot share a TLS
# connection. So this process owns the connection, and passes bytes to and from the program over a socket pair.

use 5.020;
use warnings;

use IO::Socket ();
use List::Util qw(min);
use POSIX      ();
use Socket     qw(AF_UNIX PF_UNSPEC SOCK_STREAM);

use Net::WOMP::Clock    qw(now remaining);
use Net::WOMP::Envelope qw(frame headers);
use Net::WOMP::Error;
use Net::WOMP::Stream;

my $PING           = frame( headers( command => 'PING' ) . '<quiet/>' );
my $MAX_BYTES      = 256 * 1024;
my $LINGER_SECONDS = 30;

# Hands the server's stream to a new process, and returns the stream to use in its place.
sub start {
    my ( $class, $server, $heartbeat ) = @_;
    my ( $program_end, $process_end ) = IO::Socket->socketpair( AF_UNIX, SOCK_STREAM, PF_UNSPEC ) or _cannot_start();
    my $self = bless { server => $server, program => Net::WOMP::Stream->new($process_end), owner => $$ }, $class;
    @{$self}{qw(interval frame_bytes_left)} = ( $heartbeat / 2, 0 );

    # The process is a grandchild, so that the program's own wait() neither sees it nor waits for it.
    local $SIG{CHLD} = 'DEFAULT';
    local $? = 0;
    my $child = fork // _cannot_start();
    $self->_detach if !$child;
    1 while waitpid( $child, 0 ) < 0 && $!{EINTR};
    Net::WOMP::Error->throw( connection => 'cannot start the process that sends heartbeats' ) if $?;
    return Net::WOMP::Stream->new($program_end);
}

sub _cannot_start {
    return Net::WOMP::Error->throw( connection => "cannot start the process that sends heartbeats: $!" );
}

# Never returns, and runs none of the program's handlers, destructors or END blocks.
sub _detach {
    my ($self) = @_;
    local @SIG{qw(__DIE__ __WARN__)} = ();

    # A signal to the whole group must leave the program time to settle its last message.
    my @signals = ( qw(HUP INT QUIT TERM), grep { !/\A__/x && $SIG{$_} } keys %SIG );
    local @SIG{@signals} = ('IGNORE') x @signals;
    my $grandchild = fork;
    POSIX::_exit( defined $grandchild ? 0 : 1 ) if $grandchild // 1;
    my $finished = eval { $self->_run; 1 };
    $self->{server}->shut(2);
    return POSIX::_exit( $finished ? 0 : 1 );
}

sub _run {
    my ($self) = @_;
    my ( $server, $program ) = @{$self}{qw(server program)};
    local $0 = "womp heartbeats for $self->{owner}";
    _close_all_but( $server->descriptor, $program->descriptor );
    $self->{ping_at} = now() + $self->{interval};
    until ( $self->_done ) {
        my @readers = (
            ( !$server->ended  && $program->unwritten < $MAX_BYTES ? $server  : () ),
            ( !$program->ended && $server->unwritten < $MAX_BYTES  ? $program : () ),
        );
        Net::WOMP::Stream->await( min( 1, remaining( $self->{ping_at} ) ), \@readers, [ $server, $program ] );
        $_->fill for @readers;
        $self->_forward_to_server;
        $program->queue( substr ${ $server->input }, 0, length ${ $server->input }, q{} );
        $program->flush;
    }
    return;
}

sub _done {
    my ($self) = @_;
    return 1 if $self->{server}->ended && !$self->{program}->unwritten;
    return now() > ( $self->{exit_at} //= now() + $LINGER_SECONDS ) if $self->{program}->ended;

    # The program's own children may hold its end of the pair open after its death.
    return !kill( 0, $self->{owner} ) && $!{ESRCH};
}

# Forwards the program's bytes to the server. frame_bytes_left counts the bytes that are missing from the current frame,
# because a PING may go only between frames.
sub _forward_to_server {
    my ($self) = @_;
    my ( $server, $input ) = ( $self->{server}, $self->{program}->input );
    while ( length ${$input} ) {
        $self->{frame_bytes_left} ||= ${$input} =~ /\A(\d+)\n/x ? length($1) + 1 + $1 : last;
        my $bytes = substr ${$input}, 0, $self->{frame_bytes_left}, q{};
        $self->{frame_bytes_left} -= length $bytes;
        $server->queue($bytes);
    }
    if ( now() >= $self->{ping_at} ) {
        $server->queue($PING) if !$self->{frame_bytes_left} && !$server->unwritten && !$self->{program}->ended;
        $self->{ping_at} = now() + $self->{interval};
    }
    $server->flush;
    $server->shut(1) if $self->{program}->ended && !$server->unwritten;
    return;
}

# Closes the inherited descriptors. Otherwise the program's pipes, locks and other connections would stay open for as
# long as this process runs.
sub _close_all_but {
    my (@kept) = @_;
    my %kept = map { $_ => 1 } @kept;
    my @open;
    if ( opendir my $directory, '/proc/self/fd' ) {
        @open = grep { /\A\d+\z/x } readdir $directory;
        closedir $directory;
    }
    else {
        @open = 0 .. min( POSIX::sysconf( POSIX::_SC_OPEN_MAX() ) || 1024, 65_536 );
    }
    POSIX::close($_) for grep { !$kept{$_} } @open;
    return;
}

1;
