// Package server drives the broker: it owns the lock, the clock, the journal and
// the workers, and gives every transport one Session API.
//
// It is not a public API. Package servertest runs a whole server in a Go test.
package server

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/budget"
	"github.com/wompmq/womp/server/internal/foreign"
	"github.com/wompmq/womp/server/rules"
	"github.com/wompmq/womp/store"
	"github.com/wompmq/womp/store/vfs"
)

// drainTime is how long a stopping server waits for clients to read their last replies.
const drainTime = 3 * time.Second

// Options is what a server is made from.
type Options struct {
	Config   *config.Config
	Logger   *slog.Logger
	Progress func(doneBytes, totalBytes int64) // of recovery; may be nil
	FS       vfs.FS                            // nil for the real one
	Clock    func() time.Time                  // the time of day; nil for the real one. Timeouts never follow it
}

// Observer is told how long things take. Either function may be nil.
type Observer struct {
	Sync, Rule func(time.Duration)
}

// Server is a running broker without its listeners.
type Server struct {
	logger   *slog.Logger
	config   atomic.Pointer[config.Config]
	observer atomic.Pointer[Observer]
	notReady atomic.Pointer[protocol.Error]
	rules    *rules.Directory
	journal  *store.Journal
	scratch  *store.Journal
	fs       vfs.FS  // nil for the real one
	cluster  Cluster // nil on a single node
	started  time.Time
	clock    func() time.Time
	workers  workers
	budget   *budget.Budget

	foreignLog *foreign.Log

	failed   chan struct{}
	failure  error
	failOnce sync.Once

	reloading     sync.Mutex // held for the whole of a reload
	reconfiguring sync.Mutex // held to switch the settings, and to replace the broker

	mu      sync.Mutex
	term    Term           // while the server leads a cluster
	broker  *broker.Broker // nil before recovery and after Close
	timer   *time.Timer
	timerAt int64
	drained chan struct{} // closed when a stopping server has no connections or postponed work left

	observeLock func(time.Duration)
}

func newServer(o Options) *Server {
	s := &Server{fs: o.FS, logger: o.Logger, rules: rules.Open(o.Config.Rules), started: time.Now(), clock: o.Clock, failed: make(chan struct{})}
	s.config.Store(o.Config)
	s.observer.Store(&Observer{})
	s.foreignLog = foreign.NewLog(o.Logger)
	s.warnOfLiteralNames(o.Config)
	s.workers.init()
	s.budget = budget.New(o.Config.Limits.TransitBytes())
	s.timer = time.AfterFunc(time.Hour, s.tick)
	return s
}

// New recovers the data directory, and returns a server that is ready for sessions.
func New(o Options) (*Server, error) {
	s := newServer(o)
	committed := make(chan struct{}, 1)
	if err := s.openJournals(o, committed); err != nil {
		s.timer.Stop()
		return nil, err
	}
	if err := s.load(); err != nil {
		return nil, errors.Join(err, s.closeJournals())
	}
	// Message ids may be used only once the record that reserves them is on disk.
	for s.journal.Committed() == 0 {
		select {
		case <-committed:
		case <-s.failed:
			return nil, s.Close()
		}
	}
	return s, nil
}

func (s *Server) openJournals(o Options, committed chan<- struct{}) (err error) {
	s.journal, err = store.Open(o.Config.Data, store.Options{
		FS: o.FS, Logger: o.Logger, Progress: o.Progress, OnFailure: s.Fail,
		OnCommit: func(uint64) {
			s.Advance()
			select {
			case committed <- struct{}{}:
			default:
			}
		},
		OnSync: s.Synced,
	})
	if err != nil {
		return err
	}
	s.scratch, err = s.openScratch(s.journal)
	if err != nil {
		return errors.Join(err, s.journal.Close())
	}
	return nil
}

// openScratch opens the scratch log, which shares its disk with the journal.
func (s *Server) openScratch(journal *store.Journal) (*store.Journal, error) {
	return store.Open(filepath.Join(s.Config().Data, "scratch"), store.Options{
		FS: s.fs, Logger: s.logger, Scratch: true, OnFailure: s.Fail,
		OnCommit: func(uint64) {
			journal.Remeasure()
			s.Advance()
		},
	})
}

func (s *Server) load() error {
	b, err := s.loadBroker(s.journal, s.journal, s.scratch)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.broker = b
	s.openSchedulerSessions()
	s.mu.Unlock()
	s.tick()
	return nil
}

