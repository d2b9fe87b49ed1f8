// Package errcode holds the errors that the W3C's recommendations name by a
// code. A stylesheet can catch these errors with xsl:try. It cannot catch an
// error without a code, such as a limit that was reached.
package errcode

import (
	"errors"
	"fmt"

	"github.com/wompmq/womp/xslt/internal/budget"
)

// Space is the namespace of the codes that the recommendations define.
const Space = "http://www.w3.org/2005/xqt-errors"

// Error is a static or dynamic error with a code.
type Error struct {
	// Space, Prefix and Local are the parts of the code, which is a QName.
	Space, Prefix, Local string
	Description          string
	// Value is the sequence that fn:error or xsl:message supplied, or nil.
	Value any
}

func (e *Error) Error() string {
	code := e.Local
	switch {
	case e.Space == Space || e.Space == "":
	case e.Prefix != "":
		code = e.Prefix + ":" + e.Local
	default:
		code = "Q{" + e.Space + "}" + e.Local
	}
	return e.Description + " [" + code + "]"
}

// New returns an error whose code is in Space.
func New(code, format string, args ...any) *Error {
	return &Error{Space: Space, Prefix: "err", Local: code, Description: fmt.Sprintf(format, args...)}
}

// Raise aborts with an error whose code is in Space.
func Raise(code, format string, args ...any) { budget.Abort(New(code, format, args...)) }

// Of returns the Error that err wraps, or nil.
func Of(err error) *Error {
	coded, _ := errors.AsType[*Error](err)
	return coded
}

// Try runs f, and returns the error that f aborted with if that error has a
// code. Any other error goes on unwinding.
func Try(f func()) error {
	err := budget.Catch(f)
	if err != nil && (Of(err) == nil || errors.Is(err, budget.ErrLimit)) {
		budget.Abort(err)
	}
	return err
}
