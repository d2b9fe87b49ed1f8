package xslt

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/numeral"
	"github.com/wompmq/womp/xslt/internal/output"
)

// compiler holds a stylesheet's names. Nothing in it changes once Compile has
// returned, so dyn:evaluate and names computed at run time may consult it.
type compiler struct {
	loader
	sheet  *Stylesheet
	budget budget.Budget

	modes          map[name]*mode
	templates      map[name]*template
	variables      map[name]*global
	functions      map[name]*template
	attributeSets  map[name]*attributeSet
	decimalFormats map[name]*numeral.DecimalFormat
	aliases        map[string]dom.Binding // by the namespace in the stylesheet
	paramIDs       map[name]int
}

func newCompiler(load Loader) *compiler {
	return &compiler{
		loader: loader{load: load, parsed: map[string]*dom.Document{}},
		sheet:  &Stylesheet{output: output.Settings{XSLT1: true}, keys: map[name]*key{}, sources: map[string]string{}},
		modes:  map[name]*mode{}, templates: map[name]*template{}, variables: map[name]*global{},
		functions: map[name]*template{}, attributeSets: map[name]*attributeSet{},
		decimalFormats: map[name]*numeral.DecimalFormat{}, aliases: map[string]dom.Binding{}, paramIDs: map[name]int{},
	}
}

// declarations has what to do with each top-level element. Names may be used
// before they are declared, so each returns the work that needs them all.
var declarations map[string]func(*site) (later func())

func init() {
	declarations = map[string]func(*site) (later func()){
		"template":        (*site).declareTemplate,
		"variable":        (*site).declareGlobal,
		"param":           (*site).declareGlobal,
		"key":             (*site).declareKey,
		"attribute-set":   (*site).declareAttributeSet,
		"output":          (*site).declareOutput,
		"strip-space":     (*site).declareSpace,
		"preserve-space":  (*site).declareSpace,
		"namespace-alias": (*site).declareAlias,
		"decimal-format":  (*site).declareDecimalFormat,
	}
}

func (c *compiler) compile(file string, source []byte) {
	c.sheet.places = []place{{file: file}}
	c.sheet.defaultMode = c.mode(name{})
	c.reading = []string{file + "#"}
	var work []func()
	for _, s := range c.importModule(file, documentElement(c.parse(file, source))) {
		work = append(work, s.declare())
	}
	for _, later := range work {
		if later != nil {
			later()
		}
	}
	c.refuseCircularGlobals()
	c.refuseCircularAttributeSets()
	for _, m := range c.modes {
		m.index()
	}
	slices.Reverse(c.sheet.spaceRules)
	slices.SortStableFunc(c.sheet.spaceRules, func(a, b spaceRule) int {
		return cmp.Or(b.precedence-a.precedence, cmp.Compare(expr.TestPriority(&b.test), expr.TestPriority(&a.test)))
	})
}

func (s *site) declare() (later func()) {
	switch name := s.node.Name(); {
	case s.depth == 1:
		return s.declareSimplified()
	case name.Space == functionSpace && name.Local == "function":
		return s.declareFunction()
	case name.Space == xslSpace && declarations[name.Local] != nil:
		return declarations[name.Local](s)
	case s.lenient:
	case name.Space == xslSpace:
		s.fail("%s is not allowed at the top level%s", s.tag(), expr.Suggest(name.Local, slices.Collect(maps.Keys(declarations))))
	case name.Space == "":
		s.fail("<%s> is at the top level, where an element must be in a namespace", s.tag())
	}
	return nil
}

// refuseRedefinition fails if earlier has the same import precedence as s.
func (s *site) refuseRedefinition(what string, n name, earlier *site) {
	if earlier.module.precedence == s.module.precedence {
		s.fail("the %s %q is already defined at %s", what, n, earlier.where())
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

type spaceRule struct {
	test       dom.Test
	precedence int
	strip      bool
}

func (s *site) declareSpace() func() {
	s.takes("elements!")
	s.mustBeEmpty()
	for test := range dom.Words(s.attribute("elements")) {
		s.try("elements", func() {
			s.sheet.spaceRules = append(s.sheet.spaceRules, spaceRule{expr.NameTest(test, s), s.module.precedence, s.is("strip-space")})
		})
	}
	return nil
}

// stripper returns the choice of elements to strip, or nil if there is none.
func (s *Stylesheet) stripper() func(*dom.Name) bool {
	if len(s.spaceRules) == 0 {
		return nil
	}
	return func(name *dom.Name) bool {
		i := slices.IndexFunc(s.spaceRules, func(r spaceRule) bool { return r.test.AcceptsName(name) })
		return i >= 0 && s.spaceRules[i].strip
	}
}

func (s *site) declareAlias() func() {
	s.takes("stylesheet-prefix!", "result-prefix!")
	s.mustBeEmpty()
	binding := func(attribute string) dom.Binding {
		prefix := strings.TrimPrefix(dom.Trim(s.attribute(attribute)), "#default")
		uri := s.node.Lookup(prefix)
		if uri == "" && prefix != "" {
			s.fail("%s is %q, which is not declared", attribute, prefix)
		}
		return dom.Binding{Prefix: prefix, URI: uri}
	}
	s.aliases[binding("stylesheet-prefix").URI] = binding("result-prefix")
	return nil
}
