package protocol

import (
	"strings"

	"github.com/wompmq/womp/protocol/xmlscan"
)

const (
	xmlNamespace   = "http://www.w3.org/XML/1998/namespace"
	xmlnsNamespace = "http://www.w3.org/2000/xmlns/"
)

// binding declares a namespace. The default one has no prefix.
type binding struct {
	prefix, uri string
}

// inherit notes the namespaces that the current tag declares.
func (p *reader) inherit() {
	for i := range p.Attrs {
		if prefix, ok := xmlscan.DeclaredPrefix(p.Attrs[i].Name); ok {
			p.inherited = append(p.inherited, binding{prefix, p.Attrs[i].Value()})
		}
	}
}

func (p *reader) usesNamespaces() bool {
	for i := range p.Attrs {
		if name := p.Attrs[i].Name; name == "xmlns" || strings.IndexByte(name, ':') >= 0 {
			return true
		}
	}
	return strings.IndexByte(p.Name, ':') >= 0
}

// asPayload returns an XML body as it can stand in <payload> without breaking
// the envelope for any parser. It drops a BOM and a declaration.
func asPayload(body string, maxDepth int) (string, *Error) {
	body = strings.TrimPrefix(body, "\uFEFF")
	if rest, ok := strings.CutPrefix(body, "<?xml"); ok && rest != "" && isSpace(rest[0]) {
		_, rest, ok = strings.Cut(rest, "?>")
		if ok {
			body = strings.TrimLeft(rest, "\r\n")
		}
	}
	p := newReader(body, xmlscan.Options{Fragment: true, MaxDepth: maxDepth})
	defer p.release()
	prefixed := false
	for kind := p.Next(); kind != xmlscan.Done; kind = p.Next() {
		switch kind {
		case xmlscan.StartTag:
			prefixed = prefixed || p.usesNamespaces()
			p.Leaf()
		case xmlscan.ProcInst:
			prefixed = prefixed || strings.Contains(p.Name, ":")
		}
	}
	if err := p.Err(); err != nil {
		if refusal := xmlError(err, maxDepth); refusal.Code == TooLarge {
			return "", refusal
		}
		return "", Errorf(BadXML, "in the payload, %v", err)
	}
	if prefixed {
		return resolveNamespaces(body, nil, len(body))
	}
	return body, nil
}

// scope tracks the namespaces in force while a payload is read.
type scope struct {
	own      map[string]string // by prefix, what the payload declares
	undo     []shadowed
	envelope map[string]string
	taken    []binding // from the envelope, by the current top-level element
}

// shadowed is what a prefix meant before an element at this depth declared it.
type shadowed struct {
	binding
	bound bool
	depth int
}

// resolveNamespaces checks a well-formed payload as a parser that knows
// namespaces would, and declares on each top-level element those that it takes
// from the envelope.
func resolveNamespaces(payload string, inherited []binding, maxBytes int) (string, *Error) {
	s := scope{own: map[string]string{}, envelope: map[string]string{}}
	for _, b := range inherited {
		s.envelope[b.prefix] = b.uri
	}
	p := newReader(payload, xmlscan.Options{Fragment: true})
	defer p.release()
	var out []byte
	copied, afterName := 0, 0
	for kind := p.Next(); kind != xmlscan.Done; kind = p.Next() {
		switch kind {
		case xmlscan.ProcInst:
			if strings.Contains(p.Name, ":") {
				return "", Errorf(BadXML, "in the payload, the processing instruction %s has a colon in its name", quote(p.Name))
			}
		case xmlscan.StartTag:
			if p.Depth() == 1 {
				afterName = p.Start + len("<") + len(p.Name)
			}
			if err := s.enter(&p.Scanner); err != nil {
				return "", err
			}
		case xmlscan.EndTag:
			s.leave(p.Depth())
			if p.Depth() > 0 || len(s.taken) == 0 {
				continue
			}
			out, copied = s.declareTaken(append(out, payload[copied:afterName]...)), afterName
			if len(out)+len(payload)-copied > maxBytes {
				return "", Errorf(TooLarge, "the payload is too large with the envelope's namespaces on each element; max-frame is %d", maxBytes)
			}
		}
	}
	if out == nil {
		return payload, nil
	}
	return string(append(out, payload[copied:]...)), nil
}

