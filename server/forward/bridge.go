package forward

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/server/internal/linkwire"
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

// bridge is a connection to another broker as its STOMP client.
type bridge struct {
	*connection
	decoder   stompwire.Decoder
	version   stompwire.Version
	product   product
	declared  declaredQueues
	announced bool
	reported  string // the problem that the link's state shows
}

// login speaks 1.1 or 1.2: 1.0 can neither escape a header nor acknowledge one message alone.
func (b *bridge) login(clientID string) error {
	limits := &b.srv.Config().Limits
	b.decoder = stompwire.Decoder{
		MaxFrameBytes: max(limits.MaxFrameBytes, minBridgeFrameBytes), MaxHeaders: max(limits.MaxXHeaders+foreignHeaders, minBridgeHeaders),
	}
	heartbeat := strconv.FormatInt(b.Heartbeat.Milliseconds(), 10)
	var e stompwire.Encoder
	e.Begin("CONNECT")
	e.Header("accept-version", "1.1,1.2")
	e.Header("host", cmp.Or(b.VirtualHost, "/"))
	e.Header("heart-beat", heartbeat+","+heartbeat)
	e.Optional("login", b.Login)
	e.Optional("passcode", b.passcode)
	e.Optional("client-id", clientID)
	e.End("")
	if err := b.write(e.Bytes); err != nil {
		return err
	}
	for {
		if f, err := b.next(); err != nil {
			return err
		} else if f != nil {
			return b.negotiate(&f.Frame)
		}
		if _, err := b.decoder.Fill(b); err != nil {
			return err
		}
	}
}

// negotiate takes the version, the product and the heartbeats from a CONNECTED frame.
func (b *bridge) negotiate(f *stompwire.Frame) error {
	b.version, _ = stompwire.Negotiate(f.Get("version"))
	if f.Command != "CONNECTED" || b.version == stompwire.V10 {
		return fmt.Errorf("the answer to CONNECT is %s with the version %.20q; a bridge needs STOMP 1.1 or 1.2", f.Command, f.Get("version"))
	}
	name, _, _ := strings.Cut(f.Get("server"), "/")
	b.product, b.declared.existing = products[name], slices.Clone(b.existingQueues)
	// ActiveMQ sends a text without its length even if the text holds a NUL.
	b.decoder.Version, b.decoder.NewlineAfterFrame = b.version, b.product == activeMQ
	sends, wants, _ := strings.Cut(f.Get("heart-beat"), ",")
	b.readTimeout = missedHeartbeats * b.heartbeatInterval(sends)
	if interval := b.heartbeatInterval(wants); interval > 0 {
		go b.sendHeartbeats(interval / 2)
	}
	return nil
}

// heartbeatInterval returns the interval for one direction, given the other broker's figure. It is 0 if that
// broker declines heartbeats.
func (b *bridge) heartbeatInterval(theirs string) time.Duration {
	milliseconds, _ := strconv.ParseInt(strings.TrimSpace(theirs), 10, 32)
	if milliseconds <= 0 {
		return 0
	}
	return max(b.Heartbeat, time.Duration(milliseconds)*time.Millisecond)
}

func (b *bridge) sendHeartbeats(interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if b.write([]byte{'\n'}) != nil {
				return
			}
		case <-b.ended:
			return
		}
	}
}

// announce tells this broker that the bridge is up.
func (b *bridge) announce() {
	b.submit((&linkwire.Control{Verb: linkwire.Hello}).Request())
	b.announced = true
}

// report shows in the link's state why some messages do not move. An empty problem clears the state.
func (b *bridge) report(problem string) {
	if b.announced && problem != b.reported {
		b.submit((&linkwire.Control{Verb: linkwire.Refused, Reason: problem}).Request())
		b.reported = problem
	}
}
