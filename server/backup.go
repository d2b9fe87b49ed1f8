package server

import (
	"context"
	"io"
	"strconv"
	"sync"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/store"
)

const backupPageBytes = 512 << 10

// backup is the snapshot that a session is reading. It ends with its last page, or with the session.
type backup struct {
	mu       sync.Mutex
	snapshot *store.Snapshot
	offset   int64
	unwatch  func() bool
}

func (e *env) Backup(after string) (*protocol.Reply, *protocol.Error) {
	b := &e.session.backup
	b.mu.Lock()
	defer b.mu.Unlock()
	if after == "" {
		if err := b.begin(e.session.ctx, e.session.server.journal); err != nil {
			return nil, protocol.Errorf(protocol.StoreFailed, "the backup cannot begin: %v", err)
		}
	} else if b.snapshot == nil || after != b.next() {
		return nil, protocol.Errorf(protocol.NotFound, "after is %.40q, which is not the next of a backup on this connection; a backup ends with its connection", after)
	}
	size := b.snapshot.Size()
	page := make([]byte, min(size-b.offset, backupPageBytes))
	if _, err := io.ReadFull(b.snapshot, page); err != nil {
		b.end()
		return nil, protocol.Errorf(protocol.StoreFailed, "the backup cannot go on: %v", err)
	}
	reply := &protocol.Reply{HasMessage: true, Count: protocol.Some(int(size))}
	reply.Body, reply.BodyKind = string(page), protocol.BodyBytes
	b.offset += int64(len(page))
	if b.offset < size {
		reply.Next = b.next()
	} else {
		b.end()
	}
	return reply, nil
}

func (b *backup) next() string { return strconv.FormatInt(b.offset, 10) }

func (b *backup) begin(session context.Context, journal *store.Journal) (err error) {
	b.end()
	b.snapshot, err = journal.Snapshot()
	if err != nil {
		return err
	}
	b.unwatch = context.AfterFunc(session, func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.end()
	})
	return nil
}

func (b *backup) end() {
	if b.snapshot != nil {
		b.unwatch()
		b.snapshot.Close()
		b.snapshot, b.offset = nil, 0
	}
}
