#!perl
use 5.020;
use warnings;
use utf8;

use lib 't/lib';
use Test::More;

use Fixture qw(bodies broker client error_of proxy put_all take warnings_so_far);

my $womp = client;

# A proxy that applies an action to the nth frame that goes one way and matches.
sub fault {
    my ( $action, $side, $pattern, $nth ) = @_;
    my $count = 0;
    return proxy sub { $_[0] eq $side && $_[1] =~ $pattern && ++$count == ( $nth // 1 ) && $action };
}

sub refusing {
    my ( $code, $leader ) = @_;
    return proxy sub {
        my ($id) = $_[1] =~ m{(<request-id>.*?</request-id>)}x or return;
        return
            qq{<message><headers><status>ERROR</status>$id<error code="$code">no</error>}
          . ( $leader ? "<leader>$leader</leader>" : q{} )
          . '</headers></message>';
    };
}

sub through {
    my ( $proxy, @options ) = @_;
    return client( servers => $proxy->address, @options );
}

# Puts 0 to $highest, of which 2, 5 and so on are refused, and returns which were.
sub put_with_refusals {
    my ( $client, $queue, $highest ) = @_;
    my $puts =
      sub { my $pipeline = shift; $pipeline->put( $queue, $_, priority => $_ % 3 == 2 ? 12 : 4 ) for 0 .. $highest };
    my @results = error_of( sub { $client->pipeline($puts) } )->results;
    return [ grep { Net::WOMP::Error->caught( $results[$_], 'bad-header' ) } keys @results ];
}

subtest 'a put whose confirmation is lost is stored once' => sub {
    my $proxy = fault( cut => reply => '>PUT<' );
    ok through($proxy)->put( lost => 'm' )->duplicate;
    is_deeply bodies( $womp, 'lost' ), ['m'];
    like warnings_so_far->[0], qr/lost[ ]the[ ]connection/x;
};

subtest 'a pipeline with refusals doubles nothing wherever the connection breaks' => sub {
    for my $side (qw(request reply)) {
        for my $nth ( 1 .. 14 ) {
            my $proxy = fault( cut => $side, '>PUT<', $nth );
            is_deeply [ put_with_refusals( through($proxy), "$side$nth", 7 ), bodies( $womp, "$side$nth" ) ],
              [ [ 2, 5 ], [ 0, 1, 3, 4, 6, 7 ] ], "cut at $side $nth";
        }
    }
};

subtest 'frames that arrive late from a broken connection double nothing' => sub {
    my $puts  = 0;
    my $proxy = proxy sub {
        my ( $direction, $xml ) = @_;
        return if $xml !~ />PUT</x;
        return $xml =~ /out-of-sequence/x && 'last' if $direction eq 'reply';
        return ++$puts > 4 && 'hold';
    };
    my $client = through($proxy);
    is_deeply put_with_refusals( $client, 'late', 4 ), [2];
    $proxy->release;
    $client->put( late => 5 );
    is_deeply bodies( $womp, 'late' ), [ 0, 1, 3, 4, 5 ];
};

subtest 'a full queue refuses only its own messages' => sub {
    my $puts = sub {
        my ($pipeline) = @_;
        for my $n ( 1 .. 200 ) { $pipeline->put( $_, $n ) for qw(small.full roomy) }
    };
    my $error = error_of sub { $womp->pipeline($puts) };
    like $error, qr/\Apipeline:[ ]198[ ]of[ ]400.*queue-full/x;
    is_deeply [ bodies( $womp, 'small.full' ), bodies( $womp, 'roomy' ) ], [ [ 1, 2 ], [ 1 .. 200 ] ];
};

subtest 'a commit is stored once whether it or its confirmation is lost' => sub {
    for my $side (qw(request reply)) {
        my $proxy = fault( cut => $side, '>COMMIT<' );
        through($proxy)
          ->transaction( sub { my $transaction = shift; $transaction->put( "small.$side", $_ ) for 1, 2 } );
        is_deeply bodies( $womp, "small.$side" ), [ 1, 2 ];
    }
};

subtest 'a commit with an ack succeeds if only its confirmation is lost, and fails whole if it is' => sub {
    for my $side (qw(request reply)) {
        $womp->put( "in.$side", 'job' );
        my $proxy  = fault( cut => $side, '>COMMIT<' );
        my $client = through($proxy);
        my $work   = sub { $_[0]->ack( take( $client, "in.$side" ) ); $_[0]->put( "out.$side", 'result' ) };
        is error_of( sub { $client->transaction($work) } )->code, 'stale-ack' if $side eq 'request';
        $client->transaction($work);
        is_deeply [ bodies( $womp, "in.$side" ), bodies( $womp, "out.$side" ) ], [ [], ['result'] ];
    }
};

subtest 'a commit works at a server that does not know the producer' => sub {
    my $first  = Fixture::Broker->new;
    my $client = client( servers => [ $first->address, broker->address ] );
    $client->transaction( sub { shift->put( elsewhere => 'm' ) } );
    $first->crash;
    $womp->put( 'in.other' => 'job' );
    $client->put( 'out.other' => 'sent' ) for 1 .. 2;
    $client->transaction( sub { $_[0]->ack( take( $client, 'in.other' ) ); $_[0]->put( 'out.other', 'result' ) } );
    is_deeply [ bodies( $womp, 'in.other' ), bodies( $womp, 'out.other' ) ], [ [], [qw(sent sent result)] ];
};

subtest 'a delete is not repeated' => sub {
    my $proxy = fault( cut => reply => '>DEL<' );
    like error_of( sub { through($proxy)->delete('purged') } ), qr/\Aconnection:.*may[ ]or[ ]may[ ]not/x;
};

subtest 'a request fails at once when its reply queue is lost' => sub {
    for my $action (qw(cut last)) {
        my $proxy = fault( $action, reply => '>PUT<' );
        like error_of( sub { through($proxy)->request( asked => $action ) } ), qr/\Aconnection:.*was[ ]sent/x;
    }
    is_deeply bodies( $womp, 'asked' ), [qw(cut last)];
};

subtest 'it follows the leader that a follower names' => sub {
    my $leader    = Fixture::Broker->new;
    my @followers = map { refusing( 'not-leader', $leader->address ) } 1 .. 2;
    through( $followers[0] )->put( led => 'm' );
    is_deeply bodies( through($leader), 'led' ), ['m'];
    is through( $followers[1] )->delete('led'), 1;
};

subtest 'it leaves a server that cannot answer, or is silent' => sub {
    my %proxies = map { $_ => refusing($_) } qw(not-leader shutting-down store-failed);
    $proxies{silent} = proxy sub { $_[0] eq 'reply' && $_[1] !~ />CONNECT</x && 'hold' };
    for my $name ( sort keys %proxies ) {
        client( servers => [ $proxies{$name}->address, broker->address ], heartbeat => 0.3 )->put( moved => $name );
    }
    is_deeply bodies( $womp, 'moved' ), [ sort keys %proxies ];
};

subtest 'a put that timed out does not disturb the next' => sub {
    my $proxy  = fault( hold => request => '>first<' );
    my $client = through( $proxy, timeout => 2 );
    is error_of( sub { $client->put( patient => 'first' ) } )->code, 'timeout';
    $client->put( patient => 'second' );
    is_deeply bodies( $womp, 'patient' ), ['second'];
};

subtest 'a named subscription waits for the server to drop its old connection' => sub {
    my $proxy        = proxy sub { $_[1] =~ />PUT</x ? 'hold' : $_[1] =~ />GET</x && 'cut' };
    my $client       = through($proxy);
    my $subscription = $client->subscribe( 'topic://named', name => 'n', durable => 1 );
    $client->pipeline( sub { shift->put( 'topic://named', 'm' ); $client->get('nothing') } );
    $proxy->release;
    is $subscription->receive( wait => 30 )->body, 'm';
};

for my $heartbeat ( 10, 0 ) {
    subtest "with heartbeat $heartbeat, a killed broker loses and doubles nothing and subscriptions return" => sub {
        my $broker       = Fixture::Broker->new;
        my $client       = through( $broker, heartbeat => $heartbeat );
        my $subscription = $client->subscribe('topic://t');
        $client->pipeline(
            sub {
                for my $n ( 1 .. 2000 ) {
                    $_[0]->put( load => $n );
                    $broker->crash->start if $n % 1000 == 500;
                }
            }
        );
        is_deeply bodies( $client, 'load' ), [ 1 .. 2000 ];
        $client->put( 'topic://t', 'heard', persistent => 0 );
        is $subscription->receive( wait => 30 )->body, 'heard';
        $broker->crash->start;
        ok !$client->put( load => 'after a number that the broker forgot' )->duplicate;
    };
}

subtest 'an absent server is named' => sub {
    my $broker  = Fixture::Broker->new;
    my $client  = through( $broker, timeout => 2 );
    my $address = $broker->crash->address;
    like error_of( sub { through($broker) } ),              qr/\Aconnection:.*\Q$address\E.*refused/x;
    like error_of( sub { $client->put( absent => 'm' ) } ), qr/\Atimeout:.*cannot[ ]connect.*\Q$address\E/x;
    client( servers => "$address, womp://" . broker->address )->put( absent => 'm' );
    is_deeply bodies( $womp, 'absent' ), ['m'];
};

subtest 'forked processes share neither connection nor producer' => sub {
    $womp->put( forked => 'before' );
    my $held = $womp->get('forked');
    warnings_so_far;
    my @children;
    for my $n ( 0 .. 3 ) {
        push @children, fork // die $!;
        next if $children[-1];
        $womp->put( forked => "$n.$_" ) for 1 .. $n;
        exit;
    }
    waitpid $_, 0 for @children;
    $held->ack;
    $womp->put( forked => 'after' );
    is_deeply [ sort @{ bodies( $womp, 'forked' ) } ], [qw(1.1 2.1 2.2 3.1 3.2 3.3 after)];
    is_deeply warnings_so_far,                         [];
};

done_testing;
