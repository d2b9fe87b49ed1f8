package console

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/wompmq/womp/protocol"
)

// point is a destination at one moment. Its counts only grow, so the rate
// between any two points is exact, however many were dropped between them.
type point struct {
	at       int64 // milliseconds since 1970
	depth    int64
	received int64
	settled  int64
}

func pointOf(at int64, d *protocol.DestinationStats) point {
	return point{at, d.Ready + d.InFlight + d.Delayed, d.Received, d.Settled}
}

func (p point) movedTo(at int64) point {
	p.at = at
	return p
}

// series is a destination's points, oldest first. Values are interpolated between two points and constant beyond
// the ends, so an idle destination costs one point.
type series []point

// add records a point, given when the sample before it was taken.
func (s series) add(p point, previous int64) series {
	last := s[len(s)-1]
	if last.movedTo(p.at) == p {
		return s
	}
	if last.at < previous {
		s = append(s, last.movedTo(previous)) // nothing changed until the previous sample
	}
	return append(s, p)
}

// trim drops the points before a time, except the last of them, which gives the values at that time.
func (s series) trim(before int64) series {
	old := 0
	for old+1 < len(s) && s[old+1].at <= before {
		old++
	}
	return slices.Delete(s, 0, old)
}

// downsample drops points until at most the given number remain. It first drops the points that leave the smallest
// gap for their age, so the last minutes stay detailed and the day becomes coarse. It keeps the point where the
// backlog began.
func (s series) downsample(most int, now int64) series {
	for len(s) > most {
		keep, drop, least := s.backlogStart(), 0, math.Inf(1)
		for i := 1; i < len(s)-1; i++ {
			if cost := float64(s[i+1].at-s[i-1].at) / float64(now-s[i-1].at); cost < least && i != keep {
				drop, least = i, cost
			}
		}
		s = slices.Delete(s, drop, drop+1)
	}
	if cap(s) > most+most/4+2 {
		s = append(make(series, 0, most+2), s...)
	}
	return s
}

// backlogStart returns the index of the point where the present backlog began to grow. A busy queue is seldom
// empty, so messages that consumers cleared within backlogAge do not count as a backlog. Nor do messages that have
// been there all day.
func (s series) backlogStart() int {
	least := slices.MinFunc(s, func(a, b point) int { return cmp.Compare(a.depth, b.depth) }).depth
	i := len(s) - 1
	for s[i].depth-least > s.cleared(i) {
		i--
	}
	for i > 0 && s[i-1].depth < s[i].depth {
		i--
	}
	return i
}

// cleared returns how many messages are settled in backlogAge, at the rate that follows a point.
func (s series) cleared(i int) int64 {
	if i == len(s)-1 {
		return 0
	}
	return max(0, s[i+1].settled-s[i].settled) * backlogAge.Milliseconds() / (s[i+1].at - s[i].at)
}

// reading is the interpolated value of a series at one time.
type reading struct{ depth, received, settled float64 }

func (s series) at(t int64) reading {
	i := sort.Search(len(s), func(i int) bool { return s[i].at >= t })
	a, b := s[max(i-1, 0)], s[min(i, len(s)-1)]
	var share float64
	if b.at > a.at {
		share = float64(t-a.at) / float64(b.at-a.at)
	}
	between := func(x, y int64) float64 { return float64(x) + share*float64(y-x) }
	return reading{between(a.depth, b.depth), between(a.received, b.received), between(a.settled, b.settled)}
}
