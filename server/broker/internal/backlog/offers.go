package backlog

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
		o.prune(b, offer.ID)
	}
	*o = append(*o, offer)
	o.raise(len(*o) - 1)
}

func (o Offers) raise(i int) {
	for ; i > 0 && ByDelivery(o[i].Ref, o[(i-1)/2].Ref) < 0; i = (i - 1) / 2 {
		o[i], o[(i-1)/2] = o[(i-1)/2], o[i]
	}
}

// Pop removes the first offer.
func (o *Offers) Pop() { o.remove(0) }

func (o *Offers) remove(at int) {
	h := *o
	h[at], h = h[len(h)-1], h[:len(h)-1]
	for i, child := at, 2*at+1; child < len(h); i, child = child, 2*child+1 {
		if child+1 < len(h) && ByDelivery(h[child+1].Ref, h[child].Ref) < 0 {
			child++
		}
		if ByDelivery(h[i].Ref, h[child].Ref) <= 0 {
			break
		}
		h[i], h[child] = h[child], h[i]
	}
	if at < len(h) {
		h.raise(at)
	}
	*o = h
}

// FirstWith returns the first offered entry that mayTake accepts, or another entry if that comes before. Either may be
// nil. It drops the offers that mayTake refuses on the way. The result is not settled if the meter was exhausted first.
func (o *Offers) FirstWith(b *Backlog, other *Entry, mayTake func(*Entry) bool) (e *Entry, settled bool) {
	for len(*o) > 0 {
		if e := b.Find((*o)[0].Ref); e != nil && mayTake(e) {
			return First(e, other), true
		}
		o.Pop()
		b.pool.Meter.Charge(1)
		if b.pool.Meter.Exhausted() {
			return nil, false
		}
	}
	return other, true
}

// prune bounds a heap that nobody takes from, and in which half of the offers are of removed entries. It tries a few at random.
func (o *Offers) prune(b *Backlog, seed uint64) {
	const tries = 4
	b.pool.Meter.Charge(tries)
	for range tries {
		seed = mix(seed + uint64(len(*o)))
		if i := int(seed % uint64(len(*o))); b.Find((*o)[i].Ref) == nil {
			o.remove(i)
		}
	}
}
