package selector

import (
	"cmp"
	"hash/maphash"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/protocol"
)

// A selector that needs more keys or header sets than these has no lookups.
const (
	maxLookupKeys    = 256
	maxLookups       = 4
	maxHeadersPerSet = 8
)

// maxJoins bounds the work of finding a selector's lookups, which is done under the broker's lock.
// An AND that would make more conjunctions leaves the equalities of one operand out.
const maxJoins = 4 * maxLookupKeys

// A HeaderSet is the headers by whose values an index files messages.
type HeaderSet struct {
	name    string
	headers []header // in the order of compareHeaders
}

// Name is the same for two sets if and only if they have the same headers. It is never empty.
func (h *HeaderSet) Name() string { return h.name }

// Key returns a hash of the values that m has for the headers. It reports false if m lacks one of them.
// The key of a message never changes. Its highest bit is set, which leaves the small numbers to the caller.
func (h *HeaderSet) Key(m *protocol.Message) (key uint64, ok bool) {
	for _, header := range h.headers {
		v := header.value(m, 0)
		if v.kind == null {
			return 0, false
		}
		key = combine(key, valueKey(v))
	}
	return key, true
}

// A Lookup names the messages that have one of some keys for a set of headers.
type Lookup struct {
	Headers *HeaderSet
	Keys    []uint64
}

// Lookups returns where to look for the messages that s may match, or nil if s may match any. Every
// message that matches is named by one of the lookups. The selector must still be evaluated on each.
func (s *Selector) Lookups() []Lookup {
	if s.lookups == nil {
		return nil
	}
	return *s.lookups
}

// An equality says that a header's value has this key.
type equality struct {
	header header
	key    uint64
}

func (e equality) isOn(h header) bool { return e.header == h }

// A conjunction is equalities that all hold, at most one for each header.
type conjunction []equality

func (c conjunction) headerSet() *HeaderSet {
	set := &HeaderSet{}
	for _, e := range c {
		// An index outlives the selector, so it must not keep the source.
		set.headers = append(set.headers, header{e.header.field, strings.Clone(e.header.xHeader)})
		set.name += strconv.Itoa(int(e.header.field)) + strconv.Quote(e.header.xHeader)
	}
	return set
}

// A lookupPlanner finds the equalities of one selector.
type lookupPlanner struct {
	joins int // the conjunctions that it has made for ANDs
}

func lookupsOf(root *node) (lookups []Lookup) {
	var planner lookupPlanner
	for _, c := range planner.alternatives(root) {
		slices.SortFunc(c, func(a, b equality) int { return compareHeaders(a.header, b.header) })
		var key uint64
		for _, e := range c {
			key = combine(key, e.key)
		}
		i := slices.IndexFunc(lookups, func(l Lookup) bool { return slices.EqualFunc(c, l.Headers.headers, equality.isOn) })
		switch {
		case i < 0 && len(lookups) == maxLookups:
			return nil
		case i < 0:
			lookups = append(lookups, Lookup{c.headerSet(), []uint64{key}})
		case !slices.Contains(lookups[i].Keys, key):
			lookups[i].Keys = append(lookups[i].Keys, key)
		}
	}
	return lookups
}

func compareHeaders(a, b header) int {
	return cmp.Or(cmp.Compare(a.field, b.field), cmp.Compare(a.xHeader, b.xHeader))
}

// alternatives returns conjunctions of which one holds whenever the condition n is true, or nil if it knows none.
func (p *lookupPlanner) alternatives(n *node) (all []conjunction) {
	switch n.op {
	case opOr:
		for _, operand := range n.operands {
			some := p.alternatives(operand)
			if some == nil || len(all)+len(some) > maxLookupKeys {
				return nil
			}
			all = append(all, some...)
		}
	case opAnd:
		for _, operand := range n.operands {
			all = p.both(all, p.alternatives(operand))
		}
	case opEqual:
		header, literal := n.operands[0], n.operands[1]
		if header.op == opLiteral {
			header, literal = literal, header
		}
		if literal.op == opLiteral {
			return header.equalsOneOf(literal.literal)
		}
	case opIn:
		if len(n.members) <= maxLookupKeys {
			var members []value
			for _, member := range slices.Sorted(maps.Keys(n.members)) {
				members = append(members, value{kind: text, text: member})
			}
			return n.operands[0].equalsOneOf(members...)
		}
	default:
		return n.equalsOneOf(yes.value())
	}
	return all
}

