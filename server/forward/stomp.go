package forward

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/bodytext"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// A bridge reads frames within these bounds even where this broker's limits are
// lower, so that it can name a message that is over those limits and read on.
const (
	minBridgeFrameBytes = 1 << 20
	minBridgeHeaders    = 1 << 14
)

// foreignHeaders is the room for another broker's own headers beside the x-headers.
const foreignHeaders = 64

// A product is the kind of broker at the other end of a bridge, as its CONNECTED frame names it.
type product int

const (
	otherProduct product = iota
	activeMQ
	rabbitMQ
)

var products = map[string]product{"ActiveMQ": activeMQ, "RabbitMQ": rabbitMQ}

// stompClient is the bridgeClient for STOMP.
type stompClient struct {
	*connection
	decoder    stompwire.Decoder
	version    stompwire.Version
	product    product
	declared   declaredQueues
	unverified *frame // see readFrames
}

// login speaks 1.1 or 1.2: 1.0 can neither escape a header nor acknowledge one message alone.
func (c *stompClient) login(clientID string) error {
	limits := &c.srv.Config().Limits
	c.decoder = stompwire.Decoder{
		MaxFrameBytes: max(limits.MaxFrameBytes, minBridgeFrameBytes), MaxHeaders: max(limits.MaxXHeaders+foreignHeaders, minBridgeHeaders),
	}
	heartbeat := strconv.FormatInt(c.Heartbeat.Milliseconds(), 10)
	var e stompwire.Encoder
	e.Begin("CONNECT")
	e.Header("accept-version", "1.1,1.2")
	e.Header("host", cmp.Or(c.VirtualHost, "/"))
	e.Header("heart-beat", heartbeat+","+heartbeat)
	e.Optional("login", c.Login)
	e.Optional("passcode", c.passcode)
	e.Optional("client-id", clientID)
	e.End("")
	if err := c.write(e.Bytes); err != nil {
		return err
	}
	for {
		if f, err := c.next(); err != nil {
			return err
		} else if f != nil {
			return c.negotiate(&f.Frame)
		}
		if _, err := c.decoder.Fill(c); err != nil {
			return err
		}
	}
}

// negotiate takes the version, the product and the heartbeats from a CONNECTED frame.
func (c *stompClient) negotiate(f *stompwire.Frame) error {
	c.version, _ = stompwire.Negotiate(f.Get("version"))
	if f.Command != "CONNECTED" || c.version == stompwire.V10 {
		return fmt.Errorf("the answer to CONNECT is %s with the version %.20q; a bridge needs STOMP 1.1 or 1.2", f.Command, f.Get("version"))
	}
	name, _, _ := strings.Cut(f.Get("server"), "/")
	c.product, c.declared.existing = products[name], slices.Clone(c.existingQueues)
	// ActiveMQ sends a text without its length even if the text holds a NUL.
	c.decoder.Version, c.decoder.NewlineAfterFrame = c.version, c.product == activeMQ
	sends, wants, _ := strings.Cut(f.Get("heart-beat"), ",")
	c.readTimeout = missedHeartbeats * c.heartbeatInterval(sends)
	if interval := c.heartbeatInterval(wants); interval > 0 {
		go c.sendHeartbeats(interval/2, []byte{'\n'})
	}
	return nil
}

// heartbeatInterval returns the interval for one direction, given the other broker's figure. It is 0 if that
// broker declines heartbeats.
func (c *stompClient) heartbeatInterval(theirs string) time.Duration {
	milliseconds, _ := strconv.ParseInt(strings.TrimSpace(theirs), 10, 32)
	if milliseconds <= 0 {
		return 0
	}
	return max(c.Heartbeat, time.Duration(milliseconds)*time.Millisecond)
}

func (c *stompClient) appendSend(m protocol.Message, _ uint64) (receipt string, err error) {
	e := stompwire.Encoder{Version: c.version, Bytes: c.pending, Splices: &c.splices}
	c.declare(&e, m.Destination)
	e.Begin("SEND")
	e.Header("destination", c.remoteName(m.Destination))
	e.Header("receipt", m.AckID)
	e.Header(stompwire.ViaHeader, m.Via)
	e.Optional("reply-to", stompwire.SpellDestination(m.ReplyTo))
	m.ContentType = bodytext.ContentType(&m)
	if c.product == rabbitMQ {
		m = forRabbitMQ(m, c.Login, time.Now())
	}
	e.Message(&m)
	// ActiveMQ makes a TextMessage of a body without a length, and a BytesMessage of one with.
	if m.BodyKind == protocol.BodyBytes || strings.IndexByte(m.Body, 0) >= 0 {
		e.EndBytes(m.Body)
	} else {
		e.End(m.Body)
	}
	c.pending = e.Bytes
	return m.AckID, nil
}
