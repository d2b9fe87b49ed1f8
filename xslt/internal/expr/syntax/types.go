package syntax

import (
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
)

// ParseSequenceType parses a sequence type.
func ParseSequenceType(source string) SequenceType {
	p := newParser(source, XPath31)
	t := p.sequenceType()
	p.expectEnd("the end of the type")
	return t
}

// ParseSignature parses a signature such as "fn:f($a as item()*, $b as node() := .) as xs:string".
// The parameters can end with "...".
func ParseSignature(source string) Signature {
	source, rest, variadic := strings.Cut(source, ", ...")
	p := newParser(source+rest, XPath31)
	s := Signature{Name: p.expectName(), Variadic: variadic}
	p.expect("(")
	p.list(")", func() {
		param := Param{Name: p.variableName(), Type: p.declaredType()}
		if p.accept(":=") {
			param.Default = p.single()
		}
		s.Params = append(s.Params, param)
	})
	p.expect("as")
	s.Result = p.sequenceType()
	p.expectEnd("the end of the signature")
	return s
}

func (p *parser) declaredType() *SequenceType {
	if !p.accept("as") {
		return nil
	}
	t := p.sequenceType()
	return &t
}

func (p *parser) sequenceType() SequenceType {
	if p.isWord("empty-sequence") && p.precedes("(") {
		p.next()
		p.next()
		p.expect(")")
		return SequenceType{Item: ItemType{Kind: "empty-sequence"}}
	}
	t := SequenceType{Item: p.itemType()}
	if p.is("?") || p.is("*") || p.is("+") {
		t.Occurrence = p.text[0]
		p.next()
	}
	return t
}

func (p *parser) itemType() ItemType {
	p.enter()
	defer p.leave()
	switch {
	case p.accept("("):
		t := p.itemType()
		p.expect(")")
		return t
	case p.kind != nameToken:
		p.unexpected("a type")
	case !p.precedes("("):
		return ItemType{Kind: "name", Name: p.expectName()}
	case p.isKindTest():
		return p.kindTest()
	}
	t := ItemType{Kind: p.expectName()}
	p.next()
	switch {
	case t.Kind == "item":
	case t.Kind != "function" && t.Kind != "map" && t.Kind != "array":
		budget.Fail("%s() is not an item type", dom.Excerpt(t.Kind))
	case p.accept("*"):
	case t.Kind == "function":
		p.list(")", func() { t.Parts = append(t.Parts, p.sequenceType()) })
		p.expect("as")
		t.Parts = append(t.Parts, p.sequenceType())
		return t
	case t.Kind == "map":
		t.Parts = []SequenceType{{Item: ItemType{Kind: "name", Name: p.expectName()}}}
		p.expect(",")
		t.Parts = append(t.Parts, p.sequenceType())
	default:
		t.Parts = []SequenceType{p.sequenceType()}
	}
	p.expect(")")
	return t
}

// isKindTest reports whether the token is the keyword of a kind test.
func (p *parser) isKindTest() bool {
	switch p.text {
	case "node", "text", "comment", "processing-instruction":
		return true
	case "element", "attribute", "document-node", "namespace-node", "schema-element", "schema-attribute":
		return p.grammar == XPath31
	}
	return false
}

func (p *parser) kindTest() ItemType {
	t := ItemType{Kind: p.expectName()}
	p.expect("(")
	switch {
	case t.Kind == "schema-element" || t.Kind == "schema-attribute":
		t.Name = p.expectName()
	case p.is(")"):
	case t.Kind == "processing-instruction":
		// The target is given in quotes, so that an empty one differs from none.
		if p.kind == stringToken || p.grammar == XPath31 && p.kind == nameToken {
			t.Name = `"` + p.text + `"`
			p.next()
		}
	case t.Kind == "document-node":
		if !p.isWord("element") && !p.isWord("schema-element") {
			p.unexpected(`"element" or ")"`)
		}
		t.Parts = []SequenceType{{Item: p.kindTest()}}
	case t.Kind == "element" || t.Kind == "attribute":
		if !p.accept("*") {
			t.Name = p.expectName()
		}
		if p.accept(",") {
			t.Annotation = p.expectName()
			if t.Kind == "element" {
				p.accept("?")
			}
		}
	}
	p.expect(")")
	return t
}
