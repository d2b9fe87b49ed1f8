package federation

import (
	"cmp"
	"strings"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/access"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/dest"
	"github.com/wompmq/womp/server/internal/linkwire"
)

const (
	ticketsPerFrame = 1024
	// maxSurplus is how many remote deliveries beyond its prefetch may wait for a consumer. GETs that gave up account for a few.
	maxSurplus = 10_000
)

// A RemoteQueue is the remote deliveries that one consumer here has from one queue on
// the home broker. Whatever happens to one of them here is reported to home, which
// still has the message and decides what that means.
type RemoteQueue struct {
	link         *Link
	subscription *remoteSubscription
	destination  protocol.Destination
	queue        Queue                     // that holds the messages
	deliveries   map[uint64]remoteDelivery // by entry id

	inLink, inSubscription, inFilled container.Node[RemoteQueue]
}

type remoteDelivery struct {
	ticket     string
	deliveries uint16 // before this one
}

// remoteState is the part of a target's link that holds remote deliveries and reports on them.
type remoteState struct {
	queues container.List[RemoteQueue]

	reports          []*linkwire.Control
	requiredSequence uint64 // before a report may be written

	gathering    *remoteAck // of this step
	awaitingSync container.FIFO[*remoteAck]
}

func (l *Link) receiveRemoteDelivery(r *protocol.Request, content string) *protocol.Error {
	ticket, s := strings.Clone(r.AckID), l.demand.byName.Get(r.Subscription)
	from, refusal := l.checkRemoteDelivery(s, r)
	if refusal != nil {
		l.addReport(refusal, ticket)
		return nil
	}
	host, q := l.links.host, l.remoteQueue(s, from)
	if limit := s.consumer.Prefetch + s.consumer.Gets + maxSurplus; len(q.deliveries) > limit && host.Stats(q.queue).Ready > int64(limit) {
		return protocol.Errorf(protocol.TooLarge, "the link sends far more than its consumer's prefetch")
	}
	id := host.AddRemote(q.queue, &r.Message, content)
	q.deliveries[id] = remoteDelivery{ticket, uint16(max(r.DeliveryCount, 1) - 1)}
	if s.consumer.Prefetch == 0 {
		l.markChanged(s)
	}
	return nil
}

// checkRemoteDelivery returns the queue that a message is from, or the Return that sends it straight back.
func (l *Link) checkRemoteDelivery(s *remoteSubscription, r *protocol.Request) (d protocol.Destination, refusal *linkwire.Control) {
	if s == nil || !s.isConsumer() || s.ended() {
		return d, &linkwire.Control{Verb: linkwire.Return, Flags: linkwire.Unseen}
	}
	limits := &l.links.config.Limits.Limits
	from, err := l.links.targets.Parse(r.Destination, limits)
	if r.Err == nil && (err != nil || !l.mayDeliver(s, from)) {
		return d, &linkwire.Control{Verb: linkwire.Return, Flags: linkwire.Unseen | linkwire.Unwanted}
	}
	if err := cmp.Or(r.Err, access.CheckSend(l.user, nil, r.ReplyTo, limits)); err != nil {
		return d, &linkwire.Control{Verb: linkwire.Return, Flags: linkwire.Failed, Delay: retryDelay, Reason: backlog.ShortenReason(err.Error())}
	}
	return from[0], nil
}

// mayDeliver reports whether a consumer may have the messages of a queue that its wildcard matches on the home broker.
func (l *Link) mayDeliver(s *remoteSubscription, from []protocol.Destination) bool {
	return len(from) == 1 && dest.MatchesAny(s.sources, from[0]) &&
		access.Check(l.user, auth.Send, from[0]) == nil &&
		access.CheckReceive(s.consumer.User, from[0], l.links.config.VirtualTopics) == nil
}

// remoteQueue finds or makes the queue for a message that has come.
func (l *Link) remoteQueue(s *remoteSubscription, d protocol.Destination) *RemoteQueue {
	q := s.byDestination.Get(d)
	if q == nil {
		// A wildcard may meet any number of queues in its time, so each new one looks at two old ones.
		for range min(2, s.queues.Len()) {
			oldest := s.queues.Front()
			s.queues.PushBack(&oldest.inSubscription, oldest)
			oldest.dropIfEmpty()
		}
		d.Name = strings.Clone(d.Name)
		q = &RemoteQueue{link: l, subscription: s, destination: d, deliveries: map[uint64]remoteDelivery{}}
		s.byDestination.Set(d, q)
		s.queues.PushBack(&q.inSubscription, q)
		l.remote.queues.PushBack(&q.inLink, q)
		q.queue = l.links.host.NewRemoteQueue(s.consumer.Consumer, d, q)
	}
	s.filled.PushBack(&q.inFilled, q)
	return q
}

