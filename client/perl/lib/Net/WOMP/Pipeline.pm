package Net::WOMP::Pipeline;

use 5.020;
use warnings;

use Net::WOMP::Envelope qw(put_parts);
use Net::WOMP::Error;
use Net::WOMP::Receipt;

my $MAX_CALLS = 1024;
my $MAX_BYTES = 16 * 1024 * 1024;

sub run {
    my ( $class, $session, $code ) = @_;
    local $@ = q{};
    my $self  = bless { session => $session, calls => [], bytes => 0, results => [] }, $class;
    my $ran   = eval { $code->($self); 1 };
    my $error = $@;
    $self->{ended} = 1;

    # Messages that were put before the code died are still confirmed.
    $self->_collect while @{ $self->{calls} };
    die $error    if !$ran;
    $self->_throw if grep { Net::WOMP::Error->caught($_) } @{ $self->{results} };
    return @{ $self->{results} };
}

sub put {
    my ( $self, @arguments ) = @_;
    Net::WOMP::Error->throw( closed => 'the pipeline has ended' ) if $self->{ended};
    my ( $headers, $body ) = put_parts(@arguments);
    push @{ $self->{calls} }, $self->{session}->post( { kind => 'put', headers => $headers, body => $body } );
    $self->{bytes} += length $body;
    $self->_collect while @{ $self->{calls} } > $MAX_CALLS || $self->{bytes} > $MAX_BYTES;
    return;
}

sub _collect {
    my ($self) = @_;
    my $call = shift @{ $self->{calls} };
    $self->{bytes} -= length $call->{body};
    local $@ = q{};
    my $result = eval { Net::WOMP::Receipt->new( $self->{session}->await($call) ) } // $@;
    push @{ $self->{results} }, $result;
    return if !$call->{abandoned};

    my @rest = splice @{ $self->{calls} };
    $self->{session}->abandon(@rest);
    $self->{ended} = 1;
    die $result if !Net::WOMP::Error->caught($result);
    push @{ $self->{results} }, ($result) x @rest;
    return $self->_throw;
}

sub _throw {
    my ($self)  = @_;
    my $results = $self->{results};
    my @errors  = grep { Net::WOMP::Error->caught($_) } @{$results};
    my $text    = sprintf '%d of %d messages were not confirmed; the first: %s: %s', scalar @errors, scalar @{$results},
      $errors[0]->code, $errors[0]->message;
    return Net::WOMP::Error->throw( pipeline => $text, results => $results );
}

1;

__END__

=head1 NAME

Net::WOMP::Pipeline - sends messages without waiting for each confirmation

=head1 DESCRIPTION

L<Net::WOMP/pipeline> passes one to its code.

=head1 METHODS

=head2 put

Takes the arguments of L<Net::WOMP/put>. It waits only while much is unconfirmed.

=cut
