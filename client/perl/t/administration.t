#!perl
use 5.020;
use warnings;

use lib 't/lib';
use Test::More;

use Fixture qw(bodies client error_of put_all take);

my $womp = client;

subtest 'move takes the messages that match, and returns dead letters' => sub {
    my $id = $womp->put( inbox => 'by id' )->message_id;
    $womp->put( inbox => 'dead' );
    is $womp->move( 'inbox', to => 'other', message_id => $id ), 1;
    like error_of( sub { $womp->move( 'inbox', to => 'other', selector => undef ) } ), qr/\Abad-header/x;
    take( $womp, 'inbox' )->nack( dead => 1 );
    is $womp->move('DLQ.inbox'), 1;
    is_deeply [ bodies( $womp, 'inbox' ), bodies( $womp, 'other' ) ], [ ['dead'], ['by id'] ];
};

subtest 'a move that leaves messages behind dies' => sub {
    put_all( $womp, 'three', [ 1 .. 3 ] );
    like error_of( sub { $womp->move( 'three', to => 'small.target' ) } ), qr/\Aqueue-full:[ ]moved[ ]2,/x;
    is_deeply bodies( $womp, 'three' ), [3];
};

subtest 'stats counts each state of a message' => sub {
    put_all( $womp, 'counted', [ 1 .. 6 ] );
    take( $womp, 'counted' )->ack;
    my @held = map { take( $womp, 'counted' ) } 1 .. 2;
    is_deeply [ map { [ @{$_}{qw(name ready in_flight received settled)} ] } $womp->stats('counted') ],
      [ [ 'queue://counted', 3, scalar @held, 6, 1 ] ];
    my ($among_all) = grep { $_->{name} eq 'queue://counted' } $womp->stats;
    is $among_all->{oldest}, $womp->browse('counted')->()->timestamp;
};

done_testing;
