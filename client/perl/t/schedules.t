#!perl
use 5.020;
use warnings;

use lib 't/lib';
use Test::More;

use Fixture qw(bodies client error_of put_all take);

my $womp  = client;
my $LATER = 4_102_444_800;    # 2100-01-01T00:00:00Z

sub listed {
    my ($queue) = @_;
    return grep { $_->{destination} eq "queue://$queue" } $womp->schedules;
}

subtest 'a counted schedule fires that often, and ends' => sub {
    $womp->put( counted => 'tick', every => 0.001, count => 3 );
    take( $womp, 'counted' )->ack for 1 .. 3;
    is_deeply [ listed('counted'), @{ bodies( $womp, 'counted' ) } ], [];
};

subtest 'a schedule is listed and removed' => sub {
    my $id = $womp->put( nightly => 'm', at => $LATER, cron => '0 2 * * *', time_zone => 'Asia/Kolkata' )->message_id;
    my ($found) = listed('nightly');
    is_deeply [ @{$found}{qw(id next cron time_zone fired problem)} ],
      [ $id, $LATER + 20.5 * 3600, '0 2 * * *', 'Asia/Kolkata', 0, q{} ];
    $womp->unschedule($id);
    like error_of( sub { $womp->unschedule($id) } ),                        qr/\Anot-found/x;
    like error_of( sub { $womp->put( nightly => 'm', cron => 'often' ) } ), qr/five[ ]fields/x;
};

subtest 'schedules are listed across pages' => sub {
    my @receipts = put_all( $womp, 'many', [ 1 .. 101 ], at => '2100-01-01T00:00:00Z', every => 1.5 );
    is_deeply [ map { "@{$_}{qw(id next every)}" } listed('many') ],
      [ map { $_->message_id . " $LATER 1.5" } @receipts ];
};

done_testing;
