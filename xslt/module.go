package xslt

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// maxModules bounds a tree of imports, which may name one file many times.
const maxModules = 5000

var errNoLoader = errors.New("no file may be read")

// module is one use of a stylesheet file.
type module struct {
	file string
	// level is shared with the modules that it includes.
	*level
}

// level is a place in the tree of imports.
type level struct {
	precedence int
	// lowest is the least precedence among the levels that this one imports.
	lowest int
}

// loader reads a stylesheet's modules.
type loader struct {
	load    Loader
	parsed  map[string]*dom.Document
	asked   map[string]bool // the names that the modules give to function-available()
	reading []string
	modules int
	levels  int

	principal   *site  // the root of the module that Compile was given
	annotations string // input-type-annotations, on which all modules must agree
}

// isBeingRead reports whether the level's modules, or those that they import, are still being read.
func (l *level) isBeingRead() bool { return l.precedence == 0 }

// readModules returns the top-level elements of the whole stylesheet, and
// settles its version: it is XSLT 3.0 if any module says 2.0 or more.
func (c *compiler) readModules(file string, source []byte) (declarations []*site) {
	root := documentElement(c.parse(file, source))
	read := func() {
		c.reading, c.modules, c.levels = []string{file + "#"}, 0, 0
		declarations = c.importModule(file, root)
	}
	if !asksForXSLT3(root.Document()) {
		err := budget.Catch(read)
		if !slices.ContainsFunc(slices.Collect(maps.Values(c.parsed)), asksForXSLT3) {
			if err != nil {
				budget.Abort(err)
			}
			return declarations
		}
	}
	c.sheet.modern = true
	read()
	return declarations
}

// asksForXSLT3 reports whether a file holds a stylesheet module that says a version of 2.0 or more.
// In a module that says 1.0, which does not allow it, the attribute counts on any element of XSLT.
func asksForXSLT3(d *dom.Document) bool {
	strict := false
	for n := d.Root(); n.Exists(); n = n.Next() {
		var space string
		switch {
		case n.Kind() != dom.Element:
			continue
		case isXSLT(n, "stylesheet") || isXSLT(n, "transform") || isXSLT(n, "package"):
			version, _ := n.Attribute("", "version")
			strict = expr.ParseNumber(version) == 1
		case n.Parent() == d.Root():
			space = xslSpace
		case !strict || n.Name().Space != xslSpace || isXSLT(n, "output"):
			continue
		}
		version, _ := n.Attribute(space, "version")
		if _, computed := n.Attribute("", shadowMark+"version"); computed && space == "" || expr.ParseNumber(version) >= 2 {
			return true
		}
	}
	return false
}

// importModule returns the top-level elements of a module and of all that it
// imports and includes, in rising precedence and then in order.
func (c *compiler) importModule(file string, root dom.Node) []*site {
	own := &level{lowest: c.levels + 1}
	imported, declarations := c.includeModule(&module{file, own}, root)
	c.levels++
	own.precedence = c.levels
	return append(imported, declarations...)
}

func (c *compiler) includeModule(m *module, root dom.Node) (imported, own []*site) {
	outside := &site{compiler: c, module: m, statics: c.lastStatic}
	if !outside.includes(root) {
		return nil, nil
	}
	s := outside.enter(root)
	if len(c.reading) == 1 {
		c.principal = s
	}
	if !s.isRoot() {
		s.refuseOmitted()
		if _, found := root.Attribute(xslSpace, "version"); !found {
			s.failCode("XTSE0150", "the root is <%s>; a stylesheet's is xsl:stylesheet in the namespace %s, or has an xsl:version", s.tag(), xslSpace)
		}
		return nil, []*site{s}
	}
	s.checkRoot()
	importsEnded := false
	for n := root.FirstChild(); n.Exists(); n = n.NextSibling() {
		if n.Kind() == dom.Text {
			s.refuseText(n.Value())
		}
		s.statics = c.lastStatic
		if n.Kind() != dom.Element || s.ignores(n) || !s.includes(n) {
			continue
		}
		switch inner := s.enter(n); {
		case inner.is("import"):
			if importsEnded && !inner.lenient && !c.modern() {
				inner.fail("%s must come before all other elements of %s", inner.tag(), s.tag())
			}
			inner.follow(func(file string, root dom.Node) { imported = append(imported, c.importModule(file, root)...) })
			continue
		case inner.is("include"):
			inner.follow(func(file string, root dom.Node) {
				moreImported, moreOwn := c.includeModule(&module{file, m.level}, root)
				imported, own = append(imported, moreImported...), append(own, moreOwn...)
			})
		case c.modern() && (inner.is("variable") || inner.is("param")) && inner.yes("static"):
			inner.declareStatic()
			fallthrough
		default:
			own = append(own, inner)
		}
		importsEnded = true
	}
	return imported, own
}