func (s *scope) declareTaken(out []byte) []byte {
	for _, b := range s.taken {
		name := "xmlns"
		if b.prefix != "" {
			name += ":" + b.prefix
		}
		out = appendAttr(out, name, b.uri)
	}
	s.taken = s.taken[:0]
	return out
}

func (s *scope) enter(tag *xmlscan.Scanner) *Error {
	for _, attr := range tag.Attrs {
		if prefix, ok := xmlscan.DeclaredPrefix(attr.Name); ok {
			b := binding{prefix, attr.Value()}
			if !b.legal() {
				return Errorf(BadXML, "in the payload, %s=%s is no legal declaration of a namespace", clip(attr.Name), quote(b.uri))
			}
			s.bind(b, tag.Depth())
		}
	}
	if _, err := s.expand(tag.Name); err != nil {
		return err
	}
	var seen map[[2]string]bool
	for _, attr := range tag.Attrs {
		if _, ok := xmlscan.DeclaredPrefix(attr.Name); ok {
			continue
		}
		// A value may be a qualified name too, as in xsi:type="po:Address".
		if prefix, _, ok := strings.Cut(attr.Raw, ":"); ok && prefix != "" {
			s.lookUp(prefix)
		}
		if !strings.Contains(attr.Name, ":") {
			continue
		}
		name, err := s.expand(attr.Name)
		if err != nil {
			return err
		}
		if seen[name] {
			return Errorf(BadXML, "in the payload, <%s> has the attribute %s twice, under two prefixes", clip(tag.Name), quote(name[1]))
		}
		if seen == nil {
			seen = map[[2]string]bool{}
		}
		seen[name] = true
	}
	return nil
}

func (b binding) legal() bool {
	if b.prefix != "" && (b.uri == "" || b.prefix == "xmlns" || !isLocalName(b.prefix)) {
		return false
	}
	return b.uri != xmlnsNamespace && (b.prefix == "xml") == (b.uri == xmlNamespace)
}

func isLocalName(s string) bool { return xmlscan.IsName(s) && !strings.Contains(s, ":") }

func (s *scope) bind(b binding, depth int) {
	uri, bound := s.own[b.prefix]
	s.undo = append(s.undo, shadowed{binding{b.prefix, uri}, bound, depth})
	s.own[b.prefix] = b.uri
}

// leave undoes the declarations of the elements below a depth.
func (s *scope) leave(depth int) {
	for n := len(s.undo) - 1; n >= 0 && s.undo[n].depth > depth; n-- {
		if old := s.undo[n]; old.bound {
			s.own[old.prefix] = old.uri
		} else {
			delete(s.own, old.prefix)
		}
		s.undo = s.undo[:n]
	}
	if depth == 0 {
		for _, b := range s.taken {
			delete(s.own, b.prefix)
		}
	}
}

// lookUp returns a prefix's namespace, or "".
func (s *scope) lookUp(prefix string) string {
	if uri, ok := s.own[prefix]; ok {
		return uri
	}
	if prefix == "xml" {
		return xmlNamespace
	}
	b := binding{prefix, s.envelope[prefix]}
	if b.uri == "" || !b.legal() {
		return ""
	}
	s.taken, s.own[prefix] = append(s.taken, b), b.uri
	return b.uri
}

// expand returns a name's namespace and local part.
func (s *scope) expand(name string) ([2]string, *Error) {
	prefix, local, ok := strings.Cut(name, ":")
	if !ok {
		return [2]string{s.lookUp(""), name}, nil
	}
	if prefix == "" || !isLocalName(local) {
		return [2]string{}, Errorf(BadXML, "in the payload, %s is not a prefix, a colon and a name", quote(name))
	}
	uri := s.lookUp(prefix)
	if uri == "" {
		return [2]string{}, Errorf(BadXML, `in the payload, the prefix of %s is not declared: add xmlns:%s="…"`, quote(name), clip(prefix))
	}
	return [2]string{uri, local}, nil
}
