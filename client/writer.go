package client

import (
	"runtime"
	"slices"
	"time"

	"github.com/wompmq/womp/protocol"
)

// writeBytes is the most that goes in one write.
const writeBytes = 256 << 10

// write encodes and writes whatever has gathered since its last turn. Under
// load that is many requests to a system call, and alone a request waits for
// nothing.
func (conn *connection) write() {
	out := frameWriter{conn: conn}
	var batch []expectation
	for out.err == nil {
		select {
		case <-conn.work:
		case <-conn.failed:
			return
		}
		if len(batch) > 1 {
			runtime.Gosched() // whoever woke a busy writer has more to add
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
	// The server may have said why it closed, so the reader has the last word.
	if conn.socket.SetReadDeadline(time.Now().Add(time.Second)) != nil {
		conn.fail(out.err)
	}
}

// collect takes what is to be written, and books the replies that it will get.
func (conn *connection) collect(batch []expectation) []expectation {
	conn.client.mu.Lock()
	defer conn.client.mu.Unlock()

	batch = conn.collectAcks(batch) // first: an UNSUBSCRIBE would make them stale
	for _, call := range conn.calls {
		call.sent = true
		batch = append(batch, expectation{call: call})
		if call.request.Command == protocol.Get {
			conn.gets[call.request.RequestID] = call
		} else {
			conn.expected.push(expectation{call: call})
		}
	}
	conn.calls = nil

	for {
		t, ok := conn.client.outbox.next()
		if !ok {
			break
		}
		batch = append(batch, expectation{transmission: t})
		conn.expected.push(expectation{transmission: t})
	}
	conn.wrote = conn.wrote || len(batch) > 0
	return batch
}

// frameWriter buffers frames. After an error it writes nothing more.
type frameWriter struct {
	conn    *connection
	buffer  []byte
	request protocol.Request // scratch
	err     error
}

func (w *frameWriter) add(request *protocol.Request) {
	if w.buffer = protocol.AppendRequest(w.buffer, request); len(w.buffer) >= writeBytes {
		w.flush()
	}
}

func (w *frameWriter) flush() {
	for part := range slices.Chunk(w.buffer, writeBytes) {
		if w.err != nil {
			break
		}
		if _, w.err = w.conn.stream.Write(part); w.err == nil && len(part) == writeBytes {
			// A server that takes a long frame over a slow link is alive, though
			// it has nothing to say yet.
			w.conn.client.mu.Lock()
			w.conn.heard = true
			w.conn.client.mu.Unlock()
		}
	}
	if w.buffer = w.buffer[:0]; cap(w.buffer) > 4*writeBytes {
		w.buffer = nil
	}
}
