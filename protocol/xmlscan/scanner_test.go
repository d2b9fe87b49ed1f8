package xmlscan

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// trace writes a document's tokens, one word each.
func trace(src string, options Options) (string, error) {
	var s Scanner
	var words []string
	s.Reset(src, options)
	for kind := s.Next(); kind != Done; kind = s.Next() {
		attrs := ""
		for _, a := range s.Attrs {
			attrs += fmt.Sprintf(",%s=%q", a.Name, a.Value())
		}
		switch kind {
		case StartTag:
			words = append(words, "("+s.Name+attrs)
		case EndTag:
			words = append(words, s.Name+")")
		case Text, CDATA:
			words = append(words, fmt.Sprintf("%q", s.Value()))
		case Comment:
			words = append(words, fmt.Sprintf("#%q", s.Value()))
		case ProcInst:
			words = append(words, fmt.Sprintf("?%s%q", s.Name, s.Value()))
		case Declaration:
			words = append(words, "xml"+attrs)
		case Doctype:
			words = append(words, fmt.Sprintf("!%s%s%q", s.Name, attrs, s.Raw))
		case EntityRef:
			words = append(words, "&"+s.Name)
		}
	}
	return strings.Join(words, " "), s.Err()
}

var wellFormed = []struct {
	src, want string
	options   Options
}{
	{src: `<a/>`, want: `(a a)`},
	{src: "\uFEFF<?xml version='1.0' encoding=\"UTF-8\" standalone='no' ?>\n<a ></a\n>", want: `xml,version="1.0",encoding="UTF-8",standalone="no" (a a)`},
	{src: "<a b = '1\"' c=\"x\r\ny\t&#9;&lt;>\"/>", want: `(a,b="1\"",c="x y \t<>" a)`},
	{src: "<a>x\r\ny\rz&#13;&#x1F600;&amp;]]&gt;] ]></a>", want: `(a "x\ny\nz\r😀&]]>] ]>" a)`},
	{src: "<a><![CDATA[<&amp;\r\n]]]><!-- c - d --><?p  q ?></a>", want: `(a "<&amp;\n]" #" c - d " ?p"q " a)`},
	{src: `<?xml-stylesheet href="a"?><é:注文 ü·="ß"/>`, want: `?xml-stylesheet"href=\"a\"" (é:注文,ü·="ß" é:注文)`},
	{src: `<!DOCTYPE a PUBLIC "p" 's' [<!ENTITY e "]>"><!-- ] ' --><?p ]"?>] ><a/>`, want: `!a,PUBLIC="p",SYSTEM="s""<!ENTITY e \"]>\"><!-- ] ' --><?p ]\"?>" (a a)`},
	{src: `<a b="&e;">x&e;&f;&lt;</a>`, want: `(a,b="&e;" "x" &e &f "<" a)`, options: Options{Entities: true}},
	{src: ` x<a/><b/>`, want: `" x" (a a) (b b)`, options: Options{Fragment: true}},
	{src: `<a><b/></a>`, want: `(a (b b) a)`, options: Options{MaxDepth: 2}},
}

func TestTokens(t *testing.T) {
	for _, c := range wellFormed {
		if got, err := trace(c.src, c.options); err != nil || got != c.want {
			t.Errorf("%q:\n got %s, %v\nwant %s", c.src, got, err, c.want)
		}
	}
}

func TestEveryCutInsideTheRootIsTruncated(t *testing.T) {
	const src = `<é a="é&amp;" b='1'><![CDATA[é]]><!-- é --><?pé é?>&#233;é&lt;<b /></é >`
	for n := 1; n < len(src); n++ {
		if _, err := trace(src[:n], Options{}); !errors.Is(err, ErrTruncated) {
			t.Errorf("%q: %v", src[:n], err)
		}
	}
}

