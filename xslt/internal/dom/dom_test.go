package dom

import (
	"testing"

	"github.com/wompmq/womp/xslt/internal/budget"
)

func parse(t *testing.T, file, text string) Node {
	t.Helper()
	var b budget.Budget
	b.Start(t.Context(), 0, 0)
	defer b.Stop()
	return Parse(text, Options{Base: file}, &b).Root()
}

func TestResolveURI(t *testing.T) {
	for reference, want := range map[string]string{
		"c": "s://h/a/c", "../c": "s://h/c", "../../c": "s://h/c", "/c/./d/..": "s://h/c/", "//g/c": "s://g/c",
		"": "s://h/a/b?q", "?r": "s://h/a/b?r", "#f": "s://h/a/b?q#f", "t:c": "t:c", "é c": "s://h/a/é c",
	} {
		if got := ResolveURI(reference, "s://h/a/b?q"); got != want {
			t.Errorf("%q resolves to %q, want %q", reference, got, want)
		}
	}
}

func TestAFileURIResolvesBackToTheFile(t *testing.T) {
	for file, want := range map[string]string{
		"a.xsl": "c.xml", "my rules/a.xsl": "my rules/c.xml", "../../50%/a.xsl": "../../50%/c.xml", "/a#1/b.xsl": "/a#1/c.xml",
	} {
		if got, err := ResolveFile(ResolveURI("c.xml", FileURI(file)), "other/base"); got != want || err != nil {
			t.Errorf("c.xml beside %q is %q (error: %v), want %q", file, got, err, want)
		}
	}
}

func TestXMLBaseChangesTheBaseURI(t *testing.T) {
	text := parse(t, "/d (1)/f.xml", `<a xml:base="e/"><b xml:base="g.xml">t</b></a>`).FirstChild().FirstChild().FirstChild()
	if got := text.BaseURI(); got != "file:///d%20(1)/e/g.xml" {
		t.Errorf("the base URI is %q", got)
	}
}

func TestParentlessNodesHaveNoNeighbours(t *testing.T) {
	var b Builder
	b.Reset()
	b.Start(NewName("urn:a", "a"), []Binding{{URI: "urn:a"}}, []Attr{{NewName("", "x"), "1"}})
	b.Text("text", false)
	b.End()
	element := b.ParentlessElement().Root()
	if element.FirstChild().Parent() != element || element.FirstAttribute().Value() != "1" || len(element.Declared(nil)) != 1 {
		t.Error("the element has lost its content")
	}
	for _, n := range []Node{element, NewLeaf(Attribute, NewName("", "x"), "text").Root(), NewLeaf(Text, nil, "text").Root()} {
		for i, walk := range []Walk{Ancestors, FollowingSiblings, PrecedingSiblings, Following, Preceding} {
			if walk(n, Node{}, &Test{Kinds: AnyKind}).Exists() {
				t.Errorf("axis %d leads somewhere from a parentless node of kind %d", i, n.Kind())
			}
		}
		if n.NextAttribute().Exists() || n.StringValue(nil) != "text" {
			t.Errorf("a parentless node of kind %d has a neighbour, or the value %q", n.Kind(), n.StringValue(nil))
		}
	}
}

func TestAnEntityKeepsItsCarriageReturn(t *testing.T) {
	r := parse(t, "", "<!DOCTYPE r [<!ENTITY e 'a&#13;&#10;b'><!ENTITY m '&#13;&#10;<i/>'>]><r x='&e;' y='a\r\nb'>&e;&m;</r>").FirstChild()
	x, _ := r.Attribute("", "x")
	y, _ := r.Attribute("", "y")
	if text := r.StringValue(nil); x != "a  b" || y != "a b" || text != "a\r\nb\r\n" {
		t.Errorf("got %q, %q and %q", x, y, text)
	}
}
