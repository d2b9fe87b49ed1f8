package xslt

import (
	"fmt"
	"slices"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/numeral"
)

// compiler holds a stylesheet's names. Nothing in it changes once Compile has
// returned, so dyn:evaluate and names computed at run time may consult it.
type compiler struct {
	loader
	sheet  *Stylesheet
	budget budget.Budget

	variables      map[name]*global
	functions      map[signature]*function
	exsltFunctions map[name]*expr.Function
	attributeSets  map[name]*attributeSet
	decimalFormats map[name]*numeral.DecimalFormat
	aliases        map[string]dom.Binding // by the namespace in the stylesheet
	namespaceLists map[string][]dom.Binding
	paramIDs       map[name]int
	rules          []declaredRule
	definitions    map[string]*definition
	conflicts      []*definition
	outputs        outputs

	staticParams    map[string]string
	staticRun       *run
	lastStatic      *staticVariable
	declaredStatics map[*site]*global
}

func newCompiler(options CompileOptions) *compiler {
	return &compiler{
		loader: loader{load: options.Load, parsed: map[string]*dom.Document{}, asked: map[string]bool{}},
		sheet: &Stylesheet{
			accumulators: map[name]*accumulator{},
			modes:        map[name]*mode{}, templates: map[name]*template{}, keys: map[name]*key{}, sources: map[string]string{},
		},
		variables: map[name]*global{}, functions: map[signature]*function{}, exsltFunctions: map[name]*expr.Function{},
		attributeSets: map[name]*attributeSet{}, decimalFormats: map[name]*numeral.DecimalFormat{},
		aliases: map[string]dom.Binding{}, paramIDs: map[name]int{}, definitions: map[string]*definition{},
		namespaceLists: map[string][]dom.Binding{}, staticParams: options.StaticParams, declaredStatics: map[*site]*global{},
	}
}

// modern reports whether the stylesheet follows the rules of XSLT 3.0, rather than those of XSLT 1.0.
func (c *compiler) modern() bool { return c.sheet.modern }

// errorf returns an error that has a code, unless the stylesheet is XSLT 1.0, which has no codes.
func (s *Stylesheet) errorf(code, format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if !s.modern {
		return err
	}
	return codedError{errcode.New(code, "%s", err), err}
}

func (s *Stylesheet) raise(code, format string, args ...any) {
	budget.Abort(s.errorf(code, format, args...))
}

// codedError is an error with a code that still wraps its cause, such as the failure of a Loader.
type codedError struct {
	coded *errcode.Error
	cause error
}

func (e codedError) Error() string   { return e.coded.Error() }
func (e codedError) Unwrap() []error { return []error{e.coded, e.cause} }

// declarations has what to do with each top-level element. Names may be used
// before they are declared, so each returns the work that needs them all.
var declarations map[string]func(*site) (later func())

func init() {
	declarations = map[string]func(*site) (later func()){
		"accumulator":         (*site).declareAccumulator,
		"attribute-set":       (*site).declareAttributeSet,
		"character-map":       (*site).declareCharacterMap,
		"decimal-format":      (*site).declareDecimalFormat,
		"function":            (*site).declareFunction,
		"global-context-item": (*site).declareGlobalContextItem,
		"key":                 (*site).declareKey,
		"mode":                (*site).declareMode,
		"namespace-alias":     (*site).declareAlias,
		"output":              (*site).declareOutput,
		"param":               (*site).declareGlobal,
		"preserve-space":      (*site).declareSpace,
		"strip-space":         (*site).declareSpace,
		"template":            (*site).declareTemplate,
		"variable":            (*site).declareGlobal,
	}
}

func (c *compiler) compile(file string, source []byte) {
	defer c.endStaticRun()
	c.sheet.places = []place{{file: file}}
	var work []func()
	for _, s := range c.readModules(file, source) {
		work = append(work, s.declare())
	}
	c.refuseConflicts()
	c.finishOutputs()
	for _, later := range work {
		if later != nil {
			later()
		}
	}
	c.refuseCircularGlobals()
	c.refuseCircularAttributeSets()
	c.noteSuppliedParams()
	c.sheet.unnamedMode = c.mode(name{})
	c.sheet.defaultMode = c.sheet.unnamedMode
	if c.principal != nil {
		c.sheet.defaultMode = c.mode(c.principal.defaultMode)
	}
	c.indexRules()
	c.sortSpaceRules()
}

func (c *compiler) endStaticRun() {
	if c.staticRun != nil {
		c.staticRun.finish()
		c.staticRun = nil
	}
}

func (s *site) declare() (later func()) {
	s.refuseOmitted()
	switch name := s.node.Name(); {
	case s.depth == 1:
		return s.declareSimplified()
	case name.Space == functionSpace && name.Local == "function":
		return s.declareEXSLTFunction()
	case name.Space == xslSpace && declarations[name.Local] != nil && s.hasElement(name.Local):
		s.check()
		return declarations[name.Local](s)
	case name.Space == xslSpace && !s.lenient:
		s.fail("%s is not allowed at the top level%s%s", s.tag(), s.versionHint(), suggestElement(s, declarations))
	case name.Space == "" && !s.forgives():
		s.failCode("XTSE0130", "<%s> is at the top level, where an element must be in a namespace", s.tag())
	}
	return nil
}

// versionHint explains an element of XSLT 3.0 in an XSLT 1.0 stylesheet.
func (s *site) versionHint() string {
	if syntax[s.node.Name().Local].xslt1 == notInXSLT1 && !s.modern() {
		return ` (it needs version="3.0")`
	}
	return ""
}

// definition is the declaration that has the highest import precedence so far
// among those that define one thing.
type definition struct {
	site     *site
	value    string
	conflict error
}

// define notes that s defines what, such as `the template "a"`. Another definition
// of the same import precedence is an error, unless one of higher precedence follows.
func (s *site) define(code, what string) { s.defineAs(code, what, fmt.Sprintf("%p", s)) }

// defineAs is define for a setting, which may be repeated with the same value.
func (s *site) defineAs(code, what, value string) {
	d := s.definitions[what]
	switch {
	case d == nil:
		s.definitions[what] = &definition{site: s, value: value}
	case d.site.module.precedence < s.module.precedence:
		*d = definition{site: s, value: value}
	case d.value != value && d.conflict == nil:
		d.conflict = s.located(s.sheet.errorf(code, "%s is already defined at %s", what, d.site.where()))
		if !s.modern() {
			budget.Abort(d.conflict)
		}
		s.conflicts = append(s.conflicts, d)
	}
}

func (c *compiler) refuseConflicts() {
	for _, d := range c.conflicts {
		if d.conflict != nil {
			budget.Abort(d.conflict)
		}
	}
}

// findCycle returns a node from which next leads back to it.
func findCycle[T comparable](nodes []T, next func(T) []T) (member T, found bool) {
	const visiting, done = 1, 2
	marks := map[T]int{}
	var visit func(T) bool
	visit = func(node T) bool {
		if marks[node] != 0 {
			member = node
			return marks[node] == visiting
		}
		marks[node] = visiting
		if slices.ContainsFunc(next(node), visit) {
			return true
		}
		marks[node] = done
		return false
	}
	found = slices.ContainsFunc(nodes, visit)
	return member, found
}
