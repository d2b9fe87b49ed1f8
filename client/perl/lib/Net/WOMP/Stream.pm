package Net::WOMP::Stream;

# Internal: a socket, plain or TLS, that never blocks, with a buffer for each direction.

use 5.020;
use warnings;

use Errno qw(EAGAIN EINTR EWOULDBLOCK);

my $CHUNK_BYTES = 256 * 1024;

sub new {
    my ( $class, $socket ) = @_;
    $socket->blocking(0);
    return bless { socket => $socket, input => q{}, output => q{}, ended => undef }, $class;
}

sub unwritten  { return length shift->{output} }
sub descriptor { return fileno shift->{socket} }

# A reference to the bytes that were read, for the caller to take from.
sub input {
    my ($self) = @_;
    return \$self->{input};
}

# Why reading has ended, once it has.
sub ended { return shift->{ended} }

sub queue {
    my ( $self, $bytes ) = @_;
    $self->{output} .= $bytes;
    return;
}

# Writes what it can, and returns how many bytes that was. A failure shows in reading, after any final reply from the
# peer.
sub flush {
    my ($self) = @_;
    my $before = length $self->{output} or return 0;
    local $SIG{PIPE} = 'IGNORE';
    while ( length $self->{output} ) {
        my $written = syswrite $self->{socket}, $self->{output}, $CHUNK_BYTES;
        last if !$written && _try_again();
        substr $self->{output}, 0, $written || length $self->{output}, q{};
    }
    return $before - length $self->{output};
}

# Reads what has arrived, and returns how many bytes that was.
sub fill {
    my ($self) = @_;
    local $SIG{PIPE} = 'IGNORE';    # TLS may write while it reads
    my $read = sysread $self->{socket}, $self->{input}, $CHUNK_BYTES, length $self->{input};
    $self->{ended} //= 'the server closed the connection' if defined $read  && !$read;
    $self->{ended} //= "$!"                               if !defined $read && !_try_again();
    return $read // 0;
}

# Closes the sending side (1) or both (2), for every process that has a copy of the socket.
sub shut {
    my ( $self, $how ) = @_;
    return shutdown $self->{socket}, $how;
}

# Waits until one of the first streams has input, one of the second has room, a signal comes or the time is up.
sub await {
    my ( undef, $seconds, $readers, $writers ) = @_;
    my ( $read, $write ) = ( q{}, q{} );
    vec( $read,  $_->descriptor, 1 ) = 1 for @{$readers};
    vec( $write, $_->descriptor, 1 ) = 1 for grep { $_->unwritten } @{$writers};
    return select $read, $write, undef, $seconds;
}

sub _try_again { return $! == EAGAIN || $! == EWOULDBLOCK || $! == EINTR }

1;
