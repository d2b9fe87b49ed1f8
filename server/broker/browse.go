package broker

import (
	"cmp"
	"math"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/internal/budget"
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
	p.selector, err = b.compileSelector(r)
	if err != nil {
		return err
	}
	if p.queue == nil {
		p.queue = &queue{broker: b}
	}
	return p.start(strings.Clone(r.After))
}

// formatNext writes a page's next. That is a position in the queue, which stays valid when its message has gone.
func formatNext(ref backlog.Ref) string {
	return string(ids.Append([]byte{'0' + ref.Priority, '.'}, ref.ID))
}

// parseNext is the inverse of formatNext.
func parseNext(next string) (ref backlog.Ref, ok bool) {
	priority, number, _ := strings.Cut(next, ".")
	id, ok := ids.Parse(number)
	if !ok || ids.IsForeign(id) || len(priority) != 1 || priority[0]-'0' >= backlog.Priorities {
		return ref, false
	}
	return backlog.Ref{ID: id, Priority: priority[0] - '0'}, true
}

// start fills the page from a page's next, from the id of a message in the queue, or with neither from the start.
func (p *page) start(after string) *protocol.Error {
	if after == "" {
		return p.fill()
	}
	if ref, ok := parseNext(after); ok {
		p.cursor = ref
		return p.fill()
	}
	copies := &backlog.Search{Filter: backlog.Filter{Message: p.queue.broker.ids.MessageNumber(after)}}
	for {
		e, settled := p.queue.messages.FindAfter(copies, p.cursor, math.MaxUint64)
		switch {
		case !settled:
			p.request.awaitNextStep(func() *protocol.Error { return p.start(after) })
			return nil
		case e != nil:
			p.cursor = e.Ref()
		case p.cursor == backlog.Start:
			return protocol.Errorf(protocol.NotFound, "after is %q, which is not in the queue; a page's next works whatever has been consumed", after)
		default:
			return p.fill()
		}
	}
}

func (p *page) finished() bool { return p.more || p.failure != nil }

// fill has jobs look at the next entries, until one has seen one more message than fits.
func (p *page) fill() *protocol.Error {
	req := p.request
	req.conn.chargeReply(p.bytes)
	if !p.finished() && !p.queue.messages.IsEmpty() {
		s := p.queue.newSearch(p.filter, p.selector)
		defer s.release()
		switch run := p.nextRun(&s); {
		case len(run.refs) > 0 && p.bytes >= scarceBytes && req.conn.transit.account.DeliveriesScarce():
			p.more = true
		case len(run.refs) > 0:
			req.conn.chargeReply(p.bytes + p.smallBytes(run.refs))
			p.evaluate(run)
			return nil
		case run.behind != nil:
			req.awaitFiling(run.behind, p.fill)
			return nil
		case !run.last:
			req.awaitNextStep(p.fill)
			return nil
		}
	}
	defer req.conn.chargeReply(0)
	if p.failure != nil {
		req.refuseWith(p.failure)
		return nil
	}
	reply := &protocol.Reply{Messages: p.messages}
	if p.more {
		reply.Next = formatNext(p.last)
	}
	req.awaitAllRecords()
	req.reply(reply, p.bytes)
	return nil
}

// evaluate has a job list those entries of a run that match, and then goes on filling the page.
func (p *page) evaluate(run entryRun) {
	states := make([]protocol.State, len(run.refs))
	for i, ref := range run.refs {
		states[i] = listedState(p.queue.messages.Find(ref).State())
	}
	job := p.queue.newEvaluation(run.refs, p.selector)
	p.request.await(weightOf(p.rule, p.selector), func(env Env) error {
		err := job.run(env)
		for i := 0; i < len(run.refs) && err == nil && !p.finished(); i++ {
			if result := job.results[i]; result.failure != nil {
				p.failure = &protocol.Reply{Err: result.failure}
			} else if result.matched || p.selector == nil && job.views[i].unreadable != nil {
				err = p.add(env, &job.views[i], run.refs[i], states[i], job.broker)
			}
		}
		return err
	}, p.fill)
}

// nextRun moves the cursor past as many entries as one job takes, and returns those that BROWSE lists.
func (p *page) nextRun(s *search) (run entryRun) {
	b := p.queue.broker
	var size jobSize
	limit := b.entriesPerEvaluation()
	if p.selector == nil {
		limit = min(limit, p.limit-len(p.messages)+1)
	}
	for len(run.refs) < limit && !size.full() && size.bytes < p.request.conn.outboxLimit() && !b.meter.Exhausted() {
		b.meter.Charge(1)
		e, settled := p.queue.messages.FindAfter(&s.Search, p.cursor, p.horizon)
		if !settled {
			break
		}
		run.behind = s.indexBehind(e, p.horizon)
		if run.behind != nil || e == nil {
			run.last = run.behind == nil
			break
		}
		if e.State().Visible() && (e.State() == backlog.InFlight || !e.Expired(b.wall.Now())) {
			size.addEvaluated(e, p.selector)
			run.refs = append(run.refs, e.Ref())
		}
		p.cursor = e.Ref()
	}
	return run
}

// smallBytes returns the size of the entries that a job reads, or 0 if the job may have to wait for a large one.
func (p *page) smallBytes(refs []backlog.Ref) (bytes int) {
	for _, ref := range refs {
		size := int(p.queue.messages.Find(ref).Size)
		if size >= budget.LargeBytes {
			return 0
		}
		bytes += size
	}
	return bytes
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

// add lists a message. It runs in the job, and reads the body if the selector did not need it.
func (p *page) add(env Env, view *messageView, ref backlog.Ref, state protocol.State, broker string) error {
	if len(p.messages) == p.limit || len(p.messages) > 0 && p.bytes+int(view.size) > maxPageBytes {
		p.more = true
		return nil
	}
	if view.unreadable == nil {
		if found, err := view.fetch(env); !found {
			return err
		}
	}
	var m protocol.Message
	view.showWithID(&m, broker)
	m.State = state
	if p.rule != nil {
		if err := env.Apply(p.rule.compiled, &m, p.rule.params); err != nil {
			p.failure = &protocol.Reply{Err: err, Message: protocol.Message{MessageID: m.MessageID}}
			return nil
		}
	}
	p.messages, p.last = append(p.messages, m), ref
	p.bytes += max(len(view.content), len(m.Body)) + outputBytes
	return nil
}
