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
	// When the newest comes first, each delivery belongs at or near the front of its consumer's list.
	for _, d := range slices.Backward(acked) {
		t.spend(1)
		switch c := d.consumer; {
		case !c.clientRedelivers:
			others = append(others, d)
		case c.ended || c.conn.released || d.findEntry() == nil:
			t.requeue(d, backlog.Outcome{})
		default:
			d.transaction, d.named = nil, false
			c.unacknowledged.InsertBefore(&d.inConsumer, d, func(next *delivery) bool {
				t.broker.meter.Charge(1)
				return next.serial > d.serial
			})
		}
	}
	slices.Reverse(others)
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
