// Package xslt compiles and runs XSLT stylesheets, with the EXSLT modules
// common, strings, math, sets, functions, dates-and-times and dynamic.
//
// A stylesheet in which no module says a version of 2.0 or more runs as XSLT 1.0.
// Any other runs as basic XSLT 3.0 with XPath 3.1. Schema awareness, packages and
// xsl:evaluate are left out, and are errors when the stylesheet is compiled.
//
// A transformation is bounded: in time, memory and depth by its Options, and by
// its context. It reads files only through the Loader that it is given, and
// never writes one or reaches the network.
package xslt

import (
	"context"
	"io"
	"time"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/output"
)

// ErrLimit matches a failure at any limit: one of the Options, or a fixed one,
// such as that on the expansion of entities.
var ErrLimit = budget.ErrLimit

// Each of these matches a failure at the limit in Options that it is named after.
var (
	ErrMaxTime  = budget.ErrTime
	ErrMaxBytes = budget.ErrBytes
	ErrMaxDepth = budget.ErrDepth
)

// Error is the failure of Compile or Transform. Line is 0 if it is not known.
// File is a stylesheet's name, or Options.Name for a fault in the document.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string { return (*dom.Error)(e).Error() }
func (e *Error) Unwrap() error { return e.Err }

// Loader reads a file that a stylesheet refers to. The name is slash-separated,
// and resolved against the name of the file that refers to it. It may be
// absolute or start with "..": what may be read is the Loader's decision.
// The bytes must not change once they are returned.
type Loader func(name string) ([]byte, error)

// CompileOptions say where a stylesheet comes from. The zero value is ready to use.
type CompileOptions struct {
	// Name is the stylesheet's file name, for errors and for relative references.
	Name string
	// Load reads what xsl:import, xsl:include and a DOCTYPE refer to. If it is
	// nil, nothing is read.
	Load Loader
	// StaticParams sets the params that say static="yes", as Options.Params does the others.
	StaticParams map[string]string
}

// Stylesheet is a compiled stylesheet. It is safe for concurrent use.
type Stylesheet struct {
	output                   output.Settings
	modern                   bool // it follows the rules of XSLT 3.0
	modes                    map[name]*mode
	defaultMode, unnamedMode *mode
	templates                map[name]*template
	contextItem              *contextItemType // xsl:global-context-item
	globals                  []*global
	checkedParams            []*global // those that are required or static
	keys                     map[name]*key
	accumulators             map[name]*accumulator
	spaceRules               []spaceRule
	places                   []place           // by the number that an instruction has
	sources                  map[string]string // the text of each module, for document()
	documents                documentCache
}

// Compile compiles a stylesheet, in the encoding that its BOM or its
// declaration names. An error is an *Error.
func Compile(source []byte, options CompileOptions) (*Stylesheet, error) {
	c := newCompiler(options)
	c.budget.Start(context.Background(), 0, 0)
	if err := budget.Catch(func() { c.compile(options.Name, source) }); err != nil {
		return nil, (*Error)(dom.Locate(err, options.Name, 0))
	}
	return c.sheet, nil
}

// Options adjust one transformation. The zero value is ready to use.
type Options struct {
	// Params sets top-level xsl:param elements to strings. A name in a namespace
	// is written {uri}name. One that the stylesheet does not have is ignored.
	// In XSLT 3.0 the string is untyped, so it is cast to the type that the param declares.
	Params map[string]string

	// InitialTemplate, if set, names the template to start with, as Params names a
	// param. The document may then be "", which leaves the context item absent.
	InitialTemplate string
	// InitialMode, if set, names the mode to start in.
	InitialMode string

	// JSON says that the document is JSON, which needs a stylesheet that TakesJSON.
	// The input is then what parse-json() returns. It goes to the template rule
	// that matches it, or else to xsl:initial-template.
	JSON bool

	// Name is the document's file name, for errors and for relative references.
	Name string
	// Load reads what document(), doc() and unparsed-text() refer to. If it is nil, nothing is read.
	Load Loader
	// LoadEntities lets the document's own DOCTYPE read files through Load too.
	// Leave it off for a document that is not trusted.
	LoadEntities bool

	// Embedded makes output that can stand inside another document: UTF-8
	// whatever xsl:output says, and XML without a declaration or a DOCTYPE.
	Embedded bool

	// MaxTime bounds the processor time that the transformation uses, so waiting for
	// a processor does not count. By default only the context bounds the time.
	MaxTime time.Duration
	// MaxBytes bounds the output plus the values in use. The default is 128 MiB.
	MaxBytes int64
	// MaxDepth bounds the nesting of template and function calls. The default is 3,000.
	MaxDepth int

	// Message, if set, takes the text of each xsl:message that does not terminate.
	Message func(text string)
	// Warning, if set, takes each fault that the transformation recovers from.
	Warning func(*Error)
}

// Result describes the output of a transformation.
type Result struct {
	// Method is "xml", "html" or "text", or in XSLT 3.0 also "xhtml", "json" or "adaptive".
	Method    string
	MediaType string
	Encoding  string
	// WellFormed says that the output is XML content with an element in it, for
	// certain. Where disable-output-escaping was used it is false.
	WellFormed bool
}

// Transform parses a document, applies the stylesheet and writes the result to
// w. A document that is valid UTF-8 is taken as such, whatever it declares; use
// tree.Decode on the bytes of a file. An error is an *Error, which wraps the
// cause if ctx ended; w may then have part of the output.
func (s *Stylesheet) Transform(ctx context.Context, w io.Writer, document string, options Options) (Result, error) {
	t := startRun(ctx, s, options)
	defer t.finish()
	if err := budget.Catch(func() { t.transform(w, document) }); err != nil {
		return Result{}, t.locate(err)
	}
	var r Result
	r.Method, r.MediaType, r.Encoding, r.WellFormed = t.serializer.Outcome()
	return r, nil
}
