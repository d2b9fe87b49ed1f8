// Package formfeed makes a selector fit for an envelope. JMS counts a form feed as white space, and XML cannot carry one.
package formfeed

import (
	"regexp"
	"strings"
)

var quotedOrFormFeed = regexp.MustCompile(`'[^']*'|"[^"]*"|\f`)

// ToSpace returns a selector with a space in place of each form feed that is not in quotes.
func ToSpace(selector string) string {
	if !strings.Contains(selector, "\f") {
		return selector
	}
	return quotedOrFormFeed.ReplaceAllStringFunc(selector, func(found string) string {
		if found == "\f" {
			return " "
		}
		return found
	})
}
