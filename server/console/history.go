package console

import (
	"math"
	"strings"
	"sync"
	"time"

	"github.com/wompmq/womp/protocol"
)

const (
	historySpan = 24 * time.Hour

	// The destinations that change share pointBudget, at 32 bytes a point.
	pointBudget          = 250_000
	minPoints, maxPoints = 6, 720
	maxTracks            = pointBudget / minPoints

	rateWindow  = 10 * time.Second
	trendWindow = time.Minute
)

// history remembers how deep and how busy each destination was. It knows no
// permissions: it is only asked about names that a session's STATS returned.
type history struct {
	mu          sync.RWMutex
	first, last int64             // the times of the first and the latest sample
	tracks      map[string]*track // of the destinations that have seen a message
}

type track struct {
	series series
	seen   int64
	// stalled is the time since which messages have been in flight and none was acknowledged, or 0.
	stalled int64
}

func newHistory() *history { return &history{tracks: map[string]*track{}} }

// record adds a sample of every destination, and forgets those that are gone.
func (h *history) record(now time.Time, destinations []protocol.DestinationStats) {
	h.mu.Lock()
	defer h.mu.Unlock()
	at := max(now.UnixMilli(), h.last+1) // the wall clock may step back
	for i := range destinations {
		d := &destinations[i]
		p, t := pointOf(at, d), h.tracks[d.Name]
		if t == nil {
			if p == (point{at: at}) || len(h.tracks) >= maxTracks {
				continue
			}
			t = &track{}
			h.tracks[strings.Clone(d.Name)] = t
		}
		if d.InFlight == 0 {
			t.stalled = 0
		} else if t.stalled == 0 || t.series[len(t.series)-1].settled != p.settled {
			t.stalled = at
		}
		switch {
		case h.last == 0:
			t.series = series{p}
		case t.series == nil || p.received < t.series[len(t.series)-1].received:
			t.series = series{{at: h.last}}.add(p, h.last) // the destination was created, or created again, since the last sample
		default:
			t.series = t.series.add(p, h.last)
		}
		t.seen = at
	}
	if h.last == 0 {
		h.first = at
	}
	h.last = at

	changing := 1
	for name, t := range h.tracks {
		if t.seen != at {
			delete(h.tracks, name)
		} else if len(t.series) > 2 {
			changing++
		}
	}
	share := min(max(pointBudget/changing, minPoints), maxPoints)
	for _, t := range h.tracks {
		t.series = t.series.trim(at-historySpan.Milliseconds()).downsample(share, at)
	}
}

// trend is what history adds to a destination's counts.
type trend struct {
	In     float64 `json:"in"`  // messages a second
	Out    float64 `json:"out"` // messages acknowledged per second
	Change int64   `json:"change"`
	// Since is when the present backlog began to grow; 0 if that is not known.
	Since int64 `json:"since"`
	// Stalled says that for a minute its consumers have held messages and settled none.
	Stalled bool `json:"stalled"`
}

func (h *history) trend(d *protocol.DestinationStats) trend {
	h.mu.RLock()
	defer h.mu.RUnlock()
	depth := pointOf(0, d).depth
	s := series{{at: h.last}} // without a track, the destination was unused at the last sample
	var stalled bool
	if t := h.tracks[d.Name]; t != nil {
		s, stalled = t.series, d.InFlight > 0 && t.stalled != 0 && h.last-t.stalled >= trendWindow.Milliseconds()
	} else if len(h.tracks) >= maxTracks {
		return trend{}
	}
	result := trend{Stalled: stalled, Change: depth - int64(math.Round(s.at(h.last-trendWindow.Milliseconds()).depth))}
	if low := s.backlogStart(); depth > s[low].depth {
		result.Since = s[low].at
		if low == len(s)-1 {
			result.Since = h.last
		}
	}
	if from := max(h.first, h.last-rateWindow.Milliseconds()); from < h.last {
		result.In, result.Out = rates(s.at(from), s.at(h.last), h.last-from)
	}
	return result
}

func rates(from, to reading, milliseconds int64) (in, out float64) {
	perSecond := func(gain float64) float64 { return math.Round(max(gain, 0)*1e6/float64(milliseconds)) / 1e3 }
	return perSecond(to.received - from.received), perSecond(to.settled - from.settled)
}

// chart is depth and rates at even steps, from From to To.
type chart struct {
	From  int64     `json:"from"`
	To    int64     `json:"to"`
	Depth []float64 `json:"depth"`
	In    []float64 `json:"in"`
	Out   []float64 `json:"out"`
}

// chart sums the named destinations over the last span, or as much of it as is known.
func (h *history) chart(names []string, span time.Duration, steps int) chart {
	h.mu.RLock()
	defer h.mu.RUnlock()
	known := min(span.Milliseconds(), h.last-h.first)
	step := max(known/int64(steps), sampleInterval.Milliseconds())
	steps = int(known / step)
	c := chart{From: h.last - int64(steps)*step, To: h.last}

	// One extra reading, before the chart begins, gives the first step a rate.
	sums := make([]reading, steps+2)
	for _, name := range names {
		t := h.tracks[name]
		for i := 0; t != nil && i < len(sums); i++ {
			r := t.series.at(c.From + int64(i-1)*step)
			sums[i] = reading{sums[i].depth + r.depth, sums[i].received + r.received, sums[i].settled + r.settled}
		}
	}
	for i, sum := range sums[1:] {
		in, out := rates(sums[i], sum, step)
		c.Depth, c.In, c.Out = append(c.Depth, math.Round(sum.depth)), append(c.In, in), append(c.Out, out)
	}
	return c
}
