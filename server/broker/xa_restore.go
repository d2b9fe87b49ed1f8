package broker

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/internal/record"
)

var errSelectorLimit = protocol.Errorf(protocol.TooLarge, "the subscription's selector reached a limit on this message")

// storedBranches makes each prepared branch as it was before the broker last stopped.
type storedBranches struct {
	byID         map[string]*branch
	parts        []preparedPart         // those that add entries, in order of the entries' ids
	acknowledged map[*branch][]uint64   // entry ids
	found        map[uint64]queuedEntry // has a key for each of those ids
	unselectable map[uint64]bool
}

type preparedPart struct {
	firstID, endID uint64
	branch         *branch
}

func newStoredBranches() storedBranches {
	return storedBranches{
		byID: map[string]*branch{}, acknowledged: map[*branch][]uint64{}, found: map[uint64]queuedEntry{}, unselectable: map[uint64]bool{},
	}
}

func (s *storedBranches) restore(id, value string) (err error) {
	br := &branch{}
	br.Branch, err = record.DecodeBranch(value)
	if err != nil {
		return err
	}
	br.id, err = strconv.ParseUint(id, 10, 64)
	if br.Heuristic == 0 {
		br.commit = newLargeCommit(nil, &transaction{id: br.XID, ended: true, branch: br})
		br.commit.id, br.commit.opened = br.id, true
	}
	s.byID[id] = br
	return err
}

// claimParts follows the last value. It takes the prepared branches' records away from the commits that a start undoes.
func (s *storedBranches) claimParts(b *Broker, commits *interruptedCommits) {
	for name, part := range commits.parts {
		id, number, _ := strings.Cut(name, "/")
		if br := s.byID[id]; br != nil && br.commit != nil {
			n, _ := strconv.Atoi(number)
			br.commit.parts = max(br.commit.parts, n+1)
			if part.EndID > part.FirstID {
				s.parts = append(s.parts, preparedPart{part.FirstID, part.EndID, br})
			}
		}
	}
	slices.SortFunc(s.parts, func(x, y preparedPart) int { return cmp.Compare(x.endID, y.endID) })
	for _, br := range slices.SortedFunc(maps.Values(s.byID), func(x, y *branch) int { return cmp.Compare(x.id, y.id) }) {
		b.branches.addRecorded(br)
		if br.commit == nil {
			continue
		}
		delete(commits.open, strconv.FormatUint(br.id, 10))
		for n := range br.commit.parts {
			name := strings.TrimPrefix(record.CommitPartKey(br.id, n), record.KeyCommitPart)
			s.restorePart(b, br, commits.parts[name])
			delete(commits.parts, name)
		}
	}
}

func (s *storedBranches) restorePart(b *Broker, br *branch, part record.CommitPart) {
	br.commit.addedKeys = append(br.commit.addedKeys, part.DuplicateKeys...)
	for _, key := range part.DuplicateKeys {
		b.branches.duplicateKeys.Set(key, br)
	}
	s.acknowledged[br] = append(s.acknowledged[br], part.Acknowledged...)
	for _, id := range part.Acknowledged {
		s.found[id] = queuedEntry{}
	}
	for _, id := range part.Unselectable {
		s.unselectable[id] = true
	}
}

// sender returns the prepared branch that has added an entry, or nil.
func (s *storedBranches) sender(id uint64) *branch {
	i, _ := slices.BinarySearchFunc(s.parts, id+1, func(p preparedPart, end uint64) int { return cmp.Compare(p.endID, end) })
	if i < len(s.parts) && s.parts[i].firstID <= id {
		return s.parts[i].branch
	}
	return nil
}

// noteEntry follows the restoring of an entry. It hides an entry that a prepared branch has added.
func (s *storedBranches) noteEntry(q *queue, e *backlog.Entry) {
	if _, acknowledged := s.found[e.ID]; acknowledged {
		s.found[e.ID] = queuedEntry{q, e.Ref()}
	}
	if s.sender(e.ID) != nil {
		q.messages.SetState(e, backlog.Uncommitted)
	}
}

// addUncommitted gives an entry that noteEntry has hidden back to its branch.
func (s *storedBranches) addUncommitted(q *queue, e *backlog.Entry, due int64) {
	br := s.sender(e.ID)
	var failure *protocol.Error
	if s.unselectable[e.ID] {
		failure = errSelectorLimit
	}
	br.commit.share(q).add(uncommittedEntry{e.Ref(), due}, failure)
	br.holdQueue(q)
}

// sortUncommitted follows the last addUncommitted, which is given each queue's entries in order of priority.
func (l *loader) sortUncommitted() {
	for br := range l.branches.inDoubt.All {
		for _, s := range br.commit.shares {
			slices.SortFunc(s.added, func(x, y uncommittedEntry) int { return backlog.ByArrival(x.Ref, y.Ref) })
		}
	}
}

// restoreAcknowledged puts the messages that prepared branches have acknowledged back in flight.
func (l *loader) restoreAcknowledged() {
	for br := range l.branches.inDoubt.All {
		tx := br.commit.transaction
		for _, id := range l.prepared.acknowledged[br] {
			in := l.prepared.found[id]
			if in.queue == nil {
				continue
			}
			// A dead letter's placeholder is listed too, and goes with the dead letter.
			if e := in.queue.messages.Find(in.entry); e.State().Waiting() {
				e.Deliveries = max(e.Deliveries, 1)
				d := l.restoreDelivery(in, l.ids.Take())
				d.transaction, tx.acked = tx, append(tx.acked, d)
				br.holdQueue(in.queue)
			}
		}
	}
}
