package forward

// A deliveryKey is all that ActiveMQ uses to find the message that an acknowledgement names.
//
// The copies that a composite or a virtual topic makes share one message id, and a wildcard subscription receives
// several of them. ActiveMQ takes an acknowledgement for that of the earliest unacknowledged copy, whatever its queue.
type deliveryKey struct{ subscriptionID, messageKey string }

// A delivery is what an importer remembers of a message until it has acknowledged the message.
type delivery struct {
	ack          []byte // the frame that acknowledges the message, once the message is stored
	stored, left bool
}

// unacknowledged holds the deliveries of each key, the earliest first.
type unacknowledged map[deliveryKey][]*delivery

func (a *incomingMessage) deliveryKey() deliveryKey {
	return deliveryKey{a.subscriptionID, a.messageKey}
}

func (u unacknowledged) add(a *incomingMessage) {
	a.delivery = new(delivery)
	u[a.deliveryKey()] = append(u[a.deliveryKey()], a.delivery)
}

// isBehindLeftCopy reports whether a message can never be acknowledged, because an earlier copy never will be.
func (u unacknowledged) isBehindLeftCopy(a *incomingMessage) bool {
	for _, earlier := range u[a.deliveryKey()] {
		if earlier == a.delivery {
			break
		}
		if earlier.left {
			return true
		}
	}
	return false
}

// markStored appends the acknowledgements that are now safe to send. The acknowledgement of a copy waits until every
// earlier copy is stored.
func (u unacknowledged) markStored(a *incomingMessage, acks []byte) []byte {
	a.delivery.stored, a.delivery.ack = true, a.ack
	key := a.deliveryKey()
	copies := u[key]
	for len(copies) > 0 && copies[0].stored {
		acks, copies = append(acks, copies[0].ack...), copies[1:]
	}
	if len(copies) == 0 {
		delete(u, key)
	} else {
		u[key] = copies
	}
	return acks
}

// markLeft returns how many deliveries will now never be acknowledged: this one, and the stored copies that waited for it.
func (u unacknowledged) markLeft(a *incomingMessage) (count int) {
	a.delivery.left = true
	isBehind := false
	for _, d := range u[a.deliveryKey()] {
		if isBehind && d.stored && !d.left {
			d.left = true
			count++
		}
		isBehind = isBehind || d == a.delivery
	}
	return count + 1
}
