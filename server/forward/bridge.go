package forward

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/stompwire"
)

// foreignHeaders is the room for another broker's own headers beside the x-headers.
const foreignHeaders = 64

// bridge is a connection to another broker as its STOMP client.
type bridge struct {
	*connection
	decoder stompwire.Decoder
	frame   stompwire.Frame
}

// login speaks 1.1 or 1.2: 1.0 can neither escape a header nor acknowledge one message alone.
func (b *bridge) login(clientID string) error {
	limits := &b.srv.Config().Limits
	b.decoder = stompwire.Decoder{MaxFrameBytes: limits.MaxFrameBytes, MaxHeaders: limits.MaxXHeaders + foreignHeaders}
	beat := strconv.FormatInt(b.Heartbeat.Milliseconds(), 10)
	var e stompwire.Encoder
	e.Begin("CONNECT")
	e.Header("accept-version", "1.1,1.2")
	e.Header("host", cmp.Or(b.VirtualHost, "/"))
	e.Header("heart-beat", beat+","+beat)
	e.Optional("login", b.Login)
	e.Optional("passcode", b.passcode)
	e.Optional("client-id", clientID)
	e.End("")
	if err := b.write(e.Bytes); err != nil {
		return err
	}
	for {
		if ok, err := b.next(); err != nil {
			return err
		} else if ok {
			return b.agree()
		}
		if err := b.fill(); err != nil {
			return err
		}
	}
}

// agree reads CONNECTED.
func (b *bridge) agree() error {
	f := &b.frame
	if b.decoder.Version, _ = stompwire.Negotiate(f.Get("version")); f.Command != "CONNECTED" || b.decoder.Version == stompwire.V10 {
		return fmt.Errorf("the answer to CONNECT is %s with the version %.20q; a bridge needs STOMP 1.1 or 1.2", f.Command, f.Get("version"))
	}
	sends, wants, _ := strings.Cut(f.Get("heart-beat"), ",")
	b.patience = missedBeats * b.agreedBeat(sends)
	if interval := b.agreedBeat(wants); interval > 0 {
		go b.beat(interval / 2)
	}
	return nil
}

// agreedBeat returns 0 where the other side takes no part.
func (b *bridge) agreedBeat(theirs string) time.Duration {
	milliseconds, _ := strconv.ParseInt(strings.TrimSpace(theirs), 10, 32)
	if milliseconds <= 0 {
		return 0
	}
	return max(b.Heartbeat, time.Duration(milliseconds)*time.Millisecond)
}

func (b *bridge) beat(interval time.Duration) {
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

// greet tells the broker that the bridge is up.
func (b *bridge) greet() { b.submit((&linkwire.Control{Verb: linkwire.Hello}).Request()) }

func (b *bridge) fill() error {
	_, err := b.decoder.Fill(b)
	return err
}

// next reads a frame that has come into b.frame. An ERROR is an error.
func (b *bridge) next() (ok bool, err error) {
	ok, refusal := b.decoder.Next(&b.frame)
	if refusal != nil {
		return false, fmt.Errorf("the other broker's STOMP cannot be read: %w", refusal)
	}
	if f := &b.frame; ok && f.Command == "ERROR" {
		detail, _, _ := strings.Cut(f.Body, "\n")
		return false, fmt.Errorf("the other broker says: %.500s", cmp.Or(f.Get("message"), detail))
	}
	return ok, nil
}
