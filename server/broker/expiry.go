package broker

// watchExpiry makes sure that a chunk is looked at when one of its entries expires.
func (b *Broker) watchExpiry(q *queue, c *chunk, at int64) {
	if at == 0 || c.expiry.isSet() && c.expiry.at <= at {
		return
	}
	if c.expiry.fire == nil {
		c.expiry.fire = func() { b.expireChunk(q, c) }
	}
	b.wall.set(&c.expiry, at)
}

// expireChunk leaves an expired entry that is in flight: it goes if it returns.
func (b *Broker) expireChunk(q *queue, c *chunk) {
	var due []ref
	var next int64
	for i := range c.entries {
		switch e := &c.entries[i]; {
		case e.state == gone || e.expires == 0:
		case e.expires > b.now.Wall:
			if next == 0 || e.expires < next {
				next = e.expires
			}
		case e.state.waiting():
			due = append(due, e.ref())
		}
	}
	b.watchExpiry(q, c, next)
	for _, r := range due {
		b.expire(q, q.find(r))
	}
}

func (b *Broker) expire(q *queue, e *entry) {
	if q.loans != nil {
		b.returnLoan(q, e, outcome{})
		return
	}
	q.totals.expired++
	b.totals.expired++
	if q.policy.DeadLetterExpired && !q.isDeadLetterQueue() && !q.retired {
		b.bury(q, e, "expired", fromRoom)
	} else {
		b.remove(q, e)
	}
}
