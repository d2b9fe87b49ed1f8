package broker

import "slices"

// An offer names an entry that a cursor has passed and that may be taken all the
// same. It can go stale, so it is checked when it reaches the top.
type offer struct {
	ref
	// matched is the selector's verdict on the delivery with this count.
	matched    bool
	deliveries uint16
}

func (o offer) holdsFor(e *entry) bool { return o.deliveries == saturate(e.deliveries) }

// offers is a heap in delivery order. It is written out because container/heap
// would allocate for each message of a group.
type offers []offer

func (o *offers) add(q *queue, item offer) {
	if len(*o) > 2*q.length+entriesPerChunk {
		o.prune(q)
	}
	h := append(*o, item)
	for i := len(h) - 1; i > 0 && byDelivery(h[i].ref, h[(i-1)/2].ref) < 0; i = (i - 1) / 2 {
		h[i], h[(i-1)/2] = h[(i-1)/2], h[i]
	}
	*o = h
}

func (o *offers) pop() {
	h := *o
	h[0], h = h[len(h)-1], h[:len(h)-1]
	for i, child := 0, 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && byDelivery(h[child+1].ref, h[child].ref) < 0 {
			child++
		}
		if byDelivery(h[i].ref, h[child].ref) <= 0 {
			break
		}
		h[i], h[child] = h[child], h[i]
	}
	*o = h
}

// prune bounds a heap that nobody takes from. A sorted slice is a heap.
func (o *offers) prune(q *queue) {
	h := slices.DeleteFunc(*o, func(item offer) bool {
		e := q.find(item.ref)
		return e == nil || e.state != ready && e.state != bound
	})
	slices.SortFunc(h, func(a, b offer) int { return byDelivery(a.ref, b.ref) })
	*o = slices.CompactFunc(h, func(a, b offer) bool { return a.ref == b.ref })
}

// top returns the first entry that t may take, and drops the stale offers above it.
func (b *Broker) top(o *offers, t *tap) *entry {
	for len(*o) > 0 {
		if e := t.queue.find((*o)[0].ref); e != nil && b.mayTake(t, e) {
			return e
		}
		o.pop()
	}
	return nil
}

func (b *Broker) mayTake(t *tap, e *entry) bool {
	return e.state == ready || e.state == bound && b.groupOf(e).owner == t
}
