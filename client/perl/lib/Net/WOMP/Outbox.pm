package Net::WOMP::Outbox;

# Internal: the calls that have no reply yet, and the sequence numbers that make resending them safe.
#
# A call is a hash with a kind, headers and a body. A GET also has wait_until, and a COMMIT has the parts that go before
# it. A call may have on_result, and finally gets a result, which is a reply or an error. The kind says what happens to
# the call when the connection is lost:
#
#   put, commit        sent again under the same number, which the server takes only once
#   idempotent         sent again, which does no harm
#   at_most_once       fails if it had been sent
#   connection_bound   fails, because it means nothing to another connection
#
# A sequence number that may still reach a server, on this connection or on a lost one, is never given to another
# message. So when the server finds a gap, the calls after the gap move to a new producer. Nothing will fill the old
# producer's gap, so the server can only refuse the copies that are still in flight.
#
# COMMITs use a different producer from PUTs, so a COMMIT meets a gap only at a server that does not know that producer.
# The server then holds the parts in the transaction that open_transaction_id names, and only the COMMIT is resent.

use 5.020;
use warnings;

use Digest::SHA qw(sha256_hex);
use List::Util  qw(first);
use Time::HiRes ();

use Net::WOMP::Clock    qw(remaining);
use Net::WOMP::Envelope qw(frame milliseconds);

my $MAX_WINDOW = 1024;

# With these codes the server may not have read a frame as far as its request-id.
my %UNREADABLE = map { $_ => 1 } qw(too-large bad-xml bad-frame);

sub new {
    my ($class) = @_;
    return bless { unsent => [], sent => {}, last_id => 0, producers => {}, window => $MAX_WINDOW, puts_sent => 0 },
      $class;
}

# Returns a unique id. It does not rely on rand, whose state a forked process shares with its parent.
sub unique_id {
    state $count = 0;
    my $random_bytes = q{};
    if ( open my $random, '<:raw', '/dev/urandom' ) {
        sysread $random, $random_bytes, 16;
        close $random;
    }
    return substr sha256_hex( join q{ }, $random_bytes, $$, Time::HiRes::time(), $count++, {} ), 0, 32;
}

sub unsent { return scalar @{ shift->{unsent} } }

sub add {
    my ( $self, $call ) = @_;
    if ( $call->{kind} eq 'connection_bound' && $self->{offline_error} ) { _finish( $call, $self->{offline_error} ) }
    else                                                                 { push @{ $self->{unsent} }, $call }
    return $call;
}

sub add_first {
    my ( $self, $call ) = @_;
    unshift @{ $self->{unsent} }, $call;
    return $call;
}

# Returns the frames that may be sent now.
sub drain {
    my ($self) = @_;
    my $frames = q{};
    delete $self->{offline_error};
    while ( my $call = $self->{unsent}[0] ) {
        my $kind = $call->{kind};
        last if $kind eq 'put' && $self->{puts_sent} >= $self->{window};
        shift @{ $self->{unsent} };
        $self->_number($call) if ( $kind eq 'put' || $kind eq 'commit' ) && !$call->{producer};
        $self->{puts_sent}++  if $kind eq 'put';
        $call->{send_count}++;
        $self->{sent}{ ++$self->{last_id} } = $call;
        $frames .= _frames( $call, $self->{last_id} );
    }
    return $frames;
}

