package dom

import (
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
)

// nameRole tells elements from attributes, which the default namespace skips.
type nameRole uint8

const (
	elementName nameRole = iota
	attributeName
)

// nameTable interns names. It outlasts a document, because the next one mostly
// has the same names, and so holds no part of any source.
type nameTable struct {
	generation int
	all        [2]map[string]*nameEntry
	recent     [2][256]*nameEntry
}

type nameEntry struct {
	name *Name
	// The rest holds for one document, while the bindings are those of scope.
	generation   int
	scope, index int32
	strip        bool
}

func (t *nameTable) entry(p *Parser, qualified string, role nameRole, scope int32) *nameEntry {
	n := len(qualified)
	slot := &t.recent[role][qualified[0]*31+qualified[n-1]*7+qualified[n/2]*3+byte(n)*17]
	if e := *slot; e != nil && e.generation == t.generation && e.scope == scope && e.name.Qualified == qualified {
		return e
	}
	*slot = t.resolve(p, qualified, role, scope)
	return *slot
}

func (t *nameTable) resolve(p *Parser, qualified string, role nameRole, scope int32) *nameEntry {
	const entryBytes = 200
	p.budget.Tick()
	e := t.all[role][qualified]
	if e == nil && !IsQName(qualified) {
		budget.Fail("%q is not a valid name where namespaces are in use", Excerpt(qualified))
	}
	var space string
	if prefix, _ := SplitName(qualified); prefix != "" || role == elementName {
		if space = p.builder.doc.lookup(scope, prefix); space == "" && prefix != "" {
			budget.Fail("the prefix of %s is not declared", Excerpt(qualified))
		}
	}
	if e == nil || e.name.Space != space {
		e = &nameEntry{name: NewName(space, strings.Clone(qualified))}
		if t.all[role] == nil {
			t.all[role] = map[string]*nameEntry{}
		}
		t.all[role][e.name.Qualified] = e
	}
	if e.generation != t.generation {
		p.budget.Keep(entryBytes)
		e.generation, e.index = t.generation, p.builder.addName(e.name)
		e.strip = role == elementName && p.options.Strip != nil && p.options.Strip(e.name)
	}
	e.scope = scope
	return e
}
