package client

import (
	"runtime"
	"slices"
	"time"

	"github.com/wompmq/womp/protocol"
)

// writeBytes is the most that goes in one write.
const writeBytes = 256 << 10

// write is the writer goroutine. Each turn encodes and writes everything that was
// queued since the last turn. Under load, many requests share one system call, and a
// lone request is written at once.
func (conn *connection) write() {
	out := frameWriter{conn: conn}
	var batch []outgoingRequest
	for out.err == nil {
		select {
		case <-conn.work:
		case <-conn.failed:
			return
		}
		if len(batch) > 1 {
			runtime.Gosched() // the goroutine that woke a busy writer probably has more to queue
		}
		batch = conn.collect(batch[:0])
		for i := range batch {
			if e := &batch[i]; e.call != nil {
				out.add(&e.call.request)
			} else {
				e.encode(&out)
			}
		}
		out.flush()
		clear(batch)
	}
	// The server may have said why it closed the connection, so the reader gets a
	// second to read that reason and fail the connection.
	if err := conn.socket.SetReadDeadline(time.Now().Add(time.Second)); err != nil {
		conn.fail(out.err)
	}
}

// collect takes the requests that are ready to be written, and records which replies to
// expect.
func (conn *connection) collect(batch []outgoingRequest) []outgoingRequest {
	conn.client.mu.Lock()
	defer conn.client.mu.Unlock()

	batch = conn.collectAcks(batch) // ACKs go first, because an UNSUBSCRIBE would make them stale
	for _, call := range conn.calls {
		call.sent = true
		batch = append(batch, outgoingRequest{call: call})
		if call.request.Command == protocol.Get {
			conn.gets[call.request.RequestID] = call
		} else {
			conn.expected.Push(outgoingRequest{call: call})
		}
	}
	conn.calls = nil

	for {
		t, ok := conn.client.outbox.next()
		if !ok {
			break
		}
		batch = append(batch, outgoingRequest{transmission: t})
		conn.expected.Push(outgoingRequest{transmission: t})
	}
	conn.wrote = conn.wrote || len(batch) > 0
	return batch
}

// frameWriter buffers frames. After an error it writes nothing more.
type frameWriter struct {
	conn    *connection
	buffer  []byte
	request protocol.Request // reused for each frame of a transmission
	err     error
}

func (w *frameWriter) add(request *protocol.Request) {
	w.buffer = protocol.AppendRequest(w.buffer, request)
	if len(w.buffer) >= writeBytes {
		w.flush()
	}
}

func (w *frameWriter) flush() {
	for part := range slices.Chunk(w.buffer, writeBytes) {
		if w.err != nil {
			break
		}
		_, w.err = w.conn.stream.Write(part)
		if w.err == nil && len(part) == writeBytes {
			// A server that reads a long frame over a slow network is alive, even
			// though it has not replied yet.
			w.conn.client.mu.Lock()
			w.conn.serverActive = true
			w.conn.client.mu.Unlock()
		}
	}
	w.buffer = w.buffer[:0]
	if cap(w.buffer) > 4*writeBytes {
		w.buffer = nil
	}
}