func (q *RemoteQueue) dropIfEmpty() {
	if len(q.deliveries) > 0 || q.inLink.List() == nil {
		return
	}
	q.inLink.Remove()
	q.inSubscription.Remove()
	q.inFilled.Remove()
	q.subscription.byDestination.Delete(q.destination)
	q.link.links.host.Detach(q.subscription.consumer.Consumer, q.queue)
}

// Acknowledged reports that a consumer has acknowledged an entry, which the caller then removes.
// For a transaction, the report waits until the transaction's output is safe on this broker's disk.
func (q *RemoteQueue) Acknowledged(e *backlog.Entry, transacted bool) {
	if transacted {
		q.link.remote.requiredSequence = q.link.links.journal.RequestSync()
	}
	q.end(e, &linkwire.Control{Verb: linkwire.Settle})
}

// Returned reports that an entry's delivery has come back, or that the entry has expired. The caller then removes it.
func (q *RemoteQueue) Returned(e *backlog.Entry, o backlog.Outcome) {
	f := &linkwire.Control{Verb: linkwire.Return, Delay: o.Delay, Reason: backlog.ShortenReason(o.Reason)}
	f.RolledBack = o.RolledBack && q.link.version >= linkwire.SkippableFieldsVersion
	if e.Deliveries <= q.deliveries[e.ID].deliveries {
		f.Flags |= linkwire.Unseen
	}
	if o.Failed {
		f.Flags |= linkwire.Failed
	}
	if o.Dead {
		f.Flags |= linkwire.Dead
	}
	if !o.Delay.Set && e.Expired(q.link.links.wall.Now()) {
		f.Delay = retryDelay // the home broker's clock may be behind
	}
	q.end(e, f)
}

// Taken reports that the delivery of the entry with this id no longer counts against the prefetch.
func (q *RemoteQueue) Taken(id uint64) {
	q.link.addReport(&linkwire.Control{Verb: linkwire.Taken}, q.deliveries[id].ticket)
}

func (q *RemoteQueue) end(e *backlog.Entry, report *linkwire.Control) {
	q.link.addReport(report, q.deliveries[e.ID].ticket)
	delete(q.deliveries, e.ID)
	if q.subscription.ended() {
		q.dropIfEmpty()
	}
}

// returnSurplus returns what came for a consumer that has ended, or for a GET that has been answered.
func (l *Link) returnSurplus(s *remoteSubscription) {
	if !s.ended() && (s.consumer.Prefetch > 0 || s.consumer.Gets > 0) {
		return
	}
	for q := s.filled.Front(); q != nil; q = s.filled.Front() {
		q.inFilled.Remove()
		l.links.host.ReturnReady(q.queue)
	}
	if s.ended() {
		for q := range s.queues.Walk {
			q.dropIfEmpty()
		}
	}
}

// addReport adds a ticket to the last report if that says the same, and otherwise starts a new report.
func (l *Link) addReport(f *linkwire.Control, ticket string) {
	l.markDirty()
	r := &l.remote
	if n := len(r.reports); n > 0 {
		last := r.reports[n-1]
		same := last.Verb == f.Verb && last.Flags == f.Flags && last.Delay == f.Delay && last.Reason == f.Reason && last.RolledBack == f.RolledBack
		if same && len(last.Tickets) < ticketsPerFrame {
			last.Tickets = append(last.Tickets, ticket)
			return
		}
	}
	report := *f
	report.Tickets = []string{ticket}
	r.reports = append(r.reports, &report)
}

func (l *Link) sendReports() {
	r := &l.remote
	for _, f := range r.reports {
		l.send(f, r.requiredSequence)
	}
	r.reports = nil
	if r.gathering != nil {
		l.send(&linkwire.Control{Verb: linkwire.Sync}, 0)
		r.awaitingSync.Push(r.gathering)
		r.gathering = nil
	}
}

// discardRemoteDeliveries makes every remote delivery stale. Home requeues them all when it loses the link.
func (l *Link) discardRemoteDeliveries() {
	l.remote.failAcks()
	for q := range l.remote.queues.Walk {
		l.links.host.DiscardRemote(q.subscription.consumer.Consumer, q.queue)
		clear(q.deliveries)
		q.dropIfEmpty()
	}
}
