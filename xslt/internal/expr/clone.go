package expr

import (
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// Clone returns an equal value that keeps no more than its footprint alive. Without
// that, a substring holds the whole string, a subsequence holds the whole sequence,
// and a map or an array holds all that was added to the ones made from it.
func (v *Value) Clone() Value {
	clone := *v
	clone.Str, clone.Nodes = strings.Clone(v.Str), slices.Clone(v.Nodes)
	if v.Type == Single {
		clone.item = v.item.clone()
	}
	if v.slice() == nil {
		return clone
	}
	items := make([]Item, v.Len())
	for i, it := range v.slice() {
		items[i] = it.clone()
	}
	return SequenceValue(items)
}

func (it Item) clone() Item {
	switch t := it.Type(); {
	case t.IsText() || t.IsBinary():
		return Item{xsd.NewText(t, strings.Clone(it.Text()))}
	case t == xsd.QName:
		return Item{xsd.NewQName(dom.NewName(it.Name().Space, strings.Clone(it.Name().Qualified)))}
	case t == mapTag:
		return MapItem(it.Map().clone())
	case t == arrayTag:
		clone := &Array{members: slices.Clone(it.Array().members), contents: it.Array().contents}
		cloneInPlace(clone.members)
		return ArrayItem(clone)
	case t == functionTag:
		cloneInPlace(it.function().held) // the body refers to this very slice, and only one run has the function
	}
	return it
}

func cloneInPlace(values []Value) {
	for i := range values {
		values[i] = values[i].Clone()
	}
}

func (m *Map) clone() *Map {
	if m.log == nil {
		return m
	}
	log := &mapLog{owner: m.log.owner, entries: make([]mapEntry, 0, m.size)}
	for key, v := range m.All() {
		key = Item{key}.clone().Atomic
		log.add(mapEntry{key.MapKey(), key, v.Clone(), -1})
	}
	return &Map{log, m.size, m.size, m.contents}
}
