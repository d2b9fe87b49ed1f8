package dom

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/wompmq/womp/protocol/xmlscan"
)

// Error is a failure at a line of a file. Either may be unknown.
type Error struct {
	File string
	Line int
	Err  error
}

func (e *Error) Error() string {
	switch {
	case e.File == "" && e.Line == 0:
		return e.Err.Error()
	case e.File == "":
		return fmt.Sprintf("line %d: %v", e.Line, e.Err)
	case e.Line == 0:
		return fmt.Sprintf("%s: %v", e.File, e.Err)
	}
	return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// Locate gives err a place, unless it has one.
func Locate(err error, file string, line int) *Error {
	if located, ok := errors.AsType[*Error](err); ok {
		return located
	}
	if syntax, ok := errors.AsType[*xmlscan.Error](err); ok {
		return &Error{file, syntax.Line, errors.New(syntax.Text)}
	}
	return &Error{file, line, err}
}

// Loader reads the file with a name that ResolveFile returned.
type Loader func(name string) ([]byte, error)

// ErrRemote is the failure to resolve a URI that is not that of a local file.
var ErrRemote = errors.New("only local files are read")

// ResolveFile returns the slash-separated name of the file that a URI refers to
// from within the file base. It drops any fragment identifier.
func ResolveFile(reference, base string) (string, error) {
	name, _, _ := strings.Cut(Trim(reference), "#")
	if scheme, rest, found := strings.Cut(name, ":"); found && IsNCName(scheme) {
		switch {
		case strings.EqualFold(scheme, "file"):
			name = rest
		case scheme == relativeScheme:
			name, base = strings.TrimLeft(rest, "/"), ""
		default:
			return "", ErrRemote
		}
	}
	if rest, found := strings.CutPrefix(name, "//"); found {
		host, local, _ := strings.Cut(rest, "/")
		if host != "" && host != "localhost" {
			return "", ErrRemote
		}
		name = "/" + local
	}
	if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	switch {
	case name == "":
		return base, nil
	case path.IsAbs(name):
		return path.Clean(name), nil
	}
	return path.Join(path.Dir(base), name), nil
}

// Decode turns a file's bytes into UTF-8, by its BOM or its declaration.
func Decode(data []byte) (string, error) {
	return xmlscan.Decode(xmlscan.DeclarationFirst(string(data)))
}

// DecodeText is Decode for a document that may have been decoded already, and
// still declares the encoding that it had. If it is UTF-8, it is taken as that.
func DecodeText(text string) (string, error) {
	text = xmlscan.DeclarationFirst(text)
	// Only a declaration misleads Decode. ISO-2022 is in 7 bits, but has escapes.
	if strings.HasPrefix(text, "<?xml") && utf8.ValidString(text) && strings.IndexByte(text, '\x1B') < 0 {
		return text, nil
	}
	return xmlscan.Decode(text)
}
