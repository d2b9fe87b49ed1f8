package fn

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
)

func init() {
	for _, parameters := range [...]string{"($href as xs:string?)", "($href as xs:string?, $encoding as xs:string)"} {
		expr.Define("fn:unparsed-text"+parameters+" as xs:string?", func(a expr.Args) expr.Value {
			if a.IsEmpty(0) {
				return expr.Empty
			}
			return expr.StringValue(unparsedText(a))
		})
		expr.Define("fn:unparsed-text-lines"+parameters+" as xs:string*", unparsedTextLines)
		expr.Define("fn:unparsed-text-available"+parameters+" as xs:boolean", func(a expr.Args) expr.Value {
			return expr.BoolValue(!a.IsEmpty(0) && readText(a).err == nil)
		})
	}
	// A stylesheet must not learn the secrets that the broker's environment may hold.
	expr.Define("fn:environment-variable($name as xs:string) as xs:string?", func(expr.Args) expr.Value { return expr.Empty })
	expr.Define("fn:available-environment-variables() as xs:string*", func(expr.Args) expr.Value { return expr.Empty })
}

type textSource struct{ uri, encoding string }

// A textFile is what reading a textSource gave.
type textFile struct {
	text string
	err  *errcode.Error
}

func unparsedText(a expr.Args) string {
	file := readText(a)
	if file.err != nil {
		budget.Abort(file.err)
	}
	return file.text
}

func unparsedTextLines(a expr.Args) expr.Value {
	if a.IsEmpty(0) {
		return expr.Empty
	}
	text := unparsedText(a)
	lines := a.NewBuilder()
	for text != "" {
		a.Tick()
		end := strings.IndexAny(text, "\r\n")
		if end < 0 {
			end = len(text)
		}
		lines.Add(stringItem(text[:end]))
		text = strings.TrimPrefix(strings.TrimPrefix(text[end:], "\r"), "\n")
	}
	return lines.Value()
}

// readText reads a file once in a run, so that each call sees the same text.
func readText(a expr.Args) textFile {
	const entryBytes = 256
	href := a.String(0)
	if !isReference(href) || strings.Contains(href, "#") {
		return textFile{err: errcode.New("FOUT1170", "%.200q is not a URI without a fragment", href)}
	}
	source := textSource{uri: dom.ResolveURI(href, a.Static.BaseURI)}
	if a.Len() > 1 {
		source.encoding = a.String(1)
	}
	return a.Remember(source, func() any {
		a.Keep(entryBytes + len(source.uri) + len(source.encoding))
		if a.Load == nil {
			return textFile{err: errcode.New("FOUT1170", "%.200q cannot be read, because no files are available here", href)}
		}
		data, err := a.Load(source.uri)
		if errors.Is(err, budget.ErrLimit) {
			budget.Abort(err)
		}
		if err != nil {
			return textFile{err: errcode.New("FOUT1170", "%.200q cannot be read: %v", href, err)}
		}
		a.Keep(len(data))
		text, err := decode(data, source.encoding)
		a.Keep(len(text) - len(data))
		switch {
		case err != nil:
			return textFile{err: errcode.New("FOUT1190", "%.200q cannot be decoded: %v", href, err)}
		case source.encoding == "" && !utf8.ValidString(text):
			return textFile{err: errcode.New("FOUT1200", "%.200q is not UTF-8; name its encoding in the second argument", href)}
		case !utf8.ValidString(text) || !xmlscan.IsText(text):
			return textFile{err: errcode.New("FOUT1190", "%.200q holds bytes that are not characters of XML", href)}
		}
		return textFile{text: text}
	}).(textFile)
}

// decode lets a byte order mark overrule the label. With no label, an XML
// declaration may name the encoding.
func decode(data []byte, label string) (string, error) {
	if label == "" {
		return xmlscan.Decode(string(data))
	}
	charset, err := ianaindex.IANA.Encoding(label)
	if err != nil || charset == nil {
		return "", fmt.Errorf("the encoding %.40q is not known", label)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(charset.NewDecoder()), data)
	// A decoder writes U+FFFD for bytes that mean nothing.
	if replacement := []byte("\uFFFD"); err == nil && bytes.Count(text, replacement) > bytes.Count(data, replacement) {
		err = fmt.Errorf("some bytes stand for no character in %s", label)
	}
	return string(text), err
}
