package xslt

import (
	"cmp"
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
)

// candidateRules remembers, for each mode and each name in the input, which rules can match a
// node of that name. A large document has few names, so most rules are ruled out once and for all.
type candidateRules struct {
	// document is nil unless the names of the input are repeated often enough.
	document *dom.Document
	// byMode is indexed by the mode's number and then by candidateSlot. A list is nil until it is known.
	byMode [][][]*rule
}

const sliceBytes = 24

// rememberCandidates starts to remember the candidate rules for a document, if that is likely to save time.
func (t *run) rememberCandidates(d *dom.Document) {
	const nodesPerName = 16
	if d.Len() >= nodesPerName*d.NameCount() && t.Spare(len(t.sheet.modes)*sliceBytes) {
		t.candidates = candidateRules{d, make([][][]*rule, len(t.sheet.modes))}
	}
}

func candidateSlot(n dom.Node) int {
	if n.Kind() == dom.Attribute {
		return 2*n.NameNumber() + 1
	}
	return 2 * n.NameNumber()
}

// candidatesFor returns, in order of rank, the rules that can match an element or an
// attribute of the input. It returns nil if there is no room to remember them.
func (m *mode) candidatesFor(t *run, n dom.Node) []*rule {
	byName, slot := t.candidates.byMode[m.number], candidateSlot(n)
	if byName == nil {
		slots := 2 * n.Document().NameCount()
		if !t.Spare(slots * sliceBytes) {
			t.candidates.document = nil
			return nil
		}
		byName = make([][]*rule, slots)
		t.candidates.byMode[m.number] = byName
	}
	if byName[slot] == nil {
		byName[slot] = m.listCandidates(t, n)
	}
	return byName[slot]
}

func (m *mode) listCandidates(t *run, n dom.Node) []*rule {
	const pointerBytes = 8
	named, general := m.byName[n.Name().Key], m.byKind[kindIndex(n.Kind())]
	if !t.Spare((len(named) + len(general)) * pointerBytes) {
		t.candidates.document = nil
		return nil
	}
	rules := append(append(make([]*rule, 0, len(named)+len(general)), named...), general...)
	slices.SortFunc(rules, func(a, b *rule) int { return cmp.Compare(a.rank, b.rank) })
	at := t.at
	rules = slices.DeleteFunc(rules, func(r *rule) bool {
		t.at = r.at
		return !r.Test.Matches(n) || r.MatchesName != nil && !r.MatchesName(&t.Context, n)
	})
	t.at = at
	return rules
}
