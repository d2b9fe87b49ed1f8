package daemon

import (
	"net"

	"github.com/wompmq/womp/server/rest"
	"github.com/wompmq/womp/server/stomp"
	"github.com/wompmq/womp/server/tcp"
)

// adapter returns what serves a transport on a listener, until that is closed.
func (d *Daemon) adapter(transport string) func(net.Listener) error {
	switch transport {
	case "womp":
		return func(l net.Listener) error { return tcp.Serve(d.server, l) }
	case "http":
		return d.httpAdapter().Serve
	case "stomp":
		return func(l net.Listener) error { return stomp.Serve(d.server, l) }
	default:
		return func(l net.Listener) error { l.Close(); return nil }
	}
}

// httpAdapter returns the one that HTTP and HTTPS share, so that a delivery
// taken on either can be settled on the other.
func (d *Daemon) httpAdapter() *rest.Server {
	if d.http == nil {
		d.http = rest.New(d.server)
		d.stops = append(d.stops, d.http.Close)
	}
	return d.http
}
