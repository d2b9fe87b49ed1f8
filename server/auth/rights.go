package auth

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
)

// Right is something that a user may do to a destination.
type Right uint8

// The rights, each named after its attribute of <allow>.
const (
	Send Right = iota
	Receive
	Admin
)

func (r Right) String() string { return [...]string{"send", "receive", "admin"}[r] }

// May reports whether the user has the right on d, which is no pattern.
// Temporary destinations need no right.
func (u *User) May(r Right, d protocol.Destination) bool {
	return d.Kind == protocol.TempQueue || d.Kind == protocol.TempTopic || u.MayAll(r) ||
		slices.ContainsFunc(u.grants[r], func(grant protocol.Destination) bool { return grant.Matches(d) })
}

// MayAll reports whether the user has the right on everything.
func (u *User) MayAll(r Right) bool {
	return u == nil || slices.ContainsFunc(u.grants[r], func(grant protocol.Destination) bool { return grant.Kind == 0 })
}

// Distinguishes reports whether one permission gives the user the right on d and not on other. Neither is a pattern.
func (u *User) Distinguishes(r Right, d, other protocol.Destination) bool {
	return slices.ContainsFunc(u.grants[r], func(grant protocol.Destination) bool { return grant.Matches(d) && !grant.Matches(other) })
}

// Overlaps reports whether the user has the right on some name that pattern matches.
func (u *User) Overlaps(r Right, pattern protocol.Destination) bool {
	if u.MayAll(r) || !pattern.IsPattern() {
		return u.May(r, pattern)
	}
	return slices.ContainsFunc(u.grants[r], func(grant protocol.Destination) bool {
		name := protocol.Destination{Kind: pattern.Kind, Name: commonName(grant.Name, pattern.Name)}
		return grant.Matches(name) && pattern.Matches(name)
	})
}

// Covers reports whether one permission gives the user the right on every name that pattern matches.
func (u *User) Covers(r Right, pattern protocol.Destination) bool {
	if u.MayAll(r) || !pattern.IsPattern() {
		return u.May(r, pattern)
	}
	// Build sample names that only an equally wide permission matches. No permission contains a NUL, so only a
	// wildcard matches a NUL part, and only a final > matches tails of different lengths.
	parts := strings.Split(pattern.Name, ".")
	for i := range parts {
		if parts[i] == "*" {
			parts[i] = "\x00"
		}
	}
	name := strings.Join(parts, ".")
	names := []string{name}
	if head, ok := strings.CutSuffix(name, ">"); ok && parts[len(parts)-1] == ">" {
		names = []string{head + "\x00", head + "\x00.\x00", cmp.Or(strings.TrimSuffix(head, "."), "\x00")}
	}
	return slices.ContainsFunc(u.grants[r], func(grant protocol.Destination) bool {
		return !slices.ContainsFunc(names, func(name string) bool {
			return !grant.Matches(protocol.Destination{Kind: pattern.Kind, Name: name})
		})
	})
}

// commonName returns a name that both patterns match, if there is one: each part is the part that either pattern
// fixes. The caller confirms the name with Matches, so that the matching rules are not repeated here.
func commonName(a, b string) string {
	fixed := func(pattern string) []string {
		parts := strings.Split(pattern, ".")
		if parts[len(parts)-1] == ">" {
			return parts[:len(parts)-1]
		}
		return parts
	}
	long, short := fixed(a), fixed(b)
	if len(long) < len(short) {
		long, short = short, long
	}
	for i := range long {
		if long[i] == "*" && i < len(short) {
			long[i] = short[i]
		}
		if long[i] == "*" {
			long[i] = "x"
		}
	}
	if len(long) == 0 {
		return "x"
	}
	return strings.Join(long, ".")
}
