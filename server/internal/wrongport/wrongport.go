// Package wrongport recognizes a client that has reached the port of another protocol, and logs which port would be right.
package wrongport

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"time"

	"github.com/wompmq/womp/server/internal/loglimit"
)

const (
	// logInterval is the least time between a listener's log lines about one kind of client.
	logInterval = time.Minute
	// silenceTimeout is shorter than the timeouts for a login and for a TLS handshake.
	silenceTimeout = 5 * time.Second
)

// A Port is where the server speaks a protocol, or could.
type Port struct {
	Protocol string // "WOMP", "STOMP", "OpenWire" or "HTTP"
	Secure   bool
	Address  string // empty if the port is turned off
	Setting  string // where a user changes the address
}

func (p Port) name() string {
	if p.Secure {
		return p.Protocol + " over TLS"
	}
	return p.Protocol
}

// A Listener knows its own port and the server's other ports.
type Listener struct {
	net.Listener
	own    Port
	all    []Port
	logger *slog.Logger

	started time.Time
	limiter *loglimit.Limiter // by the kind of client
}

// NewListener returns l, which listens on the port own, as a listener whose clients can be watched.
func NewListener(l net.Listener, own Port, all []Port, logger *slog.Logger) *Listener {
	return &Listener{
		Listener: l, own: own, all: all, logger: logger.With("port", own.name(), "address", own.Address),
		started: time.Now(), limiter: loglimit.New(logInterval),
	}
}

// A Watch waits for a new client's first bytes. The methods of a nil Watch do nothing.
type Watch struct {
	listener *Listener
	remote   string
	silence  *time.Timer
}

// Watch starts to watch a client that was just accepted. A nil Listener returns nil.
func (l *Listener) Watch(remote string) *Watch {
	if l == nil {
		return nil
	}
	return &Watch{listener: l, remote: remote, silence: time.AfterFunc(silenceTimeout, func() {
		if l.own.Protocol == nameOpenWire {
			return // the server has spoken first
		}
		if allowed := l.limiter.Take(l.uptimeMilliseconds(), "silent"); allowed {
			l.logger.Info("a client has connected and sent nothing; one that waits for the server to speak first, as in OpenWire, is on the wrong port",
				"remote", remote, "advice", l.adviceFor(nameOpenWire, false))
		}
	})}
}

// Stop ends the watch.
func (w *Watch) Stop() {
	if w != nil {
		w.silence.Stop()
	}
}

// A Mismatch is a client that speaks another protocol than its port does.
type Mismatch struct {
	// Served is true if the client speaks WOMP, STOMP, HTTP or TLS, which a codec may be able to refuse in the client's own protocol.
	Served bool
	// Refusal is what to tell the client. It names no address, because the client has not logged in.
	Refusal string
}

// Check ends the watch with the client's first bytes, which on a TLS port are those after the handshake.
// It returns nil unless they belong to another protocol.
func (w *Watch) Check(first []byte) *Mismatch {
	if w == nil {
		return nil
	}
	w.Stop()
	own, spoken := w.listener.own, recognize(first)
	switch spoken {
	case "", own.Protocol:
		return nil
	case nameTLS:
		w.log(nameTLS, w.listener.adviceFor(own.Protocol, true))
	default:
		w.log(spoken, w.listener.adviceFor(spoken, own.Secure))
	}
	return &Mismatch{
		Served:  spoken == nameWOMP || spoken == nameSTOMP || spoken == nameHTTP || spoken == nameTLS,
		Refusal: fmt.Sprintf("this port speaks %s, not %s", own.name(), spoken),
	}
}

// HandshakeFailed ends the watch with the error of a TLS handshake.
func (w *Watch) HandshakeFailed(err error) {
	w.Stop()
	plain, ok := errors.AsType[tls.RecordHeaderError](err)
	if w == nil || !ok || plain.Conn == nil {
		return
	}
	if spoken := recognize(plain.RecordHeader[:]); spoken != "" && spoken != nameTLS {
		w.log(spoken+" without TLS", w.listener.adviceFor(spoken, false))
	} else {
		w.log("a protocol without TLS", w.listener.adviceFor(w.listener.own.Protocol, false))
	}
}

func (w *Watch) log(looksLike, advice string) {
	if allowed := w.listener.limiter.Take(w.listener.uptimeMilliseconds(), looksLike); allowed {
		w.listener.logger.Warn("a client is on the wrong port", "remote", w.remote, "looks-like", looksLike, "advice", advice)
	}
}

func (l *Listener) uptimeMilliseconds() int64 { return time.Since(l.started).Milliseconds() }

// adviceFor says where a client of a protocol should connect.
func (l *Listener) adviceFor(protocol string, secure bool) string {
	var open []string
	for _, p := range l.all {
		wanted := p.Protocol == protocol && p.Secure == secure
		switch {
		case wanted && p.Address == "":
			return fmt.Sprintf("%s is turned off; %s gives it a port", p.name(), p.Setting)
		case wanted:
			return fmt.Sprintf("%s is on %s", p.name(), p.Address)
		case p.Address != "":
			open = append(open, p.name()+" on "+p.Address)
		}
	}
	return fmt.Sprintf("no port speaks %s; use a client for %s", protocol, strings.Join(open, ", or "))
}
