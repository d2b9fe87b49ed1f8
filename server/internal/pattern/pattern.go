// Package pattern intersects destinations that may hold wildcards.
package pattern

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
)

// Common returns the intersection of two lists: destinations that match exactly the names which both lists match.
func Common(as, bs []protocol.Destination) (common []protocol.Destination) {
	for _, a := range as {
		for _, b := range bs {
			if d, ok := intersect(a, b); ok && !slices.Contains(common, d) {
				common = append(common, d)
			}
		}
	}
	return common
}

// Of returns the destinations of one kind.
func Of(kind protocol.Kind, ds []protocol.Destination) []protocol.Destination {
	return slices.DeleteFunc(slices.Clone(ds), func(d protocol.Destination) bool { return d.Kind != kind })
}

func intersect(a, b protocol.Destination) (protocol.Destination, bool) {
	as, bs := strings.Split(a.Name, "."), strings.Split(b.Name, ".")
	var parts []string
	for ; len(as) > 0 && len(bs) > 0 && as[0] != ">" && bs[0] != ">"; as, bs = as[1:], bs[1:] {
		if as[0] == "*" {
			parts = append(parts, bs[0])
		} else {
			parts = append(parts, as[0])
		}
	}
	if len(bs) > 0 && bs[0] == ">" {
		parts = append(parts, as...)
	} else if len(as) > 0 && as[0] == ">" {
		parts = append(parts, bs...)
	}
	// If the patterns intersect, d is the intersection. Matches decides whether they do, treating the wildcards in
	// d as ordinary parts.
	d := protocol.Destination{Kind: a.Kind, Name: strings.Join(parts, ".")}
	if d.Name == "DLQ.>" && (!a.Matches(d) || !b.Matches(d)) {
		d.Name = "DLQ" // "DLQ" itself is not under "DLQ.", so it is the only name that both can match
	}
	return d, a.Matches(d) && b.Matches(d)
}
