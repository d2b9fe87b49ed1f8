#!perl
use 5.020;
use warnings;
use utf8;

use lib 't/lib';
use Config;
use Test::More;

use Fixture qw(bodies client error_of output_of put_all take warnings_so_far);

my $womp = client;

subtest 'work outlives a failing handler, and stops when asked' => sub {
    put_all( $womp, 'once.jobs', [qw(bad good left)] );
    $womp->work( 'once.jobs', sub { shift->body eq 'bad' ? die "disk\0 gone\n" : $womp->stop } );
    like warnings_so_far->[0],                        qr/failed:[ ]disk/x;
    like take( $womp, 'DLQ.once.jobs' )->dead_reason, qr/disk\s+gone/x;
    is_deeply bodies( $womp, 'once.jobs' ), ['left'];
    is take( $womp, 'once.jobs' )->delivery_count, 1;
};

subtest 'a signal to the whole process group lets the running handler finish' => sub {
    put_all( $womp, 'signalled', [qw(a b)] );
    is output_of('setpgrp; Net::WOMP->new->work( signalled => sub { kill TERM => -$$; say shift->body } )'), "a\n";
    is_deeply bodies( $womp, 'signalled' ), ['b'];
};

subtest 'processes work side by side' => sub {
    put_all( $womp, 'wide', [ 1 .. 12 ] );
    my $handler = sub {
        $womp->put( started => $$ );
        my $deadline = time + 30;
        $womp->get( 'nothing', wait => 0.02 ) while @{ bodies( $womp, 'started' ) } < 3 && time < $deadline;
        $womp->stop;
    };
    $womp->work( wide => $handler, concurrency => 3 );
    my %pids = map { $_ => 1 } @{ bodies( $womp, 'started' ) };
    is scalar( grep { $_ != $$ } keys %pids ), 3;
    is scalar @{ bodies( $womp, 'wide' ) },    9;
};

subtest 'a process that crashes is replaced' => sub {
    $womp->put( fatal => 'm' );
    $womp->work( fatal => sub { shift->delivery_count < 3 ? kill KILL => $$ : $womp->stop }, concurrency => 2 );
    is scalar( grep { /worker[ ]\d+[ ]ended/x } @{ warnings_so_far() } ), 2;
    is_deeply bodies( $womp, 'fatal' ), [];
};

subtest 'work that cannot begin dies' => sub {
    my $idle = sub { };
    is error_of( sub { $womp->work( jobs => $idle, concurrency => 2, selector => 'n =' ) } )->code, 'bad-selector';
    like error_of( sub { $womp->work( jobs => $idle, concurrency => 2, ttl => 1 ) } ), qr/unknown[ ]option/x;
    like error_of( sub { $womp->work( jobs => $idle, concurrency => 0 ) } ),           qr/concurrency[ ]is/x;
    like error_of( sub { $womp->work( 'topic://t', $idle, concurrency => 2 ) } ),      qr/name[ ]and[ ]shared/x;
};

subtest 'heartbeats go on while a handler is busy, and do not cut its sleep short' => sub {
    $womp->put( busy => 'm' );
    my ( $beating, $slept ) = client( heartbeat => 1 );
    $beating->work( busy => sub { $slept = sleep 4; $beating->stop } );
    cmp_ok $slept, '>=', 4;
    is_deeply [ warnings_so_far, bodies( $womp, 'busy' ) ], [ [], [] ];
};

subtest 'the heartbeat process keeps out of the way' => sub {
    is output_of('my $womp = Net::WOMP->new; print wait'), -1, 'it is no child';
    is output_of('pipe my $r, my $w; my $womp = Net::WOMP->new; close $w; alarm 30; print eof $r'), 1,
      'it holds no pipe';
    is output_of('END { print "end" } Net::WOMP->new->close'), 'end', 'it runs no END block';
};

subtest q{a thread's end leaves the connection alone} => sub {
    plan skip_all => 'this perl has no threads' if !$Config{useithreads};
    $womp->put( threaded => 'm' );
    is output_of( <<'PERL', '-Mthreads' ), 'm';
my $subscription = Net::WOMP->new->subscribe('threaded');
my $message      = $subscription->receive;
threads->create( sub { Net::WOMP->new->put( 'from.thread' => 't' ) } )->join;
$message->ack;
print $message->body;
PERL
    is_deeply [ bodies( $womp, 'threaded' ), bodies( $womp, 'from.thread' ) ], [ [], ['t'] ];
};

subtest 'a killed program loses its messages though its child lives' => sub {
    $womp->put( orphaned => 'm' );
    pipe my $reader, my $held or die $!;
    my $pid = fork // die $!;
    if ( !$pid ) {
        close $held;
        my $message = take( $womp, 'orphaned' );
        kill KILL => $$ if fork;
        readline $reader;
        kill KILL => $$;
    }
    waitpid $pid, 0;
    is take( $womp, 'orphaned' )->delivery_count, 2;
};

done_testing;
