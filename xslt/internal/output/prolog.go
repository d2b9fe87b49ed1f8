package output

import (
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
)

// declaration writes the XML declaration, if one is wanted.
func (s *Serializer) declaration() {
	o := s.settings
	if s.embedded || o.OmitDeclaration == "yes" {
		return
	}
	s.put(`<?xml version="` + o.xmlVersion(s.method) + `" encoding="` + s.charset.Name() + `"`)
	if o.Standalone != "" {
		s.put(` standalone="` + o.Standalone + `"`)
	}
	s.put("?>")
	if o.XSLT1 {
		s.put("\n")
	} else {
		s.levels[0].children++
	}
}

// doctype writes the document type declaration, if one is wanted, before the first element.
func (s *Serializer) doctype(root *dom.Name) {
	public, system, name := s.settings.DoctypePublic, s.settings.DoctypeSystem, root.Qualified
	if s.html5 && knownToHTML5(root.Space) {
		name = root.Local
	}
	switch {
	case s.method == Text || s.xml && s.embedded:
		return
	case s.method == HTML && public+system != "":
		if !strings.EqualFold(name, "html") {
			name = "html"
		}
	case system != "":
	case s.html5 && !s.sawText && s.classify(root) != 0 && strings.EqualFold(name, "html"):
		public = ""
		if s.method == HTML {
			name = "HTML"
		}
	default:
		return
	}
	doctype := "<!DOCTYPE " + name
	if public != "" {
		doctype += " PUBLIC" + quoteID(public)
	} else if system != "" {
		doctype += " SYSTEM"
	}
	if system != "" {
		doctype += quoteID(system)
	}
	doctype += ">"
	if s.settings.XSLT1 {
		doctype += "\n"
		if top := &s.levels[0]; s.indent && top.children > 0 {
			s.put("\n")
			top.children = 0
		}
	} else {
		s.child(otherChild)
	}
	s.verbatim(doctype, "the DOCTYPE")
}

func quoteID(id string) string {
	if strings.Contains(id, `"`) {
		return ` '` + id + `'`
	}
	return ` "` + id + `"`
}

// requireDocument aborts if the prolog promises a well-formed document, which
// the content at the top level, described by found, would break.
func (s *Serializer) requireDocument(found string) {
	if o := s.settings; s.xml && !o.XSLT1 && (o.DoctypeSystem != "" || o.Standalone != "") {
		errcode.Raise("SEPM0004", "the result has %s, so it cannot have doctype-system or standalone", found)
	}
}
