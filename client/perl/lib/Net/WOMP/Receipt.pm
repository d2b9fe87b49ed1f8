package Net::WOMP::Receipt;

use 5.020;
use warnings;

sub new {
    my ( $class, $reply ) = @_;
    return bless { map { $_ => $reply->header($_) } qw(message-id duplicate) }, $class;
}

sub message_id { return shift->{'message-id'} }
sub duplicate  { return ( shift->{duplicate} // q{} ) eq 'true' }

1;

__END__

=head1 NAME

Net::WOMP::Receipt - the server's confirmation of a message

=head1 METHODS

=head2 message_id

The id that the server gave the message. It may be undefined for a duplicate.

=head2 duplicate

Whether the server had the message already: from an earlier C<put> with its C<duplicate_id>, or from this one, before a
connection was lost.

=cut
