package client

import (
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
)

const (
	idsPerFrame = 500
	// vouchBytes is how much is remembered of quiet ACKs before a PING clears it.
	vouchBytes = 1 << 20
)

// quietAcks holds the acknowledgements that nobody waits for. They go with the
// flag quiet, since an OK would wait for a sync and hold up the deliveries behind
// it. One stale id fails its whole frame, so each frame is remembered until a PING
// has vouched for it.
type quietAcks struct {
	unsent []string
	sent   fifo[quietAck]
	bytes  int // of those sent since the last PING
	frames uint64
}

type quietAck struct {
	requestID string
	// ids are joined by NULs, which no id has. Each by itself would keep its
	// message in memory.
	ids string
}

// The methods below need the client's mu.

// postAck queues an acknowledgement that nobody waits for.
func (conn *connection) postAck(id string) {
	if conn.acks.unsent = append(conn.acks.unsent, id); len(conn.acks.unsent) == 1 {
		conn.wake()
	}
}

// collectAcks adds the quiet ACKs to a batch of what is to be written.
func (conn *connection) collectAcks(batch []expectation) []expectation {
	q := &conn.acks
	if len(q.unsent) == 0 {
		return batch
	}
	for ids := range slices.Chunk(q.unsent, idsPerFrame) {
		q.frames++
		ack := quietAck{strconv.FormatUint(q.frames, 10), strings.Clone(strings.Join(ids, "\x00"))}
		q.sent.push(ack)
		q.bytes += len(ack.ids) + 64
		request := protocol.Request{Command: protocol.Ack, RequestID: ack.requestID, Flags: protocol.FlagQuiet, AckIDs: ids}
		batch = append(batch, expectation{call: &call{request: request}})
	}
	q.unsent = make([]string, 0, len(q.unsent))

	if q.bytes >= vouchBytes {
		q.bytes = 0
		vouched := q.frames
		conn.post(protocol.Request{Command: protocol.Ping}, func(*call) {
			for q.sent.len() > 0 && q.frames-uint64(q.sent.len()) < vouched {
				q.sent.pop()
			}
		})
	}
	return batch
}

// quietAckRefused sends the ids of a refused frame again, each by itself. The
// frames before it have succeeded.
func (conn *connection) quietAckRefused(requestID string) {
	for conn.acks.sent.len() > 0 {
		if ack := conn.acks.sent.pop(); ack.requestID == requestID {
			for id := range strings.SplitSeq(ack.ids, "\x00") {
				conn.postSettlement(protocol.Request{Command: protocol.Ack, AckIDs: []string{id}})
			}
			return
		}
	}
}

// postSettlement queues an ACK or a NACK that no caller waits for. If it is
// refused, each of its deliveries is settled by itself.
func (conn *connection) postSettlement(request protocol.Request) {
	conn.post(request, func(call *call) {
		if !call.refused() {
			return
		}
		ids := call.request.AckIDs
		if len(ids) == 1 {
			// The handler may be the application's, so it must not run under mu.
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
