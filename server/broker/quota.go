package broker

import (
	"slices"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/quota"
	"github.com/wompmq/womp/store"
)

// These functions connect the limits of each user, which package quota keeps, to queues, plans and connections.

// UserUsage is what one user has on the broker, and may have.
type UserUsage = quota.Usage

// UserUsage lists the users who have a limit. A viewer who is no administrator gets only the viewer's own usage.
func (b *Broker) UserUsage(viewer string) []UserUsage {
	all := b.quotas.Usage()
	if user := b.users.Find(viewer); user != nil && user.MayAll(auth.Admin) {
		return all
	}
	return slices.DeleteFunc(all, func(u UserUsage) bool { return u.User != viewer })
}

// charge has a sender pay for an entry. As with --max-store, a placeholder
// and a message for a non-durable subscription take none of the limit.
func (q *queue) charge(e *backlog.Entry, sender *quota.Account) {
	switch {
	case sender == nil:
	case e.State() == backlog.Held || q.isNonDurableSubscription():
		q.broker.quotas.Charge(e.ID, sender, 0)
	default:
		q.broker.quotas.Charge(e.ID, sender, e.Size)
	}
}

// updateCharge follows an entry's becoming a placeholder, or a message again.
func (q *queue) updateCharge(e *backlog.Entry) { q.charge(e, q.broker.quotas.Sender(e.ID)) }

// payer returns the account whose max-store the plan's entries count against.
func (p *plan) payer() *quota.Account { return p.sender.account.AsSender() }

// requireSenderFormat is a plan's last check. It lets the log record who sent the messages.
func (p *plan) requireSenderFormat() *protocol.Error {
	if p.payer() == nil || p.messagePrice == 0 {
		return nil
	}
	return p.broker.journal.RequireFormat(store.SkippableFieldsFormat, "a user's max-store")
}

// checkUserCreate is the part of checkCreate that concerns the user's max-destinations.
func (c *Conn) checkUserCreate(d protocol.Destination, others int) *protocol.Error {
	if err := c.account.CheckDestinations(others + 1); err != nil || d.Kind != protocol.Queue || c.account.AsCreator() == nil {
		return err
	}
	return c.broker.journal.RequireFormat(store.SkippableFieldsFormat, "a user's max-destinations")
}

// checkUserSubscription refuses a durable subscription that would pass the user's max-destinations,
// together with the queues that its consumer creates. It takes the place of the queue old, which may be nil.
func (c *consumer) checkUserSubscription(s *subscription, old *queue) *protocol.Error {
	account := c.conn.account
	if !s.durable || account.AsCreator() == nil {
		return nil
	}
	added := 1
	if old != nil && old.creator == account {
		added = 0
	}
	for _, d := range c.sources {
		if d.Kind == protocol.Queue && !d.IsPattern() && c.conn.broker.queues.byName.Get(d) == nil {
			added++
		}
	}
	return account.CheckDestinations(added)
}
