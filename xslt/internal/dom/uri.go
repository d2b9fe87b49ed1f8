package dom

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/wompmq/womp/xslt/internal/budget"
)

// relativeScheme makes an absolute URI of a file name that is relative to
// wherever the Loader starts, such as the rules directory.
const relativeScheme = "womp"

// Resolving takes many times the memory of a URI, and cannot be interrupted, so the
// text that it works on is bounded.
const (
	maxResolvedBytes = 64 << 10 // a relative reference with its base
	maxBaseWorkBytes = 1 << 20  // the base URIs of all the ancestors of one node that have an xml:base
)

// needlessEscapes undoes what net/url escapes although a URI's path may hold it.
var needlessEscapes = strings.NewReplacer("%21", "!", "%27", "'", "%28", "(", "%29", ")", "%2A", "*")

// FileURI returns the absolute URI that ResolveFile turns back into name.
func FileURI(name string) string {
	escaped := needlessEscapes.Replace((&url.URL{Path: name}).EscapedPath())
	if path.IsAbs(name) {
		return "file://" + escaped
	}
	// Resolving a reference would drop a leading "..", were it not escaped.
	return relativeScheme + ":" + strings.ReplaceAll("/"+escaped, "/..", "/%2E%2E")
}

// URI returns the URI that d was read from, or "" if there is none.
func (d *Document) URI() string {
	if d.Base == "" {
		return ""
	}
	return FileURI(d.Base)
}

// BaseURI returns the base URI of n, which xml:base can change, or "" if there is none.
func (n Node) BaseURI() string {
	if n.Kind() == Namespace {
		return ""
	}
	file := n.Base()
	var references []string
	for m := n; m.Exists() && m.Base() == file; m = m.Parent() {
		if reference, found := m.Attribute(XMLSpace, "base"); found {
			references = append(references, Trim(reference))
		}
	}
	base := n.doc.BaseURI
	if file != "" {
		base = FileURI(file)
	}
	work := 0
	for _, reference := range slices.Backward(references) {
		base = ResolveURI(reference, base)
		work += len(base)
		if work > maxBaseWorkBytes {
			budget.Exceed("the base URIs that nested xml:base attributes give have more than %d bytes in all", maxBaseWorkBytes)
		}
	}
	return base
}

// uriParts are the components of a URI reference. Each has its delimiter, so
// that an empty component differs from an absent one.
type uriParts struct{ scheme, authority, path, query, fragment string }

func splitURI(s string) (u uriParts) {
	if i := strings.IndexByte(s, '#'); i >= 0 {
		s, u.fragment = s[:i], s[i:]
	}
	if i := strings.IndexByte(s, '?'); i >= 0 {
		s, u.query = s[:i], s[i:]
	}
	if i := strings.IndexAny(s, ":/"); i > 0 && s[i] == ':' {
		u.scheme, s = s[:i+1], s[i+1:]
	}
	if rest, found := strings.CutPrefix(s, "//"); found {
		host, _, _ := strings.Cut(rest, "/")
		u.authority, s = "//"+host, rest[len(host):]
	}
	u.path = s
	return u
}

// ResolveURI resolves a reference as RFC 3986 says. Unlike net/url, it escapes
// nothing and refuses nothing, as XML's base URIs and IRIs need. With no base, it
// returns the reference.
func ResolveURI(reference, base string) string {
	r, b := splitURI(reference), splitURI(base)
	if r.scheme != "" || base == "" {
		return reference
	}
	if len(reference)+len(base) > maxResolvedBytes {
		budget.Exceed("the relative URI %q and its base have more than %d bytes", Excerpt(reference), maxResolvedBytes)
	}
	if r.authority == "" {
		r.authority = b.authority
		switch {
		case r.path == "" && r.query == "":
			r.path, r.query = b.path, b.query
		case r.path == "":
			r.path = b.path
		case r.path[0] == '/':
		case b.authority != "" && b.path == "":
			r.path = "/" + r.path
		default:
			r.path = b.path[:strings.LastIndexByte(b.path, '/')+1] + r.path
		}
	}
	return b.scheme + r.authority + removeDotSegments(r.path) + r.query + r.fragment
}

func removeDotSegments(p string) string {
	segments := strings.Split(p, "/")
	kept := make([]string, 0, len(segments))
	for i, segment := range segments {
		if segment != "." && segment != ".." {
			kept = append(kept, segment)
			continue
		}
		if atTop := len(kept) == 0 || len(kept) == 1 && kept[0] == ""; segment == ".." && !atTop {
			kept = kept[:len(kept)-1]
		}
		if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return strings.Join(kept, "/")
}