func (s *Server) loadBroker(state broker.State, log, scratch broker.Log) (*broker.Broker, error) {
	cfg := s.Config()
	options := broker.Options{Config: cfg, Users: auth.NewUsers(cfg.Users), Log: log, Scratch: scratch, Cluster: s.cluster, Logger: s.logger}
	options.ForeignLog = s.foreignLog
	if _, err := rand.Read(options.Seed[:]); err != nil {
		return nil, err
	}
	b, err := broker.Load(state, options, s.timeAt(time.Now()))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", cfg.Data, err)
	}
	return b, nil
}

// Advance lets the broker act on the batches that its log has committed.
func (s *Server) Advance() { s.step(func(*broker.Broker) {}) }

// Synced tells the Observer how long a sync took.
func (s *Server) Synced(d time.Duration) {
	if observe := s.observer.Load().Sync; observe != nil {
		observe(d)
	}
}

// Fail stops a server whose store cannot be trusted. It confirms nothing more.
func (s *Server) Fail(err error) {
	s.failOnce.Do(func() {
		s.logger.Error("the store has failed; stopping", "cause", err)
		why := protocol.Errorf(protocol.StoreFailed, "the server's store has failed, and the outcome of this request is unknown")
		s.notReady.Store(why)
		s.failure = err
		s.step(func(b *broker.Broker) { b.Fail(why) })
		close(s.failed)
	})
}

// Failed is closed when the store has failed. Close then returns the cause.
func (s *Server) Failed() <-chan struct{} { return s.failed }

// Close sends every session its pending replies, ends the sessions, and closes the journal.
func (s *Server) Close() error {
	s.notReady.CompareAndSwap(nil, protocol.Errorf(protocol.ShuttingDown, "the server is stopping"))
	if !s.stopBroker((*broker.Broker).Shutdown, drainTime) {
		return nil
	}
	err := s.closeJournals()
	select {
	case <-s.failed:
		return s.failure
	default:
		return err
	}
}

// stopBroker stops the broker, and waits for its connections and jobs to end. It
// reports false if there is no broker.
func (s *Server) stopBroker(stop func(*broker.Broker), timeout time.Duration) bool {
	drained := make(chan struct{})
	running := s.step(func(b *broker.Broker) {
		s.drained = drained
		stop(b)
	})
	if !running {
		return false
	}
	select {
	case <-drained:
	case <-time.After(timeout):
		s.step((*broker.Broker).CloseAll)
	}
	s.mu.Lock()
	s.closeSchedulerSessions()
	s.broker = nil
	s.mu.Unlock()
	s.workers.running.Wait()
	return true
}

func (s *Server) closeJournals() error {
	s.timer.Stop()
	if s.cluster != nil {
		return s.closeScratch() // the journal is the cluster's
	}
	return errors.Join(s.scratch.Close(), s.journal.Close())
}

// Reload puts new settings in force. Addresses and directories stay as they are.
func (s *Server) Reload(cfg *config.Config) error {
	settings, err := broker.NewSettings(cfg, auth.NewUsers(cfg.Users))
	if err != nil {
		return err
	}
	s.warnOfLiteralNames(cfg)
	s.reloading.Lock()
	defer s.reloading.Unlock()
	switched, done := make(chan struct{}), make(chan struct{})
	s.reconfiguring.Lock()
	running := s.step(func(b *broker.Broker) {
		b.Reload(settings, func() {
			s.config.Store(cfg)
			s.budget.SetLimit(cfg.Limits.TransitBytes())
			close(switched)
		}, func() { close(done) })
	})
	if !running {
		s.reconfiguring.Unlock()
		return nil
	}
	<-switched
	s.reconfiguring.Unlock() // the rest may wait for the log, and a deposed leader must be able to end that
	<-done
	return nil
}

// Config returns the settings in force.
func (s *Server) Config() *config.Config { return s.config.Load() }

// Budget returns the memory budget that all of the server's listeners share.
func (s *Server) Budget() *budget.Budget { return s.budget }

// Logger returns the server's log.
func (s *Server) Logger() *slog.Logger { return s.logger }

// Rules returns the rules directory.
func (s *Server) Rules() *rules.Directory { return s.rules }

// Ready returns why the server takes no requests, or nil while it does.
func (s *Server) Ready() *protocol.Error { return s.ReadyOn("womp") }

// Observe replaces the server's Observer.
func (s *Server) Observe(o Observer) { s.observer.Store(&o) }

// ObserveLock has observe told how long each step held the broker's lock. It is called with the lock held.
func (s *Server) ObserveLock(observe func(time.Duration)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.observeLock = observe
}
