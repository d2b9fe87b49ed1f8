#!perl
use 5.020;
use warnings;
use utf8;

use lib 't/lib';
use Encode qw(encode);
use Test::More;

use Fixture qw(bodies client error_of put_all take);

my $womp = client;

subtest 'any text comes back as it went' => sub {
    my @texts = (
        q{},                     '0',           " \t padded \n",      'Ж 梨 إجاص 🍐',
        "caf\xE9",               "\xC3\xA9",    '<a b="c">&amp;</a>', ']]>',
        "a\r\nb\rc",             "\x{FEFF}bom", "nul\0 é \e[0m",      "\x{FFFE}",
        "</body></message>12\n", 'é<' x 400_000,
    );
    put_all( $womp, 'text', \@texts );
    for my $n ( keys @texts ) {
        my $message = take( $womp, 'text' );
        ok $message->body eq $texts[$n] && !$message->binary, "text $n";
    }
};

subtest 'markup does not grow on its way' => sub {
    my $markup = '<a/>' x 1_500_000;    # escaped, it would be past the broker's max-frame
    $womp->put( markup => $markup );
    ok take( $womp, 'markup' )->body eq $markup;
};

subtest 'random text and bytes come back as they went' => sub {
    srand 1;
    my @points = ( 0 .. 127, 0x85, 0xE9, 0x2028, 0xD7FF, 0xE000, 0xFFFD, 0xFFFF, 0x10FFFF );
    my @texts  = map {
        pack 'U*', @points[ map { rand @points } 1 .. 5 ]
    } 1 .. 100;
    my @bytes = map {
        pack 'C*',
          map { rand 256 }
          0 .. rand 50
    } 1 .. 100;
    put_all( $womp, 'random', [ @texts, @bytes ] );
    put_all( $womp, 'random', \@bytes, binary => 1 );
    is_deeply bodies( $womp, 'random' ), [ @texts, @bytes, @bytes ];
};

subtest 'bytes are told from text' => sub {
    $womp->put( kinds => 'abc',         binary       => 1 );
    $womp->put( kinds => "\x89PNG\x1A", content_type => 'image/png' );
    $womp->put( kinds => "é\e",         content_type => 'text/x-log' );
    is_deeply [ map { [ $_->binary, $_->content_type ] } map { take( $womp, 'kinds' ) } 1 .. 3 ],
      [ [ 1, undef ], [ 1, 'image/png' ], [ q{}, 'text/x-log; charset=utf-8' ] ];
};

