package expr

import (
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// SequenceType compiles a sequence type.
func (s *Static) SequenceType(source string) SequenceType {
	t := syntax.ParseSequenceType(source)
	return s.sequenceType(&t)
}

// sequenceType compiles a declared type, which is item()* if there is none.
func (s *Static) sequenceType(t *syntax.SequenceType) SequenceType {
	switch {
	case t == nil:
		return SequenceType{}
	case t.Item.Kind == "empty-sequence":
		return emptyType
	}
	return SequenceType{s.itemType(&t.Item), t.Occurrence == 0 || t.Occurrence == '+', t.Occurrence == 0 || t.Occurrence == '?'}
}

func (s *Static) itemType(t *syntax.ItemType) ItemType {
	var parts []SequenceType
	for i := range t.Parts {
		parts = append(parts, s.sequenceType(&t.Parts[i]))
	}
	switch t.Kind {
	case "item":
		return ItemType{}
	case "name":
		return atomicType(s.atomicTypeNamed(t.Name))
	case "function":
		return ItemType{Kind: FunctionItems, Parts: parts}
	case "array":
		return ItemType{Kind: ArrayItems, Parts: parts}
	case "map":
		if parts == nil {
			return ItemType{Kind: MapItems}
		}
		return ItemType{Kind: MapItems, Atomic: parts[0].Atomic, Parts: parts[1:]}
	}
	result := ItemType{Kind: NodeItems, Node: new(s.kindTest(t))}
	if parts != nil {
		result.DocumentElement = parts[0].Node
	}
	return result
}

func (s *Static) atomicTypeNamed(qualified string) xsd.Type {
	name := resolve(qualified, s, s.ElementSpace)
	t, known := xsd.TypeNamed(name.Local)
	if !known || name.Space != xsd.Space {
		errcode.Raise("XPST0051", "%s is not an atomic type", dom.Excerpt(qualified))
	}
	return t
}

var kindTests = map[string]dom.Kind{
	"node": dom.AnyKind, "text": dom.Text, "comment": dom.Comment, "processing-instruction": dom.Instruction,
	"element": dom.Element, "attribute": dom.Attribute, "document-node": dom.Root, "namespace-node": dom.Namespace,
}

func (s *Static) kindTest(t *syntax.ItemType) dom.Test {
	test := dom.Test{Kinds: kindTests[t.Kind]}
	switch {
	case test.Kinds == 0:
		errcode.Raise("XPST0008", "%s(%s) needs a schema, and this processor is not schema-aware", t.Kind, dom.Excerpt(t.Name))
	case t.Name == "":
	case test.Kinds == dom.Instruction:
		test.Name = s.instructionTarget(t.Name[1 : len(t.Name)-1])
	default:
		test = s.nameTest(t.Name, test.Kinds)
	}
	if t.Annotation != "" && !s.annotates(t.Annotation, test.Kinds) {
		test.Kinds = 0
	}
	return test
}

func (s *Static) instructionTarget(target string) *dom.Name {
	if s.isXPath1() {
		return dom.NewName("", target)
	}
	if !dom.IsNCName(dom.Trim(target)) {
		errcode.Raise("XPTY0004", "%q cannot be the target of a processing instruction", dom.Excerpt(target))
	}
	return dom.NewName("", dom.Trim(target))
}

// annotates reports whether the nodes of a kind, which no schema has validated, have the named type.
func (s *Static) annotates(qualified string, kind dom.Kind) bool {
	name := resolve(qualified, s, s.ElementSpace)
	kinds, general := map[string]dom.Kind{
		"anyType": dom.Element | dom.Attribute, "untyped": dom.Element,
		"anySimpleType": dom.Attribute, "anyAtomicType": dom.Attribute, "untypedAtomic": dom.Attribute,
	}[name.Local]
	_, atomic := xsd.TypeNamed(name.Local)
	_, list := listTypes[name.Local]
	if name.Space != xsd.Space || !general && !atomic && !list {
		errcode.Raise("XPST0008", "unknown type %s", dom.Excerpt(qualified))
	}
	return kinds&kind != 0
}
