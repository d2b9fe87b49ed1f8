// Package extension names what an adapter may put in a request beyond what WOMP's wire accepts.
// Other protocols have a few rules that WOMP lacks, and the broker applies them for all adapters.
package extension

import "github.com/wompmq/womp/protocol"

// FlagHold makes an ACK or a NACK that names a transaction wait for the COMMIT. Until then its
// deliveries stay with the client, but do not count against prefetch. A ROLLBACK leaves them with
// the client, whereas it requeues the deliveries of an ordinary ACK. A held NACK takes no other flags, delay or reason.
const FlagHold protocol.Flags = 1 << 31

// StateExpired, as the State of a PUT's message, says that the message expired before it arrived.
// The broker counts or dead-letters it like any other expired message, and no consumer sees it.
const StateExpired protocol.State = "expired"

// FlagVerifyLogin makes a CONNECT only check its login and passcode. The connection stays
// as it was, so the check needs none of the user's max-connections.
const FlagVerifyLogin protocol.Flags = 1 << 30

// FlagNoClientID makes a SUBSCRIBE or an UNSUBSCRIBE name its subscription without the connection's client-id.
const FlagNoClientID protocol.Flags = 1 << 29

// FlagForeignName marks a PUT whose destination or reply-to may hold an instruction for another broker.
// broker.Prepare sets it, so that an ordinary PUT's names are not searched under the lock.
const FlagForeignName protocol.Flags = 1 << 28

// FlagViewOnly is for a SUBSCRIBE that only views a topic. If its rule or selector fails on a message, the subscriber is
// sent an error with the message's id, and its copy of the message is dropped instead of dead-lettered.
const FlagViewOnly protocol.Flags = 1 << 27

// FlagClientRedelivery is for a SUBSCRIBE whose client delivers rolled-back messages again from its own memory.
// A transaction that ends without effect gives their deliveries back to the subscription, under the
// same ack-ids, and counts no failure. They are requeued only if the subscription has ended.
// The loss of the connection counts no failure either.
//
// The UNSUBSCRIBE of such a subscription may have protocol.FlagUnseen. The deliveries after the one
// in its AckID, or with no AckID all of them, are then requeued as if they had never been delivered.
// Its START may have a Prefetch, which replaces the subscription's.
const FlagClientRedelivery protocol.Flags = 1 << 26

// FlagSkipStale makes an ACK, a NACK or a TOUCH pass over its stale ack-ids, instead of failing. An ACK in a
// transaction still fails if its message may have gone back to another broker, which would deliver the message again.
const FlagSkipStale protocol.Flags = 1 << 25

// FlagSequenceGaps lets the sequence number of a PUT leave a gap, because its producer never repeats a refused number.
const FlagSequenceGaps protocol.Flags = 1 << 24

// FlagVerifySend makes a PUT only check that its destination is well-formed and that the user may send to it.
const FlagVerifySend protocol.Flags = 1 << 23

// FlagAdvisories makes a SUBSCRIBE ask for advisories instead of messages. An advisory is an OK with the SUBSCRIBE's tag,
// the command CREATE or DEL, and a temporary destination. Those for the existing destinations come before the SUBSCRIBE's OK.
// The connection is told only of the creation of destinations whose names are no secret from it.
const FlagAdvisories protocol.Flags = 1 << 22

// FlagClientNamed lets a CREATE name its temporary destination. The name must begin with the broker's name and a
// hyphen, by which linked brokers route replies, and have a colon, which no name of the broker's own making has.
const FlagClientNamed protocol.Flags = 1 << 21

// FlagTakeOver says that the Connection of a CONNECT is a name that the client keeps when it reconnects. The
// connection that holds the client-id is closed if it gave the same name and has the same user.
const FlagTakeOver protocol.Flags = 1 << 20

// FlagSignOff makes a CONNECT give up the connection's client-id, its advisories and its temporary destinations.
const FlagSignOff protocol.Flags = 1 << 19

// FlagScheduledJobID is for a PUT with a schedule. Each firing then has the schedule's id in the x-header scheduledJobId, as in ActiveMQ.
const FlagScheduledJobID protocol.Flags = 1 << 16

// FlagUnlistedDuplicateID keeps a PUT's duplicate-id out of the message. The id is not the
// sender's, so a consumer that sends the message on with its headers must not repeat that id.
const FlagUnlistedDuplicateID protocol.Flags = 1 << 17

// FlagLateLogin is for a PING from a client that logs in only when its program first uses the connection.
// The connection may then outlast the login timeout, as long as few connections have not logged in.
const FlagLateLogin protocol.Flags = 1 << 15

// ShortLivedProducerPrefix begins the producer-id of a client that may open a producer for each message.
// When max-producers is reached, such producers and all others each keep half of that limit.
const ShortLivedProducerPrefix = "openwire:"
