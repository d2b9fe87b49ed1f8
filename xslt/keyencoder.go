package xslt

import (
	"strconv"
	"strings"

	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// keyEncoder turns atomic values into strings that are the same exactly where
// the values are equal, so that one kind of map serves keys and grouping.
type keyEncoder struct{ numbers map[xsd.Key]int }

// encode returns text as it is. Any other string starts with a NUL, which text cannot hold.
// A value that can be long is written out, so that the caller counts its memory, and any other
// value is numbered. Unless adding is set, all new values share a number that no other has.
func (e *keyEncoder) encode(atom xsd.Atomic, rules *collation.Collation, adding bool) string {
	switch kind := atom.Type(); {
	case kind.IsText() && rules == nil:
		return atom.Text()
	case kind.IsText():
		return "\x00 " + rules.Key(atom.Text())
	case kind.IsBinary():
		return "\x00" + kind.String() + " " + atom.Text()
	case kind == xsd.QName:
		return "\x00" + kind.String() + " " + atom.Name().Local + " " + atom.Name().Space
	}
	k := atom.GroupKey(rules)
	number, known := e.numbers[k]
	if !known && adding {
		if e.numbers == nil {
			e.numbers = map[xsd.Key]int{}
		}
		number = len(e.numbers) + 1
		e.numbers[k] = number
	}
	return "\x00" + strconv.Itoa(number)
}

// encodeComposite is encode for a composite key.
func (e *keyEncoder) encodeComposite(t *run, atoms *expr.Value, rules *collation.Collation, adding bool) string {
	var all strings.Builder
	for atom := range atoms.All() {
		t.Tick()
		encoded := e.encode(atom.Atomic, rules, adding)
		t.Charge(len(encoded))
		all.WriteString(strconv.Itoa(len(encoded)) + ":" + encoded)
	}
	return all.String()
}
