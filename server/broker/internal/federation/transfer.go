package federation

import (
	"crypto/sha256"
	"encoding/hex"
	"time"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/ids"
	"github.com/wompmq/womp/server/broker/internal/journal"
	"github.com/wompmq/womp/server/config"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/pattern"
	"github.com/wompmq/womp/server/internal/record"
	"github.com/wompmq/womp/server/selector"
)

// A transfer moves a message exactly once. Nothing is sent again unless it is known not to have arrived.
//
//  1. Home records the message as in doubt with one target, under a ticket, and syncs that before it sends.
//  2. The target stores messages in the order of their tickets, each atomically with
//     its ticket as the channel's mark. It stops at the first message that it refuses.
//  3. So the mark divides the transfers in doubt: those up to the mark are stored there, and the rest never will be.
//
// A transfer stays in doubt, through lost links and restarts, until a mark decides it.
// When home gives a transfer up, that must be synced before a later ticket is sent, or
// the mark could pass the old ticket. The sync of the next transfer sees to that.

const (
	// transferWindow is how many transfers may await their confirmation.
	transferWindow = 8192

	minBackoff = 50 * time.Millisecond
	maxBackoff = 5 * time.Second
)

// transferState is the part of a home link that sends messages whether or not a consumer wants them.
type transferState struct {
	proxy    Consumer
	inDoubt  *transfers // nil for a bridge
	backoffs map[Queue]*backoff
	refusal  string // the last one

	resyncing  bool // the proxy is stopped until the target has sent its mark
	spaceRetry container.Timer
}

// A backoff pauses a queue whose messages the target refuses, while other queues flow.
type backoff struct {
	delay time.Duration
	timer container.Timer
}

// RestoreSecret takes the stored value of record.KeyLinkSecret.
func (ls *Links) RestoreSecret(value string) { ls.secret = value }

func (l *Link) startTransfers(inDoubt *transfers) {
	inDoubt.link = l
	l.sending.inDoubt, l.sending.backoffs = inDoubt, map[Queue]*backoff{}
	l.openSender(linkwire.Transfer, transferWindow, selector.NotVia(l.name))
	l.resync()
}

// startBridge gives a STOMP bridge ordinary deliveries to acknowledge.
func (l *Link) startBridge() {
	// A message that has this broker's own name in its via has been out over a bridge, and has come back.
	l.openSender(0, 0, selector.NotVia(l.status.config.Address, l.links.ids.Broker()))
	l.links.setState(l.status, stateUp, "")
}

// receiveFromBridge takes a Credit, or a Refused that says why the bridge cannot move some messages.
func (l *Link) receiveFromBridge(f *linkwire.Control) {
	if f.Verb == linkwire.Refused {
		l.links.setState(l.status, stateUp, f.Reason)
	} else {
		l.links.host.SetCredit(l.sending.proxy, Credit{Prefetch: f.Prefetch})
	}
}

func (l *Link) openSender(verb linkwire.Verb, prefetch int, notReturning *selector.Selector) {
	cfg := l.status.config
	selection := Selection{Selector: notReturning, GroupPrefetch: transferWindow}
	if cfg.Mode == config.Store {
		selection.Sources = container.Distinct(pattern.Of(protocol.Queue, cfg.Destinations))
	}
	l.sending.proxy = l.links.host.StartProxy(l.conn, ProxyOptions{ID: "carrier", Verb: verb, Selection: selection, Credit: Credit{Prefetch: prefetch}})
	for _, q := range l.links.outlets(cfg) {
		l.links.host.Attach(l.sending.proxy, q)
	}
}

// updateSender stops or resumes the proxy that sends transfers.
func (l *Link) updateSender() {
	s := &l.sending
	l.links.host.SetCredit(s.proxy, Credit{Prefetch: transferWindow, Stopped: s.resyncing || s.spaceRetry.IsSet()})
}

// resync stops transfers until the target has said which it has stored.
func (l *Link) resync() {
	ls := l.links
	l.sending.resyncing = true
	l.updateSender()
	if ls.secret == "" {
		ls.secret = ls.ids.Secret()
		ls.journal.Batch.Set(record.KeyLinkSecret, ls.secret)
	}
	// The name is secret, because whoever could name the channel could move its mark, and so make messages vanish.
	channel := sha256.Sum256([]byte(ls.secret + l.sending.inDoubt.label))
	l.send(&linkwire.Control{Verb: linkwire.Reckon, Name: hex.EncodeToString(channel[:16])}, ls.journal.RequestSync())
}

