package faults

import (
	"errors"
	"net"
	"os"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
)

// timeout bounds every wait. No test comes near it unless the server hangs.
const timeout = time.Minute

// rawClient is a client that neither retries nor reconnects, so the oracle sees what the server said.
type rawClient struct {
	net.Conn
	framer *protocol.Framer
	buffer []byte
}

func dial(t testing.TB, address string) *rawClient {
	t.Helper()
	w, err := tryDial(address)
	must(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

func tryDial(address string) (*rawClient, error) {
	conn, err := net.DialTimeout("tcp", address, timeout)
	return &rawClient{Conn: conn, framer: protocol.NewFramer(1 << 30), buffer: make([]byte, 64<<10)}, err
}

func request(command protocol.Command, destination string) protocol.Request {
	return protocol.Request{Command: command, Message: protocol.Message{Destination: destination}}
}

func put(destination, body string) protocol.Request {
	r := request(protocol.Put, destination)
	r.Body = body
	return r
}

func encode(requests ...protocol.Request) (frames []byte) {
	for i := range requests {
		frames = protocol.AppendRequest(frames, &requests[i])
	}
	return frames
}

func (w *rawClient) send(requests ...protocol.Request) error {
	_ = w.SetWriteDeadline(time.Now().Add(timeout))
	_, err := w.Write(encode(requests...))
	return err
}

// reply returns the next frame, and its error if it has one.
func (w *rawClient) reply() (*protocol.Reply, error) {
	_ = w.SetReadDeadline(time.Now().Add(timeout))
	for {
		if frame, ok := w.framer.Next(); ok {
			r := new(protocol.Reply)
			if err := protocol.ParseReply(frame.XML, r); err != nil || r.Err == nil {
				return r, err
			}
			return r, r.Err
		}
		n, err := w.Read(w.buffer)
		if err != nil {
			return nil, err
		}
		w.framer.Feed(w.buffer[:n])
	}
}

// roundTrip pipelines requests, and returns the last reply and the first error.
func (w *rawClient) roundTrip(requests ...protocol.Request) (last *protocol.Reply, err error) {
	if err := w.send(requests...); err != nil {
		return nil, err
	}
	for range requests {
		var failure error
		last, failure = w.reply()
		if err == nil {
			err = failure
		}
	}
	return last, err
}

func (w *rawClient) ok(t testing.TB, requests ...protocol.Request) *protocol.Reply {
	t.Helper()
	r, err := w.roundTrip(requests...)
	must(t, err)
	return r
}

// contents lists every place where the tests keep messages.
func (w *rawClient) contents() (map[string][]string, error) {
	queues := map[string][]string{}
	names := []string{in, left, right, dead, backlog, old, expired}
	for i := range subscribers {
		names = append(names, subscriber(i))
	}
	for _, name := range names {
		browse := request(protocol.Browse, name)
		for browse.Limit = 1000; ; {
			page, err := w.roundTrip(browse)
			if err != nil {
				return nil, err
			}
			for _, m := range page.Messages {
				queues[name] = append(queues[name], m.Body)
			}
			browse.After = page.Next
			if page.Next == "" {
				break
			}
		}
	}
	return queues, nil
}

// flood writes the same frames until the server, having taken at least some bytes, stops
// reading them. It returns how much was taken.
func (w *rawClient) flood(t testing.TB, frames []byte, atLeast int) (taken int) {
	t.Helper()
	for deadline := time.Now().Add(timeout); taken < 1<<30 && time.Now().Before(deadline); {
		_ = w.SetWriteDeadline(time.Now().Add(300 * time.Millisecond))
		n, err := w.Write(frames[taken%len(frames):])
		taken += n
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			must(t, err)
		} else if n == 0 && taken >= atLeast {
			return taken
		}
	}
	t.Fatalf("the server took %d KiB of a flood", taken/kib)
	return 0
}
