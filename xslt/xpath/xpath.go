// Package xpath evaluates XPath 1.0 on the nodes of package tree.
//
// Three name tests of XPath 3.1 are allowed too: *:name is that local name in any
// namespace, Q{uri}name is a name in the namespace uri, and Q{uri}* is any name there.
//
// An evaluation stops when its context ends, and fails with ErrLimit when its
// node-sets and strings outgrow Options.MaxBytes.
package xpath

import (
	"context"
	"errors"
	"sync"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/tree"
)

// ErrLimit matches a failure at a limit of memory or nesting.
var ErrLimit = budget.ErrLimit

// Options adjust an expression. The zero value is ready to use.
type Options struct {
	// Namespaces binds the prefixes in the expression. "xml" is always bound.
	Namespaces map[string]string
	// MaxBytes bounds the values of one evaluation. The default is 128 MiB.
	MaxBytes int64
}

// Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	maxBytes int64
	boolean  expr.BoolFunc
	number   expr.NumberFunc
	text     expr.StringFunc
	value    expr.ValueFunc
}

// Compile compiles an expression, which may call XPath's core functions and
// has no variables.
func Compile(source string, options Options) (*Expr, error) {
	var e *expr.Expr
	static := &expr.Static{Scope: expr.Namespaces(options.Namespaces), Dialect: expr.XPath1Wildcards}
	if err := budget.Catch(func() { e = static.Compile(source) }); err != nil {
		return nil, err
	}
	return &Expr{options.MaxBytes, e.Bool(), e.Number(), e.Text(), e.Value()}, nil
}

// Boolean evaluates e at n, and converts the result as boolean() does.
func (e *Expr) Boolean(ctx context.Context, n tree.Node) (bool, error) {
	return evaluate(ctx, e, n, e.boolean)
}

// Number evaluates e at n, and converts the result as number() does.
func (e *Expr) Number(ctx context.Context, n tree.Node) (float64, error) {
	return evaluate(ctx, e, n, e.number)
}

// Text evaluates e at n, and converts the result as string() does.
func (e *Expr) Text(ctx context.Context, n tree.Node) (string, error) {
	return evaluate(ctx, e, n, e.text)
}

// Nodes evaluates e at n, and returns the nodes in document order. It fails if
// the result is not a node-set.
func (e *Expr) Nodes(ctx context.Context, n tree.Node) ([]tree.Node, error) {
	return evaluate(ctx, e, n, func(c *expr.Context, n dom.Node) []tree.Node {
		v := e.value(c, n)
		nodes := make([]tree.Node, len(v.ToNodes()))
		for i, each := range v.Nodes {
			nodes[i] = tree.Node(each)
		}
		return nodes
	})
}

var contexts = sync.Pool{New: func() any { return new(expr.Context) }}

func evaluate[T any](ctx context.Context, e *Expr, n tree.Node, f func(*expr.Context, dom.Node) T) (result T, err error) {
	if !dom.Node(n).Exists() {
		return result, errors.New("the context node is the zero Node")
	}
	c := contexts.Get().(*expr.Context)
	c.Start(ctx, e.maxBytes, 0)
	c.Position, c.Size = 1, 1
	err = budget.Catch(func() {
		c.Tick()
		result = f(c, dom.Node(n))
	})
	c.Stop()
	c.Reset()
	contexts.Put(c)
	return result, err
}
