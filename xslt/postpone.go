package xslt

import (
	"errors"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
)

// postponedError is the failure of a local variable in XSLT 3.0, which counts only
// if the variable is used. Stylesheets written for processors that evaluate
// variables lazily rely on that: they cast a value first, and test it later.
type postponedError struct {
	error
	at    int
	tries int // how many xsl:try were around the variable, and so can catch the error
}

func (e postponedError) Unwrap() error { return e.error }

// bindOrPostpone evaluates a local variable. A failure leaves its slot without a
// value, except that a message that terminates takes effect at once.
func (t *run) bindOrPostpone(slot int, value expr.ValueFunc, n dom.Node) {
	var v expr.Value
	at := t.at
	err := t.attempt(func() { v = value(&t.Context, n) })
	t.locals[t.base+slot] = v
	if err == nil {
		return
	}
	if _, terminates := errors.AsType[terminationError](err); terminates {
		budget.Abort(err)
	}
	failure, again := errors.AsType[postponedError](err)
	if !again {
		failure = postponedError{err, t.at, t.tries}
	}
	if t.failures == nil {
		t.failures = map[int]postponedError{}
	}
	t.Charge(len(err.Error()))
	t.failures[t.base+slot], t.at = failure, at
}

func (t *run) localOrFailure(slot int) *expr.Value {
	v := &t.locals[t.base+slot]
	if v.Type == expr.Unknown {
		failure := t.failures[t.base+slot]
		t.at = failure.at
		budget.Abort(failure)
	}
	return v
}
