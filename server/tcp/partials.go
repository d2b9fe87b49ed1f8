package tcp

import (
	"sync"
	"time"
)

const (
	// minPartialBytes is the bound on unfinished frames, unless max-frame is higher.
	minPartialBytes = 32 << 20

	// While others wait for the pass, its holder may be silent for passSilence,
	// and take passLimit in all.
	passSilence = 5 * time.Second
	passLimit   = time.Minute
)

// partials bounds the bytes of large unfinished frames on all connections.
// Beyond the bound, only the one connection that holds the pass is read. So a
// frame can always finish, and memory stays within the bound and one frame.
type partials struct {
	limit int
	// freed wakes one waiting connection, which hands on the turn.
	freed chan struct{}

	mu           sync.Mutex
	total        int
	holder       *conn
	since, heard time.Time // of the holder
}

func newPartials(limit int) *partials {
	return &partials{limit: limit, freed: make(chan struct{}, 1)}
}

// charge counts c's unfinished frame, and reports whether c may be read on.
// fresh says that it is another frame than at the last call.
func (p *partials) charge(c *conn, fresh bool) bool {
	if fresh {
		p.forget(c)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	size := c.framer.Buffered()
	p.total, c.charged = p.total+size-c.charged, size
	return p.admit(c, time.Now())
}

func (p *partials) admit(c *conn, now time.Time) bool {
	if p.holder == nil && p.total > p.limit {
		p.holder, p.since = c, now
	}
	if p.holder == c {
		p.heard = now
	}
	return p.holder == c || p.total <= p.limit
}

// forget stops counting c's frame, and takes back the pass.
func (p *partials) forget(c *conn) {
	p.mu.Lock()
	p.total, c.charged = p.total-c.charged, 0
	if p.holder == c {
		p.holder = nil
	}
	p.mu.Unlock()
	p.wake()
}

func (p *partials) wake() {
	select {
	case p.freed <- struct{}{}:
	default:
	}
}

// await blocks until c may be read on, or has closed.
func (p *partials) await(c *conn) {
	tick := time.NewTicker(250 * time.Millisecond)
	defer tick.Stop()
	for {
		admitted, stalled := p.poll(c, time.Now())
		if admitted {
			p.wake()
			return
		}
		if stalled != nil {
			c.transport.srv.Logger().Warn("closing a connection that stalled inside a large frame while others wait for its memory",
				"transport", "womp", "remote", stalled.remote)
			stalled.session.Close()
		}
		select {
		case <-p.freed:
		case <-tick.C:
			c.session.Heard() // the silence is not the client's
		case <-c.gone:
			return
		}
	}
}

// poll is admit for a waiting connection. It also finds a holder whose time is up.
func (p *partials) poll(c *conn, now time.Time) (admitted bool, stalled *conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.admit(c, now) {
		return true, nil
	}
	if now.Sub(p.heard) > passSilence || now.Sub(p.since) > passLimit {
		p.since, p.heard = now, now // so that one waiter closes it, not all
		return false, p.holder
	}
	return false, nil
}
