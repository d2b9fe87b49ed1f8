package stomp

import (
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// The bounds of an agreed heart-beat.
const (
	minHeartbeat = 100 * time.Millisecond
	maxHeartbeat = 30 * 24 * time.Hour
)

func (c *connection) connect(f *stompwire.Frame) *protocol.Error {
	if c.connected {
		return protocol.Errorf(protocol.BadFrame, "this connection has already sent CONNECT")
	}
	var ok bool
	c.version, ok = stompwire.Negotiate(f.Get("accept-version"))
	if !ok {
		return protocol.Errorf(protocol.BadHeader,
			"accept-version is %.40q; this server speaks %s", f.Get("accept-version"), versions)
	}
	var err *protocol.Error
	c.clientHeartbeat, c.serverHeartbeat, err = parseHeartbeat(f.Get("heart-beat"))
	if err != nil {
		return err
	}

	r := c.add(protocol.Connect, tagConnect)
	r.Login, r.Passcode, r.ClientID, r.Heartbeat = f.Get("login"), f.Get("passcode"), f.Get("client-id"), c.clientHeartbeat
	if err := c.validate(r, nil); err != nil {
		return err
	}
	// The next frame can be read only once its version and its size limit are known.
	c.connected = c.call(c.withReceipt(r, f)).ok
	if !c.connected {
		return nil
	}
	foreign.ReadConnect(f, c.warnAbout(f))
	c.decoder.Version, c.decoder.MaxFrameBytes = c.version, c.limits.MaxFrameBytes
	if c.serverHeartbeat > 0 {
		c.conn.StartHeartbeat(c.serverHeartbeat, []byte{'\n'})
	}
	return nil
}

const versions = "1.0,1.1,1.2"

// parseHeartbeat returns how often the client can send, and how often it wants to hear.
func parseHeartbeat(header string) (sends, wants time.Duration, err *protocol.Error) {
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
			beats[i] = max(time.Duration(min(milliseconds, maxHeartbeat.Milliseconds()))*time.Millisecond, minHeartbeat)
		}
	}
	return beats[0], beats[1], nil
}

func (c *connection) writeConnected(r *protocol.Reply) {
	e := &c.encoder
	e.Begin("CONNECTED")
	e.Header("version", c.version.String())
	e.Header("session", r.Connection)
	e.Header("server", "WOMP")
	e.Header("heart-beat", formatHeartbeat(c.serverHeartbeat)+","+formatHeartbeat(c.clientHeartbeat))
	e.End("")
	e.Version = c.version
}

func formatHeartbeat(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }

// disconnect ends the transactions and the subscriptions first, so that unacknowledged
// messages are requeued without counting a failure.
func (c *connection) disconnect(f *stompwire.Frame) {
	for id := range c.transactions {
		c.add(protocol.Rollback, tagImplied).Transaction = id
	}
	for _, s := range c.subscriptions {
		if s.mode != ackAuto {
			c.endSubscription(s)
		}
	}
	c.withReceipt(c.add(protocol.Ping, tagDisconnect), f)
	c.conn.FinishAfterClient()
}
