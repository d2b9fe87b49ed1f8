package federation

import (
	"slices"

	"github.com/wompmq/womp/internal/container"
	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/ids"
)

// transfers are the transfers in doubt with one broker in one mode. They outlive the link that began them.
type transfers struct {
	label      string                   // the mode, a space, and the broker's name
	id         string                   // by which KICK names them
	since      int64                    // when they last had a link
	deliveries container.FIFO[Delivery] // by serial; some may have ended because their message was deleted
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
func (ls *Links) RestoreTransfer(label string, d Delivery) { ls.transfersTo(label).deliveries.Push(d) }

func (t *transfers) count() (n int) {
	for _, d := range t.deliveries.Items() {
		if !d.Ended() {
			n++
		}
	}
	return n
}

// requeue returns to their old places the messages that are known not to have arrived.
func (t *transfers) requeue(notArrived func(Delivery) bool) {
	for _, d := range t.deliveries.Items() {
		if !d.Ended() && notArrived(d) {
			d.Requeue(backlog.Outcome{Unseen: true})
		}
	}
	t.deliveries = container.NewFIFO(slices.DeleteFunc(t.deliveries.Drain(), Delivery.Ended))
}

// AbandonTransfers requeues the transfers in doubt with a broker that is gone for good.
// It reports whether id, from a KICK on the connection by, names such transfers.
func (ls *Links) AbandonTransfers(id, by string) bool {
	for _, t := range ls.inDoubt {
		if t.id == id && t.link == nil {
			ls.logger.Warn("returning transfers in doubt to their queues", "target", t.label, "count", t.count(), "by", by)
			t.requeue(func(Delivery) bool { return true })
			return true
		}
	}
	return false
}
