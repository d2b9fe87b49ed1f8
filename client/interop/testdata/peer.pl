#!perl

# The Perl end of the matrix. peer_test.go describes the commands.

use 5.020;
use warnings;

use Encode qw(decode_utf8 encode_utf8);
use Net::WOMP;

my $womp = Net::WOMP->new;

sub unhex_text { return decode_utf8( pack 'H*', shift ) }
sub hex_text   { return unpack 'H*', encode_utf8(shift) }

sub header {
    my ( $name, $type, $value ) = split /:/x, shift, 3;
    return ( unhex_text($name) => $type eq 'string' ? unhex_text($value) : [ $type => unhex_text($value) ] );
}

sub field {
    my ( $message, $name )  = @_;
    my ( $type,    $value ) = ( $message->header_type($name), $message->header($name) );
    $value = $value ? 'true' : 'false' if $type eq 'boolean';
    return join q{:}, hex_text($name), $type, hex_text($value);
}

my %commands = (
    send => sub {
        my ( $queue, $kind, $body, @fields ) = @_;
        my %options = ( binary => $kind eq 'bytes', xml => $kind eq 'xml', headers => { map { header($_) } @fields } );
        $womp->put( $queue, $options{binary} ? pack( 'H*', $body ) : unhex_text($body), %options );
        return;
    },
    receive => sub {
        my $message = $womp->get( shift, wait => 30 );
        $message->ack;
        my @body = $message->binary ? ( bytes => unpack 'H*', $message->body ) : ( text => hex_text( $message->body ) );
        return ( @body, map { field( $message, $_ ) } keys %{ $message->headers } );
    },
    request => sub {
        my ( $queue, $body ) = @_;
        return hex_text( $womp->request( $queue, unhex_text($body) )->body );
    },
    respond => sub {
        my $message = $womp->get( shift, wait => 30 );
        $message->reply( 're: ' . $message->body );
        return $message->ack;
    },
    produce => sub {
        my ( $queue, @numbers ) = @_;
        $womp->pipeline( sub { my $pipeline = shift; $pipeline->put( $queue, $_ ) for @numbers } );
        return;
    },
    move => sub {
        my ( $from, $to ) = @_;
        my $move = sub {
            my ($transaction) = @_;
            for ( 1 .. 20 ) {
                my $message = $womp->get($from) or last;
                $transaction->ack($message);
                $transaction->put( $to, $message->body );
            }
        };
        eval { $womp->transaction($move); 1 } or Net::WOMP::Error->caught( $@, 'stale-ack' ) or die $@;
        return;
    },
);

STDOUT->autoflush;
while ( my $line = readline STDIN ) {
    chomp $line;
    my ( $command, @arguments ) = split /\t/x, $line, -1;
    say "ok\t", join "\t", $commands{$command}->(@arguments);
}
