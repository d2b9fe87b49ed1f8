package forward_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
)

// A fakeBroker is one end of a link's socket, played by the test.
type fakeBroker struct {
	t      *testing.T
	socket net.Conn
	framer *protocol.Framer
}

func newFakeBroker(t *testing.T, socket net.Conn, err error) *fakeBroker {
	check(t, err)
	t.Cleanup(func() { socket.Close() })
	check(t, socket.SetDeadline(time.Now().Add(testwait.Timeout)))
	return &fakeBroker{t, socket, protocol.NewFramer(1 << 20)}
}

func (f *fakeBroker) write(frames []byte) {
	_, err := f.socket.Write(frames)
	check(f.t, err)
}

func (f *fakeBroker) say(c linkwire.Control) {
	f.write(linkwire.Append(nil, &protocol.Reply{Command: protocol.Link, Tag: uint64(c.Verb), Message: protocol.Message{Body: c.Encode()}}))
}

// await returns the next frame that begins with prefix.
func (f *fakeBroker) await(prefix string) string {
	for buffer := make([]byte, 4096); ; {
		frame, ok := f.framer.Next()
		if ok && strings.HasPrefix(frame.XML, prefix) {
			return frame.XML
		}
		if !ok {
			n, err := f.socket.Read(buffer)
			check(f.t, err)
			f.framer.Feed(buffer[:n])
		}
	}
}

// answerOpening answers CONNECT and LINK as a broker does that knows the versions up to newest.
func (f *fakeBroker) answerOpening(newest int) {
	limits := protocol.DefaultLimits()
	for linked := false; !linked; {
		var request protocol.Request
		protocol.ParseRequest(f.await("<"), &limits, &request)
		reply := protocol.Reply{Command: request.Command, Status: protocol.StatusOK, Version: min(request.Version, newest)}
		if newest == 1 && request.Version > 1 {
			reply = protocol.Reply{Command: request.Command, Status: protocol.StatusError, Err: protocol.Errorf(protocol.BadHeader, "version is not 1")}
		}
		f.write(protocol.AppendReply(nil, protocol.Counted, &reply))
		linked = request.Command == protocol.Link && reply.Err == nil
	}
}

func TestSkippedFieldsAreForwardedToATargetThatCanSkipThemAndLeftOutForOthers(t *testing.T) {
	const fields = "\xbf\x05later\xff\x07"
	for newest, want := range map[int]string{1: "", linkwire.NewestVersion: fields, linkwire.NewestVersion + 1: fields} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		t.Cleanup(func() { listener.Close() })
		middle := serve(t, `<forward mode="store" to="`+listener.Addr().String()+`"/>`)

		socket, err := net.Dial("tcp", middle.address())
		source := newFakeBroker(t, socket, err)
		source.write(protocol.AppendRequest(nil, &protocol.Request{Command: protocol.Link, Version: linkwire.NewestVersion}))
		source.await("H")
		source.say(linkwire.Control{Verb: linkwire.Hello, Name: "source", MaxFrameBytes: 1 << 20})
		source.say(linkwire.Control{Verb: linkwire.Reckon, Name: "channel"})
		source.write(linkwire.Append(nil, &protocol.Reply{Command: protocol.Deliver, Tag: uint64(linkwire.Transfer), Message: protocol.Message{
			Destination: "q", MessageID: "source-1", AckID: "1", Key: "k", Extensions: fields, Body: "pears",
			OriginalDestination: "queue://o", OriginalTimeToLive: time.Hour,
		}}))
		source.await("S")

		socket, err = listener.Accept()
		target := newFakeBroker(t, socket, err)
		target.answerOpening(newest)
		target.say(linkwire.Control{Verb: linkwire.Hello, Name: "target", MaxFrameBytes: 1 << 20})
		target.await("R")
		target.say(linkwire.Control{Verb: linkwire.Mark})
		var got protocol.Request
		linkwire.Parse(target.await("X"), new(protocol.DefaultLimits()), &got)
		if got.Err != nil || got.Extensions != want || got.Key != "k" || got.Body != "pears" {
			t.Errorf("a target of version %d got %+v, %v", newest, got.Message, got.Err)
		}
		if got.TimeToLive != 0 || (got.OriginalTimeToLive == time.Hour) != (newest > 1) {
			t.Errorf("a target of version %d got the time-to-live %v, originally %v", newest, got.TimeToLive, got.OriginalTimeToLive)
		}
	}
}
