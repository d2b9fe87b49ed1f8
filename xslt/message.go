package xslt

import (
	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/errcode"
	"github.com/wompmq/womp/xslt/internal/expr"
)

const stoppedPrefix = "the stylesheet stopped with the message: "

func (t *run) report(message string) {
	if t.options.Message != nil {
		t.options.Message(message)
	}
}

func (s *site) message() instruction {
	if !s.modern() {
		terminate, text := s.yes("terminate"), s.captureText()
		return func(t *run, n dom.Node) {
			message := text(&t.Context, n)
			if terminate {
				budget.Fail("%s%s", stoppedPrefix, dom.Trim(message))
			}
			t.report(message)
		}
	}
	terminate, content, stop := s.computedYes("terminate"), s.messageContent(), s.termination("XTMM9000")
	return func(t *run, n dom.Node) {
		text, v := content(t, n)
		if terminate(t, n) {
			stop(t, n, text, v)
		}
		t.report(text)
	}
}

func (s *site) assert() instruction {
	test, content, stop := s.expression("test").Bool(), s.messageContent(), s.termination("XTMM9001")
	return func(t *run, n dom.Node) {
		holds, at := false, t.at
		if err := t.attempt(func() { holds = test(&t.Context, n) }); err != nil {
			t.warn("the test of %s fails: %w", s.tag(), err)
		}
		if t.at = at; !holds {
			text, v := content(t, n)
			if text == "" {
				text = "the assertion " + s.attribute("test") + " does not hold"
			}
			stop(t, n, text, v)
		}
	}
}

// messageContent compiles the select attribute and the content, which together
// make a message. If they fail, the error is the message.
func (s *site) messageContent() func(*run, dom.Node) (text string, v expr.Value) {
	selected, content := instruction(nothing), s.content()
	if s.has("select") {
		selected = s.selectOrContentOutput(nil, "")
	}
	both := func(t *run, n dom.Node) {
		selected(t, n)
		content(t, n)
	}
	return func(t *run, n dom.Node) (text string, v expr.Value) {
		at, outer := t.at, t.temporary
		t.temporary = true
		err := t.attempt(func() { v = t.collect(both, n) })
		t.at, t.temporary = at, outer
		if err != nil {
			return "the message cannot be made: " + err.Error(), expr.Empty
		}
		return t.messageText(v), v
	}
}

// messageText returns the string-value that a sequence would have in a tree, but takes any item.
func (t *run) messageText(v expr.Value) string {
	flat := t.Flatten(v)
	text, _ := t.capture(func(t *run, _ dom.Node) {
		for item := range flat.All() {
			switch t.Tick(); {
			case item.IsNode():
				t.out.Text(t.StringOf(item.Node()), false)
			case item.IsAtomic():
				t.out.Atomic(item.String())
			default:
				t.out.Atomic(item.Describe())
			}
		}
	}, dom.Node{}, true).PlainText()
	t.Charge(len(text))
	return text
}

// terminationError is the error of a message that terminates. Its description, for xsl:catch, is the bare message.
type terminationError struct{ coded *errcode.Error }

func (e terminationError) Unwrap() error { return e.coded }

func (e terminationError) Error() string {
	if e.coded.Local == "XTMM9000" {
		return stoppedPrefix + e.coded.Description
	}
	return stoppedPrefix + e.coded.Error()
}

// termination compiles the attribute error-code. If that is not a name, the code is usual.
func (s *site) termination(usual string) func(t *run, n dom.Node, text string, v expr.Value) {
	code := s.valueTemplate("error-code").Text()
	return func(t *run, n dom.Node, text string, v expr.Value) {
		err := errcode.New(usual, "%s", dom.Trim(text))
		err.Value = v
		var given *dom.Name
		if qualified := code(&t.Context, n); budget.Catch(func() { given = s.expand(qualified, "", usual) }) == nil {
			err.Space, err.Prefix, err.Local = given.Space, given.Prefix, given.Local
		}
		budget.Abort(terminationError{err})
	}
}
