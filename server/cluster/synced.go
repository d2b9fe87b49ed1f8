package cluster

import (
	"sync"

	"github.com/wompmq/womp/store"
)

// syncedIndex knows the last entry that the journal has synced, without waiting for
// the journal. A journal on a full disk may itself be waiting for the log to shrink.
type syncedIndex struct {
	mu      sync.Mutex
	journal *store.Journal
	index   uint64
	waiting []appliedBatch // oldest first
}

// An appliedBatch is the journal's sequence of the batch that ends with the entry at index.
type appliedBatch struct{ sequence, index uint64 }

// reset starts over with a journal that has just been opened.
func (s *syncedIndex) reset(journal *store.Journal, index uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.journal, s.index, s.waiting = journal, index, nil
}

func (s *syncedIndex) add(sequence, index uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting = append(s.waiting, appliedBatch{sequence, index})
}

func (s *syncedIndex) load() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	for committed := s.journal.Committed(); len(s.waiting) > 0 && s.waiting[0].sequence <= committed; {
		s.index, s.waiting = s.waiting[0].index, s.waiting[1:]
	}
	return s.index
}
