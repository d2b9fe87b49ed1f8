package client

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
)

const (
	idsPerFrame = 500
	// maxUnconfirmedAckBytes is how many bytes of quiet ACKs are remembered before a
	// PING is sent to confirm them.
	maxUnconfirmedAckBytes = 1 << 20
)

// quietAcks holds the acknowledgements that no caller waits for. They are sent with the
// quiet flag, because an OK would wait for a sync and delay the deliveries behind it.
// One stale id fails its whole frame, so each frame is remembered until the reply to a
// later PING confirms it.
type quietAcks struct {
	unsent []string
	sent   container.FIFO[quietAck]
	bytes  int // the size of the ACKs sent since the last PING
	frames uint64
}

type quietAck struct {
	requestID string
	// ids holds a copy of the ack ids, joined by NULs, which no id contains. An id that
	// was not copied would keep its whole message in memory.
	ids string
}

// The methods below need the client's mu.

// postAck queues an acknowledgement that nobody waits for.
func (conn *connection) postAck(id string) {
	conn.acks.unsent = append(conn.acks.unsent, id)
	if len(conn.acks.unsent) == 1 {
		conn.wake()
	}
}

// collectAcks adds the quiet ACKs to a batch of what is to be written.
func (conn *connection) collectAcks(batch []outgoingRequest) []outgoingRequest {
	q := &conn.acks
	if len(q.unsent) == 0 {
		return batch
	}
	for ids := range slices.Chunk(q.unsent, idsPerFrame) {
		q.frames++
		ack := quietAck{strconv.FormatUint(q.frames, 10), strings.Clone(strings.Join(ids, "\x00"))}
		q.sent.Push(ack)
		q.bytes += len(ack.ids) + 64
		request := protocol.Request{Command: protocol.Ack, RequestID: ack.requestID, Flags: protocol.FlagQuiet, AckIDs: ids}
		batch = append(batch, outgoingRequest{call: &call{request: request}})
	}
	q.unsent = make([]string, 0, len(q.unsent))

	if q.bytes >= maxUnconfirmedAckBytes {
		q.bytes = 0
		confirmed := q.frames
		conn.post(protocol.Request{Command: protocol.Ping}, func(*call) {
			for q.sent.Len() > 0 && q.frames-uint64(q.sent.Len()) < confirmed {
				q.sent.Drop(1)
			}
		})
	}
	return batch
}

// quietAckRefused resends the ids of a refused frame, each in a frame of its own. The
// frames before the refused one have succeeded.
func (conn *connection) quietAckRefused(requestID string) {
	for conn.acks.sent.Len() > 0 {
		ack, _ := conn.acks.sent.Pop()
		if ack.requestID == requestID {
			for id := range strings.SplitSeq(ack.ids, "\x00") {
				conn.postSettlement(protocol.Request{Command: protocol.Ack, AckIDs: []string{id}})
			}
			return
		}
	}
}

// postSettlement queues an ACK or a NACK that no caller waits for. If the server
// refuses it, each delivery is settled in a request of its own.
func (conn *connection) postSettlement(request protocol.Request) {
	conn.post(request, func(call *call) {
		if !call.refused() {
			return
		}
		ids := call.request.AckIDs
		if len(ids) == 1 {
			// The log handler may be the application's code, so it must not run while
			// mu is held.
			go conn.client.options.Logger.Warn("a delivery could not be settled, and may come again", "cause", call.err)
			return
		}
		for i := range ids {
			single := call.request
			single.AckIDs = ids[i : i+1]
			conn.postSettlement(single)
		}
	})
}