// both returns the alternatives of an AND. Leaving an equality out of the result only makes a lookup name more messages.
func (p *lookupPlanner) both(left, right []conjunction) (all []conjunction) {
	joins := len(left) * len(right)
	tooMany := joins > maxLookupKeys || p.joins+joins > maxJoins
	switch {
	case left == nil:
		return right
	case right == nil:
		return left
	case tooMany && len(left) >= len(right):
		return left // a header that has more values tells more messages apart
	case tooMany:
		return right
	}
	p.joins += joins
	for _, l := range left {
		for _, r := range right {
			joined := slices.Clone(l)
			for _, e := range r {
				sameHeader := func(other equality) bool { return other.isOn(e.header) }
				if len(joined) < maxHeadersPerSet && !slices.ContainsFunc(joined, sameHeader) {
					joined = append(joined, e)
				}
			}
			all = append(all, joined)
		}
	}
	return all
}

// equalsOneOf returns the alternatives of n being equal to one of the literals. The result
// is nil unless n is a header whose value stays the same from one delivery to the next.
func (n *node) equalsOneOf(literals ...value) (all []conjunction) {
	if n.op != opHeader || !n.header.isIndexable() {
		return nil
	}
	for _, literal := range literals {
		if n.header.field == messageIDField && literal.kind == text {
			literal.kind = messageID
		}
		keys := keysEqualTo(literal)
		if keys == nil {
			return nil
		}
		for _, key := range keys {
			all = append(all, conjunction{{n.header, key}})
		}
	}
	return all
}

// keysEqualTo returns the keys of all the values that are equal to a literal. It returns nil
// for a float or a double that is so large that many whole numbers are rounded to it, and for a string that converts.
func keysEqualTo(literal value) []uint64 {
	switch literal.kind {
	case untyped:
		return nil
	case exact:
		return slices.Compact([]uint64{valueKey(literal), realKey(literal.promoted(double)), realKey(literal.promoted(float))})
	case float, double:
		if magnitude := math.Abs(literal.real); magnitude >= 1<<53 || literal.kind == float && magnitude >= 1<<24 {
			return nil
		}
	}
	return []uint64{valueKey(literal)}
}

// The seed is random, so that no client can choose values that share a key.
var keySeed = maphash.MakeSeed()

// valueKey hashes a value. A text that spells a number or a boolean has the key of what it spells.
func valueKey(v value) uint64 {
	if v.kind == messageID {
		return maphash.String(keySeed, strings.TrimPrefix(v.text, messageIDPrefix))
	}
	spelled := v
	if v.isText() {
		spelled = value{kind: untyped, text: v.text}.asBoolean().asNumber()
	}
	switch {
	case spelled.kind == boolean:
		return maphash.Comparable(keySeed, spelled.exact != 0)
	case spelled.kind == exact:
		return maphash.Comparable(keySeed, spelled.exact)
	case spelled.isNumber() && (!v.isText() || math.Abs(spelled.real) <= 1<<63):
		return realKey(spelled.real)
	}
	// No number that has keys is equal to a longer run of digits, which would lose its last digits as a double.
	return maphash.String(keySeed, v.text)
}

// realKey gives a whole number the key that it has as an exact number.
func realKey(f float64) uint64 {
	if f == math.Trunc(f) && f >= math.MinInt64 && f < 1<<63 {
		return maphash.Comparable(keySeed, int64(f))
	}
	return maphash.Comparable(keySeed, math.Float64bits(f))
}

func combine(key, next uint64) uint64 {
	return maphash.Comparable(keySeed, [2]uint64{key, next}) | 1<<63
}
