package selector

import (
	"context"
	"errors"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/xslt/tree"
	"github.com/wompmq/womp/xslt/xpath"
)

// The bounds on all of a selector's XPATH conditions, for one message.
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
	return &node{op: opXPath, shape: condition, at: source.start, path: path}
}

// body is a message's body, parsed when the first XPATH condition needs it.
type body struct {
	limit time.Duration

	ctx    context.Context
	cancel context.CancelFunc
	root   tree.Node
	err    error
}

// test is false on a body that is not XML. It is unknown at a limit, so that
// neither a condition nor its negation selects a message that was not judged.
func (b *body) test(path *xpath.Expr, m *protocol.Message) truth {
	if b.ctx == nil {
		b.ctx, b.cancel = context.WithTimeout(context.Background(), b.limit)
		b.root, b.err = tree.Parse(b.ctx, m.Body)
	}
	switch {
	case b.ctx.Err() != nil, errors.Is(b.err, xpath.ErrLimit):
		return unknown
	case b.err != nil:
		return no
	}
	holds, err := path.Boolean(b.ctx, b.root)
	if err != nil {
		return unknown
	}
	return truthOf(holds)
}

func (b *body) release() {
	if b.cancel != nil {
		b.cancel()
	}
}
