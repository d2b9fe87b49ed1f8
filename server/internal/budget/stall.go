package budget

import "time"

const (
	sweepInterval = 500 * time.Millisecond

	// While others wait, a client may be silent inside a request for sendTimeout, and may keep the overdraft for
	// overdraftTimeout. It may leave a write unread for receiveTimeout. That is longer, because TCP reports a
	// slow reader's progress only in large steps.
	sendTimeout      = 5 * time.Second
	overdraftTimeout = time.Minute
	receiveTimeout   = 10 * time.Second
)

// sweep disconnects the stalled clients that hold memory which others need.
func (b *Budget) sweep() {
	b.mu.Lock()
	now := time.Now()
	receivers, senders := b.receivers.Items(), b.takeStalledSenders(now)
	b.mu.Unlock()
	for _, r := range senders {
		r.onStall()
	}
	for _, a := range receivers {
		position, writing := a.client.Progress()
		if stalled := a.noteProgress(now, position, writing); stalled {
			a.client.Disconnect()
		}
	}

	b.mu.Lock()
	defer b.mu.Unlock()
	b.sweeping = false
	if b.senders.Len()+b.receivers.Len() > 0 {
		b.keepSweeping()
	}
}

// short reports whether the share is needed by others. It can be far past its limit with nobody waiting,
// because a delivery from the cache of bodies does not wait.
func (p *Pool) short() bool { return p.waiting.Len() > 0 || -p.room()-p.blocked > p.Limit() }

func (b *Budget) takeStalledSenders(now time.Time) (stalled []*Reservation) {
	p := &b.Requests
	if !p.short() {
		return nil
	}
	for _, r := range b.senders.Items() {
		if now.Sub(r.activeAt) >= sendTimeout || p.overdraft == r && now.Sub(r.overdrawnAt) >= overdraftTimeout {
			r.inSenders.Remove()
			stalled = append(stalled, r)
		}
	}
	return stalled
}

func (a *Account) noteProgress(now time.Time, position int64, writing bool) (stalled bool) {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if !writing || position != a.position {
		a.position, a.activeAt = position, now
	}
	needed := a.requests > 0 && b.Requests.short() || a.holdsDeliveries() && b.Deliveries.short()
	return needed && a.inReceivers.List() != nil && now.Sub(a.activeAt) >= receiveTimeout
}
