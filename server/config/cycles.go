package config

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
)

// hop is a route or a composite: what is sent to from may go on to each of to.
type hop struct {
	from protocol.Destination
	to   []protocol.Destination
	line int
}

// refuseCycles reports the first way in which a message could come back to a
// destination, taking every route's condition as true.
func (r *reader) refuseCycles() {
	cleared := map[protocol.Destination]bool{}
	var trail []protocol.Destination
	var follow func(h hop) bool
	follow = func(h hop) bool {
		for _, d := range h.to {
			if at := slices.Index(trail, d); at >= 0 {
				var names []string
				for _, step := range append(trail[at:], d) {
					names = append(names, step.String())
				}
				r.fail(h.line, "routes and composites form a cycle: %s", strings.Join(names, " -> "))
				return false
			}
			if cleared[d] {
				continue
			}
			trail = append(trail, d)
			for _, next := range r.hops {
				if next.from.Matches(d) && !follow(next) {
					return false
				}
			}
			trail, cleared[d] = trail[:len(trail)-1], true
		}
		return true
	}
	for _, h := range r.hops {
		if !follow(h) {
			return
		}
	}
}
