package federation

import (
	"slices"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/ids"
)

// transfers are the transfers in doubt with one broker in one mode. They outlive the link that began them.
type transfers struct {
	label      string                     // the mode, a space, and the broker's name
	id         string                     // by which KICK names them
	since      int64                      // when they last had a link
	deliveries container.FIFO[DeliveryID] // by serial; some may have ended because their message was deleted
	link       *Link
}

func (ls *Links) transfersTo(label string) *transfers {
	t := ls.inDoubt[label]
	if t == nil {
		t = &transfers{label: label, id: ids.Format(ls.ids.Take()), since: ls.wall.Now()}
		ls.inDoubt[label] = t
	}
	return t
}

// RestoreTransfer takes a delivery that was in doubt when the broker stopped. They must come in order of their serials.
func (ls *Links) RestoreTransfer(label string, id DeliveryID) {
	ls.transfersTo(label).deliveries.Push(id)
}

func (ls *Links) hasEnded(id DeliveryID) bool {
	_, found := ls.host.FindDelivery(id)
	return !found
}

func (ls *Links) countInDoubt(t *transfers) (n int) {
	for _, id := range t.deliveries.Items() {
		if !ls.hasEnded(id) {
			n++
		}
	}
	return n
}

// requeueInDoubt returns to their old places the messages that are known not to have arrived.
func (ls *Links) requeueInDoubt(t *transfers, notArrived func(Delivery) bool) {
	for _, id := range t.deliveries.Items() {
		if d, found := ls.host.FindDelivery(id); found && notArrived(d) {
			ls.host.Requeue(id, backlog.Outcome{Unseen: true})
		}
	}
	t.deliveries = container.NewFIFO(slices.DeleteFunc(t.deliveries.Drain(), ls.hasEnded))
}

// AbandonTransfers requeues the transfers in doubt with a broker that is gone for good.
// It reports whether id, from a KICK on the connection by, names such transfers.
func (ls *Links) AbandonTransfers(id, by string) bool {
	for _, t := range ls.inDoubt {
		if t.id == id && t.link == nil {
			ls.logger.Warn("returning transfers in doubt to their queues", "target", t.label, "count", ls.countInDoubt(t), "by", by)
			ls.requeueInDoubt(t, func(Delivery) bool { return true })
			return true
		}
	}
	return false
}
