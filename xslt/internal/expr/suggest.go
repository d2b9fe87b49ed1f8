package expr

import (
	"fmt"
	"slices"

	"github.com/wompmq/womp/internal/spelling"
)

// Suggest returns ` (did you mean "x"?)` if a known name is close to name, else "".
func Suggest(name string, known []string) string {
	const longest = 64
	if len(name) > longest {
		return ""
	}
	candidates := slices.DeleteFunc(slices.Sorted(slices.Values(known)), func(candidate string) bool {
		return len(candidate) > longest || candidate == name
	})
	best := spelling.Nearest(name, candidates, spelling.Edits, min(2, len(name)/2))
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %q?)", best)
}
