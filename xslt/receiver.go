package xslt

import (
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/output"
	"github.com/wompmq/womp/xslt/internal/xsd"
)

// receiver takes the output of content that does not go into a tree.
type receiver interface {
	// text takes a new text node.
	text(t *run, s string, unescaped bool)
	item(t *run, item expr.Item)
}

// emitText outputs a new text node.
func (t *run) emitText(s string, unescaped bool) {
	if t.receiver != nil {
		t.receiver.text(t, s, unescaped)
		return
	}
	t.out.Text(s, unescaped)
}

// emit outputs a sequence. Nodes that go into a tree are copied.
func (t *run) emit(v *expr.Value) {
	for i := range v.Len() {
		t.emitItem(v.At(i))
	}
}

func (t *run) emitItem(item expr.Item) {
	t.Tick()
	switch {
	case t.receiver != nil:
		t.receiver.item(t, item)
	case item.IsNode():
		t.addCopy(item.Node(), true)
	case item.IsAtomic():
		t.out.Atomic(item.String())
	case item.IsArray():
		flat := t.Flatten(expr.ItemValue(item))
		t.emit(&flat)
	default:
		t.sheet.raise("XTDE0450", "%s cannot be part of a tree", item.Describe())
	}
}

// emitLeaf gives the receiver a new node that has no children.
func (t *run) emitLeaf(kind dom.Kind, name *dom.Name, value string) {
	t.receiver.item(t, t.newLeaf(kind, name, value))
}

func (t *run) newLeaf(kind dom.Kind, name *dom.Name, value string) expr.Item {
	t.Charge(dom.LeafBytes + len(value))
	return expr.NodeItem(t.Adopt(dom.NewLeaf(kind, name, value)))
}

// newElement runs an instruction that makes one element, and returns the element, which has no parent.
func (t *run) newElement(construct instruction, n dom.Node, baseURI string) dom.Node {
	tree := t.capture(construct, n, false)
	t.Charge(tree.Bytes() + dom.LeafBytes)
	d := tree.ParentlessElement()
	d.Temporary, d.BaseURI = true, baseURI
	return t.Adopt(d)
}

// newDocument runs content, and returns the root of a temporary tree that holds the output.
func (t *run) newDocument(content instruction, n dom.Node, baseURI string) dom.Node {
	root := t.AdoptBuilt(t.capture(content, n, false))
	root.Document().BaseURI = baseURI
	return root
}

// capture takes the output of some content, in place of the result.
type capture struct {
	output.Capture
	writer output.Writer
}

// capture runs content. The tree that it made is valid until the next capture.
func (t *run) capture(content instruction, n dom.Node, textOnly bool) *dom.Builder {
	if t.capturing == len(t.captures) {
		t.captures = append(t.captures, new(capture))
	}
	c, out, outer := t.captures[t.capturing], t.out, t.receiver
	c.Release()
	c.Reset(&t.Budget, textOnly)
	c.writer.Reset(&c.Capture, &t.Budget)
	t.capturing++
	t.out, t.receiver = &c.writer, nil
	content(t, n)
	t.out, t.receiver = out, outer
	t.capturing--
	c.Finish()
	if t.capturing+1 < len(t.captures) {
		t.captures[t.capturing+1].Release()
	}
	return &c.Tree
}

// collector is the receiver that makes a sequence.
type collector struct {
	items expr.Builder
	// atomizes says that the sequence will be atomized, so that text needs no node.
	atomizes bool
}

func (c *collector) text(t *run, s string, unescaped bool) {
	switch {
	case c.atomizes:
		c.items.Add(expr.Item{Atomic: xsd.NewUntyped(s)})
	case unescaped:
		t.Charge(dom.LeafBytes + len(s))
		c.items.Add(expr.NodeItem(t.Adopt(dom.NewUnescapedText(s))))
	default:
		c.items.Add(t.newLeaf(dom.Text, nil, s))
	}
}

func (c *collector) item(_ *run, item expr.Item) { c.items.Add(item) }

// collect runs content, and returns its output as a sequence.
func (t *run) collect(content instruction, n dom.Node) expr.Value {
	return t.collectAs(content, n, false)
}

func (t *run) collectAs(content instruction, n dom.Node, atomizes bool) expr.Value {
	c, outer := &collector{t.NewBuilder(), atomizes}, t.receiver
	t.receiver = c
	content(t, n)
	t.receiver = outer
	return c.items.Value()
}

// joiner is the receiver that makes simple content: the string of an attribute,
// a comment or the like. Adjacent text nodes count as one item.
type joiner struct {
	joined             strings.Builder
	separator          string
	started, afterText bool
}

func (j *joiner) add(t *run, s string, isText bool) {
	if isText && s == "" {
		return
	}
	t.Keep(len(s))
	if j.started && (!isText || !j.afterText) {
		t.Keep(len(j.separator))
		j.joined.WriteString(j.separator)
	}
	j.joined.WriteString(s)
	j.started, j.afterText = true, isText
}

func (j *joiner) text(t *run, s string, _ bool) { j.add(t, s, true) }

func (j *joiner) item(t *run, item expr.Item) {
	switch {
	case item.IsNode():
		j.add(t, t.StringOf(item.Node()), item.Node().Kind() == dom.Text)
	case item.IsAtomic():
		j.add(t, item.String(), false)
	default:
		atoms := t.Atomize(expr.ItemValue(item))
		for atom := range atoms.All() {
			j.add(t, atom.String(), false)
		}
	}
}

// joinOutput runs content, and returns its output as simple content.
func (t *run) joinOutput(content instruction, n dom.Node, separator string) string {
	j, outer := &joiner{separator: separator}, t.receiver
	defer func() { t.Keep(-j.joined.Len()); t.Scoped += int64(j.joined.Len()) }()
	t.receiver = j
	content(t, n)
	t.receiver = outer
	return j.joined.String()
}

// join returns a sequence as simple content.
func (t *run) join(v expr.Value, separator string) string {
	switch first := v.First(); {
	case !first.Exists():
		return ""
	case v.Len() == 1 && !first.IsFunction():
		return t.ItemString(first)
	}
	all := v
	return t.joinOutput(func(t *run, _ dom.Node) { t.emit(&all) }, dom.Node{}, separator)
}
