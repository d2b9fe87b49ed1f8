package expr

import (
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr/syntax"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

func (k *compiler) typeOperation(t *syntax.TypeOperation) *Expr {
	operand := k.compile(t.Operand)
	if t.Operator == "cast" || t.Operator == "castable" {
		target, found := castTargetNamed(resolve(t.Type.Item.Name, k, k.ElementSpace))
		if !found {
			errcode.Raise("XPST0080", "nothing can be cast to %s", dom.Excerpt(t.Type.Item.Name))
		}
		target.optional = t.Type.Occurrence == '?'
		if t.Operator == "cast" {
			return k.cast(operand, target)
		}
		return k.castable(operand, target)
	}
	want, value := k.sequenceType(&t.Type), operand.Value()
	if t.Operator == "instance" {
		return OfBool(func(c *Context, n dom.Node) bool {
			v := value(c, n)
			return want.Matches(c, &v)
		}).over(operand)
	}
	role := &Role{"XPDY0050", `the operand of "treat as"`}
	return OfValue(func(c *Context, n dom.Node) Value {
		v := value(c, n)
		want.check(c, &v, role)
		return v
	}).Yielding(want).over(operand)
}

// castTarget is an atomic type, or a list of one or more values of that type.
type castTarget struct {
	to             xsd.Type
	list, optional bool
}

var listTypes = map[string]xsd.Type{"NMTOKENS": xsd.NMTOKEN, "IDREFS": xsd.IDREF, "ENTITIES": xsd.ENTITY}

func castTargetNamed(name *dom.Name) (target castTarget, found bool) {
	if name.Space != xsd.Space {
		return target, false
	}
	if to, list := listTypes[name.Local]; list {
		return castTarget{to: to, list: true}, true
	}
	to, known := xsd.TypeNamed(name.Local)
	return castTarget{to: to}, known && !to.IsAbstract()
}

func (t castTarget) result() SequenceType {
	return SequenceType{atomicType(t.to), !t.optional, !t.list}
}

func constructorFunction(name *dom.Name) *Definition {
	target, found := castTargetNamed(name)
	if !found {
		return nil
	}
	target.optional = true
	return &Definition{
		Name: name.WithPrefix("xs"), Params: []SequenceType{zeroOrOne(xsd.AnyAtomic)}, Result: target.result(), Pure: true,
		Compile: func(s *Static, args []*Expr) *Expr { return s.cast(args[0], target) },
	}
}

func (s *Static) cast(operand *Expr, target castTarget) (e *Expr) {
	role := Role{"XPTY0004", "the value to cast to " + target.to.String()}
	source := Coerce(operand, SequenceType{atomicType(xsd.AnyAtomic), !target.optional, true}, role).Item()
	if target.list {
		e = OfValue(func(c *Context, n dom.Node) Value { return castToList(c, source(c, n), target.to) })
	} else {
		e = OfItem(func(c *Context, n dom.Node) Item { return s.castItem(c, source(c, n), target.to) })
	}
	result := target.result()
	if t := operand.Yields(); t.NonEmpty && t.Kind == AtomicItems {
		result.NonEmpty = true
	}
	return e.Yielding(result).over(operand).foldedIf(operand.constant != nil)
}

func isLexical(it Item) bool { return it.Type().IsString() || it.Type() == xsd.UntypedAtomic }

func (s *Static) castItem(c *Context, it Item, to xsd.Type) Item {
	switch {
	case !it.Exists():
		return it
	case to != xsd.QName || !isLexical(it):
		return Item{xsd.Cast(&c.Budget, it.Atomic, to)}
	}
	name, err := xsd.ParseQName(it.Text(), func(prefix string) (string, bool) {
		if prefix == "" {
			return s.ElementSpace, true
		}
		space := s.Namespace(prefix)
		return space, space != ""
	})
	if err != nil {
		errcode.Raise(err.Local, "%s", err.Description)
	}
	return Item{name}
}

func castToList(c *Context, it Item, to xsd.Type) Value {
	if !it.Exists() {
		return Empty
	}
	if !isLexical(it) {
		errcode.Raise("XPTY0004", "%s cannot be cast to a list of %s", it.Describe(), to)
	}
	if dom.IsBlank(it.Text()) {
		errcode.Raise("FORG0001", "a list of %s cannot be empty", to)
	}
	out := c.NewBuilder()
	for word := range dom.Words(it.Text()) {
		c.Tick()
		out.Add(Item{xsd.Cast(&c.Budget, xsd.NewString(word), to)})
	}
	return out.Value()
}

func (s *Static) castable(operand *Expr, target castTarget) *Expr {
	value := operand.atomized().Value()
	return OfBool(func(c *Context, n dom.Node) (ok bool) {
		v := value(c, n)
		switch it := v.First(); {
		case v.Len() != 1:
			return v.Len() == 0 && target.optional
		case target.list:
			return c.succeeds(func() { castToList(c, it, target.to) })
		case target.to == xsd.QName:
			return c.succeeds(func() { s.castItem(c, it, target.to) })
		default:
			_, ok = xsd.TryCast(&c.Budget, it.Atomic, target.to)
			return ok
		}
	}).over(operand)
}

// succeeds runs f, and reports whether it raised no error that has a code.
func (c *Context) succeeds(f func()) bool {
	saved := c.Save()
	err := errcode.Try(f)
	c.Restore(saved)
	return err == nil
}
