package broker_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	fanOutPattern     = "topic://fan.>"
	fanOutSubscribers = 12
	smallDiskBytes    = 128 << 10
)

// TestSimulationOnAFullDisk runs the random workload, with its transactions, stalled
// syncs and crashes, beside bursts of fan-out and of expiry that fill the disk. Besides
// the workload's own checks, no step may write more than there was space for, and in the
// end a consumer must drain the broker without being given any space.
//
// An even seed has a quota that jumps about, and replays exactly. An odd seed has a small
// file system, where the room also depends on how far compaction has come.
func TestSimulationOnAFullDisk(t *testing.T) {
	settings := strings.NewReplacer(`name=">"`, `name=">" expired="dead-letter"`, `name="topic://>"`, `name="topic://>" expired="dead-letter"`).Replace(workloadSettings)
	eachSeed(t, 16, 2000, func(t *testing.T, seed uint64) {
		m := newRandomWorkload(t, seed, settings)
		c := m.connect()
		for i := range fanOutSubscribers {
			c.subscribe(fanOutPattern, "durable", fmt.Sprint("name=fan", i), "prefetch=0")
		}
		c.hangUp()
		hasQuota := seed%2 == 0
		if !hasQuota {
			m.disk.fs.SetCapacity(smallDiskBytes)
			m.restart() // so that the journal measures the disk
		}
		for range 600 {
			if hasQuota && (m.disk.quota == nil || m.oneIn(3)) {
				m.changeQuota()
			}
			if m.oneIn(10) {
				m.sendBurst()
			}
			m.act()
			for m.oneIn(2) && m.progress() {
			}
		}
		if hasQuota {
			m.disk.quota = &quota{}
		}
		m.drain()
	})
}

// changeQuota favours amounts near the price of one request.
func (m *randomWorkload) changeQuota() {
	amount := func() int64 { return m.random.Int64N(1 << m.random.IntN(16)) }
	room := amount()
	m.disk.quota = &quota{room: room, headroom: room + amount()}
	m.logEvent("the disk has %+v", *m.disk.quota)
}

// sendBurst sends messages that soon expire into a dead-letter queue, from many subscriptions or from one queue.
func (m *randomWorkload) sendBurst() {
	p, to := m.randomClient(), m.any("topic://fan."+strings.Repeat("x", 100), "q.held")
	var names []string
	transacted := m.oneIn(2)
	if transacted {
		m.request(p, nil, "BEGIN", "transaction=burst")
	}
	for range 1 + m.random.IntN(8) {
		name := fmt.Sprint("m", m.serial)
		words := []string{"destination=" + to, "correlation-id=" + name, "body=<a/>", "time-to-live=" + (700 * time.Millisecond).String()}
		if transacted {
			m.request(p, func() { names = append(names, name) }, "PUT", append(words, "transaction=burst")...)
		} else {
			m.request(p, func() { m.owed[name] = true }, "PUT", words...)
		}
	}
	if transacted {
		m.request(p, func() {
			for _, name := range names {
				m.owed[name] = true
			}
		}, "COMMIT", "transaction=burst")
	}
}
