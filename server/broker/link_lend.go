package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/pattern"
)

// Each of the target's consumers has a proxy here: an ordinary consumer with its
// selector and prefetch. A loan is an ordinary delivery to that, so turns, groups,
// retries and dead letters work as they do for any other.

type lender struct {
	interests map[string]*queue // by want; see relay
}

func (b *Broker) hearOfDemand(p *peer, f *linkwire.Control) *protocol.Error {
	switch f.Verb {
	case linkwire.Want:
		if err := b.addWant(p, f); err != nil {
			b.logger.Warn("a consumer on another broker cannot be served", "remote", p.conn.remote, "cause", err)
		}
	case linkwire.Credit:
		if proxy := p.conn.subscriptions[f.Name]; proxy != nil {
			proxy.prefetch, proxy.credit = f.Prefetch, f.Polls
			b.wake(proxy)
		}
	case linkwire.Unwant:
		b.removeWant(p, f.Name)
	case linkwire.Keep:
		return b.keepFor(p, pattern.Of(protocol.Topic, pattern.Common(f.Destinations, p.scope)))
	case linkwire.Taken, linkwire.Settle, linkwire.Return:
		b.hearOfLoans(p, f)
	case linkwire.Sync:
		b.say(p, &linkwire.Control{Verb: linkwire.Synced}, b.journal.barrier())
	default:
		return unexpected(f.Verb)
	}
	return nil
}

func (b *Broker) addWant(p *peer, f *linkwire.Control) *protocol.Error {
	if f.Name == "" || p.conn.subscriptions[f.Name] != nil || p.interests[f.Name] != nil {
		return unexpected(f.Verb)
	}
	if err := b.roomForConsumer(); err != nil {
		return err
	}
	selector, err := b.compile(f.Selector)
	if err != nil {
		return err
	}
	sources := pattern.Common(f.Destinations, p.scope)
	if topics := pattern.Of(protocol.Topic, sources); len(topics) > 0 {
		if p.interests == nil {
			p.interests = map[string]*queue{}
		}
		p.interests[f.Name] = b.wire(&subscription{topics: topics, selector: selector, peer: p})
		b.consumerCount++
		return nil
	}
	fresh := 0
	sources = slices.DeleteFunc(sources, func(d protocol.Destination) bool {
		if d.IsPattern() || b.queues[d] != nil {
			return false
		}
		fresh++
		return len(d.Name) > b.config.Limits.MaxNameBytes || b.mayCreate(p.conn, d, fresh-1) != nil
	})
	b.openSubscription(&consumer{
		conn: p.conn, id: f.Name, party: f.Party, sources: sources, tag: uint64(linkwire.Lend), selector: selector,
		pick:         b.pickOf(&protocol.Request{Classic: f.Has(linkwire.Classic), Message: protocol.Message{Key: f.Key, MessageID: f.MessageID}}),
		acknowledges: true, exclusive: f.Has(linkwire.Exclusive), prefetch: f.Prefetch, credit: f.Polls, groupPrefetch: max(f.GroupPrefetch, 1),
	})
	return nil
}

// removeWant leaves a proxy's loans out, for the target to settle or return.
func (b *Broker) removeWant(p *peer, name string) {
	if proxy := p.conn.subscriptions[name]; proxy != nil {
		b.end(proxy)
	}
	if q := p.interests[name]; q != nil {
		delete(p.interests, name)
		b.consumerCount--
		b.retire(q)
	}
}

// hearOfLoans skips a ticket whose message has been deleted meanwhile.
func (b *Broker) hearOfLoans(p *peer, f *linkwire.Control) {
	for _, ticket := range f.Tickets {
		d := b.deliveries.find(ticket)
		switch {
		case d == nil || d.consumer.conn != p.conn || d.consumer.tag != uint64(linkwire.Lend) || !d.written:
		case f.Verb == linkwire.Settle:
			b.settle(d)
		case f.Verb == linkwire.Taken:
			b.uncount(d)
		default:
			if t := d.consumer.tapOn(d.queue); t != nil && f.Has(linkwire.Unwanted) {
				b.detach(t)
			}
			b.giveBack(d, outcome{
				unseen: f.Has(linkwire.Unseen), failed: f.Has(linkwire.Failed), dead: f.Has(linkwire.Dead), delay: f.Delay, reason: f.Reason,
			})
		}
	}
}

func (c *consumer) tapOn(q *queue) *tap {
	for t := range q.taps.all {
		if t.consumer == c {
			return t
		}
	}
	return nil
}

func (b *Broker) stopLending(p *peer) {
	for name := range p.interests {
		b.removeWant(p, name)
	}
}
