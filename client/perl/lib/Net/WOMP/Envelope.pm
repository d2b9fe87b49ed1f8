package Net::WOMP::Envelope;

# Internal: turns Perl arguments into the parts of a request's XML, in UTF-8.

use 5.020;
use warnings;

use Carp         qw(croak);
use Encode       ();
use Exporter     qw(import);
use MIME::Base64 qw(encode_base64);
use POSIX        qw(ceil);
use Scalar::Util qw(blessed looks_like_number);

our @EXPORT_OK = qw(frame headers marks_text milliseconds options put_parts reason seconds);

my @PUT = qw(binary content_type correlation_id delay duplicate_id group headers key persistent priority reply_to
  time_to_live xml at every count cron time_zone);
my %DURATION = map { $_ => 1 } qw(ack_timeout delay every heartbeat time_to_live);
my %FLAG     = map { $_ => 1 } qw(dead durable exclusive keep no_local recover remove replace shared taken unseen);
my %ESCAPE   = (
    q{&} => '&amp;',
    q{<} => '&lt;',
    q{>} => '&gt;',
    q{"} => '&quot;',
    "\r" => '&#13;',
    "\n" => '&#10;',
    "\t" => '&#9;',
);
my $ENCODED_BOM = qr/\A(?:\xEF\xBB\xBF|\xFF\xFE|\xFE\xFF)/x;
my $NOT_XML     = qr/([^\t\n\r\x20-\x{D7FF}\x{E000}-\x{FFFD}\x{10000}-\x{10FFFF}])/x;
my $NOT_UNICODE = qr/([^\0-\x{D7FF}\x{E000}-\x{10FFFF}])/x;

# Returns name => value pairs as a hash, if all the names are known.
sub options {
    my ( $known, @pairs ) = @_;
    croak 'options must be name => value pairs' if @pairs % 2;
    my %options = @pairs;
    for my $name ( sort keys %options ) {
        croak "unknown option '$name' (known: @{[ join ', ', @{$known} ]})" if !grep { $_ eq $name } @{$known};
    }
    return %options;
}

sub seconds {
    my ( $name, $value ) = @_;
    return $value if looks_like_number($value) && $value >= 0 && $value < 9**9**9;
    croak "$name is '@{[ $value // 'undef' ]}'; it must be a number of seconds, 0 or more";
}

sub milliseconds {
    my ($seconds) = @_;
    return sprintf '%.0f', ceil( sprintf '%.3f', $seconds * 1000 );
}

# Whether a content type marks text that travels as base64 because XML cannot carry one of its characters.
sub marks_text {
    my ($type) = @_;
    return !!( defined $type && $type =~ /;\s*charset="?utf-8\b/xi );
}

# The headers and the body of a PUT.
sub put_parts {
    my ( $destination, $body, @pairs ) = @_;
    my %options = options( \@PUT, @pairs );
    my ( $binary, $xml ) = delete @options{qw(binary xml)};
    $body = _string( 'the body', $body );
    my $type = \$options{content_type};
    $body = _document( $body, ${$type}, $binary ) if $xml;
    my $content = $xml ? _payload( $body, $type ) : $binary ? _bytes($body) : _body( $body, $type );
    return ( headers( command => 'PUT', destination => $destination, %options ), $content );
}

sub headers {
    my (@pairs) = @_;
    my $xml = q{};
    while ( my ( $name, $value ) = splice @pairs, 0, 2 ) {
        $xml .= _header( $name, $value ) if defined $value;
    }
    utf8::encode($xml);
    return $xml;
}

# Describes what a handler died with, as the reason of a NACK can carry it.
sub reason {
    my ($error) = @_;
    return substr( "$error", 0, 500 ) =~ tr/\x20-\x{D7FF}\x{10000}-\x{10FFFF}/ /cr;
}

sub frame {
    my ( $headers, $body ) = @_;
    my $xml = "<message><headers>$headers</headers>" . ( $body // q{} ) . '</message>';
    return length($xml) . "\n$xml";
}

sub _header {
    my ( $name, $value ) = @_;
    return _named( 'x-header', $name, $value ) if $name eq 'headers';
    return _named( 'param',    $name, $value ) if $name eq 'params';
    return '<delivery-mode>' . ( $value ? q{} : 'NON' ) . 'PERSISTENT</delivery-mode>' if $name eq 'persistent';
    my $tag = $name =~ tr/_/-/r;
    return $value ? "<$tag/>" : q{}                   if $FLAG{$name};
    $value = milliseconds( seconds( $name, $value ) ) if $DURATION{$name};
    $value = milliseconds($value)                     if $name eq 'at' && looks_like_number($value);

    # JMS counts a form feed outside quotes as white space, and XML cannot carry one.
    $value = _string( $name, $value ) =~ s{('[^']*'|"[^"]*")|\f}{$1 // q{ }}gerx if $name eq 'selector';
    return "<$tag>" . _escape( _text( $name, $value ) ) . "</$tag>";
}

sub _named {
    my ( $tag, $option, $values ) = @_;
    croak "$option must be a hash reference" if ref $values ne 'HASH';
    my $xml = q{};
    for my $id ( sort grep { defined $values->{$_} } keys %{$values} ) {
        my ( $type, $value ) = $tag eq 'x-header' ? _typed( $id, $values->{$id} ) : ( undef, $values->{$id} );
        $xml .= "<$tag" . _attribute( id => $id ) . ( defined $type ? _attribute( type => $type ) : q{} ) . '>';
        $xml .= _escape( _text( "$tag $id", $value ) ) . "</$tag>";
    }
    return $xml;
}

sub _typed {
    my ( $id, $value ) = @_;
    return ( undef, $value )                                        if ref $value ne 'ARRAY';
    croak "header $id must be a string or a [ type => value ] pair" if @{$value} != 2;
    my ( $type, $plain ) = @{$value};
    $type = lc _string( "the type of header $id", $type );
    return ( $type, $plain && lc $plain ne 'false' ? 'true' : 'false' ) if $type eq 'boolean';
    return ( $type, _float($plain) ) if ( $type eq 'double' || $type eq 'float' ) && looks_like_number($plain);
    return ( $type, $plain );
}

# Perl prints 15 digits, and some numbers need 17.
sub _float {
    my ($number) = @_;
    return 'NaN'                                  if $number != $number;
    return $number > 0 ? 'Infinity' : '-Infinity' if abs $number == 9**9**9;
    my $short = sprintf '%.15g', $number;
    return $short == $number ? $short : sprintf '%.17g', $number;
}

sub _attribute {
    my ( $name, $value ) = @_;
    return qq{ $name="} . _text( "a header's $name", $value ) =~ s/([&<>"\r\n\t])/$ESCAPE{$1}/gxr . q{"};
}

sub _escape {
    my ($text) = @_;
    return $text =~ s/([&<>\r])/$ESCAPE{$1}/gxr;
}

sub _string {
    my ( $what, $value ) = @_;
    croak "$what is undefined"                        if !defined $value;
    croak "$what is a reference; it must be a string" if ref $value && !( blessed $value && $value->can('((') );
    return "$value";
}

sub _text {
    my ( $what, $value ) = @_;
    my $text = _string( $what, $value );
    my ($forbidden) = $text =~ $NOT_XML or return $text;
    croak sprintf '%s holds U+%04X, which XML cannot carry', $what, ord $forbidden;
}

sub _body {
    my ( $text, $content_type ) = @_;
    if ( $text !~ $NOT_XML ) {
        utf8::encode($text);

        # Escaping can make markup several times as long.
        return "<body><![CDATA[$text]]></body>" if $text =~ /</x && $text !~ /\r/x && $text !~ /\]\]>/x;
        return '<body>' . _escape($text) . '</body>';
    }
    return _bytes($text) if !utf8::is_utf8($text) && !marks_text( ${$content_type} );
    if ( my ($forbidden) = $text =~ $NOT_UNICODE ) {
        croak sprintf 'the body holds U+%04X, which is no Unicode character', ord $forbidden;
    }
    ${$content_type} = ( ${$content_type} // 'text/plain' ) . '; charset=utf-8' if !marks_text( ${$content_type} );
    utf8::encode($text);
    return _bytes($text);
}

sub _bytes {
    my ($bytes) = @_;
    utf8::downgrade( $bytes, 1 ) or croak 'a binary body holds a character above 255; encode it first';
    return '<body encoding="base64">' . encode_base64( $bytes, q{} ) . '</body>';
}

# Returns the characters of an XML body. A string that Perl has not decoded is taken for the bytes of a file.
sub _document {
    my ( $body, $content_type, $binary ) = @_;
    my $is_file = $binary || $body =~ $ENCODED_BOM;
    return $body if !$is_file && ( utf8::is_utf8($body) || $body !~ /[\x80-\xFF]/x );
    my $encoding = _encoding( $body, $content_type );
    if ( !$is_file && $encoding =~ /\Autf-?8\z/xi ) {

        # Perl holds characters below 256 as it holds bytes, and this call leaves such a string as it is.
        utf8::decode($body);
        return $body;
    }
    local $@ = q{};
    return
      eval { Encode::decode( $encoding, $body, Encode::FB_CROAK ) }
      // croak "the XML body cannot be read as $encoding";
}

# As in RFC 7303, a BOM comes before the content type's charset, and that before the declaration.
sub _encoding {
    my ( $bytes, $content_type ) = @_;
    return 'UTF-16' if $bytes =~ /\A(?:\xFF\xFE|\xFE\xFF)/x;
    return 'UTF-8'  if $bytes =~ $ENCODED_BOM;
    my ($charset) = ( $content_type // q{} ) =~ /;\s*charset="?([\w.:-]+)/xia;

    # A declaration that can be read a byte at a time is not in UTF-16, whatever it says.
    my ($declared) = $bytes =~ /\A<[?]xml\s[^>]*\bencoding\s*=\s*["'](?!(?i)utf-16)([\w.-]+)/xa;
    return $charset // $declared // 'UTF-8';
}

# A DOCTYPE cannot stand inside the envelope, so a document that has one goes as text.
sub _payload {
    my ( $xml, $content_type ) = @_;
    $xml = _text( 'the XML body', $xml ) =~ s/\A\x{FEFF}?(?:<[?]xml\s.*?[?]>\s*)?//xsr;
    if ( $xml =~ /\A(?>\s+|<!--.*?-->|<[?].*?[?]>)*<!DOCTYPE/xs ) {
        ${$content_type} //= 'application/xml';
        return _body( $xml, $content_type );
    }
    utf8::encode($xml);
    return "<payload>$xml</payload>";
}

1;
