package xslt

import (
	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// key is all the xsl:key elements of one name.
type key struct {
	name        name
	definitions []keyDefinition
	frame
}

type keyDefinition struct {
	patterns []expr.Pattern
	use      expr.ValueFunc
	at       int
}

// keyIndex is the nodes of one document by their values of one key.
type keyIndex struct {
	groups map[string]*[]dom.Node
	built  bool
}

func (s *site) declareKey() func() {
	s.takes("name!", "match!", "use!")
	s.mustBeEmpty()
	n := s.name("name")
	if s.sheet.keys[n] == nil {
		s.sheet.keys[n] = &key{name: n}
	}
	k := s.sheet.keys[n]
	s.frame = &k.frame
	s.reach(0)
	return func() {
		inner := s.withoutVariables("a key")
		k.definitions = append(k.definitions, keyDefinition{inner.patterns("match"), inner.expression("use").Value(), s.place()})
	}
}

// named compiles a function's argument that names something, which find returns
// or aborts on. A literal is looked up now; if that fails, the call will.
func named[T any](s *site, argument *expr.Expr, find func(name) T) func(*expr.Context, dom.Node) T {
	lookUp := func(qualified string) T { return find(nameOf(expr.Resolve(dom.Trim(qualified), s))) }
	if qualified, ok := argument.Literal(); ok {
		var fixed T
		if budget.Catch(func() { fixed = lookUp(qualified) }) == nil {
			return func(*expr.Context, dom.Node) T { return fixed }
		}
	}
	text := argument.Text()
	return func(c *expr.Context, n dom.Node) T { return lookUp(text(c, n)) }
}

func (s *site) keyFunction(args []*expr.Expr) *expr.Expr {
	which := named(s, args[0], func(n name) *key {
		if s.sheet.keys[n] == nil {
			budget.Fail("unknown key %q%s", dom.Excerpt(n.String()), suggest(n, s.sheet.keys))
		}
		return s.sheet.keys[n]
	})
	value := args[1].Value()
	return expr.OfNodes(func(c *expr.Context, n dom.Node) []dom.Node {
		index, v := runOf(c).index(which(c, n), n.Document()), value(c, n)
		if v.Type != expr.NodeSet || len(v.Nodes) == 1 {
			return index.find(v.ToString(c))
		}
		out, seen := c.Take(), map[*dom.Node]bool{}
		v.EachString(c, func(s string) {
			if group := index.find(s); len(group) > 0 && !seen[&group[0]] {
				seen[&group[0]] = true
				for _, each := range group {
					out.Add(each)
				}
			}
		})
		return out.Sort()
	})
}

func (x *keyIndex) find(value string) []dom.Node {
	if group := x.groups[value]; group != nil {
		return *group
	}
	return nil
}

// index returns the index of a key, which it builds on first use.
func (t *run) index(k *key, d *dom.Document) *keyIndex {
	indexes, _ := d.Indexes.(map[*key]*keyIndex)
	if x := indexes[k]; x != nil {
		if !x.built {
			budget.Fail("the key %q is defined in terms of itself", k.name)
		}
		return x
	}
	if indexes == nil {
		indexes = map[*key]*keyIndex{}
		d.Indexes = indexes
	}
	x := &keyIndex{groups: map[string]*[]dom.Node{}}
	indexes[k] = x
	bytes := t.fill(x, k, d)
	if x.built = true; d.Temporary {
		t.Keep(-bytes)
		t.Charge(bytes)
	}
	return x
}

// fill returns the bytes that it counted as kept.
func (t *run) fill(x *keyIndex, k *key, d *dom.Document) (bytes int) {
	const groupBytes = 64
	outer, mark, at, base := t.focus(), t.Mark(), t.at, t.enterFrame(&k.frame)
	t.Position, t.Size = 1, 1
	add := func(value string) {
		more := dom.NodeBytes
		group := x.groups[value]
		if group == nil {
			group, more = new([]dom.Node), more+groupBytes+len(value)
			x.groups[value] = group
		} else if (*group)[len(*group)-1] == t.Current {
			return
		}
		t.Keep(more)
		*group, bytes = append(*group, t.Current), bytes+more
	}
	for n := d.Root(); n.Exists(); n = n.Next() {
		t.Tick()
		for i := range k.definitions {
			definition := &k.definitions[i]
			if t.at = definition.at; matchesAny(&t.Context, definition.patterns, n) {
				t.Current = n
				v := definition.use(&t.Context, n)
				v.EachString(&t.Context, add)
				t.Release(mark)
			}
		}
	}
	t.leaveFrame(&k.frame, base)
	t.setFocus(outer)
	t.at = at
	return bytes
}
