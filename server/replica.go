package server

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker"
	"github.com/wompmq/womp/store"
)

// A replica is a server in a cluster. While it leads, its broker is loaded from the replicated journal, as after a
// restart. Otherwise it has an empty broker, which holds the connections whose requests are refused with
// not-leader.

// Cluster is the part of package cluster that a replica uses.
type Cluster interface {
	broker.Cluster
	// NotLeader names the leader's address for an endpoint such as "womp" or "https", if it is known.
	NotLeader(endpoint string) *protocol.Error
}

// Term is one period of leadership. It serves as the log of the leader's broker.
type Term interface {
	broker.Log
	// Journal holds every batch that is committed, and no other.
	Journal() *store.Journal
	// Flush waits until all that is appended is committed, or returns ErrDeposed.
	Flush() error
	// Leased reports that no other node can be leading yet.
	Leased() bool
	// AwaitLease waits for Leased. It reports false once the term or ctx has ended.
	AwaitLease(ctx context.Context) bool
}

// ErrDeposed means that a Term has ended.
var ErrDeposed = errors.New("this node no longer leads the cluster")

// shortDrainTime replaces drainTime for a broker that has no confirmations left to send.
const shortDrainTime = 250 * time.Millisecond

var (
	// errStandingBy is a placeholder. ReadyOn replaces it with the cluster's error, which names the current
	// leader.
	errStandingBy   = protocol.Errorf(protocol.NotLeader, "this node is not the leader")
	errChangingRole = protocol.Errorf(protocol.NotLeader, "this node is changing its role")
)

// NewReplica returns a server that stands by. One goroutine at a time calls its
// Lead, StandBy and Close.
func NewReplica(o Options, cluster Cluster) (*Server, error) {
	s := newServer(o)
	s.cluster = cluster
	s.notReady.Store(errStandingBy)
	if err := s.installEmpty(); err != nil {
		s.timer.Stop()
		return nil, err
	}
	return s, nil
}

// Lead serves what the term's journal holds. After an error the server still stands by.
func (s *Server) Lead(term Term) error {
	s.reconfiguring.Lock()
	defer s.reconfiguring.Unlock()
	scratch, err := s.openScratch(term.Journal())
	if err != nil {
		return err
	}
	b, err := s.loadBroker(term.Journal(), term, scratch)
	if err == nil {
		// Message ids may be used only once the record that reserves them is committed.
		b.End(&broker.Effects{})
		err = term.Flush()
	}
	if err != nil {
		return errors.Join(err, scratch.Close())
	}
	s.stopBroker((*broker.Broker).Shutdown, shortDrainTime)
	s.journal, s.scratch = term.Journal(), scratch
	s.notReady.CompareAndSwap(errStandingBy, nil)
	s.install(b, term)
	return nil
}

// StandBy discards the leader's broker. Its clients get their pending replies or, if the node is deposed, are told
// that the outcome is unknown.
func (s *Server) StandBy(deposed bool) error {
	s.reconfiguring.Lock()
	defer s.reconfiguring.Unlock()
	s.notReady.CompareAndSwap(nil, errStandingBy)
	if deposed {
		s.stopBroker(func(b *broker.Broker) { b.Fail(errOutcomeUnknown) }, shortDrainTime)
	} else {
		s.stopBroker((*broker.Broker).Shutdown, drainTime)
	}
	return errors.Join(s.closeScratch(), s.installEmpty())
}

func (s *Server) installEmpty() error {
	b, err := s.loadBroker(emptyStore{}, emptyStore{}, emptyStore{})
	if err == nil {
		s.install(b, nil)
	}
	return err
}

// install puts b in service. The previous broker has been stopped, so no job is using a reader.
func (s *Server) install(b *broker.Broker, term Term) {
	s.workers.readers = sync.Pool{}
	s.mu.Lock()
	s.broker, s.term = b, term
	s.openSchedulerSessions()
	s.mu.Unlock()
	s.tick()
}

func (s *Server) closeScratch() error {
	scratch := s.scratch
	s.journal, s.scratch = nil, nil
	if scratch == nil {
		return nil
	}
	return scratch.Close()
}

// Clustered reports whether the server is a node of a cluster.
func (s *Server) Clustered() bool { return s.cluster != nil }

// ReadyOn is Ready for the clients of an endpoint such as "womp" or "https":
// a follower names the leader's address for that one.
func (s *Server) ReadyOn(endpoint string) *protocol.Error {
	why := s.notReady.Load()
	if why == errStandingBy {
		return s.cluster.NotLeader(endpoint)
	}
	return why
}

// emptyStore is the state and the log of a broker that stands by.
type emptyStore struct{}

func (emptyStore) Values(func(key, value string) error) error { return nil }
func (emptyStore) Entries(func(store.Entry) error) error      { return nil }
func (emptyStore) Append(*store.Batch, bool) uint64           { return 0 }
func (emptyStore) Hurry()                                     {}
func (emptyStore) Committed() uint64                          { return 0 }
func (emptyStore) Unsynced() int64                            { return 0 }
func (emptyStore) Room() int64                                { return 0 }
