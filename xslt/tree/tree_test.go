package tree_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/tree"
)

// outline writes a tree down, and checks that each node knows its parent.
func outline(t *testing.T, n tree.Node) string {
	name := n.Name().Local
	if space := n.Name().Space; space != "" {
		name = "{" + space + "}" + name
	}
	switch n.Kind() {
	case tree.Text:
		return fmt.Sprintf("%q", n.Value())
	case tree.Comment:
		return "!" + n.Value()
	case tree.ProcessingInstruction:
		return "?" + name + "=" + n.Value()
	case tree.Attribute:
		return fmt.Sprintf("@%s=%q", name, n.Value())
	}
	var parts []string
	add := func(inner tree.Node) bool {
		if parent, _ := inner.Parent(); parent != n {
			t.Errorf("a node in %s has another parent", name)
		}
		parts = append(parts, outline(t, inner))
		return true
	}
	n.Attributes()(add)
	n.Children()(add)
	return name + "(" + strings.Join(parts, " ") + ")"
}

var documents = [][2]string{
	{"\uFEFF<?xml version='1.0'?>\n<!--c--><a/> <?i d?>", `(!c a() ?i=d)`},
	{"\n <?xml version='1.0'?><a/>", `(a())`},
	{"<a b='1\r\n2&#10;'>x\r\ny&lt;<![CDATA[<]]>z&#13;<b/> </a>", `(a(@b="1 2\n" "x\ny<<z\r" b() " "))`},
	{`<a xmlns="d" xmlns:p="p" b="1" p:b="2"><p:c xmlns:p="q"/><c xmlns=""/><c/></a>`, `({d}a(@b="1" @{p}b="2" {q}c() c() {d}c()))`},
	{"<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>", `(a("é"))`},
	{"<?xml version='1.0' encoding='ISO-8859-1'?><a>é</a>", `(a("é"))`},
	{"\xff\xfe<\x00a\x00/\x00>\x00", `(a())`},
	{`<!DOCTYPE a [<!ENTITY x "1&y;"><!ENTITY y "<b>2</b>"><!ENTITY x "no"><!ENTITY z "&#38;#60;">]><a c="&z;">0&x;&z;</a>`, `(a(@c="<" "01" b("2") "<"))`},
	{`<!DOCTYPE a [<!ELEMENT a ANY><!-- ]> --><!ATTLIST a b CDATA "1" c (x|y) #FIXED "x" d NMTOKENS #IMPLIED xmlns CDATA "n">]><a d=" p  q "/>`, `({n}a(@d="p q" @b="1" @c="x"))`},
	{`<!DOCTYPE a [<!ENTITY % p "<!ENTITY e 'x'>">%p;]><a>&e;</a>`, `(a("x"))`},
	{`<!DOCTYPE a PUBLIC "p" "https://dtd.invalid/a.dtd"><a/>`, `(a())`},
}

func TestDocuments(t *testing.T) {
	for _, c := range documents {
		root, err := tree.Parse(t.Context(), c[0])
		if err != nil {
			t.Errorf("%q: %v", c[0], err)
		} else if got := outline(t, root); got != c[1] {
			t.Errorf("%q\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestWhatIsNotADocument(t *testing.T) {
	doubling := `<!ENTITY e0 "` + strings.Repeat("x", 1000) + `">`
	for i := range 30 {
		doubling += fmt.Sprintf(`<!ENTITY e%d "&e%d;&e%[2]d;">`, i+1, i)
	}
	for text, want := range map[string]string{
		"": "no root element", "<a/><b/>": "second root", "<a>\n<p:b/></a>": "line 2: the prefix of p:b is not declared",
		"<a:b:c/>": "not a valid name", `<a xmlns:p=""/>`: "empty namespace", `<a xmlns:xml="x"/>`: "reserved", "<a>&e;</a>": "not declared",
		`<a xmlns:p="n" xmlns:q="n" p:b="" q:b=""/>`:         "twice",
		`<!DOCTYPE a [<!ENTITY e "&e;">]><a>&e;</a>`:         "refers to itself",
		`<!DOCTYPE a [<!ENTITY e "<b>">]><a>&e;</b></a>`:     "in the entity &e;",
		`<!DOCTYPE a [<!ENTITY e "<b/>">]><a c="&e;"/>`:      "cannot be in an attribute",
		`<!DOCTYPE a [<!ENTITY e SYSTEM "file">]><a>&e;</a>`: "external files are not read",
		`<!DOCTYPE a [<!ENTITY e>]><a/>`:                     "expected a quoted text",
		`<!DOCTYPE a [` + doubling + `]><a>&e30;</a>`:        "add more than",
		`<!DOCTYPE a [` + doubling + `]><a b="&e30;"/>`:      "add more than",

		`<!DOCTYPE a [<!ATTLIST b c CDATA "` + strings.Repeat("x", 10_000) + `">]><a>` + strings.Repeat("<b/>", 1000) + `</a>`: "add more than",
	} {
		if _, err := tree.Parse(t.Context(), text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("for %.60q the error is %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range documents {
		f.Add(c[0])
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, err := tree.Parse(t.Context(), text)
		if errors.Is(err, budget.ErrInternal) {
			t.Fatal(err)
		}
		if err == nil {
			outline(t, root)
		}
	})
}
