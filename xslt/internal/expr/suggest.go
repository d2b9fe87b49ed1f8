package expr

import (
	"fmt"
	"slices"

	"github.com/xrash/smetrics"
)

// Suggest returns ` (did you mean "x"?)` if a known name is close to name, else "".
func Suggest(name string, known []string) string {
	const longest = 64
	if len(name) > longest {
		return ""
	}
	best, least := "", min(2, len(name)/2)+1
	for _, candidate := range slices.Sorted(slices.Values(known)) {
		if len(candidate) > longest || candidate == name {
			continue
		}
		if distance := smetrics.WagnerFischer(name, candidate, 1, 1, 1); distance < least {
			best, least = candidate, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}
