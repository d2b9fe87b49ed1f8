// Package rest serves a broker over HTTP: the REST interface, and beside it
// the console, the metrics, Jolokia and the health probes. It only translates: every
// request runs in a session, where all rules of messaging and permission live.
//
// It is not a public API.
package rest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/console"
	"github.com/wompmq/womp/server/internal/transport"
	"github.com/wompmq/womp/server/internal/web"
	"github.com/wompmq/womp/server/internal/wrongport"
	"github.com/wompmq/womp/server/metrics"
	"github.com/wompmq/womp/server/rest/internal/jolokia"
)

const (
	// retention is how long a reply queue, and the memory of an
	// acknowledgement, last past their last use.
	retention = 5 * time.Minute

	sweepInterval = time.Second
	drainTime     = 2 * time.Second
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute

	// A body, in either direction, must move progressBytes within stallTimeout.
	stallTimeout  = 30 * time.Second
	progressBytes = 32 << 10
)

// Server is a broker's HTTP interface, on any number of listeners.
type Server struct {
	srv          *server.Server
	http         *http.Server
	mux          *http.ServeMux
	console      *console.Console
	metrics      *metrics.Metrics
	deliveries   *deliveries
	replyQueues  *replyQueues
	sockets      atomic.Int64
	headerBudget headerBudget
	// removing keeps a poll that has found a subscription from making it anew just after its DELETE.
	removing sync.RWMutex

	stop       context.CancelFunc
	background sync.WaitGroup
}

// New returns the HTTP interface of a broker. It runs until Close.
func New(srv *server.Server) *Server {
	s := &Server{
		srv:         srv,
		console:     console.New(srv),
		metrics:     metrics.New(srv),
		deliveries:  newDeliveries(),
		replyQueues: newReplyQueues(),
	}
	s.mux = s.newMux()
	s.http = &http.Server{
		Handler:           http.HandlerFunc(s.serve),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		// Room for a message's headers when they are encoded, and for their names.
		MaxHeaderBytes: 3*srv.Config().Limits.MaxHeaderBytes + 64<<10,
		ConnState:      s.trackSocket,
		ConnContext:    withSocket,
		ErrorLog:       slog.NewLogLogger(srv.Logger().Handler(), slog.LevelWarn),
	}
	s.headerBudget.limit = int64(max(minHeaderBudget, 2*s.http.MaxHeaderBytes))
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.background.Go(func() { s.console.Run(ctx) })
	s.background.Go(func() { s.sweepUntil(ctx) })
	return s
}

// Serve answers the connections of l, which may be a TLS listener. It returns
// nil once l is closed, by its owner or by Close.
func (s *Server) Serve(l net.Listener) error {
	ports, _ := l.(*wrongport.Listener)
	err := s.http.Serve(listener{transport.Retrying(l, s.srv.Logger().With("transport", "http")), s, ports})
	if errors.Is(err, http.ErrServerClosed) || errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

// Close lets the requests in progress finish for a moment, and then aborts
// them. Call it once the broker has closed its sessions: that is what ends long
// polls and event streams, and requeues what pollers hold without counting a failure.
func (s *Server) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), drainTime)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		_ = s.http.Close()
	}
	s.stop()
	s.background.Wait()
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	endHeaders(r)
	control := http.NewResponseController(w)
	if r.ContentLength != 0 {
		body := s.newBodyReader(r, control)
		defer body.Close()
		r = r.WithContext(r.Context()) // a copy, since net/http must find its own Body afterwards
		r.Body = body
	}
	w = &deadlineWriter{ResponseWriter: w, control: control}
	setSecurityHeaders(w.Header())
	if jolokia.Handles(r) {
		s.serveJolokia(w, r)
		return
	}
	if err := cmp.Or(guard(s.srv.Config(), r), checkPath(r)); err != nil {
		web.WriteProblem(w, err)
		return
	}
	s.mux.ServeHTTP(w, r)
}

func (s *Server) sweepUntil(ctx context.Context) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			s.sweep(now)
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) sweep(now time.Time) {
	s.deliveries.sweep(now)
	s.replyQueues.sweep(now)
}
