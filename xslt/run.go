package xslt

import (
	"cmp"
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

const defaultMaxDepth = 3000

var initialTemplate = name{xslSpace, "initial-template"}

// instruction is compiled content. It takes the context item if that is a node.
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
	// input is the global context item, if there is one.
	input expr.Item
	at    int // the place of the running instruction
	surroundings

	failures   map[int]postponedError // by the variable's place in locals
	capturing  int
	documents  map[string]openedDocument
	counters   map[*counter]*tally
	memos      map[*function]*memo
	explicit   *explicitResult
	candidates candidateRules

	applicable    *applicable
	accumulations map[accumulationKey]*accumulation
	copies        map[*dom.Document]copiedNode
}

// surroundings is what an instruction takes over from those around it, and from
// its template's caller, apart from the focus.
type surroundings struct {
	out *output.Writer
	// receiver, if set, takes the output in place of out.
	receiver receiver
	// temporary says that the output is on its way to a value, and not to the result.
	temporary bool
	tries     int // how many xsl:try are being evaluated

	base     int   // where the running template's locals start
	rule     *rule // the current template rule, if there is one
	mode     *mode
	tunnel   []argument
	group    *group
	merged   *mergeGroup
	captured *capturedGroups
	loop     *loop
	result   *functionResult
}

var runs = sync.Pool{New: func() any { return new(run) }}

func startRun(ctx context.Context, s *Stylesheet, options Options) *run {
	t := runs.Get().(*run)
	t.Start(ctx, options.MaxBytes, options.MaxTime)
	t.Host, t.MaxDepth = t, cmp.Or(max(options.MaxDepth, 0), defaultMaxDepth)
	if s.modern {
		t.Load, t.Trace = t.load, options.Message
	}
	t.state = state{sheet: s, options: options, surroundings: surroundings{out: &t.writer}}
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
	if t.options.JSON {
		t.input = t.parseJSON(document)
	} else if document != "" || t.options.InitialTemplate == "" {
		t.input = t.parseInput(document)
		t.rememberCandidates(t.input.Node().Document())
	}
	t.writeResult(w)
}

func (t *run) parseInput(document string) expr.Item {
	text, err := dom.DecodeText(document)
	if err != nil {
		budget.Abort(dom.Locate(err, t.options.Name, 0))
	}
	options := t.sheet.parseOptions(t.options.Name)
	if t.options.LoadEntities {
		options.Load = dom.Loader(t.options.Load)
	}
	return expr.NodeItem(t.Adopt(t.parser.Parse(text, options, &t.Budget)))
}

// begin calls the initial template, or applies the initial mode to the input.
func (t *run) begin() {
	t.checkParams()
	if t.sheet.contextItem != nil {
		t.sheet.contextItem.check(t, t.input, "XTDE3086")
	}
	t.mode = t.sheet.defaultMode
	if t.options.InitialMode != "" {
		n := parseName(t.options.InitialMode)
		if t.mode = t.sheet.modes[n]; t.mode == nil {
			t.sheet.raise("XTDE0045", "the stylesheet has no mode %q%s", n, suggest(n, t.sheet.modes))
		}
	}
	switch {
	case t.options.InitialTemplate != "":
		n := parseName(t.options.InitialTemplate)
		if t.sheet.templates[n] == nil {
			t.sheet.raise("XTDE0040", "the stylesheet has no template %q%s", n, suggest(n, t.sheet.templates))
		}
		t.call(t.sheet.templates[n], t.focusOn(t.input), nil)
	case t.options.JSON:
		t.beginWithJSON()
	default:
		t.restrictAccumulators(t.input.Node(), t.mode.accumulators)
		t.applyTemplates(selection{nodes: t.One(t.input.Node())}, t.mode, nil)
	}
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

// checkpoint is all that must be put back after content that may fail, since an
// error can be caught by xsl:try or by a pattern.
type checkpoint struct {
	surroundings
	focus
	item                         expr.Item
	locals, arguments, capturing int
}

func (t *run) checkpoint() checkpoint {
	return checkpoint{t.surroundings, t.focus(), t.Item, len(t.locals), len(t.arguments), t.capturing}
}

// rollBack returns to a checkpoint. It leaves t.at, which locates the error.
func (t *run) rollBack(to *checkpoint) {
	t.setFocus(to.focus)
	t.surroundings, t.Item = to.surroundings, to.item
	t.dropLocals(to.locals)
	t.pop(t.arguments[to.arguments:])
	for ; t.capturing > to.capturing; t.capturing-- {
		t.captures[t.capturing-1].Finish()
		t.captures[t.capturing-1].writer.Abandon()
	}
}

// isolate gives a function, a global variable or a key surroundings of its own.
func (t *run) isolate() {
	t.surroundings = surroundings{out: t.out, temporary: true, tries: t.tries, base: t.base, mode: t.sheet.unnamedMode}
}
