package xslt

import (
	"errors"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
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
	reading []string
	modules int
	levels  int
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
	s := (&site{compiler: c, module: m}).enter(root)
	if !s.is("stylesheet") && !s.is("transform") {
		if _, found := root.Attribute(xslSpace, "version"); !found {
			s.fail("the root is <%s>; a stylesheet's is xsl:stylesheet in the namespace %s, or has an xsl:version", s.tag(), xslSpace)
		}
		return nil, []*site{s}
	}
	s.takes("version!", "id", "extension-element-prefixes", "exclude-result-prefixes")
	importsEnded := false
	for _, inner := range s.elements() {
		switch {
		case inner.is("import"):
			if importsEnded && !inner.lenient {
				inner.fail("%s must come before all other elements of %s", inner.tag(), s.tag())
			}
			inner.follow(func(file string, root dom.Node) { imported = append(imported, c.importModule(file, root)...) })
			continue
		case inner.is("include"):
			inner.follow(func(file string, root dom.Node) {
				moreImported, moreOwn := c.includeModule(&module{file, m.level}, root)
				imported, own = append(imported, moreImported...), append(own, moreOwn...)
			})
		default:
			own = append(own, inner)
		}
		importsEnded = true
	}
	return imported, own
}

// follow reads the module that an xsl:import or xsl:include names.
func (s *site) follow(use func(file string, root dom.Node)) {
	s.takes("href!")
	s.mustBeEmpty()
	href := s.attribute("href")
	file, err := dom.ResolveFile(href, s.node.Base())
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
		s.fail("%s cannot read %q: %w", s.tag(), href, err)
	}
	root := documentElement(s.parsed[file])
	_, id, _ := strings.Cut(href, "#")
	if id != "" {
		if root = s.parsed[file].ElementByID(id); !root.Exists() {
			s.fail("%s has no element with the id %q", file, id)
		}
	}
	if slices.Contains(s.reading, file+"#"+id) {
		s.fail("%s imports or includes itself", file)
	}
	if s.modules++; s.modules > maxModules {
		s.try("", func() { budget.Exceed("the stylesheet imports and includes more than %d times", maxModules) })
	}
	s.reading = append(s.reading, file+"#"+id)
	use(file, root)
	s.reading = s.reading[:len(s.reading)-1]
}

func (c *compiler) parse(file string, data []byte) *dom.Document {
	text, err := dom.Decode(data)
	if err != nil {
		budget.Abort(dom.Locate(err, file, 0))
	}
	c.sheet.sources[file] = text
	c.parsed[file] = dom.Parse(text, dom.Options{Base: file, Load: dom.Loader(c.load), Lines: true}, &c.budget)
	return c.parsed[file]
}

func documentElement(d *dom.Document) dom.Node {
	return dom.Children(d.Root(), dom.Node{}, &dom.Test{Kinds: dom.Element})
}
