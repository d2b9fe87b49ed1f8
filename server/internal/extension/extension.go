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
