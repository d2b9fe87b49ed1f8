package xslt

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/collation"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// key is all the xsl:key elements of one name.
type key struct {
	name        name
	first       *site
	definitions []keyDefinition
	kinds       dom.Kind // those that some pattern can match
	frame
	collation *collation.Collation
	composite bool
	// compatible says that a definition has XSLT 1.0 behaviour, so values compare as strings.
	compatible bool
}

type keyDefinition struct {
	patterns []expr.Pattern
	use      expr.ValueFunc
	at       int
}

// keyIndex is the nodes of one document by their values of one key.
type keyIndex struct {
	groups map[string]*[]dom.Node
	keyEncoder
	built bool
}

func (s *site) declareKey() func() {
	if !s.modern() {
		s.mustBeEmpty()
	} else if s.has("use") == (len(s.children()) > 0) {
		s.failCode("XTSE1205", `%s needs either a "use" or content`, s.tag())
	}
	own := &key{name: s.declaredName(), first: s, collation: s.collation, composite: s.modern() && s.yes("composite")}
	if s.modern() && s.has("collation") {
		s.try("", func() { own.collation = s.lookUpCollation(s.attribute("collation"), "XTSE1210") })
	}
	k := cmp.Or(s.sheet.keys[own.name], own)
	s.sheet.keys[k.name] = k
	if s.modern() && s.keyCollationURI() != k.first.keyCollationURI() {
		s.failCode("XTSE1220", "the key %q has another collation at %s", k.name, k.first.where())
	}
	if k.composite != own.composite {
		s.failCode("XTSE1222", `the key %q has another "composite" at %s`, k.name, k.first.where())
	}
	k.compatible = k.compatible || s.compatible
	s.frame = &k.frame
	s.reach(0)
	return func() {
		inner := s.withoutVariables("a key")
		definition := keyDefinition{patterns: inner.patterns("match"), at: s.place()}
		if s.has("use") {
			definition.use = inner.expression("use").Value()
		} else {
			definition.use = inner.sequenceValue(s.children(), &atomicType).Value()
		}
		for _, p := range definition.patterns {
			k.kinds |= p.Test.Kinds
		}
		k.definitions = append(k.definitions, definition)
	}
}

func (s *site) keyCollationURI() string {
	if s.has("collation") {
		return dom.ResolveURI(dom.Trim(s.attribute("collation")), s.baseURI)
	}
	return cmp.Or(s.collationURI, collation.Codepoint)
}

// named compiles a function's argument that names something, which find returns
// or aborts on. A literal is looked up now; if that fails, the call will. A string
// that is no name is the error code.
func named[T any](s *site, argument *expr.Expr, code string, find func(name) T) func(*expr.Context, dom.Node) T {
	lookUp := func(qualified string) T { return find(nameOf(s.expand(qualified, "", code))) }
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
	which := named(s, args[0], "XTDE1260", func(n name) *key {
		if s.sheet.keys[n] == nil {
			s.sheet.raise("XTDE1260", "unknown key %q%s", dom.Excerpt(n.String()), suggest(n, s.sheet.keys))
		}
		return s.sheet.keys[n]
	})
	value := args[1].Value()
	if len(args) == 2 {
		return expr.OfNodes(func(c *expr.Context, n dom.Node) []dom.Node { return runOf(c).lookUp(which(c, n), value(c, n), n) })
	}
	within := args[2].Item()
	return expr.OfNodes(func(c *expr.Context, n dom.Node) []dom.Node {
		top := within(c, n).Node()
		found := runOf(c).lookUp(which(c, n), value(c, n), top)
		from, _ := slices.BinarySearchFunc(found, top, dom.Compare)
		to := from
		for to < len(found) && isAtOrUnder(found[to], top) {
			to++
		}
		return found[from:to]
	})
}

func isAtOrUnder(n, top dom.Node) bool {
	return n == top || n.Parent() == top || top.Contains(n.Parent())
}

// lookUp returns the nodes in the document of n that have a value of a key.
func (t *run) lookUp(k *key, v expr.Value, n dom.Node) []dom.Node {
	if !n.Exists() || n.Document().Root().Kind() != dom.Root {
		t.sheet.raise("XTDE1270", "key() needs a node in a tree whose root is a document node")
	}
	index := t.index(k, n.Document())
	if !t.sheet.modern && (v.Type != expr.NodeSet || len(v.Nodes) == 1) {
		return index.find(v.ToString(&t.Context))
	}
	var first []dom.Node
	var merged *expr.Buffer
	seen := map[*dom.Node]bool{}
	t.eachKeyValue(k, index, v, false, func(value string) {
		group := index.find(value)
		switch {
		case len(group) == 0 || seen[&group[0]]:
			return
		case first == nil:
			first = group
		default:
			if merged == nil {
				merged = t.Take()
			}
			for _, each := range group {
				merged.Add(each)
			}
		}
		seen[&group[0]] = true
	})
	if merged == nil {
		return first
	}
	for _, each := range first {
		merged.Add(each)
	}
	return merged.Sort()
}

// eachKeyValue calls use with the encoding of each value of a key in v. Unless
// adding is set, it passes over values that the index has never seen.
func (t *run) eachKeyValue(k *key, x *keyIndex, v expr.Value, adding bool, use func(string)) {
	if !t.sheet.modern {
		v.EachString(&t.Context, use)
		return
	}
	atoms := t.Atomize(v)
	if k.composite {
		use(x.encodeComposite(t, &atoms, k.collation, adding))
		return
	}
	for i := range atoms.Len() {
		t.Tick()
		atom := atoms.At(i).Atomic
		if k.compatible {
			atom = xsd.NewString(atom.String())
		}
		if !atom.IsNaN() {
			use(x.encode(atom, k.collation, adding))
		}
	}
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
			t.sheet.raise("XTDE0640", "the key %q is defined in terms of itself", k.name)
		}
		return x
	}
	if indexes == nil {
		indexes = map[*key]*keyIndex{}
		d.Indexes = indexes
	}
	x := &keyIndex{groups: map[string]*[]dom.Node{}}
	indexes[k] = x
	var bytes int
	uncatchable(func() { bytes = t.fill(x, k, d) })
	if x.built = true; d.Temporary {
		t.Keep(-bytes)
		t.Charge(bytes)
	}
	return x
}

// fill returns the bytes that it counted as kept.
func (t *run) fill(x *keyIndex, k *key, d *dom.Document) (bytes int) {
	outer, mark, at := t.checkpoint(), t.Mark(), t.at
	t.isolate()
	t.Climb(k.height)
	t.enterFrame(&k.frame)
	t.Position, t.Size = 1, 1
	add := func(value string) {
		more := dom.NodeBytes
		group := x.groups[value]
		if group == nil {
			group, more = new([]dom.Node), more+groupBytes+len(value)
			x.groups[strings.Clone(value)] = group
		} else if (*group)[len(*group)-1] == t.Current {
			return
		}
		t.Keep(more)
		*group, bytes = append(*group, t.Current), bytes+more
	}
	for n := d.Root(); n.Exists(); n = n.Next() {
		if t.Tick(); n.Kind()&k.kinds == 0 {
			continue
		}
		for i := range k.definitions {
			definition := &k.definitions[i]
			if t.at = definition.at; matchesAny(&t.Context, definition.patterns, n) {
				t.Current = n
				t.eachKeyValue(k, x, definition.use(&t.Context, n), true, add)
				t.Release(mark)
			}
		}
	}
	t.Height -= k.height
	t.rollBack(&outer)
	t.at = at
	return bytes
}
