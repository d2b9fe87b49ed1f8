package forward

import (
	"errors"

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

// exchange logs in, opens the link, and passes its frames to the broker until it is lost.
func exchange(c *connection) error {
	w := &wompLink{c, protocol.NewFramer(max(c.srv.Config().Limits.MaxFrameBytes, minFrameBytes)), make([]byte, readBytes)}
	opening := protocol.AppendRequest(nil, &protocol.Request{Command: protocol.Connect, Login: c.Login, Passcode: c.passcode, Heartbeat: c.Heartbeat})
	if err := c.write(protocol.AppendRequest(opening, &protocol.Request{Command: protocol.Link, Version: linkwire.Version})); err != nil {
		return err
	}
	for replies := 0; replies < 2; {
		frame, ok := w.framer.Next()
		var err error
		if ok {
			replies++
			err = checkReply(&frame)
		} else {
			err = w.fill()
		}
		if err != nil {
			return err
		}
	}
	if err := c.open(w); err != nil {
		return err
	}
	c.patience = missedBeats * c.Heartbeat
	return w.pump()
}

func (w *wompLink) fill() error {
	n, err := w.Read(w.buffer)
	w.framer.Feed(w.buffer[:n])
	return err
}

// checkReply returns the error in what is not a link's frame.
func checkReply(frame *protocol.Frame) error {
	var reply protocol.Reply
	if frame.Err != nil && frame.Err.Code == protocol.TooLarge {
		return frame.Err
	}
	if frame.Err != nil || protocol.ParseReply(frame.XML, &reply) != nil {
		return errors.New("what answers there does not speak WOMP; check the port and the scheme")
	}
	if reply.Err != nil {
		return reply.Err
	}
	return nil
}

func (w *wompLink) pump() (err error) {
	batch := make([]protocol.Request, 256)
	for err == nil {
		n, limits := 0, &w.srv.Config().Limits.Limits
		for n < len(batch) && err == nil {
			frame, ok := w.framer.Next()
			if !ok {
				break
			}
			if !linkwire.IsFrame(frame.XML) {
				err = checkReply(&frame)
				continue
			}
			linkwire.Parse(frame.XML, limits, &batch[n])
			n++
		}
		w.submit(batch[:n]...)
		for i := range n {
			batch[i].Reset()
		}
		if n < len(batch) && err == nil {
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
	w.pending = linkwire.Append(w.pending, r)
}

func extendVia(via, broker string) string {
	if via == "" {
		return broker
	}
	return via + "," + broker
}
