package client

// condition is a sync.Cond whose waiters can also select on a context. Its
// methods need the lock that guards the state waited for.
type condition struct{ changed chan struct{} }

func (c *condition) next() <-chan struct{} {
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.changed
}

func (c *condition) broadcast() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}
