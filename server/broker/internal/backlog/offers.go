package backlog

import "slices"

// An Offer names an entry that a cursor has passed, and that may be taken all the
// same. It can go stale, so it is checked when it reaches the top of its heap.
type Offer struct {
	Ref
	// Matched is a selector's result for the delivery with the count Deliveries.
	Matched    bool
	Deliveries uint16
}

// AppliesTo reports whether Matched is the result for the next delivery of e.
func (o Offer) AppliesTo(e *Entry) bool { return o.Deliveries == Increment(e.Deliveries) }

// Offers is a heap in delivery order. It does not use container/heap, which
// would allocate for each message of a group.
type Offers []Offer

// Add adds an offer of an entry of b.
func (o *Offers) Add(b *Backlog, offer Offer) {
	if len(*o) > 2*b.length+entriesPerChunk {
		o.prune(b)
	}
	h := append(*o, offer)
	for i := len(h) - 1; i > 0 && ByDelivery(h[i].Ref, h[(i-1)/2].Ref) < 0; i = (i - 1) / 2 {
		h[i], h[(i-1)/2] = h[(i-1)/2], h[i]
	}
	*o = h
}

// Pop removes the first offer.
func (o *Offers) Pop() {
	h := *o
	h[0], h = h[len(h)-1], h[:len(h)-1]
	for i, child := 0, 1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && ByDelivery(h[child+1].Ref, h[child].Ref) < 0 {
			child++
		}
		if ByDelivery(h[i].Ref, h[child].Ref) <= 0 {
			break
		}
		h[i], h[child] = h[child], h[i]
	}
	*o = h
}

// Top returns the first entry that mayTake accepts, or nil, and drops the offers above it.
func (o *Offers) Top(b *Backlog, mayTake func(*Entry) bool) *Entry {
	for len(*o) > 0 {
		if e := b.Find((*o)[0].Ref); e != nil && mayTake(e) {
			return e
		}
		o.Pop()
	}
	return nil
}

// prune bounds a heap that nobody takes from. A sorted slice is a heap.
func (o *Offers) prune(b *Backlog) {
	h := slices.DeleteFunc(*o, func(offer Offer) bool {
		e := b.Find(offer.Ref)
		return e == nil || e.state != Ready && e.state != Assigned
	})
	slices.SortFunc(h, func(x, y Offer) int { return ByDelivery(x.Ref, y.Ref) })
	*o = slices.CompactFunc(h, func(x, y Offer) bool { return x.Ref == y.Ref })
}
