package Fixture::Proxy;

# A process between a client and a broker. Its script sees each frame of the first connection, as ( 'request' or
# 'reply', the XML ), and says what happens to it:
#
#   cut    the client's side is closed, and the frame is lost
#   last   a reply is passed on, and then the client's side is closed
#   hold   the frame waits: a request until release, a reply for ever
#   XML    is the proxy's own answer to a request

use 5.020;
use warnings;

use IO::Select;
use IO::Socket::IP;
use POSIX  ();
use Socket qw(AF_UNIX PF_UNSPEC SOCK_STREAM);

sub new {
    my ( $class, $target, $script ) = @_;
    my $listener = IO::Socket::IP->new( LocalHost => '127.0.0.1', Listen => 8 ) or die $@;
    my ( $control, $commands ) = IO::Socket->socketpair( AF_UNIX, SOCK_STREAM, PF_UNSPEC ) or die $!;
    my $self = bless { address => '127.0.0.1:' . $listener->sockport, control => $control, owner => $$ }, $class;
    return $self if $self->{pid} = fork // die $!;
    close $control;
    @{$self}{qw(target script held)} = ( $target, $script, q{} );
    eval { $self->_run( $listener, $commands ); 1 } or warn $@;
    return POSIX::_exit(0);
}

sub address { return shift->{address} }

# Sends the held requests on the first connection, and waits until the broker has run them and closed it.
sub release {
    my ($self) = @_;
    syswrite $self->{control}, 'r';
    return sysread $self->{control}, my ($done), 1;
}

sub _run {
    my ( $self, $listener, $commands ) = @_;
    local $SIG{PIPE} = 'IGNORE';
    my $select = $self->{select} = IO::Select->new( $listener, $commands );
    while ( my ($ready) = $select->can_read ) {
        if ( $ready == $listener ) { $self->_accept($listener); next }
        if ( $ready != $commands ) { $self->_pass($ready);      next }
        sysread $commands, my ($command), 1 or last;
        my $server = $self->{first};
        print {$server} $self->{held};
        shutdown $server, 1;
        1 while sysread $server, my ($ignored), 65_536;
        syswrite $commands, 'd';
    }
    return;
}

sub _accept {
    my ( $self, $listener ) = @_;
    my ( $client, $server ) = ( scalar $listener->accept, IO::Socket::IP->new( $self->{target} ) );
    my %both = ( client => $client, script => delete $self->{script}, input => q{} );
    $self->{first} //= $server;
    $self->{ways}{$client} = { %both, direction => 'request', to => $server };
    $self->{ways}{$server} = { %both, direction => 'reply',   to => $client };
    return $self->{select}->add( $client, $server );
}

sub _pass {
    my ( $self, $from ) = @_;
    my $way = $self->{ways}{$from};
    if ( !sysread $from, $way->{input}, 65_536, length $way->{input} ) {
        shutdown $way->{to}, 1 if $way->{to} != $self->{first} || !length $self->{held};
        return $self->{select}->remove($from);
    }
    while ( my ($length) = $way->{input} =~ /\A(\d+)\n/x ) {
        my $size = length($length) + 1 + $length;
        last if length $way->{input} < $size;
        $self->_act( $way, substr $way->{input}, 0, $size, q{} );
    }
    return;
}

sub _act {
    my ( $self, $way, $frame ) = @_;
    my $action = $way->{script} && $way->{script}->( $way->{direction}, $frame ) || 'pass';
    $self->{held} .= $frame if $action eq 'hold' && $way->{direction} eq 'request';
    print { $way->{client} } length($action) . "\n$action" if $action =~ /\A</x;
    print { $way->{to} } $frame if $action eq 'pass' || $action eq 'last';
    shutdown $way->{client}, 2 if $action eq 'cut' || $action eq 'last';
    return;
}

sub DESTROY {
    my ($self) = @_;
    return if $self->{owner} != $$;
    local $? = 0;
    kill KILL => $self->{pid};
    return waitpid $self->{pid}, 0;
}

1;
