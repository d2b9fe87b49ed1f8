package broker

import (
	"slices"

	"github.com/wompmq/womp/server/broker/internal/backlog"
	"github.com/wompmq/womp/server/broker/internal/ids"
)

// These functions are for the consumers that have extension.FlagClientRedelivery.

func (d *delivery) isRedeliveredByClient() bool { return d.consumer.clientRedelivers }

// returnToClients deals with those of a rolled-back transaction's deliveries whose client redelivers, and returns the others.
func (t *task) returnToClients(acked []*delivery) (others []*delivery) {
	if !slices.ContainsFunc(acked, (*delivery).isRedeliveredByClient) {
		return acked
	}
	for _, d := range acked {
		t.spend(1)
		switch c := d.consumer; {
		case !c.clientRedelivers:
			others = append(others, d)
		case c.ended || c.conn.released || d.findEntry() == nil:
			t.requeue(d, backlog.Outcome{})
		default:
			d.transaction, d.named = nil, false
			c.unacknowledged.PushBack(&d.inConsumer, d) // the list's order only chooses a delivery to count a failure, and none does
		}
	}
	return others
}

// requeueUnseen requeues an ended consumer's deliveries after the one with that ack-id, as if they had never been made.
func (t *task) requeueUnseen(c *consumer, lastSeen string) {
	seenSerial, _, _ := ids.ParseAckID(lastSeen)
	for d := range paced(t, 1, c.unacknowledged.Walk) {
		if d.serial > seenSerial {
			t.requeue(d, backlog.Outcome{Unseen: true})
		}
	}
}
