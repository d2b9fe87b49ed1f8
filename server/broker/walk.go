package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/selector"
)

// A walk takes DEL or MOVE through some queues in bounded steps, while the
// broker goes on. It keeps to the order of arrival, so that moved groups stay in
// order, and leaves out what arrives after it began.
type walk struct {
	conn     *Conn
	queues   []*queue
	pick     pick
	selector *selector.Selector
	horizon  uint64

	count  int // of the messages that it has deleted or moved
	cursor uint64
	picked []ref // what is left of the first queue's, with a pick

	// visit deals with an entry that matches, and reports whether to go on.
	visit func(*queue, *entry) bool
	// stepped follows each run of visits.
	stepped func(*queue)
	done    func() *protocol.Error
}

// newWalk checks what DEL and MOVE have in common.
func (b *Broker) newWalk(c *Conn, r *protocol.Request, ds []protocol.Destination) (*walk, *protocol.Error) {
	w := &walk{conn: c, pick: b.pickOf(r), horizon: b.ids.next}
	for _, d := range ds {
		if d.Kind == protocol.Topic {
			return nil, keepsNothing(d)
		}
		if q := b.lookUp(d); q != nil {
			w.queues = append(w.queues, q)
		}
	}
	var err *protocol.Error
	w.selector, err = b.compile(r.Selector)
	return w, err
}

func keepsNothing(topic protocol.Destination) *protocol.Error {
	return protocol.Errorf(protocol.BadDestination, "%s is a topic, which keeps no messages; subscription://NAME is a durable subscription's backlog", topic)
}

func (w *walk) takesAll() bool { return w.pick == (pick{}) && w.selector == nil }

func (b *Broker) step(w *walk) *protocol.Error {
	for len(w.queues) > 0 {
		q := w.queues[0]
		refs, exhausted := w.gather(q)
		if exhausted {
			w.queues, w.cursor, w.picked = w.queues[1:], 0, nil
		}
		if w.selector != nil && len(refs) > 0 {
			b.stepWhenJudged(w, q, refs)
			return nil
		}
		if w.apply(q, refs); !exhausted && len(w.queues) > 0 {
			b.await(w.conn, false, func(Env) error { return nil }, func() *protocol.Error { return b.step(w) })
			return nil
		}
	}
	w.conn.ask.need = b.journal.barrier()
	return w.done()
}

func (b *Broker) stepWhenJudged(w *walk, q *queue, refs []ref) {
	j := b.newJudging(q, refs, w.selector)
	b.await(w.conn, !w.selector.Cheap(), j.run, func() *protocol.Error {
		var matches []ref
		for i, r := range refs {
			if failure := j.failures[i]; failure != nil {
				w.apply(q, matches)
				w.conn.ask.need = b.journal.barrier()
				return protocol.Errorf(failure.Code, "%s stopped after %d messages, at %s", w.conn.ask.command, w.count, failure.Text)
			}
			if j.matched[i] {
				matches = append(matches, r)
			}
		}
		w.apply(q, matches)
		return b.step(w)
	})
}

func (w *walk) apply(q *queue, refs []ref) {
	for _, r := range refs {
		if e := q.find(r); e != nil && !q.retired && !w.visit(q, e) {
			w.queues = nil
			break
		}
	}
	if w.stepped != nil {
		w.stepped(q)
	}
}

// gather returns the next entries of q, and whether they are its last.
func (w *walk) gather(q *queue) (refs []ref, exhausted bool) {
	if w.pick != (pick{}) && w.cursor == 0 {
		w.picked = slices.SortedFunc(slices.Values(q.picked(w.pick)), byArrival)
	}
	var batch batchLimit
	for {
		e := w.next(q)
		if e == nil || e.id >= w.horizon {
			return refs, true
		}
		if len(refs) == entriesPerStep || w.selector != nil && !batch.takes(e) {
			return refs, false
		}
		refs, w.cursor = append(refs, e.ref()), e.id
	}
}

func (w *walk) next(q *queue) (oldest *entry) {
	if w.pick != (pick{}) {
		for ; len(w.picked) > 0; w.picked = w.picked[1:] {
			if e := q.find(w.picked[0]); e != nil && e.id > w.cursor {
				return e
			}
		}
		return nil
	}
	for priority := range q.lanes {
		if l := &q.lanes[priority]; len(l.chunks) > 0 {
			if e := l.after(w.cursor); e != nil && (oldest == nil || e.id < oldest.id) {
				oldest = e
			}
		}
	}
	return oldest
}