# Processes a reply. Returns the call that the reply answers, if that call is now finished.
sub answer {
    my ( $self, $reply ) = @_;
    my $id   = $reply->header('request-id') // $self->_unreadable($reply) // return;
    my $call = $self->{sent}{$id} or return;
    if ( $call->{kind} eq 'commit' && _before_commit($reply) ) {
        $call->{cause} //= $reply->error;
        return;
    }
    delete $self->{sent}{$id};
    if ( $reply->code eq 'out-of-sequence' && ( $call->{sequence} // 0 ) > 1 ) {
        return $call->{kind} eq 'commit' ? $self->_resend_commit( $call, $id ) : $self->_renumber($call);
    }
    $self->_update_producer( $call, $reply ) if $call->{producer};
    _finish( $call, $reply->code ? $call->{cause} // $reply->error : $reply );
    return $call;
}

# Notes that the server did not run a request.
sub note_not_run {
    my ( $self, $reply ) = @_;
    my $call = $self->{sent}{ $reply->header('request-id') // 0 };
    $call->{send_count} = 0 if $call && $call->{kind} eq 'at_most_once' && $reply->code ne 'store-failed';
    return;
}

# Notes that nobody waits for these calls any more.
sub abandon {
    my ( $self, @calls ) = @_;
    $_->{abandoned} = 1 for @calls;
    delete $self->{producers}{commit} if grep { $_->{kind} eq 'commit' } @calls;
    $self->{unsent} = [ grep { !$_->{abandoned} || $_->{producer} } @{ $self->{unsent} } ];
    $self->_prune if !%{ $self->{sent} };
    return;
}

# Prepares for a new connection, and fails the calls that cannot be resent on it.
sub rewind {
    my ( $self, $error ) = @_;
    $self->{offline_error} = $error;
    for my $call ( $self->_take_all ) {
        delete @{$call}{qw(cause open_transaction_id)};
        if ( $call->{kind} eq 'connection_bound' || $call->{kind} eq 'at_most_once' && $call->{send_count} ) {
            _finish( $call, $error );
        }
        else { push @{ $self->{unsent} }, $call }
    }
    return $self->_prune;
}

sub fail_all {
    my ( $self, $error ) = @_;
    _finish( $_, $error ) for $self->_take_all;
    $self->{producers} = {};
    return;
}

sub _finish {
    my ( $call, $result ) = @_;
    $call->{result} = $result;
    my $on_result = delete $call->{on_result};
    return $on_result && $on_result->($result);
}

sub _frames {
    my ( $call, $id ) = @_;
    my $tag = "<request-id>$id</request-id>";
    $tag .= '<transaction>' . ( $call->{open_transaction_id} // $id ) . '</transaction>' if $call->{parts};
    my @parts = $call->{open_transaction_id} ? () : @{ $call->{parts} // [] };
    my $more =
        $call->{producer}   ? "<producer-id>$call->{producer}{id}</producer-id><sequence>$call->{sequence}</sequence>"
      : $call->{wait_until} ? '<wait>' . milliseconds( remaining( $call->{wait_until} ) ) . '</wait>'
      :                       q{};
    return join q{}, ( map { frame( "$tag$_->[0]<quiet/>", $_->[1] ) } @parts ),
      frame( "$tag$call->{headers}$more", $call->{body} );
}

sub _number {
    my ( $self, $call ) = @_;
    my $producer = $self->{producers}{ $call->{kind} } //= { id => unique_id(), sequence => 0 };
    @{$call}{qw(producer sequence send_count)} = ( $producer, ++$producer->{sequence}, 0 );
    return;
}

sub _sent_ids {
    my ($self) = @_;
    my @ids = sort { $a <=> $b } keys %{ $self->{sent} };
    return @ids;
}

sub _unreadable {
    my ( $self, $reply ) = @_;
    return if !$UNREADABLE{ $reply->code };
    return first { !$self->{sent}{$_}{wait_until} } $self->_sent_ids;
}

# A frame that is too large to read ends the connection, so no COMMIT follows it.
sub _before_commit {
    my ($reply) = @_;
    return ( $reply->header('command') // q{} ) ne 'COMMIT'
      && ( $reply->header('request-id') || $reply->code ne 'too-large' );
}

sub _update_producer {
    my ( $self, $call, $reply ) = @_;
    my $producer = $call->{producer};
    my $reusable = $reply->code && $call->{send_count} == 1 && $call->{sequence} == $producer->{sequence};
    $producer->{sequence}-- if $reusable;
    if ( $call->{kind} eq 'put' ) {
        $self->{puts_sent}--;
        $self->{window}++ if !$reply->code && $self->{window} < $MAX_WINDOW;
    }
    elsif ( $reply->code && !$reusable ) {
        delete $self->{producers}{commit};
    }
    return;
}

# The open transaction holds its deliveries, so it must be ended even if nobody waits for it.
sub _resend_commit {
    my ( $self, $call, $id ) = @_;
    delete $self->{producers}{commit};
    $call->{open_transaction_id} = $id;
    $self->_number( $self->add_first($call) );
    return;
}

sub _renumber {
    my ( $self,     $first )  = @_;
    my ( $producer, @behind ) = ( $first->{producer}, $first );
    for my $id ( grep { ( $self->{sent}{$_}{producer} // 0 ) == $producer } $self->_sent_ids ) {
        push @behind, $self->{sent}{$id};
        $self->{sent}{$id} = { kind => 'connection_bound' };    # a placeholder that absorbs the reply to the old copy
    }
    my @unsent = ( @behind, @{ $self->{unsent} } );
    delete $_->{producer} for grep { ( $_->{producer} // 0 ) == $producer } @unsent;
    $self->{unsent} = [ grep { !$_->{abandoned} || $_->{producer} } @unsent ];
    delete $self->{producers}{put};

    # The window starts small again. Otherwise each refusal by a full queue would cause a whole window to be resent.
    @{$self}{qw(puts_sent window)} = ( 0, 1 );
    return;
}

# Drops abandoned calls. An abandoned PUT stays only to fill the gap before a PUT that is still wanted.
sub _prune {
    my ($self) = @_;
    my $needed = grep { $_->{kind} eq 'put' && $_->{producer} && !$_->{abandoned} } @{ $self->{unsent} };
    $self->{unsent} =
      [ grep { !$_->{abandoned} || $_->{open_transaction_id} || $needed && $_->{kind} eq 'put' } @{ $self->{unsent} } ];
    return;
}

sub _take_all {
    my ($self) = @_;
    my @calls  = ( @{ $self->{sent} }{ $self->_sent_ids }, @{ $self->{unsent} } );
    @{$self}{qw(sent unsent puts_sent)} = ( {}, [], 0 );
    return @calls;
}

1;
