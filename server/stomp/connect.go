package stomp

import (
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// The bounds of an agreed heart-beat.
const (
	minBeat = 100 * time.Millisecond
	maxBeat = 30 * 24 * time.Hour
)

func (c *connection) connect(f *stompwire.Frame) *protocol.Error {
	if c.connected {
		return protocol.Errorf(protocol.BadFrame, "this connection has already sent CONNECT")
	}
	var ok bool
	if c.version, ok = stompwire.Negotiate(f.Get("accept-version")); !ok {
		return protocol.Errorf(protocol.BadHeader,
			"accept-version is %.40q; this server speaks %s", f.Get("accept-version"), versions)
	}
	var err *protocol.Error
	if c.getBeat, c.sendBeat, err = parseHeartBeat(f.Get("heart-beat")); err != nil {
		return err
	}

	r := c.add(protocol.Connect, tagConnect)
	r.Login, r.Passcode, r.ClientID, r.Heartbeat = f.Get("login"), f.Get("passcode"), f.Get("client-id"), c.getBeat
	if err := c.validate(r, nil); err != nil {
		return err
	}
	// The next frame can be read only once its version and its size limit are known.
	if c.connected = c.call(c.answer(r, f)).ok; c.connected {
		c.decoder.Version, c.decoder.MaxFrameBytes = c.version, c.limits.MaxFrameBytes
		c.out.beat(c.sendBeat)
	}
	return nil
}

const versions = "1.0,1.1,1.2"

// parseHeartBeat returns how often the client can send, and how often it wants to hear.
func parseHeartBeat(header string) (sends, wants time.Duration, err *protocol.Error) {
	if header == "" {
		return 0, 0, nil
	}
	first, second, _ := strings.Cut(header, ",")
	var beats [2]time.Duration
	for i, text := range []string{first, second} {
		milliseconds, err := stompwire.ParseNumber("heart-beat", text)
		if err != nil {
			return 0, 0, protocol.Errorf(protocol.BadHeader, "heart-beat is %.40q; it must be two numbers, as in 0,10000", header)
		}
		if milliseconds > 0 {
			beats[i] = max(time.Duration(min(milliseconds, maxBeat.Milliseconds()))*time.Millisecond, minBeat)
		}
	}
	return beats[0], beats[1], nil
}

func (c *connection) writeConnected(r *protocol.Reply) {
	e := c.out.encoder()
	e.Begin("CONNECTED")
	e.Header("version", c.version.String())
	e.Header("session", r.Connection)
	e.Header("server", "WOMP")
	e.Header("heart-beat", formatBeat(c.sendBeat)+","+formatBeat(c.getBeat))
	e.End("")
	e.Version = c.version
}

func formatBeat(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// disconnect ends the subscriptions first, because leaving in good order counts
// no failure against the messages that they hold.
func (c *connection) disconnect(f *stompwire.Frame) {
	for _, s := range c.subscriptions {
		if s.mode != ackAuto {
			c.endSubscription(s)
		}
	}
	c.answer(c.add(protocol.Ping, tagDisconnect), f)
	c.stop()
}
