package rules

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/xslt/tree"
	"github.com/wompmq/womp/xslt/xpath"
)

const (
	// svrlSpace is the namespace of the Schematron Validation Report Language.
	svrlSpace = "http://purl.oclc.org/dsdl/svrl"

	// These two keep an error short enough for a header.
	failuresShown = 5
	maxPartBytes  = 600
)

// Validate runs the rule on a message as a validator. It refuses the message if
// the rule fails or terminates, or if the result is a Schematron report with a
// failed assertion that is not a warning. The message does not change.
func (r *Rule) Validate(ctx context.Context, m *protocol.Message, limits Limits) *protocol.Error {
	report, _, err := r.run(ctx, m, nil, limits)
	if err != nil {
		return runFailure(err)
	}
	if !strings.Contains(report, "failed-assert") || !strings.Contains(report, svrlSpace) {
		return nil
	}
	failures, err := failedAssertions(ctx, report)
	if err != nil {
		return protocol.Errorf(protocol.RuleFailed, "the rule's Schematron report cannot be read: %v", err)
	}
	if len(failures) == 0 {
		return nil
	}
	return protocol.Errorf(protocol.RuleFailed, "%s", describeFailures(failures))
}

// failedAssertions returns the failed assertions that are not warnings. The
// output may hold several reports, side by side or within other elements.
func failedAssertions(ctx context.Context, output string) ([]tree.Node, error) {
	root, err := tree.Parse(ctx, "<output>"+output+"</output>")
	if err != nil {
		return nil, err
	}
	path, err := xpath.Compile("//svrl:schematron-output//svrl:failed-assert", xpath.Options{Namespaces: map[string]string{"svrl": svrlSpace}})
	if err != nil {
		return nil, err
	}
	failures, err := path.Nodes(ctx, root)
	return slices.DeleteFunc(failures, isWarning), err
}

// isWarning reads the attributes in which schemas give an assertion's severity.
// If they disagree, the graver one counts.
func isWarning(assertion tree.Node) bool {
	warning := false
	for _, name := range []string{"flag", "role", "severity"} {
		switch strings.ToLower(attribute(assertion, name)) {
		case "fatal", "error":
			return false
		case "warning", "warn", "information", "info":
			warning = true
		}
	}
	return warning
}

func describeFailures(failures []tree.Node) string {
	var text strings.Builder
	if len(failures) == 1 {
		text.WriteString("the body fails 1 assertion: ")
	} else {
		fmt.Fprintf(&text, "the body fails %d assertions: ", len(failures))
	}
	for i, failure := range failures[:min(len(failures), failuresShown)] {
		if i > 0 {
			text.WriteString("; ")
		}
		text.WriteString(describeFailure(failure))
	}
	if len(failures) > failuresShown {
		fmt.Fprintf(&text, "; and %d more", len(failures)-failuresShown)
	}
	return text.String()
}

func describeFailure(assertion tree.Node) string {
	description := ""
	for child := range assertion.Children() {
		if name := child.Name(); name.Space == svrlSpace && name.Local == "text" {
			description = oneLine(child.Value())
		}
	}
	if description == "" {
		description = strings.TrimSpace("the test " + attribute(assertion, "test") + " is false")
	}
	if id := attribute(assertion, "id"); !strings.Contains(description, id) {
		description = "[" + id + "] " + description
	}
	if location := attribute(assertion, "location"); location != "" {
		description += " (at " + location + ")"
	}
	return description
}

func attribute(element tree.Node, local string) string {
	for a := range element.Attributes() {
		if name := a.Name(); name.Space == "" && name.Local == local {
			return oneLine(a.Value())
		}
	}
	return ""
}

// oneLine collapses white space, and shortens a long text.
func oneLine(text string) string {
	return shorten(strings.Join(strings.Fields(text), " "), maxPartBytes)
}
