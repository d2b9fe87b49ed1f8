package rest

import (
	"container/list"
	"crypto/rand"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

const (
	// maxRemembered bounds the acknowledgements that can be repeated; the least recently used are dropped first.
	maxRemembered = 50_000
	// holdGrace lets the broker's own ack-timeout run out before the session is released.
	holdGrace = time.Second
)

// delivery is a message that a poller took.
type delivery struct {
	etag, user, path, ackID string
	timeout                 time.Duration

	// settling is held until the broker has answered, so that a repeat is not
	// confirmed before the first is synced.
	settling  sync.Mutex
	session   *web.Session     // nil once it is settled or has timed out
	settledBy protocol.Command // Ack or Nack, once the broker has accepted one

	used time.Time // when it was taken, or last acknowledged; guarded by deliveries.mu
}

// deliveries knows, by ETag, the deliveries that pollers hold and the ones that they recently settled.
type deliveries struct {
	mu         sync.Mutex
	held       map[string]*delivery
	remembered map[string]*list.Element
	byUse      list.List // of the remembered *delivery, the least recently used first
}

func newDeliveries() *deliveries {
	return &deliveries{held: map[string]*delivery{}, remembered: map[string]*list.Element{}}
}

func errStale() error {
	return protocol.Errorf(protocol.StaleAck, "this ETag names no unsettled delivery of this message: it timed out, was settled otherwise, or is not yours")
}

// admit refuses a poll while too much is held. Each held delivery keeps a
// session open, and pollers that never settle must not lock others out.
func (t *deliveries) admit(maxConnections int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if most := max(1, maxConnections/2); len(t.held) >= most {
		return web.Problemf(http.StatusTooManyRequests, protocol.TooLarge,
			"pollers hold %d unsettled messages, half of max-connections; acknowledge some, or wait for their ack-timeout", most)
	}
	return nil
}

// hold keeps a session open until its delivery is settled or has timed out.
func (t *deliveries) hold(session *web.Session, path, ackID string, timeout time.Duration) *delivery {
	session.Hold()
	d := &delivery{etag: rand.Text(), user: session.User(), path: path, ackID: ackID, timeout: timeout, session: session, used: time.Now()}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.held[d.etag] = d
	return d
}

func (t *deliveries) find(etag string) *delivery {
	t.mu.Lock()
	defer t.mu.Unlock()
	if e := t.remembered[etag]; e != nil {
		return e.Value.(*delivery)
	}
	return t.held[etag]
}

// settle sends a delivery's ACK or NACK. Repeating the same request succeeds again.
func (t *deliveries) settle(d *delivery, settlement protocol.Request) error {
	d.settling.Lock()
	defer d.settling.Unlock()
	if d.session != nil && !d.session.Ended() {
		settlement.AckIDs = []string{d.ackID}
		if _, err := d.session.Do(settlement); err == nil {
			d.settledBy = settlement.Command
		} else if !errors.Is(err, protocol.StaleAck) {
			return err
		}
	}
	if d.settledBy == settlement.Command {
		t.remember(d)
	}
	t.release(d)
	if d.settledBy != settlement.Command {
		return errStale()
	}
	return nil
}

// release releases a delivery's session. The caller holds d.settling.
func (t *deliveries) release(d *delivery) {
	if d.session == nil {
		return
	}
	d.session.Release()
	d.session = nil
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.held, d.etag)
}

func (t *deliveries) remember(d *delivery) {
	t.mu.Lock()
	defer t.mu.Unlock()
	d.used = time.Now()
	if e := t.remembered[d.etag]; e != nil {
		t.byUse.MoveToBack(e)
		return
	}
	t.remembered[d.etag] = t.byUse.PushBack(d)
	if len(t.remembered) > maxRemembered {
		t.forgetOldest()
	}
}

func (t *deliveries) forgetOldest() {
	delete(t.remembered, t.byUse.Remove(t.byUse.Front()).(*delivery).etag)
}

// sweep drops the deliveries that have timed out or lost their session, and
// the acknowledgements that nobody has repeated for long.
func (t *deliveries) sweep(now time.Time) {
	t.mu.Lock()
	for t.byUse.Len() > 0 && now.Sub(t.byUse.Front().Value.(*delivery).used) > retention {
		t.forgetOldest()
	}
	var expired []*delivery
	for _, d := range t.held {
		if !d.settling.TryLock() {
			continue
		}
		if d.session.Ended() || now.Sub(d.used)-holdGrace > d.timeout {
			expired = append(expired, d)
		} else {
			d.settling.Unlock()
		}
	}
	t.mu.Unlock()

	for _, d := range expired {
		t.release(d)
		d.settling.Unlock()
	}
}
