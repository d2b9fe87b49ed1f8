package xslt

import (
	"slices"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// everyItem reports whether test holds for all of a sequence, with its arrays flattened.
func (t *run) everyItem(v expr.Value, test func(expr.Item) bool) bool {
	flat := t.Flatten(v)
	for item := range flat.All() {
		if t.Tick(); !test(item) {
			return false
		}
	}
	return true
}

// isUnpopulated reports whether xsl:where-populated drops an item.
func isUnpopulated(item expr.Item) bool {
	switch {
	case item.IsMap():
		return item.Map().Len() == 0
	case !item.IsNode():
		return item.IsAtomic() && item.String() == ""
	case item.Node().Kind()&(dom.Root|dom.Element) != 0:
		return !item.Node().FirstChild().Exists()
	}
	return item.Node().Value() == ""
}

// isVacuous reports whether an item counts as nothing for xsl:on-empty and xsl:on-non-empty.
func isVacuous(item expr.Item) bool {
	return (item.IsAtomic() || item.IsNode() && item.Node().Kind()&(dom.Root|dom.Text) != 0) && isUnpopulated(item)
}

func (s *site) wherePopulated() instruction {
	content := s.content()
	return func(t *run, n dom.Node) {
		v := t.collect(content, n)
		for item := range v.All() {
			if !t.everyItem(expr.ItemValue(item), isUnpopulated) {
				t.emitItem(item)
			}
		}
	}
}

func dependsOnEmptiness(c child) bool {
	return isXSLT(c.element, "on-empty") || isXSLT(c.element, "on-non-empty")
}

// conditionalSequence is sequence for content with xsl:on-empty or xsl:on-non-empty.
// There is a step for each child. The other steps run first, and their output is held back.
func (s *site) conditionalSequence(children []child, steps []step, slots []int) instruction {
	onEmpty := slices.IndexFunc(children, func(c child) bool { return isXSLT(c.element, "on-empty") })
	if onEmpty >= 0 && len(withoutFallbacks(children[onEmpty+1:])) > 0 {
		s.enter(children[onEmpty].element).fail("xsl:on-empty must be the last instruction in %s", s.tag())
	}
	return func(t *run, n dom.Node) {
		at, start, empty := t.at, t.Mark(), true
		t.Charge(len(steps) * valueBytes)
		outputs := make([]expr.Value, len(steps))
		for i, each := range steps {
			t.at, outputs[i] = each.at, expr.Empty
			if !dependsOnEmptiness(children[i]) {
				outputs[i] = t.collect(each.run, n)
				empty = empty && t.everyItem(outputs[i], isVacuous)
			}
		}
		for i, each := range steps {
			t.at = each.at
			if dependsOnEmptiness(children[i]) && empty == (i == onEmpty) {
				each.run(t, n)
			} else if !empty || onEmpty < 0 {
				t.emit(&outputs[i])
			}
		}
		t.clearSlots(slots)
		t.Release(start)
		t.at = at
	}
}
