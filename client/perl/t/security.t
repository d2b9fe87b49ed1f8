#!perl
use 5.020;
use warnings;
use utf8;

use lib 't/lib';
use Test::More;
use IPC::Open2 qw(open2);

use Fixture qw(bodies client error_of missing output_of take warnings_so_far);

eval { require IO::Socket::SSL::Utils } or missing('IO::Socket::SSL');

sub tls_broker {
    my (@name) = @_;
    my ( $certificate, $key ) = IO::Socket::SSL::Utils::CERT_create(
        CA              => 1,
        purpose         => 'sslCA,server',
        subject         => { commonName => 'womp' },
        subjectAltNames => [ \@name ],
        not_before      => time - 3600,
    );
    return Fixture::Broker->new(
        '<tls cert="cert.pem" key="key.pem" listen="127.0.0.1:0"/>',
        'cert.pem' => IO::Socket::SSL::Utils::PEM_cert2string($certificate),
        'key.pem'  => IO::Socket::SSL::Utils::PEM_key2string($key),
    );
}

my $broker = tls_broker( IP => '127.0.0.1' );
my @secure = ( servers => 'womps://' . $broker->tls_address );

subtest 'TLS carries long messages, and heartbeats while the program is busy' => sub {
    my $body = join( q{}, map { chr } 0 .. 255 ) x 12_000;
    for my $heartbeat ( 1, 0 ) {
        my $womp = client( @secure, ca_file => $broker->path('cert.pem'), heartbeat => $heartbeat );
        $womp->put( sealed => $body, binary => 1 );
        my $message = take( $womp, 'sealed' );
        ok $message->body eq $body, "heartbeat $heartbeat";
        waitpid fork || exit, 0;    # a child's exit must not end the TLS session
        sleep 4 * $heartbeat;
        $message->ack;
    }
    is_deeply warnings_so_far, [];
};

subtest 'an untrusted certificate is refused unless SSL_CERT_FILE names it' => sub {
    like error_of( sub { client(@secure) } ), qr/\Aconnection:.*certificate[ ]verify[ ]failed/x;
    local $ENV{SSL_CERT_FILE} = $broker->path('cert.pem');
    is output_of("Net::WOMP->new( servers => '$secure[1]' )->put( trusted => 'm' )"), q{};
    is_deeply bodies( client( servers => $broker->address ), 'trusted' ), ['m'];
};

subtest 'a certificate for another host is refused' => sub {
    my $other = tls_broker( DNS => 'other.example' );
    like error_of( sub { client( servers => 'womps://' . $other->tls_address, ca_file => $other->path('cert.pem') ) } ),
      qr/hostname[ ]verification[ ]failed/x;
};

subtest 'without IO::Socket::SSL, the error says so' => sub {
    my $hide = q{unshift @INC, sub { die "hidden\n" if $_[1] eq 'IO/Socket/SSL.pm'; return };};
    like output_of("$hide Net::WOMP->new; eval { Net::WOMP->new( servers => '$secure[1]' ) }; print \$@"),
      qr/needs[ ]the[ ]module[ ]IO::Socket::SSL/x;
};

subtest 'an error about an address shows no passcode' => sub {
    for my $url ( 'womp://u:sesame@', 'womp://u:sesame,sesame@127.0.0.1', 'womp://u:1,sesame@127.0.0.1' ) {
        like error_of( sub { client( servers => $url ) } ), qr/\A(?!.*sesame).*is[ ]not[ ]HOST:PORT/x;
    }
};

subtest 'login' => sub {
    my $pid = open2( my $output, my $input, $ENV{WOMP}, 'passwd' );
    print {$input} "p\xC3\xA9<ar> @&";
    close $input;
    chomp( my $hash = readline $output );
    waitpid $pid, 0;
    my $guarded =
      Fixture::Broker->new(qq{<user name="billing" hash="$hash"><allow send="queue://q" receive="queue://q"/></user>});
    my @billing = ( servers => $guarded->address, login => 'billing' );
    is error_of( sub { client( @billing, passcode => 'wrong' ) } )->code, 'unauthenticated';
    my $womp = client( @billing, passcode => 'pé<ar> @&' );
    is error_of( sub { $womp->put( other => 'm' ) } )->code, 'forbidden';
    $guarded->crash->start;
    $womp->put( q => 'm' );
    is_deeply bodies( client( servers => 'womp://billing:p%C3%A9%3Car%3E%20%40%26@' . $guarded->address ), 'q' ), ['m'];

    local @ENV{qw(WOMP_LOGIN WOMP_PASSCODE)} = ( 'billing', "p\xC3\xA9<ar> @&" );
    is_deeply bodies( client( servers => $guarded->address ), 'q' ), ['m'], 'the environment gives the login';
    is error_of( sub { client(@billing) } )->code, 'unauthenticated', 'unless the program does';
};

done_testing;
