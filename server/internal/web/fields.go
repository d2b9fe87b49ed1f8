package web

import (
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/wompmq/womp/protocol"
)

// maxFormBytes leaves room for the longest selector and parameters, percent-encoded.
const maxFormBytes = 256 << 10

const bom = "\uFEFF"

// Field is one name and value of a query or a form.
type Field struct{ Name, Value string }

// Fields is a query or a form, in the order written.
type Fields []Field

// Text returns s as UTF-8. Bytes that are not UTF-8 are read as windows-1252,
// which is how many HTTP libraries write headers and credentials.
func Text(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	decoded, _ := charmap.Windows1252.NewDecoder().String(s) // every byte has a meaning
	return decoded
}

// Query returns the fields of a request's query. Unlike net/url it drops
// nothing that it cannot read: a lost selector would turn a delete into a purge.
func Query(r *http.Request) (Fields, error) { return parseFields(nil, r.URL.RawQuery) }

// Form returns the fields of a request's query and of its body, which it reads to the end.
func Form(w http.ResponseWriter, r *http.Request) (Fields, error) {
	fields, err := Query(r)
	if err != nil || r.ContentLength == 0 {
		return fields, err
	}
	body, err := ReadBody(w, r, maxFormBytes, "the limit on a form")
	_ = r.Body.Close() // so that a long poll keeps none of the budget
	if err != nil || body == "" {
		return fields, err
	}
	switch kind, params, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind {
	case "", "application/x-www-form-urlencoded", "text/plain":
		return parseFields(fields, strings.TrimSpace(strings.TrimPrefix(body, bom)))
	case "multipart/form-data":
		return parseMultipart(fields, body, params["boundary"])
	default:
		return nil, Problemf(http.StatusUnsupportedMediaType, protocol.BadHeader,
			"the body is %s; this request takes a form (application/x-www-form-urlencoded) or a query", kind)
	}
}

func parseFields(fields Fields, encoded string) (Fields, error) {
	for pair := range strings.SplitSeq(encoded, "&") {
		if pair == "" {
			continue
		}
		name, value, _ := strings.Cut(pair, "=")
		name, nameErr := url.QueryUnescape(name)
		value, valueErr := url.QueryUnescape(value)
		if nameErr != nil || valueErr != nil {
			return nil, protocol.Errorf(protocol.BadHeader, "the field %.80q is not percent-encoded; write a percent sign as %%25", pair)
		}
		fields = append(fields, Field{Text(name), Text(value)})
	}
	return fields, nil
}

func parseMultipart(fields Fields, body, boundary string) (Fields, error) {
	parts := multipart.NewReader(strings.NewReader(body), boundary)
	for {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a truncated form
			return fields, nil
		}
		var value []byte
		if err == nil {
			value, err = io.ReadAll(part)
		}
		if err != nil {
			return nil, protocol.Errorf(protocol.BadHeader, "the multipart form cannot be read: %v", err)
		}
		fields = append(fields, Field{Text(part.FormName()), Text(string(value))})
	}
}

// Take removes a field that is no header of the wire, and returns its value.
// A repeat stays, for Apply to refuse.
func (f *Fields) Take(name string) (value string, ok bool) {
	i := slices.IndexFunc(*f, func(field Field) bool { return strings.EqualFold(field.Name, name) })
	if i < 0 {
		return "", false
	}
	value = (*f)[i].Value
	*f = slices.Delete(*f, i, i+1)
	return value, true
}

// Number removes a numeric field, and returns its value or the fallback.
func (f *Fields) Number(name string, fallback, least, most int) (int, error) {
	text, _ := f.Take(name)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, protocol.Errorf(protocol.BadHeader, "%s is %.40q; it must be %d to %d", name, text, least, most)
	}
	return n, nil
}

// Apply sets a request's headers from the fields, and refuses any that is not
// in allowed. There, "x.NAME" stands for x-headers and "param.NAME" for a
// rule's parameters.
func (f Fields) Apply(r *protocol.Request, allowed ...string) error {
	var seen []string
	for _, field := range f {
		name := strings.ToLower(field.Name)
		prefix, id, dotted := strings.Cut(field.Name, ".")
		if dotted {
			name = strings.ToLower(prefix) + ".NAME"
		}
		switch {
		case !slices.Contains(allowed, name):
			return unknownField(field.Name, allowed)
		case name == "x.NAME":
			r.XHeaders = append(r.XHeaders, protocol.XHeader{Name: id, Value: field.Value})
		case name == "param.NAME":
			r.Params = append(r.Params, protocol.Param{Name: id, Value: field.Value})
		case slices.Contains(seen, name):
			return protocol.Errorf(protocol.BadHeader, "%s is given twice", name)
		default:
			seen = append(seen, name)
			if err := r.Set(name, field.Value); err != nil {
				return err
			}
		}
	}
	return nil
}

func unknownField(name string, allowed []string) error {
	if len(allowed) == 0 {
		return protocol.Errorf(protocol.BadHeader, "%.80q is unknown or given twice; this request takes no further fields", name)
	}
	return protocol.Errorf(protocol.BadHeader, "%.80q is not a header or field of this request, which takes %s", name, strings.Join(allowed, ", "))
}

// Parse returns the request that a form describes.
func Parse(w http.ResponseWriter, r *http.Request, command protocol.Command, destination string, allowed ...string) (protocol.Request, error) {
	request := Request(command, destination)
	fields, err := Form(w, r)
	if err == nil {
		err = fields.Apply(&request, allowed...)
	}
	return request, err
}
