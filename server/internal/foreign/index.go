package foreign

import "strings"

// An index finds a name in any letter case, because HTTP does not keep the case of a header's name. Every x-header
// of every PUT is looked up, so the names are filed by length, and most lookups compare no text.
type index[T any] [48][]indexEntry[T]

type indexEntry[T any] struct {
	name  string
	value *T
}

func (x *index[T]) add(value *T, names ...string) {
	for _, name := range names {
		x[len(name)] = append(x[len(name)], indexEntry[T]{name, value})
	}
}

// find returns the name as its broker spells it, and its value. The value is nil for an unknown name.
func (x *index[T]) find(name string) (string, *T) {
	if len(name) < len(x) {
		for _, e := range x[len(name)] {
			if strings.EqualFold(e.name, name) {
				return e.name, e.value
			}
		}
	}
	return name, nil
}
