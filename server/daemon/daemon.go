// Package daemon puts a server behind its listeners. It is what `womp serve` runs.
//
// It is not a public API. Package servertest runs a whole server in a Go test.
package daemon

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/cluster"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/forward"
	"github.com/wompmq/womp/server/internal/budget"
	"github.com/wompmq/womp/server/internal/wrongport"
	"github.com/wompmq/womp/server/rest"
)

// Daemon is a server that listens.
type Daemon struct {
	server      *server.Server
	node        *cluster.Node // nil without a cluster
	certificate certificate
	listeners   map[string]net.Listener // by endpoint name
	http        *rest.Server            // nil without an HTTP listener
	links       *forward.Links
	serving     sync.WaitGroup

	failed   chan struct{}
	failure  error
	failOnce sync.Once
	closed   chan struct{}
}

// Start recovers the data directory, and only then listens.
func Start(o server.Options) (*Daemon, error) {
	if err := errors.Join(checkExposure(o.Config), forward.Check(o.Config)); err != nil {
		return nil, err
	}
	d := &Daemon{listeners: map[string]net.Listener{}, failed: make(chan struct{}), closed: make(chan struct{})}
	if err := d.certificate.load(o.Config.TLS); err != nil {
		return nil, err
	}
	if err := d.openServer(o); err != nil {
		return nil, err
	}
	endpoints := endpointsOf(o.Config)
	for _, e := range endpoints {
		l, err := net.Listen("tcp", e.address)
		if err != nil {
			return nil, errors.Join(fmt.Errorf("%w (%s sets this address)", err, e.setting()), d.Close())
		}
		if e.secure {
			l = tls.NewListener(l, d.certificate.config())
		}
		d.listeners[e.name()] = l
	}
	if d.node != nil {
		d.node.Start(d.advertised())
	}
	d.warnOfUnusableRules(o.Config)
	d.startHTTP()
	for _, e := range endpoints {
		l := wrongport.NewListener(d.listeners[e.name()], d.portOf(e), d.ports(), o.Logger)
		d.serving.Go(func() {
			if err := e.adapter.serve(d, l); err != nil {
				d.fail(fmt.Errorf("serving %s on %s: %w", e.name(), l.Addr(), err))
			}
		})
		o.Logger.Info("listening", "transport", e.name(), "address", l.Addr().String())
	}
	d.links = forward.Start(d.server)
	d.serving.Go(func() {
		select {
		case <-d.server.Failed():
			d.fail(nil)
		case <-d.closed:
		}
	})
	return d, nil
}

func (d *Daemon) fail(err error) {
	d.failOnce.Do(func() {
		d.failure = err
		close(d.failed)
	})
}

// Failed is closed when the daemon cannot go on. Close then returns the cause.
func (d *Daemon) Failed() <-chan struct{} { return d.failed }

// Budget returns the server's budget for memory in transit.
func (d *Daemon) Budget() *budget.Budget { return d.server.Budget() }

// Addr returns the bound address of "womp", "http", "stomp" or "openwire", or of one of them
// followed by "s" for TLS. It is empty for a listener that is off.
func (d *Daemon) Addr(endpoint string) string {
	if l := d.listeners[endpoint]; l != nil {
		return l.Addr().String()
	}
	return ""
}

// Reload puts in force what can change while the daemon runs. After an error nothing has changed.
func (d *Daemon) Reload(cfg *config.Config) error {
	running := d.server.Config()
	next := *cfg
	for _, setting := range keepFixedSettings(&next, running) {
		d.server.Logger().Warn("this setting changes only with a restart", "setting", setting)
	}
	if err := errors.Join(checkExposure(&next), forward.Check(&next)); err != nil {
		return err
	}
	var renewed certificate
	if err := renewed.load(next.TLS); err != nil {
		return err
	}
	if err := d.server.Reload(&next); err != nil {
		return err
	}
	d.certificate.Store(renewed.Load())
	d.links.Reload()
	d.warnOfUnusableRules(&next)
	return nil
}

// Close stops listening, lets clients read their last replies, and closes the journal. Call it once.
func (d *Daemon) Close() error {
	for _, l := range d.listeners {
		l.Close()
	}
	var nodeErr error
	if d.node != nil {
		nodeErr = d.node.Close()
	}
	err := cmp.Or(d.server.Close(), nodeErr)
	if d.links != nil {
		d.links.Close()
	}
	if d.http != nil {
		d.http.Close()
	}
	close(d.closed)
	d.serving.Wait()
	return errors.Join(err, d.failure)
}