// beginTransfer records a delivery as in doubt, and returns the sequence of that record.
// If the disk has no space for the record, it requeues the message and reports false.
func (l *Link) beginTransfer(id DeliveryID) (sequence uint64, ok bool) {
	ls, inDoubt := l.links, l.sending.inDoubt
	price, held := ls.host.HoldInDoubt(id, inDoubt.label)
	if !held {
		ls.host.Requeue(id, backlog.Outcome{Unseen: true})
		l.awaitSpace(price)
		return 0, false
	}
	inDoubt.deliveries.Push(id)
	return ls.journal.RequestSync(), true
}

// awaitSpace stops transfers until the disk has space for a record of that price.
func (l *Link) awaitSpace(price int64) {
	ls, s := l.links, &l.sending
	s.spaceRetry.Fire = func() {
		if !ls.journal.Affords(journal.SettlementRoom, price) {
			ls.steady.After(journal.RetryDelay, &s.spaceRetry)
		}
		l.updateSender()
	}
	ls.steady.After(journal.RetryDelay, &s.spaceRetry)
	l.updateSender()
}

// ticketSerial returns 0, which comes before every ticket, if there is no ticket.
func ticketSerial(ticket string) uint64 {
	if n, ok := ids.Parse(ticket[:min(len(ticket), ids.Digits)]); ok {
		return n
	}
	return 0
}

func (l *Link) receiveTransferResult(f *linkwire.Control) {
	switch f.Verb {
	case linkwire.Refused:
		if id, d, found := l.findDelivery(f.Ticket()); found && d.Proxy == l.sending.proxy {
			l.receiveRefusal(id, d.Queue, f)
		}
		l.resync()
	case linkwire.Mark:
		l.acknowledgeUpTo(ticketSerial(f.Ticket()))
		l.links.requeueInDoubt(l.sending.inDoubt, func(Delivery) bool { return true })
		l.sending.resyncing = false
		l.updateSender()
	default:
		l.acknowledgeUpTo(ticketSerial(f.Ticket()))
	}
}

// acknowledgeUpTo ends the transfers that the target has stored.
func (l *Link) acknowledgeUpTo(mark uint64) {
	ls, s := l.links, &l.sending
	for pending := &s.inDoubt.deliveries; pending.Len() > 0 && pending.Items()[0].Serial <= mark; {
		id, _ := pending.Pop()
		d, found := ls.host.FindDelivery(id)
		if !found {
			continue
		}
		if b := s.backoffs[d.Queue]; b != nil && !b.timer.IsSet() {
			delete(s.backoffs, d.Queue)
		}
		ls.host.Acknowledge(id)
		if d.Relay != nil {
			ls.removeIfDrained(d.Relay)
		}
	}
}

func (l *Link) receiveRefusal(id DeliveryID, q Queue, f *linkwire.Control) {
	ls, s, url := l.links, &l.sending, l.status.config.URL()
	if f.Has(linkwire.Dead) {
		ls.host.Requeue(id, backlog.Outcome{Dead: true, Delay: retryDelay, Reason: url + " refused it: " + f.Reason})
		return
	}
	s.refusal = backlog.ShortenReason(ls.host.Stats(q).Name + ": " + f.Reason)
	b := s.backoffs[q]
	if b == nil {
		ls.logger.Warn("a link's target refuses messages; they wait here", "target", url, "cause", s.refusal)
		b = &backoff{timer: container.Timer{Fire: func() {
			if stats := ls.host.Stats(q); stats.Ready+stats.InFlight+stats.Delayed == 0 {
				delete(s.backoffs, q)
			}
			ls.host.Attach(s.proxy, q)
		}}}
		s.backoffs[q] = b
	}
	b.delay = min(max(2*b.delay, minBackoff), maxBackoff)
	ls.steady.After(b.delay, &b.timer)
	ls.host.Detach(s.proxy, q)
}

func (l *Link) stopTransfers() {
	ls, s := l.links, &l.sending
	if s.inDoubt == nil || s.inDoubt.link != l {
		return
	}
	ls.steady.Stop(&s.spaceRetry)
	for _, b := range s.backoffs {
		ls.steady.Stop(&b.timer)
	}
	s.inDoubt.link, s.inDoubt.since = nil, ls.wall.Now()
	ls.requeueInDoubt(s.inDoubt, func(d Delivery) bool { return !d.Written })
}
