package store

import (
	"cmp"
	"slices"
)

// Entry is a live entry, without its body.
type Entry struct {
	ID    uint64
	Queue uint32
	Size  int // of the body
	Meta  []byte
	State []byte
}

// Entries visits each live entry once, in no set order, and stops at the first
// error. The slices are valid during the call. It reads no bodies where there
// are summaries. It first waits for what is appended to be synced; what is
// appended meanwhile may or may not be seen.
func (j *Journal) Entries(visit func(Entry) error) error {
	var states []byte
	return j.eachLive(&j.catalog.entries, j.options.Progress, func(x ref, r *record) error {
		e := Entry{ID: x.id, Queue: x.queue, Size: r.bodyBytes, Meta: r.meta}
		if x.bits&hasState != 0 {
			j.mu.Lock()
			states = j.catalog.appendState(states[:0], x.id, x.slot)
			j.mu.Unlock()
			e.State = states
		}
		return visit(e)
	})
}

// Values visits each key once, on the same terms as [Journal.Entries].
func (j *Journal) Values(visit func(key, value string) error) error {
	return j.eachLive(&j.catalog.values, noProgress, func(_ ref, r *record) error {
		if r.isPosition() {
			return nil
		}
		return visit(string(r.key), string(r.value))
	})
}

// eachLive pairs the slots of an index with their records, a segment at a time.
func (j *Journal) eachLive(x *index, progress func(int64, int64), visit func(ref, *record) error) error {
	// Pause compaction, which could move a slot that has not been visited yet past the end of the walk.
	j.maintenance.paused.Lock()
	defer j.maintenance.paused.Unlock()
	j.mu.Lock()
	err := j.awaitDurable()
	segments := slices.Clone(j.segments)
	end := j.durable
	j.mu.Unlock()
	if err != nil {
		return err
	}
	w := liveWalk{j: j, reader: j.Reader()}
	for i, s := range segments {
		to := end
		if i+1 < len(segments) {
			to = segments[i+1].startPlace()
		}
		w.refs = j.collect(w.refs[:0], x, s.startPlace(), to)
		if err := w.segment(s, visit); err != nil {
			return err
		}
		progress(to-segments[0].startPlace(), end-segments[0].startPlace())
	}
	return nil
}

// awaitDurable waits until all that is appended is synced. The caller holds the lock.
func (j *Journal) awaitDurable() error {
	j.hurry()
	for end := j.end; j.err == nil && !j.closed && j.durable < end; {
		j.changed.Wait()
	}
	if j.err == nil && j.closed {
		return ErrClosed
	}
	return j.err
}

// collect returns the slots with places in [from, to), by place and then by id.
// It holds the lock only for moments.
func (j *Journal) collect(refs []ref, x *index, from, to int64) []ref {
	var found []ref // refs may be long, so it grows outside the lock
	for cursor, more := uint64(0), true; more; {
		j.mu.Lock()
		found, cursor, more = x.collect(found[:0], from, to, cursor)
		j.mu.Unlock()
		refs = append(refs, found...)
	}
	slices.SortFunc(refs, byPlace)
	return refs
}

func byPlace(a, b ref) int {
	if a.place != b.place {
		return cmp.Compare(a.place, b.place)
	}
	return cmp.Compare(a.id, b.id)
}

type liveWalk struct {
	j       *Journal
	reader  *Reader
	refs    []ref
	summary summary
}

// segment visits w.refs, from the summary if there is one and from the records themselves if not.
func (w *liveWalk) segment(s *segment, visit func(ref, *record) error) (err error) {
	refs := w.refs
	if len(refs) > 0 && s.summaryBytes > 0 && w.summary.load(w.j.dir, s) {
		w.summary.records(func(offset int64, r *record) {
			for ; err == nil && len(refs) > 0 && refs[0].place == s.base+offset; refs = refs[1:] {
				err = visit(refs[0], r)
			}
		})
	}
	var r record
	for i := 0; err == nil && i < len(refs); i++ {
		if i == 0 || refs[i].place != refs[i-1].place {
			w.j.mu.Lock()
			_, err = w.reader.unlockAndLoad(refs[i].slot, &r)
		}
		if err == nil {
			err = visit(refs[i], &r)
		}
	}
	return err
}
