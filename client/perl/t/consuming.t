#!perl
use 5.020;
use warnings;
use utf8;

use lib 't/lib';
use Test::More;

use Fixture qw(bodies client error_of put_all take);

my $womp = client;

subtest 'ack, nack and dead letters' => sub {
    $womp->put( jobs => 'm', time_to_live => 90.5 );
    take( $womp, 'jobs' )->nack;
    my $message = take( $womp, 'jobs' );
    is_deeply [ $message->redelivered, $message->delivery_count ], [ 1, 2 ];
    $message->touch;
    $message->nack( dead => 1, reason => 'no <such> customer' );
    my $dead = take( $womp, 'DLQ.jobs' );
    is_deeply [ $dead->original_destination, $dead->original_time_to_live ], [ 'queue://jobs', 90.5 ];
    like $dead->dead_reason, qr/no[ ]<such>[ ]customer/x;
    $dead->ack for 1 .. 2;
    is_deeply bodies( $womp, 'DLQ.jobs' ), [];
};

subtest 'an ack after its timeout is stale' => sub {
    $womp->put( slow => 'm' );
    my $late = $womp->get( 'slow', ack_timeout => 0.01 );
    take( $womp, 'slow' );
    is error_of( sub { $late->ack } )->code, 'stale-ack';
};

subtest 'a message for an interrupted get goes back unseen' => sub {
    local $SIG{ALRM} = sub { die "alarm\n" };
    is error_of( sub { alarm 1; $womp->get( 'awaited', wait => 600 ) } ), "alarm\n";
    $womp->put( awaited => 'm' );
    is take( $womp, 'awaited' )->delivery_count, 1;
};

subtest 'closing a subscription returns the prefetched and keeps the received' => sub {
    put_all( $womp, 'stream', [ 1 .. 300 ] );
    my $subscription = $womp->subscribe( 'stream', prefetch => 300 );
    my $first        = $subscription->receive;
    $subscription->close;
    $first->ack;
    is error_of( sub { $subscription->receive } )->code, 'closed';
    is_deeply [ map { [ $_->body, $_->delivery_count ] } map { $womp->get('stream') } 2 .. 300 ],
      [ map { [ $_, 1 ] } 2 .. 300 ];
};

subtest 'a form feed in a selector is white space' => sub {
    $womp->put( 'spaced', 'pears', headers => { n => 'a' } );
    is $womp->get( 'spaced', selector => "n\f=\f'a'" )->body, 'pears';
};

subtest 'a refused subscription dies' => sub {
    is error_of( sub { $womp->subscribe( 'quiet', selector => 'n =' ) } )->code, 'bad-selector';
    is $womp->subscribe('quiet')->receive( wait => 0.01 ),                       undef;
};

subtest 'a durable subscription collects until it is deleted' => sub {
    my @durable = ( 'topic://t', name => 'audit', client_id => 'me', durable => 1 );
    $womp->subscribe(@durable);
    $womp->put( 'topic://t' => 'kept' );
    is $womp->subscribe(@durable)->receive( wait => 30 )->body, 'kept';
    $womp->unsubscribe( 'audit', client_id => 'me' );
    $womp->put( 'topic://t' => 'unheard' );
    my $again = $womp->subscribe(@durable);
    $womp->put( 'topic://t' => 'new' );
    is $again->receive( wait => 30 )->body, 'new';
};

subtest 'a transaction takes effect whole' => sub {
    put_all( $womp, 'in', [qw(a b)] );
    my $subscription = $womp->subscribe( 'in', prefetch => 1 );
    my $meanwhile    = $womp->transaction(
        sub {
            my ($transaction) = @_;
            $transaction->ack( $subscription->receive( wait => 30 ) ) for 1 .. 2;
            $transaction->put( out => 'sum' );
            return bodies( $womp, 'out' );
        }
    );
    is_deeply [ $meanwhile, bodies( $womp, 'in' ), bodies( $womp, 'out' ) ], [ [], [], ['sum'] ];
};

subtest 'a transaction that dies returns its messages and counts a failure for the last' => sub {
    put_all( $womp, 'once.in', [qw(a b)] );
    my $work = sub {
        my ($transaction) = @_;
        $transaction->ack( take( $womp, 'once.in' ) ) for 1 .. 2;
        $transaction->put( dropped => 'm' );
        die "no\n";
    };
    is error_of( sub { $womp->transaction($work) } ), "no\n";
    my $dead = take( $womp, 'DLQ.once.in' );
    is_deeply [ $dead->body, $dead->dead_reason ], [ 'b', 'failed once: no' ];
    is_deeply [ bodies( $womp, 'once.in' ), bodies( $womp, 'dropped' ) ], [ ['a'], [] ];
};

subtest 'a failed commit names its cause and the next one works' => sub {
    my $refused = sub { my $transaction = shift; $transaction->put( commits => 'dropped', priority => $_ ) for 4, 12 };
    like error_of( sub { $womp->transaction($refused) } ), qr/priority/x;
    my $ended =
      $womp->transaction( sub { my $transaction = shift; $transaction->put( commits => 'kept' ); $transaction } );
    is error_of( sub { $ended->put( commits => 'late' ) } )->code, 'closed';
    is_deeply bodies( $womp, 'commits' ), ['kept'];
};

subtest 'a transaction may answer a request' => sub {
    my $id = $womp->put( questions => 'q', reply_to => 'answers' )->message_id;
    $womp->transaction( sub { shift->reply( take( $womp, 'questions' ), 'a' ) } );
    is take( $womp, 'answers' )->correlation_id, $id;
};

done_testing;
