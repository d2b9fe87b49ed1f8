package Net::WOMP::Dialer;

# Internal: chooses the next server to try, connects to it and logs in.

use 5.020;
use warnings;

use Carp           qw(croak);
use IO::Socket::IP ();
use List::Util     qw(min);
use Socket         qw(IPPROTO_TCP TCP_NODELAY);
use Time::HiRes    qw(sleep);

use Net::WOMP::Clock    qw(now remaining);
use Net::WOMP::Envelope qw(frame headers);
use Net::WOMP::Error;
use Net::WOMP::Connection;

my $MAX_PAUSE_SECONDS = 0.5;
my $MAX_DIAL_SECONDS  = 10;
my $HOST              = qr{\[([^\]]+)\]|([^\s:/@\[\]]+)}x;
my %FINAL             = map { $_ => 1 } qw(unauthenticated forbidden bad-header);

sub new {
    my ( $class, %options ) = @_;
    my @texts =
      grep { length }
      map  { s/\A\s+|\s+\z//gxr }
      map  { split /,/x } ref $options{servers} eq 'ARRAY' ? @{ $options{servers} } : $options{servers};
    croak 'the list of servers is empty' if !@texts;
    my @addresses = map { _configured( $_, \%options ) } @texts;
    _log_in_from_environment( \%options ) if !defined $options{login};
    _load_tls( $options{ca_file} )        if grep { $_->{tls} } @addresses;
    my $connect_frame = headers( command => 'CONNECT', map { $_ => $options{$_} } qw(heartbeat login passcode) );
    my %self = ( addresses => \@addresses, connect_frame => frame($connect_frame), next_index => 0, attempts => 0 );
    return bless { %self, map { $_ => $options{$_} } qw(ca_file heartbeat timeout) }, $class;
}

# Makes the first connection. It tries each server once, but keeps trying until the timeout if the servers answer and
# have no leader yet.
sub first_connection {
    my ($self) = @_;
    my ( $deadline, @failures, %seen ) = ( now() + $self->{timeout} );
    while ( now() < $deadline && ( $self->{redirected} || $self->{attempts} < @{ $self->{addresses} } ) ) {
        sleep $self->pause;
        my $outcome = $self->dial;
        return $outcome if !Net::WOMP::Error->caught($outcome);
        $outcome->throw if $outcome->code ne 'connection';
        push @failures, $outcome->message if !$seen{ $outcome->message };
        $seen{ $outcome->message } = 1;
    }
    return Net::WOMP::Error->throw( connection => 'cannot connect to ' . join '; ', @failures );
}

# Makes one attempt, and returns a connection or an error. Only the code "connection" is worth another attempt.
sub dial {
    my ($self)    = @_;
    my $addresses = $self->{addresses};
    my $address   = delete $self->{leader} // $addresses->[ $self->{next_index}++ % @{$addresses} ];
    my $deadline  = now() + min( $self->{timeout} / @{$addresses}, $MAX_DIAL_SECONDS );
    $self->{attempts}++;
    local $@ = q{};
    my $connection =
      eval { $self->_log_in( Net::WOMP::Connection->new( $address, $self->_open( $address, $deadline ) ), $deadline ) };
    return $connection if $connection;
    my $error = $@;
    die $error    if !Net::WOMP::Error->caught($error);
    return $error if $error->code ne 'connection';
    return Net::WOMP::Error->new( connection => "$address->{name}: " . $error->message );
}

# Returns the seconds to wait before the next attempt. There is no wait until every server has been tried.
sub pause {
    my ($self) = @_;
    my $excess = $self->{attempts} - @{ $self->{addresses} };
    return $excess > 0 ? min( 0.02 * $excess, $MAX_PAUSE_SECONDS ) * ( 0.5 + $$ % 64 / 128 ) : 0;
}

# Resets the backoff, once the server has answered a request.
sub reset_backoff {
    my ($self) = @_;
    $self->{attempts} = 0;
    return;
}

# Fails the connection to a server that will not serve. If the reply names a leader, the next attempt goes to that
# leader. A redirection never drops TLS.
sub redirect {
    my ( $self, $connection, $reply ) = @_;
    $self->{redirected} = 1;
    $self->{leader}     = _address( $reply->header('leader') // q{}, $connection->address->{tls} );
    return Net::WOMP::Error->throw( connection => q{} . $reply->error );
}

sub _log_in_from_environment {
    my ($options) = @_;
    for my $name (qw(login passcode)) {
        my $value = $ENV{ 'WOMP_' . uc $name } // next;
        utf8::decode($value);
        $options->{$name} //= $value;
    }
    return;
}

# A login in a URL fills in the options that are not given.
sub _configured {
    my ( $text, $options ) = @_;
    if ( $text =~ s{\A(womps?://)([^:@]*)(?::(.*))?@}{$1}xi ) {
        my %given = ( login => $2, passcode => $3 );
        for my $name ( grep { defined $given{$_} && !defined $options->{$_} } keys %given ) {
            utf8::decode( $options->{$name} = $given{$name} =~ s/%([[:xdigit:]]{2})/chr hex $1/gexr );
        }
    }

    # A comma in a passcode splits the list, and leaves half of the passcode on either side.
    my $redacted = $text =~ s/.*@/...@/xsr =~ s{(//[^:\[]*:)\d*\D.*}{$1...}xsr;
    return _address($text) // croak "'$redacted' is not HOST:PORT, womp://HOST:PORT or womps://HOST:PORT";
}

sub _address {
    my ( $text, $tls ) = @_;
    my ( $secure, $ipv6, $host, $port ) = $text =~ m{\A(?:womp(s)?://)?(?:$HOST)(?::(\d{1,5}))?/?\z}xia or return;
    $tls ||= $secure;
    $port //= $tls ? 9669 : 9667;
    return if $port > 65_535;
    my $name = ( $tls ? 'womps' : 'womp' ) . '://' . ( $host // "[$ipv6]" ) . ":$port";
    return { host => $host // $ipv6, port => $port, tls => $tls, name => $name };
}

sub _load_tls {
    my ($ca_file) = @_;
    local $@ = q{};
    eval { require IO::Socket::SSL; 1 }
      or croak 'womps:// needs the module IO::Socket::SSL (on Debian, libio-socket-ssl-perl), which did not load: '
      . $@ =~ s/\s*[(].*//xsr;
    croak "ca_file $ca_file cannot be read" if defined $ca_file && !-r $ca_file;
    return;
}

sub _open {
    my ( $self, $address, $deadline ) = @_;
    my $host   = $address->{host};
    my $socket = IO::Socket::IP->new(
        PeerHost         => $host,
        PeerPort         => $address->{port},
        Timeout          => remaining($deadline),
        GetAddrInfoFlags => 0,
    ) or Net::WOMP::Error->throw( connection => $@ || "$!" );
    setsockopt $socket, IPPROTO_TCP, TCP_NODELAY, 1;
    return $socket if !$address->{tls};

    _load_tls();
    local $SIG{PIPE} = 'IGNORE';
    return IO::Socket::SSL->start_SSL(
        $socket,
        Timeout             => remaining($deadline) || 0.001,
        SSL_version         => 'SSLv23:!SSLv2:!SSLv3:!TLSv1:!TLSv1_1',
        SSL_verify_mode     => IO::Socket::SSL::SSL_VERIFY_PEER(),
        SSL_verifycn_scheme => 'rfc2818',
        SSL_verifycn_name   => $host,
        SSL_hostname        => $host =~ /\A[\d.]+\z|:/x ? q{} : $host,    # SNI carries names only
        defined $self->{ca_file} ? ( SSL_ca_file => "$self->{ca_file}" ) : (),
    ) || Net::WOMP::Error->throw( connection => 'TLS failed: ' . IO::Socket::SSL::errstr() );
}

sub _log_in {
    my ( $self, $connection, $deadline ) = @_;
    $connection->queue( $self->{connect_frame} );
    my $reply;
    while ( !$reply ) {
        Net::WOMP::Error->throw( connection => 'no answer to CONNECT' ) if now() >= $deadline;
        $connection->flush;
        $connection->await( remaining($deadline) );
        ($reply) = $connection->replies;
    }
    $self->redirect( $connection, $reply )                       if $reply->unavailable;
    $reply->error->throw                                         if $FINAL{ $reply->code };
    Net::WOMP::Error->throw( connection => q{} . $reply->error ) if $reply->code;
    $connection->start_heartbeats( $self->{heartbeat} )          if $self->{heartbeat};
    return $connection;
}

1;
