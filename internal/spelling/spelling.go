// Package spelling finds the name that a user probably meant, for the "did you mean" of an error.
package spelling

import "github.com/xrash/smetrics"

// A Distance measures how much two words differ.
type Distance func(a, b string) int

// Edits counts the insertions, deletions and substitutions of bytes that turn a into b.
func Edits(a, b string) int { return smetrics.WagnerFischer(a, b, 1, 1, 1) }

// InsertionsAndDeletions is [Edits] with a substitution counted as two. Swapped letters then cost
// no more than one wrong letter, and a long name that contains a word beats a short, unrelated name.
func InsertionsAndDeletions(a, b string) int { return smetrics.WagnerFischer(a, b, 1, 1, 2) }

// Nearest returns the known name that is nearest to word, or "" if no name is within maxDistance.
// The first name wins a tie, and an empty name is skipped. The time grows with the length of word,
// so the caller limits a word that comes from the network.
func Nearest(word string, known []string, distance Distance, maxDistance int) string {
	nearest := ""
	for _, name := range known {
		if d := distance(word, name); name != "" && d <= maxDistance {
			nearest, maxDistance = name, d-1
		}
	}
	return nearest
}
