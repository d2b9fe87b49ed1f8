package client

// fifo is a queue that reuses its memory. The zero value is empty.
type fifo[T any] struct {
	items []T
	head  int
}

func (f *fifo[T]) len() int { return len(f.items) - f.head }

// all returns the items, oldest first. They are valid until the next change.
func (f *fifo[T]) all() []T { return f.items[f.head:] }

func (f *fifo[T]) push(item T) {
	if len(f.items) == cap(f.items) && f.head > len(f.items)/2 {
		n := copy(f.items, f.all())
		clear(f.items[n:])
		f.items, f.head = f.items[:n], 0
	}
	f.items = append(f.items, item)
}

func (f *fifo[T]) pop() T {
	item := f.items[f.head]
	clear(f.items[f.head : f.head+1])
	f.head++
	return item
}

// drain empties the queue and returns what it held.
func (f *fifo[T]) drain() []T {
	items := f.all()
	*f = fifo[T]{}
	return items
}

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
