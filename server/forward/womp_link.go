package forward

import (
	"errors"
	"fmt"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
)

const (
	readBytes = 64 << 10
	// minFrameBytes leaves room for a target's longest selector or list of topics, whatever max-frame is here.
	minFrameBytes = 8 << 20
)

// wompLink is a connection to another WOMP broker.
type wompLink struct {
	*connection
	framer *protocol.Framer
	buffer []byte
}

// runWOMPLink logs in, opens the link, and passes its frames to the broker until the connection is lost.
func runWOMPLink(c *connection) error {
	w := &wompLink{c, protocol.NewFramer(max(c.srv.Config().Limits.MaxFrameBytes, minFrameBytes)), make([]byte, readBytes)}
	version, err := w.handshake()
	if err != nil {
		return err
	}
	if err := c.open(w); err != nil {
		return err
	}
	c.readTimeout = missedHeartbeats * c.Heartbeat
	return w.readFrames(version)
}

// handshake logs in, and returns the highest version of the frames that both brokers know.
func (w *wompLink) handshake() (version int, err error) {
	connect := &protocol.Request{Command: protocol.Connect, Login: w.Login, Passcode: w.passcode, Heartbeat: w.Heartbeat}
	link := &protocol.Request{Command: protocol.Link, Version: linkwire.NewestVersion}
	if err := w.write(protocol.AppendRequest(protocol.AppendRequest(nil, connect), link)); err != nil {
		return 0, err
	}
	if _, err := w.nextReply(); err != nil {
		return 0, err
	}
	reply, err := w.nextReply()
	if errors.Is(err, protocol.BadHeader) {
		// A broker that knows only the first version refuses any other, and stays connected.
		link.Version = linkwire.Version
		if err := w.write(protocol.AppendRequest(nil, link)); err != nil {
			return 0, err
		}
		reply, err = w.nextReply()
	}
	if err != nil {
		return 0, err
	}
	if reply.Version > link.Version {
		return 0, fmt.Errorf("the other broker chose version %d of the link's frames, and was offered none above %d", reply.Version, link.Version)
	}
	return reply.Version, nil
}

func (w *wompLink) nextReply() (*protocol.Reply, error) {
	for {
		if frame, ok := w.framer.Next(); ok {
			return parseReply(&frame)
		}
		if err := w.fill(); err != nil {
			return nil, err
		}
	}
}

func (w *wompLink) fill() error {
	n, err := w.Read(w.buffer)
	w.framer.Feed(w.buffer[:n])
	return err
}

// parseReply reads what is not a link's frame. A refusal is an error.
func parseReply(frame *protocol.Frame) (*protocol.Reply, error) {
	var reply protocol.Reply
	if frame.Err != nil && frame.Err.Code == protocol.TooLarge {
		return nil, frame.Err
	}
	if frame.Err != nil || protocol.ParseReply(frame.XML, &reply) != nil {
		return nil, errors.New("what answers there does not speak WOMP; check the port and the scheme")
	}
	if reply.Err != nil {
		return nil, reply.Err
	}
	return &reply, nil
}

func (w *wompLink) readFrames(version int) (err error) {
	batch := make([]protocol.Request, 256)
	// This end never waits for the budget, or two brokers could wait for each other. It holds one frame at most.
	unfinished := w.srv.Budget().Requests.NewReservation(nil)
	defer unfinished.Release()
	for err == nil {
		n, limits := 0, &w.srv.Config().Limits.Limits
		for n < len(batch) && err == nil {
			frame, ok := w.framer.Next()
			if !ok {
				break
			}
			if !linkwire.IsFrame(frame.XML) {
				_, err = parseReply(&frame)
				continue
			}
			linkwire.Parse(frame.XML, limits, &batch[n])
			batch[n].Version = version
			n++
		}
		w.submit(batch[:n]...)
		for i := range n {
			batch[i].Reset()
		}
		if n < len(batch) && err == nil {
			unfinished.Force(int64(w.framer.Buffered()))
			err = w.fill()
		}
	}
	return err
}

// Send implements server.Peer.
func (w *wompLink) Send(r *protocol.Reply) {
	if r.Command == protocol.Deliver {
		r.Via = extendVia(r.Via, w.session.Broker())
	}
	w.pending = linkwire.AppendSpliced(w.pending, r, &w.splices)
}

func extendVia(via, broker string) string {
	if via == "" {
		return broker
	}
	return via + "," + broker
}
