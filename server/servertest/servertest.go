// Package servertest runs a whole WOMP server inside a Go test.
//
//	func TestOrders(t *testing.T) {
//		srv := servertest.Start(t, servertest.Options{})
//		c, err := client.Dial(t.Context(), srv.Addr(), nil)
//		…
//	}
package servertest

import (
	"log/slog"
	"path/filepath"
	"testing"

	"github.com/wompmq/womp/server"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/daemon"
)

// Options sets a server up. The zero value gives the defaults.
type Options struct {
	// Config is the text of a config.xml. Its plain addresses and its directories are ignored.
	Config string
	// Rules is the directory of the server's rules.
	Rules string
}

// Server listens on free loopback ports, and keeps its data in a temporary directory.
type Server struct {
	t      testing.TB
	config *config.Config
	daemon *daemon.Daemon
}

// Start starts a server, which stops when the test ends. It logs to the test's output.
func Start(t testing.TB, o Options) *Server {
	t.Helper()
	cfg := config.Default()
	if o.Config != "" {
		var err error
		cfg, err = config.Parse("config.xml", []byte(o.Config))
		if err != nil {
			t.Fatal(err)
		}
	}
	dir := t.TempDir()
	for _, address := range daemon.PlainAddresses(cfg) {
		*address = "127.0.0.1:0"
	}
	cfg.Data, cfg.Rules = filepath.Join(dir, "data"), o.Rules
	if o.Rules == "" {
		cfg.Rules = filepath.Join(dir, "rules")
	}
	s := &Server{t: t, config: cfg}
	s.start()
	t.Cleanup(s.stop)
	bound := *cfg
	for name, address := range daemon.PlainAddresses(&bound) {
		*address = s.daemon.Addr(name)
	}
	s.config = &bound
	return s
}

func (s *Server) start() {
	s.t.Helper()
	logger := slog.New(slog.NewTextHandler(s.t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	var err error
	s.daemon, err = daemon.Start(server.Options{Config: s.config, Logger: logger})
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s *Server) stop() {
	if s.daemon == nil {
		return
	}
	if err := s.daemon.Close(); err != nil {
		s.t.Errorf("stopping the server: %v", err)
	}
	s.daemon = nil
}

// Restart stops the server cleanly, and starts it again on the same data and ports.
func (s *Server) Restart() {
	s.t.Helper()
	s.stop()
	s.start()
}

// Addr is the address for WOMP, as HOST:PORT.
func (s *Server) Addr() string { return s.config.Listen }

// HTTPAddr is the address for HTTP, as HOST:PORT.
func (s *Server) HTTPAddr() string { return s.config.HTTP }

// STOMPAddr is the address for STOMP, as HOST:PORT.
func (s *Server) STOMPAddr() string { return s.config.STOMP }

// OpenWireAddr is the address for OpenWire, as HOST:PORT.
func (s *Server) OpenWireAddr() string { return s.config.OpenWire }
