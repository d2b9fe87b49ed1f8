package rules

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"mime"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/internal/bodytext"
	"github.com/wompmq/womp/xslt"
)

// Rule is a compiled stylesheet. It is safe for concurrent use.
type Rule struct {
	sheet *xslt.Stylesheet
	load  xslt.Loader
}

// Limits bound one application of a rule.
type Limits struct {
	Time  time.Duration
	Bytes int64
	Depth int
	// Memory, unless it is nil, is asked before a rule runs on a message. Bytes must then be set.
	Memory Memory
}

// Transform applies a stylesheet within the limits. A failure at one of them
// names the setting that raises it.
func (l Limits) Transform(ctx context.Context, sheet *xslt.Stylesheet, w io.Writer, document string, options xslt.Options) (xslt.Result, error) {
	options.MaxTime, options.MaxBytes, options.MaxDepth = l.Time, l.Bytes, l.Depth
	result, err := sheet.Transform(ctx, w, document, options)
	switch {
	case err == nil:
	case errors.Is(err, xslt.ErrMaxTime):
		err = fmt.Errorf("%w (rule-time)", err)
	case errors.Is(err, xslt.ErrMaxBytes):
		err = fmt.Errorf("%w (rule-bytes)", err)
	case errors.Is(err, xslt.ErrMaxDepth):
		err = fmt.Errorf("%w (rule-depth); is there an endless recursion?", err)
	}
	return result, err
}

// ReadsAsJSON reports whether a stylesheet gets a body as parsed JSON. An object
// or an array shows what it is; any other value needs a content type that says so.
func ReadsAsJSON(sheet *xslt.Stylesheet, body, contentType string) bool {
	if !sheet.TakesJSON() || strings.HasPrefix(body, "<") {
		return false
	}
	mediaType, _, _ := mime.ParseMediaType(contentType)
	return xslt.IsJSON(body) || mediaType == "application/json" || strings.HasSuffix(mediaType, "+json")
}

// Apply replaces the message's body and content type with the rule's output.
// After a failure the message is as it was.
func (r *Rule) Apply(ctx context.Context, m *protocol.Message, params []protocol.Param, limits Limits) *protocol.Error {
	body, result, err := r.run(ctx, m, params, limits)
	if err != nil {
		return runFailure(err)
	}
	m.Body, m.BodyKind, m.ContentType = body, protocol.BodyText, result.MediaType
	switch {
	case result.WellFormed:
		m.BodyKind = protocol.BodyXML
	case result.Method == "xml" || result.Method == "xhtml":
		readAsPayload(m)
	}
	return nil
}

// run returns the rule's output for a message.
func (r *Rule) run(ctx context.Context, m *protocol.Message, params []protocol.Param, limits Limits) (string, xslt.Result, error) {
	body, err := bodytext.Decode(m)
	if err != nil {
		return "", xslt.Result{}, err
	}
	options := xslt.Options{Name: "the body", Load: r.load, Embedded: true}
	options.JSON = ReadsAsJSON(r.sheet, body, m.ContentType)
	if len(params) > 0 {
		options.Params = make(map[string]string, len(params))
		for _, p := range params {
			options.Params[p.Name] = p.Value
		}
	}
	var out strings.Builder
	var result xslt.Result
	err = limits.withMemory(len(body), func(limits Limits) (err error) {
		out.Reset()
		result, err = limits.Transform(ctx, r.sheet, &out, body, options)
		return err
	})
	return out.String(), result, err
}

// runFailure reports a failed run. A stylesheet can put a whole body into its
// error, and the error has to fit in a header.
func runFailure(err error) *protocol.Error {
	const maxErrorBytes = 4096
	return protocol.Errorf(protocol.RuleFailed, "%s", shorten(err.Error(), maxErrorBytes))
}

// shorten leaves out the middle of a long text, since the end of a path or of an error says the most.
func shorten(text string, maxBytes int) string {
	if len(text) <= maxBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxBytes/2]+"…"+text[len(text)-maxBytes/2:], "")
}

var noLimits = protocol.Limits{
	MaxFrameBytes: math.MaxInt32, MaxHeaderBytes: math.MaxInt32, MaxDepth: math.MaxInt32,
}

// readAsPayload settles XML output that may have no element, or not be
// well-formed. With no element it is the text that it spells. If it is not
// well-formed it stays text, as it stands.
func readAsPayload(m *protocol.Message) {
	put := protocol.Request{Command: protocol.Put}
	put.Destination, put.Body, put.BodyKind = "any", m.Body, protocol.BodyXML
	if put.Validate(&noLimits) != nil {
		return
	}
	var s xmlscan.Scanner
	s.Reset(m.Body, xmlscan.Options{Fragment: true})
	var text []byte
	for kind := s.Next(); kind != xmlscan.Done; kind = s.Next() {
		switch kind {
		case xmlscan.StartTag:
			m.BodyKind = protocol.BodyXML
			return
		case xmlscan.Text, xmlscan.CDATA:
			text = s.AppendValue(text)
		}
	}
	if s.Err() != nil { // a declaration, which Validate lets pass
		return
	}
	if m.Body = string(text); m.ContentType == "application/xml" {
		m.ContentType = "text/plain"
	}
}
