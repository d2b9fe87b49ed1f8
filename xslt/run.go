package xslt

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/output"
)

const (
	defaultMaxDepth = 3000
	// maxHeight bounds the closures that are active at once, and so keeps the
	// goroutine's stack far from its limit, whatever MaxDepth is.
	maxHeight = 400_000
)

// instruction is compiled content. It takes the current node.
type instruction func(t *run, n dom.Node)

// place is where an instruction stands.
type place struct {
	file string
	line int
}

// run is one transformation.
type run struct {
	expr.Context
	workspace
	state
}

// workspace is the memory that one transformation leaves to the next.
type workspace struct {
	parser     dom.Parser
	serializer output.Serializer
	writer     output.Writer
	captures   []*capture
	locals     []expr.Value
	arguments  []argument
	globals    []globalValue
	collators  collators
}

type state struct {
	sheet   *Stylesheet
	options Options
	root    dom.Node
	out     *output.Writer

	at            int   // the place of the running instruction
	rule          *rule // the current template rule, if there is one
	base          int   // where the running template's locals start
	depth, height int
	capturing     int
	result        *functionResult

	documents map[string]dom.Node
	counters  map[*counter]*tally
}

var runs = sync.Pool{New: func() any { return new(run) }}

func startRun(ctx context.Context, s *Stylesheet, options Options) *run {
	if options.MaxDepth <= 0 {
		options.MaxDepth = defaultMaxDepth
	}
	t := runs.Get().(*run)
	t.Start(ctx, options.MaxBytes, options.MaxTime)
	t.Host = t
	t.state = state{sheet: s, options: options, out: &t.writer}
	t.globals = slices.Grow(t.globals[:0], len(s.globals))[:len(s.globals)]
	return t
}

func (t *run) finish() {
	const keptCaptures, keptValues = 16, 4096
	t.Stop()
	t.Reset()
	t.parser.Release()
	t.serializer.Release()
	t.writer.Release()
	t.captures = slices.Delete(t.captures, min(len(t.captures), keptCaptures), len(t.captures))
	for _, c := range t.captures {
		c.writer.Release()
		c.Release()
	}
	t.locals = slices.Delete(t.locals, 0, len(t.locals))
	t.arguments = slices.Delete(t.arguments, 0, len(t.arguments))
	clear(t.globals)
	t.state = state{}
	if cap(t.locals)+cap(t.arguments) <= keptValues {
		runs.Put(t)
	}
}

func runOf(c *expr.Context) *run { return c.Host.(*run) }

func (t *run) transform(w io.Writer, document string) {
	text, err := dom.DecodeText(document)
	if err != nil {
		budget.Abort(dom.Locate(err, t.options.Name, 0))
	}
	options := dom.Options{Base: t.options.Name, Strip: t.sheet.stripper()}
	if t.options.LoadEntities {
		options.Load = dom.Loader(t.options.Load)
	}
	t.root = t.Adopt(t.parser.Parse(text, options, &t.Budget))
	t.serializer.Reset(w, &t.sheet.output, t.options.Embedded, &t.Budget)
	t.writer.Reset(&t.serializer, &t.Budget)
	t.applyTemplates(t.One(t.root), t.sheet.defaultMode, nil)
	t.serializer.Close()
}

func (t *run) locate(err error) *Error {
	at := t.sheet.places[t.at]
	return (*Error)(dom.Locate(err, at.file, at.line))
}

func (t *run) warn(format string, args ...any) {
	if t.options.Warning != nil {
		t.options.Warning(t.locate(fmt.Errorf(format, args...)))
	}
}

// climb counts closures that are about to nest. The caller takes them off again.
func (t *run) climb(height int) {
	t.Tick()
	if t.height += height; t.height > maxHeight {
		budget.Exceed("the transformation is nested too deep, at %d calls", t.depth)
	}
}

// focus is what for-each and apply-templates change.
type focus struct {
	current        dom.Node
	position, size int
	rule           *rule
}

func (t *run) focus() focus { return focus{t.Current, t.Position, t.Size, t.rule} }

func (t *run) setFocus(f focus) {
	t.Current, t.Position, t.Size, t.rule = f.current, f.position, f.size, f.rule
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
	c, out := t.captures[t.capturing], t.out
	c.Release()
	c.Reset(&t.Budget, textOnly)
	c.writer.Reset(&c.Capture, &t.Budget)
	t.capturing++
	t.out = &c.writer
	content(t, n)
	t.out = out
	t.capturing--
	c.Finish()
	if t.capturing+1 < len(t.captures) {
		t.captures[t.capturing+1].Release()
	}
	return &c.Tree
}
