package extension

import "github.com/wompmq/womp/protocol"

// FlagStartIfNew makes an XA join start the branch if there is none, for a protocol that does not tell the two apart.
const FlagStartIfNew protocol.Flags = 1 << 18
