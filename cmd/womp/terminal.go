package main

import (
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// printable escapes whatever a terminal would act on rather than show, so that a name
// or a header that someone else chose stays text, on one line.
func printable(s string) string { return escapeControls(s, "") }

// printableLines is printable for a text that has lines and tabs of its own.
func printableLines(s string) string { return escapeControls(s, "\n\t") }

func escapeControls(s, allowed string) string {
	var out strings.Builder
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		invalid := r == utf8.RuneError && size == 1
		if !invalid && (strconv.IsGraphic(r) || strings.ContainsRune(allowed, r)) {
			out.WriteString(s[:size])
		} else {
			quoted := strconv.Quote(s[:size])
			out.WriteString(quoted[1 : len(quoted)-1])
		}
		s = s[size:]
	}
	return out.String()
}