var malformed = map[string]string{
	``:                                    "no root element",
	`<a/><b/>`:                            "<b> is a second root",
	`<a/>x`:                               "text outside the root",
	`<a></b>`:                             "</b> does not match <a>",
	`<a></ab>`:                            "</ab> does not match <a>",
	`<a/></a>`:                            "</a> has no start tag",
	`<a></a b>`:                           `expected ">"`,
	`<a b="1" b="2"/>`:                    `"b" twice`,
	`<a b="1"c="2"/>`:                     "a space between attributes",
	`<a b=1/>`:                            "a quoted value for b",
	`<a b/>`:                              `"=" after b`,
	`<a b="<"/>`:                          `holds a "<"`,
	`<a/ >`:                               `">" after "/"`,
	`<1/>`:                                "expected a name",
	`<·/>`:                                "expected a name",
	`<a>a & b</a>`:                        "write &amp;",
	`<a>&nbsp;</a>`:                       "unknown entity &nbsp;",
	`<a>&#1;</a>`:                         "&#1; is not a character",
	`<a>&#xD800;</a>`:                     "not a character",
	`<a>&#X41;</a>`:                       "not a character",
	`<a>&#4294967361;</a>`:                "not a character",
	`<a>]]></a>`:                          "write ]]&gt;",
	"<a>\x01</a>":                         "U+0001",
	"<a>\uFFFE</a>":                       "U+FFFE",
	"<a b='\xff'/>":                       "0xFF is not UTF-8",
	"<a>\xed\xa0\x80</a>":                 "0xED is not UTF-8",
	"<a><![CDATA[\x00]]></a>":             "U+0000",
	`<a><!-- -- --></a>`:                  `holds "--"`,
	`<a><!x></a>`:                         "starts no comment",
	`<![CDATA[x]]><a/>`:                   "CDATA outside",
	` <?xml version="1.0"?><a/>`:          "very start",
	`<?XML version="1.0"?><a/>`:           "very start",
	`<?xml encoding="UTF-8"?><a/>`:        "takes version",
	`<?xml version="2.0"?><a/>`:           "bad version",
	`<?p"?><a/>`:                          "a space",
	`<a><!DOCTYPE a></a>`:                 "DOCTYPE may stand only once",
	`<!DOCTYPE a><!DOCTYPE a><a/>`:        "DOCTYPE may stand only once",
	`<!DOCTYPE a SYSTEM><a/>`:             "quoted identifier",
	"<a>\r\n\r<b>\né&</b></a>":            "line 4, column 2:",
	"<a" + manyAttrs(500) + " a499='1'/>": `"a499" twice`,
	"<a" + manyAttrs(16) + " a0='1'/>":    `"a0" twice`,
}

func manyAttrs(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, " a%d=''", i)
	}
	return b.String()
}

func TestErrorsNameTheirCause(t *testing.T) {
	for src, want := range malformed {
		if _, err := trace(src, Options{}); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, ErrTruncated) {
			t.Errorf("%.60q: got %v, want %q", src, err, want)
		}
	}
}

func TestDepthIsBounded(t *testing.T) {
	if _, err := trace(`<a><b><c/></b></a>`, Options{MaxDepth: 2}); !errors.Is(err, ErrTooDeep) {
		t.Fatal(err)
	}
}

func TestLeafTakesOnlyPlainText(t *testing.T) {
	for src, want := range map[string]bool{
		`<a>é ] x</a>`: true, `<a/>`: true, `<a></a>`: true,
		`<a>&lt;</a>`: false, "<a>\r</a>": false, `<a><b/></a>`: false, `<a>x</b>`: false, `<a>x</a`: false, `<a>]]></a>`: false,
	} {
		var s Scanner
		s.Reset(src, Options{})
		s.Next()
		text, ok := s.Leaf()
		if ok != want || ok && (s.Next() != Done || s.Err() != nil || text != "" && src != "<a>"+text+"</a>") {
			t.Errorf("%q: %q, %v, %v", src, text, ok, s.Err())
		}
	}
}

func TestLinesEndWithLFOrCROrBoth(t *testing.T) {
	const src, lines = "a\nb\r\nc\r\rd\n\r", "112223345567"
	for stride := 1; stride <= len(src); stride++ {
		var s Scanner
		s.Reset(src, Options{})
		for offset := 0; offset <= len(src); offset += stride {
			if got, want := s.Line(offset), int(lines[offset]-'0'); got != want {
				t.Errorf("in strides of %d, offset %d is on line %d, want %d", stride, offset, got, want)
			}
		}
	}
}
