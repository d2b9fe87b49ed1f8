package selector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/bodytext"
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

// testXPath evaluates an XPATH condition, which is false on a body that is not XML. At a limit the result is unknown,
// so that neither a condition nor its negation selects a message that was not evaluated.
func (e *evaluation) testXPath(path *xpath.Expr, m *protocol.Message) truth {
	if e.ctx == nil {
		e.ctx = xpath.WithTimeLimit(context.Background(), e.timeLimit)
		e.root, e.parseErr = parseBody(e.ctx, m)
	}
	holds, err := false, e.parseErr
	if err == nil {
		holds, err = path.Boolean(e.ctx, e.root)
	}
	switch {
	case errors.Is(err, xpath.ErrLimit):
		e.limitErr = cmp.Or(e.limitErr, fmt.Errorf("XPATH condition cannot be evaluated: %w", err))
		return unknown
	case e.parseErr != nil:
		return no
	case err != nil:
		return unknown
	}
	return truthOf(holds)
}

func parseBody(ctx context.Context, m *protocol.Message) (tree.Node, error) {
	text, err := bodytext.Decode(m)
	if err != nil {
		return tree.Node{}, err
	}
	return tree.Parse(ctx, text)
}
