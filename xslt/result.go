package xslt

import (
	"io"
	"strings"

	"github.com/wompmq/womp/xslt/internal/dom"
	"github.com/wompmq/womp/xslt/internal/expr"
	"github.com/wompmq/womp/xslt/internal/output"
)

// explicitResult is the principal result as an xsl:result-document gave it.
type explicitResult struct {
	settings output.Settings
	value    expr.Value
	at       int
}

// writeResult runs the stylesheet, and serializes the principal result.
func (t *run) writeResult(w io.Writer) {
	settings, value := &t.sheet.output, expr.Empty
	if settings.Streams() {
		t.serializer.Reset(w, settings, t.options.Embedded, &t.Budget)
		t.writer.Reset(&t.serializer, &t.Budget)
		t.begin()
		if t.explicit == nil {
			t.serializer.Close()
			return
		}
	} else {
		value = t.resultValue(settings, func(t *run, _ dom.Node) { t.begin() }, dom.Node{})
	}
	if t.explicit != nil {
		t.at = t.explicit.at
		if settings.Streams() && !t.serializer.IsEmpty() || !isEmptyResult(&value) {
			t.sheet.raise("XTDE1490", "xsl:result-document gives the principal result, so there can be no output outside it")
		}
		settings, value = &t.explicit.settings, t.explicit.value
	}
	t.serializer.Reset(w, settings, t.options.Embedded, &t.Budget)
	t.serializer.Items(&t.Context, value)
	t.serializer.Close()
}

func isEmptyResult(v *expr.Value) bool {
	first := v.First()
	return v.Len() == 0 || v.Len() == 1 && first.IsNode() && first.Node().Kind() == dom.Root && !first.Node().FirstChild().Exists()
}

// resultValue runs content, and returns the output in the form that settings serialize.
func (t *run) resultValue(settings *output.Settings, content instruction, n dom.Node) expr.Value {
	if settings.TakesItems() {
		return t.collect(content, n)
	}
	return expr.ItemValue(expr.NodeItem(t.newDocument(content, n, "")))
}

// resultDocument compiles an xsl:result-document, which can only give the principal result.
func (s *site) resultDocument() instruction {
	const secondary = "%s with the href %q is not supported: a transformation has one result, and writes no file"
	if href := dom.Trim(s.attribute("href")); href != "" && (href[0] != '{' || href[len(href)-1] != '}') {
		s.fail(secondary, s.tag(), dom.Excerpt(href))
	}
	href, settings, content, at := s.valueTemplate("href").Text(), s.resultSettings(), s.content(), s.place()
	return func(t *run, n dom.Node) {
		switch uri := dom.Trim(href(&t.Context, n)); {
		case t.temporary:
			t.sheet.raise("XTDE1480", "%s cannot run while a variable, a function or a key is evaluated", s.tag())
		case uri != "":
			t.sheet.raise("XTDE1500", secondary, s.tag(), dom.Excerpt(uri))
		case t.explicit != nil:
			t.sheet.raise("XTDE1490", "an earlier %s has given the principal result", s.tag())
		}
		result := &explicitResult{settings: settings(t, n), at: at}
		t.explicit = result
		defer func() {
			if result.value.Type == expr.Unknown {
				t.explicit = nil // xsl:catch may give another
			}
		}()
		mark := t.Mark()
		value := t.resultValue(&result.settings, content, n)
		t.Keep(t.Detach(mark, &value))
		result.value = value
	}
}

// resultSettings compiles the output definition of an xsl:result-document, and the attributes that change it.
func (s *site) resultSettings() func(*run, dom.Node) output.Settings {
	format := derived(s, "format", func(qualified string) *output.Settings {
		var n name
		if s.has("format") {
			n = nameOf(s.expand(qualified, "", "XTDE1460"))
		}
		if s.outputs.settings[n] == nil {
			s.sheet.raise("XTDE1460", "unknown output definition %q%s", n, suggest(n, s.outputs.settings))
		}
		return s.outputs.settings[n]
	})
	type override struct {
		parameter string
		value     func(*run, dom.Node) string
	}
	var overrides []override
	for _, parameter := range outputParameters {
		attribute := parameter
		if parameter == "version" {
			attribute = "output-version"
		}
		if s.has(attribute) {
			overrides = append(overrides, override{parameter, derived(s, attribute, func(value string) string {
				s.setParameter(new(output.Settings), parameter, value, "XTDE0030") // a fixed value is checked now
				return value
			})})
		}
	}
	characters, document := s.usedCharacters(), s.valueTemplate("parameter-document").Text()
	return func(t *run, n dom.Node) output.Settings {
		settings := *format(t, n)
		for _, o := range overrides {
			s.setParameter(&settings, o.parameter, o.value(t, n), "XTDE0030")
		}
		settings.CharacterMap = mergeCharacters(settings.CharacterMap, characters)
		if href, _, _ := strings.Cut(dom.Trim(document(&t.Context, n)), "#"); href != "" {
			s.readParameterDocument(&settings, t.documentAt(dom.ResolveURI(href, s.baseURI)))
		}
		return settings
	}
}
