package Net::WOMP::Reply;

# Internal: one frame from the server. It is an answer, a delivery, or a message in a listing.

use 5.020;
use warnings;

use MIME::Base64 qw(decode_base64);

use Net::WOMP::Envelope qw(marks_text);
use Net::WOMP::Error;

my %ENTITY = ( amp => q{&}, lt => q{<}, gt => q{>}, quot => q{"}, apos => q{'} );

# With these codes the server does not say whether a request succeeded. The server is going away, or another node is the
# leader.
my %UNAVAILABLE = map { $_ => 1 } qw(not-leader shutting-down store-failed);

my @COUNTS = qw(ready in-flight delayed consumers bytes received settled redelivered expired dead);

my $NAME      = qr/[\w:.-]+/xa;
my $START_TAG = qr{\G<($NAME)((?:\s+$NAME\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*(/?)>}xa;

sub parse {
    my ( $class, $xml ) = @_;
    return $class->_new( _tree($xml) );
}

sub header {
    my ( $self, $name ) = @_;
    return $self->{headers}{$name};
}

sub code        { return shift->{code} // q{} }
sub x_headers   { return shift->{x_headers} }
sub x_types     { return shift->{x_types} }
sub unavailable { return $UNAVAILABLE{ shift->code } }

sub error {
    my ($self) = @_;
    return Net::WOMP::Error->new( $self->code, $self->header('error') );
}

sub messages {
    my ($self) = @_;
    return map { ref($self)->_new($_) } @{ $self->{parts}{messages}{children} // [] };
}

sub destinations {
    my ($self) = @_;
    return map { _stats( $_->{attributes} ) } grep { $_->{name} eq 'destination' } @{ $self->{parts}{stats}{children} };
}

sub schedules {
    my ($self) = @_;
    return map { _schedule( $_->{attributes} ) } grep { $_->{name} eq 'schedule' } @{ $self->{parts}{stats}{children} };
}

# Returns the count of a MOVE, or dies with the reason why the MOVE left messages behind.
sub moved_count {
    my ($self) = @_;
    my $count = 0 + $self->header('count');
    my ($cause) = grep { $_->{name} eq 'incomplete' } @{ $self->{parts}{headers}{children} };
    return $count if !$cause;
    return Net::WOMP::Error->throw( $cause->{attributes}{code},
        "moved $count, and left others behind: " . $self->header('incomplete') );
}

# Returns the body, and whether it is bytes.
sub body {
    my ($self) = @_;
    my $element = $self->{parts}{body} or return ( q{}, 0 );
    return ( _characters( $element->{text} ), 0 ) if ( $element->{attributes}{encoding} // q{} ) ne 'base64';
    my $body = decode_base64( $element->{text} );
    return ( $body, 1 ) if !marks_text( $self->header('content-type') ) || !utf8::decode($body);
    return ( $body, 0 );
}

sub _new {
    my ( $class, $root ) = @_;
    my %parts = map { $_->{name} => $_ } @{ $root->{children} };
    my $self  = bless { parts => \%parts, headers => {}, x_headers => {}, x_types => {} }, $class;
    for my $header ( @{ $parts{headers}{children} } ) {
        my ( $name, $attributes, $text ) = ( @{$header}{qw(name attributes)}, _characters( $header->{text} ) );
        if ( $name eq 'x-header' ) {
            my $type = $self->{x_types}{ $attributes->{id} } = $attributes->{type} // 'string';
            $self->{x_headers}{ $attributes->{id} } = _typed( $type, $text );
            next;
        }
        $self->{code} = $attributes->{code} if $name eq 'error';
        $self->{headers}{$name} = $text;
    }
    return $self;
}

sub _schedule {
    my ($attributes) = @_;
    my %schedule = map { tr/-/_/r => $attributes->{$_} } keys %{$attributes};
    $_ /= 1000 for @schedule{qw(created next every delay)};
    $_ += 0    for @schedule{qw(count fired bytes)};
    return \%schedule;
}

sub _stats {
    my ($attributes) = @_;
    my %counts = map { tr/-/_/r => 0 + $attributes->{$_} } @COUNTS;
    return { %counts, name => $attributes->{name}, oldest => $attributes->{oldest} / 1000 || undef };
}

sub _typed {
    my ( $type, $text ) = @_;
    return $type eq 'string' ? $text : $type ne 'boolean' ? 0 + $text : $text =~ /true/xi ? 1 : 0;
}

# Parses XML into a tree. It works on bytes, because matching bytes is fast at any length.
sub _tree {
    my ($xml) = @_;
    my @open = ( { children => [], text => q{} } );
    while ( ( pos $xml // 0 ) < length $xml ) {
        if ( $xml =~ /$START_TAG/gcx ) {
            my ( $name, $attributes, $empty ) = ( $1, $2, $3 );
            my $element = { name => $name, attributes => _attributes($attributes), text => q{}, children => [] };
            push @{ $open[-1]{children} }, $element;
            push @open,                    $element if !$empty;
            next;
        }
        if ( $xml              =~ /\G([^<]+)/gcx )                { $open[-1]{text} .= _unescape("$1"); next }
        if ( @open > 1 && $xml =~ m{\G</[^>]+>}gcx )              { pop @open;                          next }
        if ( $xml              =~ /\G<!\[CDATA\[(.*?)\]\]>/gcxs ) { $open[-1]{text} .= $1;              next }
        $xml =~ /\G<(?:!--.*?--|[?].*?[?])>/gcxs or _malformed();
    }
    return @open == 1 && $open[0]{children}[0] || _malformed();
}

sub _attributes {
    my ($source) = @_;
    my %attributes;
    while ( $source =~ /($NAME)\s*=\s*(?:"([^"]*)"|'([^']*)')/gx ) {
        my ( $name, $value ) = ( $1, $2 // $3 );
        $attributes{$name} = _characters( _unescape($value) );
    }
    return \%attributes;
}

sub _unescape {
    my ($text) = @_;
    return $text =~ s/&(\#?\w+);/$ENTITY{$1} \/\/ _reference("$1")/gexr;
}

sub _reference {
    my ($name) = @_;
    my ( $hex, $decimal ) = $name =~ /\A\#(?:x([[:xdigit:]]+)|(\d+))\z/xa or _malformed();
    my $character = chr( $decimal // hex $hex );
    utf8::encode($character);
    return $character;
}

sub _characters {
    my ($text) = @_;
    utf8::decode($text) or _malformed();
    return $text;
}

sub _malformed { return Net::WOMP::Error->throw( connection => 'the server sent malformed XML' ) }

1;