subtest 'headers keep their types' => sub {
    my %plain = ( s => qq{ é<"\r\n}, empty => q{}, '名 <&">' => '007' );
    my %typed = (
        long => [ long    => 9_223_372_036_854_775_807 ],
        sum  => [ double  => 0.1 + 0.2 ],
        inf  => [ double  => -9**9**9 ],
        yes  => [ boolean => 'yes' ],
        no   => [ boolean => 'false' ],
    );
    $womp->put( typed => 'm', headers => { %plain, %typed, absent => undef } );
    my $message = $womp->get( 'typed', selector => 'long > 0 AND yes' );
    is_deeply $message->headers, { %plain, ( map { $_ => $typed{$_}[1] } keys %typed ), yes => 1, no => 0 };
    cmp_ok $message->header('sum'), q{==}, 0.1 + 0.2;
    is_deeply [ map { $message->header_type($_) } qw(s long absent) ], [ 'string', 'long', undef ];
};

subtest 'standard headers' => sub {
    my %options = ( key => '0', group => 'g', priority => 0, correlation_id => 'c&', reply_to => 'queue://r' );
    my $receipt = $womp->put( standard => 'm', persistent => 0, time_to_live => 600, %options );
    my $message = $womp->get( 'standard', key => '0' );
    is $message->$_, $options{$_}, $_ for sort keys %options;
    is_deeply [ map { $message->$_ } qw(message_id destination persistent redelivered delivery_count) ],
      [ $receipt->message_id, 'queue://standard', q{}, q{}, 1 ];
    cmp_ok abs( $message->timestamp - time ), '<', 600;
};

subtest 'durations are seconds' => sub {
    $womp->put( delayed => 'later', delay => 600 );
    $womp->put( delayed => 'soon',  delay => 0.7 );
    is take( $womp, 'delayed' )->body,        'soon';
    is $womp->get( 'delayed', wait => 0.05 ), undef;
};

subtest 'a duplicate id is stored once and does not disturb the next message' => sub {
    my @receipts = put_all( $womp, 'twice', [qw(a b)], duplicate_id => 'd' );
    $womp->put( twice => 'c' );
    is_deeply [ map { $_->duplicate } @receipts ], [ q{}, 1 ];
    is_deeply bodies( $womp, 'twice' ),            [qw(a c)];
};

subtest 'an XML file goes through a rule however it is written and read' => sub {
    my $order    = '<order><price>5é</price></order>';
    my $declared = sub { "<?xml version='1.0' encoding='$_[0]'?>\r\n$order\r\n" };
    my @marked   = map { encode( $_, "\x{FEFF}" . $declared->(s/[LB]E//xr) ) } qw(utf-8 UTF-16LE UTF-16BE);
    my @files    = ( @marked, encode( 'UTF-8', $order ), map { encode( $_, $declared->($_) ) } qw(iso-8859-1 cp1252) );
    my @texts    = (
        $order,
        "\x{FEFF}" . $declared->('ISO-8859-1'),
        "<!-- a -->\n<!DOCTYPE order [<!ENTITY p '5é'>]><order><price>&p;</price></order>"
    );
    push @files, encode( 'UTF-8', $declared->('utf-16') ), encode( 'UTF-8', $texts[-1] );
    push @texts, encode( 'iso-8859-1', $order );    # the same string as $order, but not marked as decoded
    for my $case ( ( map { [$_] } @texts, @files ), map { [ $_, binary => 1 ] } @files ) {
        $womp->put( xml => @{$case}, xml => 1 );
        is $womp->browse('xml')->()->content_type, 'application/xml';
        my $message = $womp->get( 'xml', rule => 'price', params => { unit => '€' } );
        is $message->body, '5é €';
        $message->ack;
    }
};

subtest q{the bytes of an XML file are read in their content type's charset} => sub {
    my $file = encode( 'iso-8859-15', q{<?xml version='1.0' encoding='ISO-8859-1'?><a>5 €</a>} );
    $womp->put( charset => $file, xml => 1, content_type => 'text/xml; charset="ISO-8859-15"' );
    is_deeply bodies( $womp, 'charset' ), ['<a>5 €</a>'];
};

subtest 'an XML body cannot reach into its envelope' => sub {
    for my $inner ( '<headers><priority>9</priority></headers>', '<body>b</body>', '</message><message>' ) {
        like error_of( sub { $womp->put( broken => "</payload>$inner<payload>", xml => 1 ) } ), qr/\Abad-/x;
    }
    is_deeply bodies( $womp, 'broken' ), [];
};

subtest q{a call leaves the program's last error alone} => sub {
    local $@ = "mine\n";
    my $other = client;
    put_all( $other, 'errors', [ 1 .. 3 ], reply_to => 'nobody' );
    $other->transaction( sub { shift->put( errors => 4 ) } );
    take( $other, 'errors' )->reply('r');
    take( $other, 'errors' )->nack( reason => $@ );
    $other->work( errors => sub { $other->stop } );
    $other->close;
    is $@, "mine\n";
};

subtest 'a refusal names its cause and the calling line, and the client goes on' => sub {
    my $error = error_of sub { $womp->put( refused => 'm', priority => 12 ) };
    like $error, qr{\Abad-header:.*priority.*\bat[ ]t/messages[.]t[ ]line}x;
    ok( Net::WOMP::Error->caught( $error, 'bad-header' ) && !Net::WOMP::Error->caught( $error, 'timeout' ) );
    like error_of( sub { $womp->put( refused => '<a>', xml => 1 ) } ), qr/\Abad-xml/x;
    like error_of( sub { $womp->put( refused => 'x' x 9_000_000 ) } ), qr/\Atoo-large.*max-frame/x;
    $womp->put( refused => 'm' );
    is_deeply bodies( $womp, 'refused' ), ['m'];
};

subtest 'wrong arguments' => sub {
    my %cases = (
        q{unknown option 'ttl'}        => [ 'm', ttl => 1 ],
        'name => value pairs'          => [ 'm', 'binary' ],
        'the body is undefined'        => [undef],
        'the body is a reference'      => [ {} ],
        'no Unicode character'         => ["\x{D800}"],
        'a character above 255'        => [ '梨',           binary  => 1 ],
        'cannot be read as UTF-8'      => [ "<a>\xE9</a>", binary  => 1, xml => 1 ],
        'cannot be read as Shift_JIS'  => [ "<?xml version='1.0' encoding='Shift_JIS'?><a>\x97\x9C\x81</a>", xml => 1 ],
        'cannot be read as klingon'    => [ "<a>\xE9</a>", content_type => 'text/xml; charset=klingon', xml => 1 ],
        'x-header h holds U+0000'      => [ 'm',           headers => { h => "\0" } ],
        'must be a hash reference'     => [ 'm',           headers => [] ],
        q{delay is '5s'; it must be a} => [ 'm',           delay   => '5s' ],
    );
    like error_of( sub { $womp->put( wrong => @{ $cases{$_} } ) } ), qr/\Q$_\E.*messages[.]t/x for sort keys %cases;
    like error_of( sub { client( servers => 'http://a' ) } ),        qr/is[ ]not[ ]HOST:PORT/x;
    is_deeply bodies( $womp, 'wrong' ), [];
};

subtest 'browse pages and delete counts' => sub {
    put_all( $womp, 'many', [ 1 .. 250 ] );
    $womp->put( many => 'keyed', key => 'k' );
    is $womp->delete( 'many', key => 'k' ), 1;
    like error_of( sub { $womp->delete( 'many', key => undef ) } ), qr/\Abad-header/x;
    is_deeply bodies( $womp, 'many' ), [ 1 .. 250 ];
    is $womp->delete( 'many', remove => 1 ), 250;
};

subtest 'a request gets its own answer, not a late one' => sub {
    like error_of( sub { $womp->request( ask => 'first', timeout => 0.05 ) } ), qr/\Atimeout/x;
    my $pid = fork // die $!;
    if ( !$pid ) {
        $_->reply( 'to the ' . $_->body ) for map { take( $womp, 'ask' ) } 1 .. 2;
        exit;
    }
    is $womp->request( ask => 'second' )->body, 'to the second';
    waitpid $pid, 0;
};

subtest 'a reply to a requester that has gone is dropped' => sub {
    my $asker = client;
    like error_of( sub { $asker->request( gone => 'q', timeout => 0.05 ) } ), qr/\Atimeout/x;
    $asker->close;
    is take( $womp, 'gone' )->reply('too late'), undef;
};

subtest 'closing, or going out of scope, returns what was held' => sub {
    $womp->put( held => 'm' );
    client->get('held');
    my $other = client;
    is $other->get('held')->delivery_count, 2;
    $other->close;
    like error_of( sub { $other->put( held => 'x' ) } ), qr/\Aclosed/x;
    is take( $womp, 'held' )->delivery_count, 3;
};

done_testing;
