package dom

import (
	"hash/maphash"
	"strings"
	"unicode/utf8"
	"unique"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// The namespaces that XML reserves.
const (
	XMLSpace   = "http://www.w3.org/XML/1998/namespace"
	XMLNSSpace = "http://www.w3.org/2000/xmlns/"
)

// Name is the name of an element, an attribute or a processing instruction.
// It never changes, so documents and stylesheets share it by pointer.
type Name struct {
	// Key is a hash of Space and Local: unequal keys mean unequal names.
	Key                  uint64
	Space, Local, Prefix string
	// Qualified is the name as written: Prefix, a colon, and Local.
	Qualified string
	// interned keeps Space one string for all names, so that comparing it takes no more than its address.
	interned unique.Handle[string]
}

var (
	nameSeed = maphash.MakeSeed()
	noName   = &Name{}
)

// NewName returns the name whose written form is qualified, in a namespace.
func NewName(space, qualified string) *Name {
	prefix, local := SplitName(qualified)
	n := &Name{Key: maphash.String(nameSeed, local), Local: local, Prefix: prefix, Qualified: qualified}
	if space != "" {
		n.interned = unique.Make(space)
		n.Space = n.interned.Value()
		n.Key ^= 3 * maphash.String(nameSeed, space)
	}
	return n
}

// Same reports whether two names are equal, prefixes aside.
func (n *Name) Same(other *Name) bool {
	return n.Key == other.Key && n.Local == other.Local && n.Space == other.Space
}

// WithPrefix returns the same name under another prefix.
func (n *Name) WithPrefix(prefix string) *Name {
	renamed := *n
	renamed.Prefix, renamed.Qualified = prefix, n.Local
	if prefix != "" {
		renamed.Qualified = prefix + ":" + n.Local
	}
	return &renamed
}

// SplitName parts a qualified name at its colon.
func SplitName(qualified string) (prefix, local string) {
	if i := strings.IndexByte(qualified, ':'); i >= 0 {
		return qualified[:i], qualified[i+1:]
	}
	return "", qualified
}

// IsQName reports whether s is a name with at most one prefix.
func IsQName(s string) bool {
	if prefix, local, found := strings.Cut(s, ":"); found {
		return IsNCName(prefix) && IsNCName(local)
	}
	return IsNCName(s)
}

// IsNCName reports whether s is a name without a colon.
func IsNCName(s string) bool { return s != "" && NCNameLength(s) == len(s) }

// NCNameLength returns the length in bytes of the colon-free name that s starts with.
func NCNameLength(s string) int {
	for i, r := range s {
		if r >= 'a' && r <= 'z' {
			continue
		}
		if r == ':' || !xmlscan.IsNameChar(r) || i == 0 && !xmlscan.IsNameStart(r) ||
			r == utf8.RuneError && !strings.HasPrefix(s[i:], "\uFFFD") {
			return i
		}
	}
	return len(s)
}
