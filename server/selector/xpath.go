package selector

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/xslt/tree"
	"github.com/wompmq/womp/xslt/xpath"
)

// The bounds on all of a selector's XPATH conditions, for one message. The time is processor time.
const (
	xpathTime  = 5 * time.Second
	xpathBytes = 64 << 20
)

func (p *parser) xpath(source token) *node {
	path, err := xpath.Compile(source.text, xpath.Options{MaxBytes: xpathBytes})
	if err != nil {
		p.fail(source.start, "bad XPath: %v", err)
	}
	p.cost += heavyCost
	p.readsBody = true
	return &node{op: opXPath, staticType: condition, at: source.start, path: path}
}

// body is a message's body, parsed when the first XPATH condition needs it.
type body struct {
	timeLimit time.Duration

	ctx      context.Context
	root     tree.Node
	parseErr error
	limitErr error // the first limit that was reached
}

// test evaluates an XPATH condition, which is false on a body that is not XML. At a limit the result is unknown,
// so that neither a condition nor its negation selects a message that was not evaluated.
func (b *body) test(path *xpath.Expr, m *protocol.Message) truth {
	if b.ctx == nil {
		b.ctx = xpath.WithTimeLimit(context.Background(), b.timeLimit)
		b.root, b.parseErr = tree.Parse(b.ctx, m.Body)
	}
	holds, err := false, b.parseErr
	if err == nil {
		holds, err = path.Boolean(b.ctx, b.root)
	}
	switch {
	case errors.Is(err, xpath.ErrLimit):
		b.limitErr = cmp.Or(b.limitErr, err)
		return unknown
	case b.parseErr != nil:
		return no
	case err != nil:
		return unknown
	}
	return truthOf(holds)
}
