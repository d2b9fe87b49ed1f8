package rules

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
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
}

var errRuleTime = errors.New("the rule ran too long")

// Apply replaces the message's body and content type with the rule's output.
// After a failure the message is as it was.
func (r *Rule) Apply(ctx context.Context, m *protocol.Message, params []protocol.Param, limits Limits) *protocol.Error {
	ctx, cancel := context.WithTimeoutCause(ctx, limits.Time, errRuleTime)
	defer cancel()
	options := xslt.Options{Name: "the body", Load: r.load, Embedded: true, MaxBytes: limits.Bytes, MaxDepth: limits.Depth}
	if len(params) > 0 {
		options.Params = make(map[string]string, len(params))
		for _, p := range params {
			options.Params[p.Name] = p.Value
		}
	}
	var out strings.Builder
	result, err := r.sheet.Transform(ctx, &out, m.Body, options)
	switch {
	case errors.Is(err, errRuleTime):
		return protocol.Errorf(protocol.RuleFailed, "%v: rule-time is %v", err, limits.Time)
	case err != nil:
		return protocol.Errorf(protocol.RuleFailed, "%v", err)
	}
	m.Body, m.BodyKind = out.String(), protocol.BodyText
	if result.Method == "xml" && result.WellFormed {
		m.BodyKind = protocol.BodyXML
	}
	m.ContentType = result.MediaType
	return nil
}
