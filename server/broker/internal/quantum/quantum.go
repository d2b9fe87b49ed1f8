// Package quantum bounds the work of one step of the broker, and so the time for which the broker's lock is held.
//
// Work is counted, not timed, so the broker stays deterministic. One unit is less than a tenth of a microsecond: a
// change to one entry, or a look at one queue or consumer. Whatever does such work charges the meter. A loop whose
// length a client can choose stops when the meter is exhausted, and goes on in a later step.
package quantum

// Size is the most work that a step may do, which takes about a millisecond.
const Size = 16384

// A Phase is a part of a step. Each has a share of the quantum, and also gets what the earlier phases have left.
// One share is kept back for the piece of work that is under way when the meter becomes exhausted.
type Phase int

// The phases, in their order.
const (
	Input    Phase = 1 + iota // requests, timers and postponed work
	Dispatch                  // the work that the input has made
	Output                    // handing outboxes to their connections

	shares = 4
)

const leastBackgroundShare = 64

// bytesPerUnit is about how many bytes are copied in the time of one unit.
const bytesPerUnit = 512

// A Meter counts the work of the current step. The zero value is never exhausted until its first Start.
type Meter struct {
	used, limit int
	size        int
}

// Resize sets a quantum other than Size.
func (m *Meter) Resize(size int) { m.size = size }

// Share returns one phase's share of the quantum. A piece of work that cannot be divided must be no larger.
func (m *Meter) Share() int {
	if m.size == 0 {
		return Size / shares
	}
	return m.size / shares
}

// Piece returns the size to which a loop cuts the work that it does without a look at the meter.
func (m *Meter) Piece() int { return m.Share() / 4 }

// Start begins a step, in its first phase.
func (m *Meter) Start() {
	m.used = 0
	m.Enter(Input)
}

// ShortenInput gives the first phase only a BackgroundShare.
func (m *Meter) ShortenInput() { m.limit = m.BackgroundShare() }

// BackgroundShare returns the share of timers and postponed work. Their memory is rarely in the
// processor's cache, so each of their units takes about four times as long as a request's does.
func (m *Meter) BackgroundShare() int { return max(m.Share()/4, min(m.Share(), leastBackgroundShare)) }

// Enter moves on to a later phase.
func (m *Meter) Enter(p Phase) { m.limit = int(p) * m.Share() }

// Charge counts that many units of work.
func (m *Meter) Charge(units int) { m.used += units }

// UnitsOfBytes returns the work of copying one body. That cannot be divided, so it counts for at most a Piece.
func (m *Meter) UnitsOfBytes(bytes int) int { return min(bytes/bytesPerUnit, m.Piece()) }

// ChargeBytes counts the copying of one body.
func (m *Meter) ChargeBytes(bytes int) { m.used += m.UnitsOfBytes(bytes) }

// Exhausted reports whether the current phase has had its share.
func (m *Meter) Exhausted() bool { return m.used >= m.limit && m.limit != 0 }

// Used returns the work of the step so far.
func (m *Meter) Used() int { return m.used }
