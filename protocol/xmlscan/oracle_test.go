package xmlscan

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/antchfx/xmlquery"
)

// events are a document's elements, attribute names and joined texts. Attribute
// values are compared with their white space flattened, which the oracles skip.
type events []string

func (e *events) text(s string) {
	if n := len(*e) - 1; n >= 0 && (*e)[n][0] == 't' {
		(*e)[n] += s
	} else if s != "" {
		*e = append(*e, "t"+s)
	}
}

func (e *events) attr(name, value string) {
	*e = append(*e, "@"+name+"="+strings.NewReplacer("\t", " ", "\n", " ", "\r", " ").Replace(value))
}

func ours(src string) (e events, err error) {
	var s Scanner
	s.Reset(src, Options{})
	for kind := s.Next(); kind != Done; kind = s.Next() {
		switch kind {
		case StartTag:
			e = append(e, "("+s.Name)
			for _, a := range s.Attrs {
				e.attr(a.Name, a.Value())
			}
		case EndTag:
			e = append(e, ")")
		case Text, CDATA:
			e.text(s.Value())
		}
	}
	return e, s.Err()
}

func standardLibrary(src string) (e events, err error) {
	decoder, depth := xml.NewDecoder(strings.NewReader(src)), 0
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return e, nil
		} else if err != nil {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			e, depth = append(e, "("+token.Name.Local), depth+1
			for _, a := range token.Attr {
				e.attr(a.Name.Local, a.Value)
			}
		case xml.EndElement:
			e, depth = append(e, ")"), depth-1
		case xml.CharData:
			if depth > 0 {
				e.text(string(token))
			}
		}
	}
}

func (e *events) walk(parent *xmlquery.Node) {
	for n := parent.FirstChild; n != nil; n = n.NextSibling {
		switch {
		case n.Type == xmlquery.ElementNode:
			*e = append(*e, "("+n.Data)
			for _, a := range n.Attr {
				e.attr(a.Name.Local, a.Value)
			}
			e.walk(n)
			*e = append(*e, ")")
		case parent.Type == xmlquery.ElementNode && (n.Type == xmlquery.TextNode || n.Type == xmlquery.CharDataNode):
			e.text(n.Data)
		}
	}
}

func randomElement(random *rand.Rand, b *strings.Builder, depth int) {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	text := func() string {
		return pick("", "a", "some longer text", " ", "\r\n", "\r", "é€😀", "&lt;", "&amp;amp;", "&#13;", "&#x1F600;", "] ]", "&quot;&apos;", " >")
	}
	name := pick("a", "order", "é", "a-b.c", "_1")
	b.WriteString("<" + name)
	for i := range random.IntN(3) {
		quote := pick(`"`, `'`)
		fmt.Fprintf(b, "%sn%d%s%s", pick(" ", "\n\t"), i, pick("=", " = "), quote+text()+text()+quote)
	}
	if random.IntN(5) == 0 {
		b.WriteString(pick("/>", " />"))
		return
	}
	b.WriteString(">")
	for range random.IntN(5) {
		switch n := random.IntN(6); {
		case n < 2 && depth < 4:
			randomElement(random, b, depth+1)
		case n == 2:
			b.WriteString(pick("<![CDATA[<&]]]>", "<![CDATA[\r\né]]>", "<!-- <a> - -->", "<?p <a>?>"))
		default:
			b.WriteString(text())
		}
	}
	b.WriteString("</" + name + pick(">", " >"))
}

func randomDocument(random *rand.Rand) string {
	var b strings.Builder
	randomElement(random, &b, 0)
	return b.String()
}

func TestWellFormedDocumentsReadAsInOtherParsers(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		src := `<?xml version="1.0"?>` + randomDocument(random)
		got, err := ours(src)
		if err != nil {
			t.Fatalf("%q: %v", src, err)
		}
		if want, err := standardLibrary(src); !slices.Equal(got, want) {
			t.Fatalf("%q:\n got %q\nencoding/xml: %q, %v", src, got, want, err)
		}
		doc, err := xmlquery.Parse(strings.NewReader(src))
		if err != nil {
			t.Fatalf("%q: xmlquery: %v", src, err)
		}
		var want events
		want.walk(doc)
		if !slices.Equal(got, want) {
			t.Fatalf("%q:\n got %q\nxmlquery: %q", src, got, want)
		}
	}
}