// ignores reports whether XSLT 3.0 gives a top-level element, and its attributes, no meaning.
func (s *site) ignores(n dom.Node) bool {
	name := n.Name()
	if name.Space != xslSpace {
		return s.modern() && name.Space != "" && name.Space != functionSpace
	}
	_, ownVersion := n.Attribute("", "version")
	return s.modern() && s.lenient && !ownVersion && !s.hasElement(name.Local) && omitted[name.Local] == ""
}

func (s *site) checkRoot() {
	s.check()
	if !s.modern() {
		return
	}
	annotations := s.choice("input-type-annotations", "preserve", "strip", "unspecified")
	if annotations != "preserve" && annotations != "strip" {
		return
	}
	if s.annotations != "" && s.annotations != annotations {
		s.failCode("XTSE0265", "input-type-annotations is %q here, and %q in another module", annotations, s.annotations)
	}
	s.annotations = annotations
}

// follow reads the module that an xsl:import or xsl:include names.
func (s *site) follow(use func(file string, root dom.Node)) {
	s.check()
	s.mustBeEmpty()
	href := s.attribute("href")
	file, err := s.resolveFile(href)
	if err == nil && s.parsed[file] == nil {
		var data []byte
		if err = errNoLoader; s.load != nil {
			data, err = s.load(file)
		}
		if err == nil {
			s.parse(file, data)
		}
	}
	if err != nil {
		s.failCode("XTSE0165", "%s cannot read %q: %w", s.tag(), href, err)
	}
	root := documentElement(s.parsed[file])
	_, id, _ := strings.Cut(href, "#")
	if id != "" {
		if root = s.parsed[file].ElementByID(id); !root.Exists() {
			s.failCode("XTSE0165", "%s has no element with the id %q", file, id)
		}
	}
	if slices.Contains(s.reading, file+"#"+id) {
		s.failCode("XTSE0180", "%s imports or includes itself", file)
	}
	if s.modules++; s.modules > maxModules {
		s.try("", func() { budget.Exceed("the stylesheet imports and includes more than %d times", maxModules) })
	}
	s.reading = append(s.reading, file+"#"+id)
	use(file, root)
	s.reading = s.reading[:len(s.reading)-1]
}

// resolveFile returns the name of the file that a URI in this element refers to.
func (s *site) resolveFile(reference string) (string, error) {
	if s.modern() {
		return dom.ResolveFile(dom.ResolveURI(dom.Trim(reference), s.baseURI), "")
	}
	return dom.ResolveFile(reference, s.node.Base())
}

func (c *compiler) parse(file string, data []byte) *dom.Document {
	text, err := dom.Decode(data)
	if err != nil {
		budget.Abort(dom.Locate(err, file, 0))
	}
	c.sheet.sources[file] = text
	c.parsed[file] = dom.Parse(text, dom.Options{Base: file, Load: dom.Loader(c.load), Lines: true}, &c.budget)
	for _, function := range askedFunctions(c.parsed[file]) {
		c.asked[function] = true
	}
	return c.parsed[file]
}

func documentElement(d *dom.Document) dom.Node {
	return dom.Children(d.Root(), dom.Node{}, &dom.Test{Kinds: dom.Element})
}
