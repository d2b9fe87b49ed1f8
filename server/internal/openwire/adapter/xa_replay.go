package adapter

import (
	"time"

	"github.com/wompmq/womp/server/internal/openwire"
)

// replayTime is how long after its login a client that has reconnected may still be repeating its transactions.
const replayTime = time.Minute

// A replay recognizes an XA branch that a failover: client repeats after it has reconnected. The client repeats
// the branch's sends, its end and even its prepare, but not its acknowledgements. If that branch
// committed, the messages that it had received would be processed twice.
//
// Nothing marks a command as repeated. But a client numbers its commands without gaps and repeats them under their old
// numbers, so a lost acknowledgement leaves a gap. And all the repeated commands come before the first new acknowledgement.
type replay struct {
	reconnected bool
	until       time.Time // zero once the client has sent an acknowledgement
	commands    int32     // the numbered ones that have come on this socket
}

func (r *replay) noteLogin(info *openwire.ConnectionInfo) {
	if info.FailoverReconnect {
		r.reconnected, r.until = true, time.Now().Add(replayTime)
	}
}

func (r *replay) noteCommand(command openwire.Command) {
	switch command.(type) {
	case *openwire.KeepAliveInfo:
		return // it has no number
	case *openwire.MessageAck:
		r.until = time.Time{}
	}
	r.commands++
}

// missedCommands returns how many of the commands before the current one have not come on this socket.
func (r *replay) missedCommands(current openwire.Header) int32 { return current.CommandID - r.commands }

// mayHaveLostAcks is for the end of a branch, which had that many missedCommands as it began.
func (r *replay) mayHaveLostAcks(missedBefore int32, end openwire.Header) bool {
	return !r.until.IsZero() && r.missedCommands(end)-missedBefore > 0 && time.Now().Before(r.until)
}
