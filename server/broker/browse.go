package broker

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/selector"
)

const (
	defaultBrowseLimit = 100
	// maxPageBytes ends a page early, and the page's next leads on. A page has at least one message.
	maxPageBytes = 8 << 20
)

// A page is a BROWSE under way.
type page struct {
	request  *request
	queue    *queue
	filter   backlog.Filter
	selector *selector.Selector
	rule     *rule
	limit    int
	horizon  uint64

	cursor   backlog.Ref // the last entry looked at
	last     backlog.Ref // the last entry listed
	messages []protocol.Message
	bytes    int
	more     bool
	failure  *protocol.Reply
}

// browse runs BROWSE.
func (b *Broker) browse(req *request, r *protocol.Request, rule *rule) *protocol.Error {
	ds, err := dest.ParseNames(nil, r.Destination, &b.config.Limits.Limits)
	switch {
	case err != nil:
		return err
	case len(ds) > 1:
		return protocol.Errorf(protocol.BadDestination, "BROWSE takes one queue, not a composite")
	case dest.IsTopic(ds[0]):
		return keepsNothing(ds[0])
	}
	if err := b.checkRight(req.conn, auth.Receive, ds[0]); err != nil {
		return err
	}
	p := &page{
		request: req, queue: b.findQueue(ds[0]), filter: b.newFilter(r.Key, r.MessageID, r.Classic), rule: rule,
		limit: cmp.Or(r.Limit, defaultBrowseLimit), horizon: b.ids.Next(), cursor: backlog.Start,
	}
	p.selector, err = compileSelector(r.Selector, &b.config.Limits)
	if err != nil {
		return err
	}
	if p.queue == nil {
		p.queue = &queue{broker: b}
	}
	if r.After != "" {
		p.cursor, err = b.parseAfter(p.queue, r.After)
		if err != nil {
			return err
		}
	}
	return p.fill()
}

// formatNext writes a page's next. That is a position in the queue, which stays valid when its message has gone.
func formatNext(ref backlog.Ref) string {
	return string(ids.Append([]byte{'0' + ref.Priority, '.'}, ref.ID))
}

// parseAfter reads a page's next, or the id of a message in the queue.
func (b *Broker) parseAfter(q *queue, after string) (backlog.Ref, *protocol.Error) {
	if priority, number, _ := strings.Cut(after, "."); len(priority) == 1 && priority[0]-'0' < backlog.Priorities {
		if id, ok := ids.Parse(number); ok && !ids.IsForeign(id) {
			return backlog.Ref{ID: id, Priority: priority[0] - '0'}, nil
		}
	}
	if refs := q.messages.Matching(backlog.Filter{Message: b.ids.MessageNumber(after)}); len(refs) > 0 {
		return refs[len(refs)-1], nil
	}
	return backlog.Ref{}, protocol.Errorf(protocol.NotFound, "after is %q, which is not in the queue; a page's next works whatever has been consumed", after)
}

func (p *page) finished() bool { return p.more || p.failure != nil }

// fill has jobs look at the next entries, until one has seen one more message than fits.
func (p *page) fill() *protocol.Error {
	req := p.request
	var refs []backlog.Ref
	var states []protocol.State
	if !p.finished() {
		refs, states = p.nextEntries()
	}
	switch {
	case len(refs) > 0:
		job := p.queue.newEvaluation(refs, p.selector)
		req.await(weightOf(p.rule, p.selector), func(env Env) error {
			err := job.run(env)
			for i := 0; i < len(refs) && err == nil && !p.finished(); i++ {
				if result := job.results[i]; result.failure != nil {
					p.failure = &protocol.Reply{Err: result.failure}
				} else if result.matched || p.selector == nil && job.views[i].unreadable != nil {
					p.add(env, &job.views[i], refs[i], states[i], job.broker)
				}
			}
			return err
		}, p.fill)
	case p.failure != nil:
		req.refuseWith(p.failure)
	default:
		reply := &protocol.Reply{Messages: p.messages}
		if p.more {
			reply.Next = formatNext(p.last)
		}
		req.awaitAllRecords()
		req.reply(reply, p.bytes)
	}
	return nil
}

// nextEntries moves the cursor past as many entries as one job takes, and returns those that BROWSE lists.
func (p *page) nextEntries() (refs []backlog.Ref, states []protocol.State) {
	var size jobSize
	var filtered []backlog.Ref
	if !p.filter.IsZero() {
		filtered = p.queue.messages.Matching(p.filter)
	}
	for now := p.queue.broker.wall.Now(); p.selector != nil || len(refs) <= p.limit-len(p.messages); {
		e := p.afterCursor(filtered)
		if e == nil {
			break
		}
		if e.State().Visible() && (e.State() == backlog.InFlight || !e.Expired(now)) {
			if size.full() {
				break
			}
			size.add(e)
			refs, states = append(refs, e.Ref()), append(states, listedState(e.State()))
		}
		p.cursor = e.Ref()
	}
	return refs, states
}

func listedState(s backlog.State) protocol.State {
	switch s {
	case backlog.Delayed:
		return protocol.StateDelayed
	case backlog.InFlight:
		return protocol.StateInFlight
	}
	return protocol.StateReady
}

// afterCursor returns the next entry in delivery order, or nil.
func (p *page) afterCursor(filtered []backlog.Ref) *backlog.Entry {
	if p.filter.IsZero() {
		return p.queue.messages.After(p.cursor, p.horizon)
	}
	next := backlog.Ref{ID: p.cursor.ID + 1, Priority: p.cursor.Priority}
	if i, _ := slices.BinarySearchFunc(filtered, next, backlog.ByDelivery); i < len(filtered) {
		return p.queue.messages.Find(filtered[i])
	}
	return nil
}

// add lists a message. It runs in the job.
func (p *page) add(env Env, view *messageView, ref backlog.Ref, state protocol.State, broker string) {
	if len(p.messages) == p.limit || len(p.messages) > 0 && p.bytes+len(view.content) > maxPageBytes {
		p.more = true
		return
	}
	var m protocol.Message
	view.showWithID(&m, broker)
	m.State = state
	if state == protocol.StateInFlight {
		m.DeliveryCount = max(m.DeliveryCount-1, 1) // the count of the delivery under way
	}
	if p.rule != nil {
		if err := env.Apply(p.rule.compiled, &m, p.rule.params); err != nil {
			p.failure = &protocol.Reply{Err: err, Message: protocol.Message{MessageID: m.MessageID}}
			return
		}
	}
	p.messages, p.last = append(p.messages, m), ref
	p.bytes += max(len(view.content), len(m.Body)) + outputBytes
}
