package federation

import (
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/internal/linkwire"
	"github.com/wompmq/womp/server/internal/pattern"
	"github.com/wompmq/womp/server/selector"
)

// proxies is what stands on the home broker for the target's remote subscriptions, by their names.
type proxies struct {
	consumers map[string]Consumer // for consumers of queues
	interests map[string]*Relay   // for subscriptions to topics
}

// receiveDemand takes a frame of a target that forwards on demand.
func (l *Link) receiveDemand(f *linkwire.Control) *protocol.Error {
	switch f.Verb {
	case linkwire.Want:
		if err := l.addProxy(f); err != nil {
			l.links.logger.Warn("a consumer on another broker cannot be served", "remote", l.conn.Remote, "cause", err)
		}
	case linkwire.Credit:
		if proxy, found := l.proxies.consumers[f.Name]; found {
			l.links.host.SetCredit(proxy, Credit{Prefetch: f.Prefetch, Gets: f.Polls})
		}
	case linkwire.Unwant:
		l.removeProxy(f.Name)
	case linkwire.Keep:
		return l.keepForTarget(pattern.Of(protocol.Topic, pattern.Common(f.Destinations, l.scope)))
	case linkwire.Taken, linkwire.Settle, linkwire.Return:
		l.receiveReport(f)
	case linkwire.Sync:
		l.send(&linkwire.Control{Verb: linkwire.Synced}, l.links.journal.Barrier())
	default:
		return unexpected(f.Verb)
	}
	return nil
}

func (l *Link) addProxy(f *linkwire.Control) (err *protocol.Error) {
	ls, ps := l.links, &l.proxies
	if f.Name == "" || ps.consumers[f.Name] != (Consumer{}) || ps.interests[f.Name] != nil {
		return unexpected(f.Verb)
	}
	if err := ls.host.CheckConsumerLimit(); err != nil {
		return err
	}
	var compiled *selector.Selector
	if f.Selector != "" {
		compiled, err = selector.CompileAccepted(f.Selector, ls.config.Limits.MaxSelectorBytes, ls.config.Limits.MaxSelectorDepth)
		if err != nil {
			return err
		}
	}
	if ps.consumers == nil {
		ps.consumers, ps.interests = map[string]Consumer{}, map[string]*Relay{}
	}
	sources := pattern.Common(f.Destinations, l.scope)
	if topics := pattern.Of(protocol.Topic, sources); len(topics) > 0 {
		interest := &Relay{link: l}
		interest.queue = ls.host.Subscribe(interest, RelayID{}, topics, compiled)
		ps.interests[f.Name] = interest
		return nil
	}
	ps.consumers[f.Name] = ls.host.StartProxy(l.conn, ProxyOptions{
		ID: f.Name, Verb: linkwire.Lend, OnlyAllowed: true,
		Selection: Selection{
			Sources: sources, Selector: compiled, Key: f.Key, MessageID: f.MessageID,
			Classic: f.Has(linkwire.Classic), Exclusive: f.Has(linkwire.Exclusive), Party: f.Party, GroupPrefetch: max(f.GroupPrefetch, 1),
		},
		Credit: Credit{Prefetch: f.Prefetch, Gets: f.Polls},
	})
	return nil
}

// removeProxy leaves a proxy's deliveries in flight, for the target to acknowledge or return.
func (l *Link) removeProxy(name string) {
	if proxy, found := l.proxies.consumers[name]; found {
		delete(l.proxies.consumers, name)
		l.links.host.EndProxy(proxy)
	}
	if interest := l.proxies.interests[name]; interest != nil {
		delete(l.proxies.interests, name)
		l.links.host.RemoveIfEmpty(interest.queue) // an interest's own queue is always empty
	}
}

// removeInterests follows the release of the link, after which its interests match nothing.
func (l *Link) removeInterests() {
	l.links.host.InSteps(func(spend func()) {
		for name := range l.proxies.interests {
			l.removeProxy(name)
			spend()
		}
	})
}

// receiveReport takes what became of some remote deliveries. It skips a ticket whose message has been deleted meanwhile.
func (l *Link) receiveReport(f *linkwire.Control) {
	host := l.links.host
	for _, ticket := range f.Tickets {
		id, d, found := l.findDelivery(ticket)
		switch {
		case !found || d.Verb != linkwire.Lend || !d.Written:
		case f.Verb == linkwire.Settle:
			host.Acknowledge(id)
		case f.Verb == linkwire.Taken:
			host.MarkTaken(id)
		default:
			if f.Has(linkwire.Unwanted) {
				host.Detach(d.Proxy, d.Queue)
			}
			host.Requeue(id, backlog.Outcome{
				Unseen: f.Has(linkwire.Unseen), Failed: f.Has(linkwire.Failed), Dead: f.Has(linkwire.Dead), Delay: f.Delay, Reason: f.Reason,
				RolledBack: f.RolledBack,
			})
		}
	}
}