// stricter holds the errors for what XML forbids and encoding/xml lets pass.
var stricter = []string{
	"root element", "twice", "a space between attributes", "XML declaration", "DOCTYPE", `"<!" starts no`,
	"a processing instruction", "is not UTF-8", "XML cannot carry", "that XML can carry", "inside a character",
}

// agree holds the scanner to encoding/xml on any input.
func agree(t *testing.T, src string) {
	got, err := ours(src)
	want, wantErr := standardLibrary(src)
	switch {
	case err != nil && wantErr == nil:
		lax := strings.Contains(src, "<!") && !strings.Contains(src, "<![CDATA[") && !strings.Contains(src, "<!--")
		lax = lax || strings.Contains(src, "<?xml")
		if !lax && !slices.ContainsFunc(stricter, func(s string) bool { return strings.Contains(err.Error(), s) }) {
			t.Fatalf("%q: only the scanner refuses it: %v", src, err)
		}
	case err != nil || strings.Contains(src, ":") || strings.Contains(src, "<!DOCTYPE"):
		// encoding/xml resolves prefixes, and guesses where a DOCTYPE ends.
	case wantErr != nil:
		// It knows the names of XML's fourth edition only, version 1.0 only, and UTF-8 only.
		text := wantErr.Error()
		if !strings.Contains(text, "invalid XML name") && !strings.Contains(text, "version") &&
			!strings.Contains(text, "encoding") && !strings.Contains(text, "]]>") {
			t.Fatalf("%q: only encoding/xml refuses it: %v", src, wantErr)
		}
	case !slices.Equal(got, want):
		t.Fatalf("%q:\n got %q\nwant %q", src, got, want)
	}
}

func TestDamagedDocumentsAreJudgedAsInEncodingXML(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	const damage = "<>&;/\"'= ]-!?#x1a\x00\xff"
	refused := 0
	for range 10_000 {
		src := randomDocument(random)
		at, with := random.IntN(len(src)), random.IntN(len(damage))
		src = src[:at] + damage[with:with+random.IntN(2)] + src[at+random.IntN(2):]
		if _, err := ours(src); err != nil {
			refused++
		}
		agree(t, src)
	}
	if refused < 3000 || refused > 8000 {
		t.Fatalf("%d of 10000 were refused; the damage tests one side only", refused)
	}
}

func FuzzScanner(f *testing.F) {
	for _, c := range wellFormed {
		f.Add(c.src)
	}
	for src := range malformed {
		f.Add(src[:min(len(src), 200)])
	}
	f.Fuzz(func(t *testing.T, src string) {
		agree(t, src)
		var s Scanner
		s.Reset(src, Options{Fragment: true, Entities: true})
		for end := 0; s.Next() != Done; end = s.End {
			if s.Start != end || s.End < s.Start {
				t.Fatalf("a token spans %d to %d after one that ended at %d", s.Start, s.End, end)
			}
		}
		if decoded, err := Decode(src); err == nil && !strings.Contains(src, "\x00") && src != "" && src[0] == '<' &&
			!strings.Contains(src, "encoding") && decoded != src {
			t.Fatalf("UTF-8 was changed to %q", decoded)
		}
	})
}

var orders = "<orders>" + strings.Repeat(`
  <order id="A-17" region="NL"><itemNumber>10442</itemNumber><name>Conference pears, class I</name><price>30.50</price></order>`, 100) + "</orders>"

func scanAll(s *Scanner, src string) {
	for s.Reset(src, Options{}); s.Next() != Done; {
	}
}

func TestAReusedScannerAllocatesNothing(t *testing.T) {
	var s Scanner
	if n := testing.AllocsPerRun(10, func() { scanAll(&s, orders) }); n != 0 || s.Err() != nil {
		t.Fatalf("%v allocations, %v", n, s.Err())
	}
}

func BenchmarkScanner(b *testing.B) {
	for name, src := range map[string]string{
		"orders": orders,
		"text":   "<a>" + strings.Repeat("two crates of pears, ", 500) + "</a>",
	} {
		b.Run(name, func(b *testing.B) {
			var s Scanner
			b.SetBytes(int64(len(src)))
			for b.Loop() {
				scanAll(&s, src)
			}
		})
	}
}
