#!/usr/bin/perl
# Moves one message from the queue "in" to "out".
use strict;
use warnings;
use Net::Stomp;

my ( $host, $port ) = @ARGV;
my $stomp = Net::Stomp->new( { hostname => $host, port => $port, reconnect_attempts => 1 } );
$stomp->connect( {} );
$stomp->subscribe( { destination => '/queue/in', ack => 'client' } );
my $job = $stomp->receive_frame( { timeout => 30 } ) or die "no message came\n";
die "a new message is marked redelivered\n" if $job->headers->{redelivered};
$stomp->ack( { frame => $job } );
$stomp->send_transactional( { %{ $job->headers }, destination => '/queue/out', body => $job->body } )
  or die "the transaction failed\n";
$stomp->disconnect;
