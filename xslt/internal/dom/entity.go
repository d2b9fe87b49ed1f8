package dom

import (
	"strings"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/xslt/internal/budget"
)

// Entities and default attributes may add this much to a document: a fixed
// amount, and a multiple of what was really read.
const (
	expansionBytes  = 4 << 20
	expansionFactor = 10
	maxEntityDepth  = 40
)

type entity struct {
	name string
	text string
	// An external entity has a system identifier, and base is the file that
	// declares it. Once its text is loaded, base is its own file.
	system, base               string
	external, loaded, unparsed bool
	open                       bool
}

// expand counts text that the document does not spell out.
func (p *Parser) expand(text string) {
	const referenceBytes = 16
	p.budget.Tick()
	if p.dtd.expanded += len(text) + referenceBytes; p.dtd.expanded > p.dtd.allowed {
		budget.Exceed("entities and default attributes add more than %d bytes to the document", p.dtd.allowed)
	}
	p.budget.Keep(len(text) + 2*recordBytes*strings.Count(text, "<"))
}

// enter starts the expansion of an entity, which leave ends.
func (p *Parser) enter(e *entity) {
	if e.open {
		budget.Fail("the entity %q refers to itself", Excerpt(e.name))
	}
	if p.dtd.depth++; p.dtd.depth > maxEntityDepth {
		budget.Exceed("entities are nested more than %d deep", maxEntityDepth)
	}
	p.expand(e.text)
	e.open = true
}

func (p *Parser) leave(e *entity) {
	p.dtd.depth--
	e.open = false
}

// load reads the text of an external entity.
func (p *Parser) load(e *entity) error {
	if !e.external || e.loaded {
		return nil
	}
	if p.options.Load == nil {
		return errNotRead
	}
	name, err := ResolveFile(e.system, e.base)
	if err != nil {
		return err
	}
	data, err := p.options.Load(name)
	if err != nil {
		return err
	}
	text, err := Decode(data)
	if err != nil {
		return err
	}
	if strings.HasPrefix(text, "<?xml") && len(text) > len("<?xml") && IsSpace(text[len("<?xml")]) {
		_, text, _ = strings.Cut(text, "?>")
	}
	if !xmlscan.IsText(text) {
		return errNotText
	}
	e.text, e.base, e.loaded = string(xmlscan.NormalizeLineEnds(nil, text)), name, true
	p.dtd.allowed += expansionFactor * len(text)
	return nil
}

func (p *Parser) general(name string) *entity {
	if p.dtd == nil || p.dtd.general[name] == nil {
		if p.dtd != nil && p.dtd.unread != nil {
			budget.Fail("the entity &%s; is not declared, and %w", Excerpt(name), p.dtd.unread)
		}
		budget.Fail("the entity &%s; is not declared", Excerpt(name))
	}
	e := p.dtd.general[name]
	if e.unparsed {
		budget.Fail("the entity &%s; is unparsed, and cannot be referred to", Excerpt(name))
	}
	return e
}

// entity reads the text of an entity as content.
func (p *Parser) entity(name string) {
	e := p.general(name)
	if err := p.load(e); err != nil {
		budget.Fail("the entity &%s; is in %q: %w", Excerpt(name), Excerpt(e.system), err)
	}
	p.enter(e)
	d := &p.builder.doc
	from := len(d.records)
	if strings.ContainsAny(e.text, "<&") {
		var s xmlscan.Scanner
		s.Reset(e.text, xmlscan.Options{Entities: true, Fragment: true})
		p.content(&s)
		if err := s.Err(); err != nil {
			budget.Fail("in the entity &%s;: %s", Excerpt(name), err.Error())
		}
	} else {
		p.builder.Text(e.text, false)
	}
	if e.external {
		d.entities = append(d.entities, entitySpan{int32(from), int32(len(d.records)), e.base})
	}
	p.leave(e)
}

func (p *Parser) expandAttribute(dst []byte, raw string) []byte {
	if p.dtd != nil && p.dtd.depth > 0 {
		// The line ends of an entity are normalised already, so CR LF is two characters there.
		raw = strings.ReplaceAll(raw, "\r", " ")
	}
	// The callback aborts instead of returning an error.
	dst, _ = xmlscan.ExpandAttr(dst, raw, func(dst []byte, name string) ([]byte, error) {
		e := p.general(name)
		if e.external || strings.Contains(e.text, "<") {
			budget.Fail(`the entity &%s; is external or holds a "<", so it cannot be in an attribute`, Excerpt(name))
		}
		p.enter(e)
		dst = p.expandAttribute(dst, e.text)
		p.leave(e)
		return dst, nil
	})
	return dst
}

// withDefaults adds the declared attributes that a tag leaves out.
func (p *Parser) withDefaults(attrs []xmlscan.Attr, declared *attributeList) []xmlscan.Attr {
	if len(declared.defaults) == 0 {
		return attrs
	}
	given := map[string]bool{}
	for _, a := range attrs {
		given[a.Name] = true
	}
	p.attrs = append(p.attrs[:0], attrs...)
	for _, a := range declared.defaults {
		if !given[a.Name] {
			p.expand(a.Raw)
			p.attrs = append(p.attrs, a)
		}
	}
	return p.attrs
}
