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

// refuseCycles reports the first cycle by which a message could come back to a destination. It assumes that every
// route's condition is true.
func (r *reader) refuseCycles() {
	acyclic := map[protocol.Destination]bool{}
	var path []protocol.Destination
	var follow func(h hop) bool
	follow = func(h hop) bool {
		for _, d := range h.to {
			if at := slices.Index(path, d); at >= 0 {
				var names []string
				for _, step := range append(path[at:], d) {
					names = append(names, step.String())
				}
				r.fail(h.line, "routes and composites form a cycle: %s", strings.Join(names, " -> "))
				return false
			}
			if acyclic[d] {
				continue
			}
			path = append(path, d)
			for _, next := range r.hops {
				if next.from.Matches(d) && !follow(next) {
					return false
				}
			}
			path, acyclic[d] = path[:len(path)-1], true
		}
		return true
	}
	for _, h := range r.hops {
		if !follow(h) {
			return
		}
	}
}
