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

	// A client may read nothing while it works on a message. It has busyTimeout in place of receiveTimeout for as
	// long as one of those who wait is served in each starvationTimeout.
	busyTimeout       = 5 * time.Minute
	starvationTimeout = 5 * time.Second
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
func (p *Pool) short() bool { return p.waiting.Len() > 0 || p.farPastLimit() }

func (p *Pool) farPastLimit() bool { return -p.room()-p.blocked > p.Limit() }

// needsBack reports whether the share must have the memory of a client that has read nothing for so long.
func (p *Pool) needsBack(now time.Time, unread time.Duration) bool {
	starved := p.waiting.Len() > 0 && now.Sub(p.servedAt) >= starvationTimeout
	return unread >= receiveTimeout && (starved || p.farPastLimit()) || unread >= busyTimeout && p.short()
}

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
	unread := now.Sub(a.activeAt)
	needed := a.requests > 0 && b.Requests.needsBack(now, unread) || a.holdsDeliveries() && b.Deliveries.needsBack(now, unread)
	return needed && a.inReceivers.List() != nil
}
