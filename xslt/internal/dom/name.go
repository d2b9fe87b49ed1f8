package dom

import (
	"hash/maphash"
	"strings"
	"unicode/utf8"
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
}

var (
	nameSeed = maphash.MakeSeed()
	noName   = &Name{}
)

// NewName returns the name whose written form is qualified, in a namespace.
func NewName(space, qualified string) *Name {
	prefix, local := SplitName(qualified)
	key := maphash.String(nameSeed, local)
	if space != "" {
		key ^= 3 * maphash.String(nameSeed, space)
	}
	return &Name{Key: key, Space: space, Local: local, Prefix: prefix, Qualified: qualified}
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
		if !isNameStart(r) && (i == 0 || !isNameRest(r)) {
			return i
		}
		if r == utf8.RuneError && !strings.HasPrefix(s[i:], "\uFFFD") {
			return i
		}
	}
	return len(s)
}

func isNameStart(r rune) bool {
	if r < utf8.RuneSelf {
		return r|0x20 >= 'a' && r|0x20 <= 'z' || r == '_'
	}
	return r >= 0xC0 && r <= 0x2FF && r != 0xD7 && r != 0xF7 || r >= 0x370 && r <= 0x1FFF && r != 0x37E ||
		r == 0x200C || r == 0x200D || r >= 0x2070 && r <= 0x218F || r >= 0x2C00 && r <= 0x2FEF ||
		r >= 0x3001 && r <= 0xD7FF || r >= 0xF900 && r <= 0xFDCF || r >= 0xFDF0 && r <= 0xFFFD ||
		r >= 0x10000 && r <= 0xEFFFF
}

func isNameRest(r rune) bool {
	return r >= '0' && r <= '9' || r == '-' || r == '.' || r == 0xB7 || r >= 0x300 && r <= 0x36F || r == 0x203F || r == 0x2040
}
