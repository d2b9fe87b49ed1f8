package cluster

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/wompmq/womp/store/vfs"
)

// The ids of the only two snapshots there are.
const (
	snapshotCurrent  = "current"  // the journal, whenever it is asked for
	snapshotReceived = "received" // what a sink has just put in place
)

// snapshots is Raft's SnapshotStore. It stores nothing.
type snapshots struct{ *Node }

// List tells Raft where the journal is.
func (s snapshots) List() ([]*raft.SnapshotMeta, error) {
	if !s.joined.Load() {
		return nil, nil
	}
	return []*raft.SnapshotMeta{s.machine.applied.Load().meta(snapshotCurrent, 0)}, nil
}

// Open streams the journal's segments as they are now, while the broker goes on.
func (s snapshots) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	if id == snapshotReceived {
		return s.machine.applied.Load().meta(id, 0), io.NopCloser(strings.NewReader("")), nil
	}
	snapshot, err := s.machine.journal.Load().Snapshot()
	if err != nil {
		return nil, nil, err
	}
	p, err := parsePosition(snapshot.Position())
	if err != nil {
		return nil, nil, errors.Join(err, snapshot.Close())
	}
	return p.meta(id, snapshot.Size()), snapshot, nil
}

// Create begins to receive the leader's journal.
func (s snapshots) Create(_ raft.SnapshotVersion, index, term uint64, _ raft.Configuration, _ uint64, _ raft.Transport) (raft.SnapshotSink, error) {
	if s.isPast(index, term) {
		return nil, fmt.Errorf("this node is already past the snapshot at entry %d", index)
	}
	if journal := s.machine.journal.Load(); journal.Headroom() == 0 && journal.Unsynced() > 0 {
		// Closing a journal that waits for space would stop the node.
		s.snapshotTooLargeAt.Store(new(s.machine.index()))
		return nil, errors.New("this node's disk is full, so it cannot take the leader's journal")
	}
	s.logger.Info("receiving the leader's journal", "entry", index)
	reader, writer := io.Pipe()
	done := make(chan error, 1)
	go func() {
		err := s.rebase(index, func() error { return s.machine.replace(reader) })
		if vfs.IsFull(err) {
			s.snapshotTooLargeAt.Store(new(s.machine.index()))
		}
		if err != nil {
			s.logger.Warn("the leader's journal did not arrive whole", "cause", err)
		} else {
			s.logger.Info("this node has the leader's journal", "entry", index)
		}
		reader.CloseWithError(err)
		done <- err
	}()
	return &sink{writer, sync.OnceValue(func() error { return <-done })}, nil
}

// isPast reports whether this node has acknowledged entries beyond a snapshot. A snapshot that was delayed must
// not undo them.
func (s snapshots) isPast(index, term uint64) bool {
	if !s.joined.Load() {
		return false
	}
	var e raft.Log
	_, last := s.log.Bounds()
	return s.machine.index() > index || last > index && s.log.GetLog(index, &e) == nil && e.Term == term
}

// sink feeds a restore of the journal.
type sink struct {
	*io.PipeWriter
	result func() error
}

func (s *sink) ID() string { return snapshotReceived }

func (s *sink) Close() error { return errors.Join(s.PipeWriter.Close(), s.result()) }

func (s *sink) Cancel() error { return s.Close() }
