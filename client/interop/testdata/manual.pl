#!perl

# What the examples of docs/perl.md leave to the reader. Each handler ends the loop that calls it.

use 5.020;
use warnings;

use Net::WOMP;

my $womp = Net::WOMP->new;
my ( $xml, @orders ) = ( '<order>pears</order>', qw(plums figs) );

sub archive     { return last_line( 'archived ' . shift ) }
sub run         { return last_line( 'ran ' . shift ) }
sub price_of    { last_line( 'priced ' . shift ); return '12.50' }
sub invoice_for { return 'an invoice for ' . shift }

sub last_line {
    say shift;
    return $womp->stop;
}

STDOUT->autoflush;
$womp->put( orders => '<order/>', headers => { region => 'NL' } );
$womp->put( jobs   => 'a job' );
$womp->subscribe( 'topic://prices', name => 'audit', durable => 1 )->close;
$womp->put( 'topic://prices' => 7 );

# The other party: it asks first, and then answers.
if ( !( fork // die $! ) ) {
    $womp->request( pricing => 'B-2' );
    my $question = $womp->get( 'pricing', wait => 60 );
    $question->ack;
    $question->reply('3.00');
    exit;
}
