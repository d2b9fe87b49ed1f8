package xslt

import (
	"errors"

	"github.com/wompmq/womp/xslt/internal/budget"
	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/formats"
)

// IsJSON reports whether a document starts as a JSON object or array does, which no XML document can.
func IsJSON(document string) bool { return formats.LooksLikeJSON(document) }

// TakesJSON reports whether Options.JSON may be set, as it may unless the stylesheet is XSLT 1.0.
func (s *Stylesheet) TakesJSON() bool { return s.modern }

func (t *run) parseJSON(document string) expr.Item {
	if !t.sheet.modern {
		budget.Abort(errors.New(`an XSLT 1.0 stylesheet cannot read JSON; it needs version="3.0"`))
	}
	mark := t.Mark()
	value := formats.ParseJSON(&t.Context, document, t.options.Name)
	t.Keep(t.Detach(mark, &value))
	return value.First()
}

// beginWithJSON applies the template rule that matches the input, or else calls
// xsl:initial-template. It does not fall back on the built-in rules, under which
// a stylesheet for XML would turn any JSON into an empty result.
func (t *run) beginWithJSON() {
	n := t.focusOn(t.input)
	switch initial := t.sheet.templates[initialTemplate]; {
	case t.input.Exists() && t.mode.find(t, n, nil) != nil:
		t.applyTemplates(selectionOf(expr.ItemValue(t.input)), t.mode, nil)
	case initial != nil:
		t.call(initial, n, nil)
	default:
		budget.Abort(&dom.Error{File: t.options.Name, Err: errors.New(
			`it is JSON, and the stylesheet has neither a template that matches its value, as match="." would, nor an xsl:initial-template`)})
	}
}
