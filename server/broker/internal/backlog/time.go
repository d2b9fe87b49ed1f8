package backlog

import "github.com/wompmq/womp/internal/container"

// Delay makes an entry Delayed until a time on the wall clock, in place of any earlier delay.
func (b *Backlog) Delay(e *Entry, due int64) {
	b.CancelDelay(e)
	b.SetState(e, Delayed)
	ref, x := e.Ref(), b.extra(e)
	x.delay = &container.Timer{Fire: func() {
		e := b.Find(ref)
		b.CancelDelay(e)
		b.listener.DelayEnded(e)
	}}
	b.setExtra(e, x)
	b.pool.wall.Set(x.delay, due)
}

// CancelDelay stops an entry's timer, if it has one. The caller gives the entry another state.
func (b *Backlog) CancelDelay(e *Entry) {
	if x := b.extra(e); x.delay != nil {
		b.pool.wall.Stop(x.delay)
		x.delay = nil
		b.setExtra(e, x)
	}
}

// Due returns the time at which an entry's delay ends, or 0.
func (b *Backlog) Due(e *Entry) int64 {
	if x := b.extra(e); x.delay != nil {
		return x.delay.At()
	}
	return 0
}

// watchExpiry makes sure that a chunk is looked at by the time at, unless that is 0.
func (b *Backlog) watchExpiry(c *chunk, at int64) {
	if at == 0 || c.expiry.IsSet() && c.expiry.At() <= at {
		return
	}
	if c.expiry.Fire == nil {
		c.expiry.Fire = func() { b.expireChunk(c) }
	}
	b.pool.wall.Set(&c.expiry, at)
}

// expireChunk passes over an expired entry that is in flight. Whoever requeues that entry must check its expiry.
func (b *Backlog) expireChunk(c *chunk) {
	var expired []Ref
	var next int64
	for i := range c.entries {
		switch e := &c.entries[i]; {
		case e.state == removed || e.Expires == 0:
		case !e.Expired(b.pool.wall.Now()):
			if next == 0 || e.Expires < next {
				next = e.Expires
			}
		case e.state.Waiting():
			expired = append(expired, e.Ref())
		}
	}
	b.watchExpiry(c, next)
	for _, ref := range expired {
		b.listener.Expired(b.Find(ref))
	}
}
