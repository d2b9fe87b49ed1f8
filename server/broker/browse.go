package broker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/selector"
)

const (
	defaultBrowseLimit = 100
	// maxPageBytes ends a page early; its next leads on. A page has at least one message.
	maxPageBytes = 8 << 20
)

// A page is a BROWSE under way.
type page struct {
	conn     *Conn
	queue    *queue
	pick     pick
	selector *selector.Selector
	rule     *rule
	limit    int
	horizon  uint64

	cursor   ref // the last entry looked at
	last     ref // the last entry listed
	messages []protocol.Message
	bytes    int
	more     bool
	failure  *protocol.Reply
}

var browseStart = ref{0, priorities - 1}

func (b *Broker) browse(c *Conn, r *protocol.Request, rule *rule) *protocol.Error {
	ds, err := parseNames(nil, r.Destination, b.config)
	switch {
	case err != nil:
		return err
	case len(ds) > 1:
		return protocol.Errorf(protocol.BadDestination, "BROWSE takes one queue, not a composite")
	case isTopic(ds[0]):
		return keepsNothing(ds[0])
	}
	if err := b.mayUse(c, auth.Receive, ds[0]); err != nil {
		return err
	}
	p := &page{
		conn: c, queue: b.lookUp(ds[0]), pick: b.pickOf(r), rule: rule,
		limit: cmp.Or(r.Limit, defaultBrowseLimit), horizon: b.ids.next, cursor: browseStart,
	}
	if p.selector, err = b.compile(r.Selector); err != nil {
		return err
	}
	if p.queue == nil {
		p.queue = &queue{}
	}
	if r.After != "" {
		if p.cursor, err = b.resumeAfter(p.queue, r.After); err != nil {
			return err
		}
	}
	return b.fill(p)
}

// A page's next is a place in the queue, which stays good when its message has gone.
func formatNext(r ref) string { return string(appendNumber([]byte{'0' + r.priority, '.'}, r.id)) }

func (b *Broker) resumeAfter(q *queue, after string) (ref, *protocol.Error) {
	if priority, number, _ := strings.Cut(after, "."); len(priority) == 1 && priority[0]-'0' < priorities {
		if id, ok := parseNumber(number); ok && id < foreignID {
			return ref{id, priority[0] - '0'}, nil
		}
	}
	if refs := q.picked(pick{message: b.ids.messageNumber(after)}); len(refs) > 0 {
		return refs[len(refs)-1], nil
	}
	return ref{}, protocol.Errorf(protocol.NotFound, "after is %q, which is not in the queue; a page's next works whatever has been consumed", after)
}

// fill has a job look at the next entries, until it has seen one more than fit.
func (b *Broker) fill(p *page) *protocol.Error {
	c := p.conn
	var refs []ref
	var states []protocol.State
	if !p.more && p.failure == nil {
		refs, states = b.gatherPage(p)
	}
	switch {
	case len(refs) > 0:
		j := b.newJudging(p.queue, refs, p.selector)
		b.await(c, p.rule != nil || p.selector != nil && !p.selector.Cheap(), func(env Env) error {
			err := j.run(env)
			for i := 0; i < len(refs) && err == nil && !p.more && p.failure == nil; i++ {
				if failure := j.failures[i]; failure != nil {
					p.failure = &protocol.Reply{Err: failure}
				} else if j.matched[i] || p.selector == nil && j.subjects[i].unreadable != nil {
					p.add(env, &j.subjects[i], refs[i], states[i], j.prefix)
				}
			}
			return err
		}, func() *protocol.Error { return b.fill(p) })
	case p.failure != nil:
		b.refuseWith(c, p.failure)
	default:
		reply := &protocol.Reply{Messages: p.messages}
		if p.more {
			reply.Next = formatNext(p.last)
		}
		c.ask.need = b.journal.barrier()
		b.reply(c, reply, p.bytes)
	}
	return nil
}

func (b *Broker) gatherPage(p *page) (refs []ref, states []protocol.State) {
	var batch batchLimit
	var picked []ref
	if p.pick != (pick{}) {
		picked = p.queue.picked(p.pick)
	}
	for p.selector != nil || len(refs) <= p.limit-len(p.messages) {
		e := p.next(picked)
		if e == nil {
			break
		}
		if e.state.visible() && (e.state == inFlight || !e.expired(b.now.Wall)) {
			if !batch.takes(e) {
				break
			}
			refs, states = append(refs, e.ref()), append(states, e.state.shown())
		}
		p.cursor = e.ref()
	}
	return refs, states
}

func (s state) shown() protocol.State {
	switch s {
	case delayed:
		return protocol.StateDelayed
	case inFlight:
		return protocol.StateInFlight
	}
	return protocol.StateReady
}

// next returns the entry after the cursor, in delivery order.
func (p *page) next(picked []ref) *entry {
	if p.pick != (pick{}) {
		if i, _ := slices.BinarySearchFunc(picked, ref{p.cursor.id + 1, p.cursor.priority}, byDelivery); i < len(picked) {
			return p.queue.find(picked[i])
		}
		return nil
	}
	for priority, id := int(p.cursor.priority), p.cursor.id; priority >= 0; priority, id = priority-1, 0 {
		if e := p.queue.lanes[priority].after(id); e != nil && e.id < p.horizon {
			return e
		}
	}
	return nil
}

// add runs in the job.
func (p *page) add(env Env, l *likeness, r ref, state protocol.State, prefix string) {
	if len(p.messages) == p.limit || len(p.messages) > 0 && p.bytes+len(l.content) > maxPageBytes {
		p.more = true
		return
	}
	var m protocol.Message
	l.showWithID(&m, prefix)
	if m.State = state; state == protocol.StateInFlight {
		m.DeliveryCount = max(m.DeliveryCount-1, 1) // that of the delivery under way
	}
	if p.rule != nil {
		if err := env.Apply(p.rule.compiled, &m, p.rule.params); err != nil {
			p.failure = &protocol.Reply{Err: err, Message: protocol.Message{MessageID: m.MessageID}}
			return
		}
	}
	p.messages, p.last = append(p.messages, m), r
	p.bytes += max(len(l.content), len(m.Body)) + outputBytes
}
