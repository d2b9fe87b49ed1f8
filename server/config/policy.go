package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
)

// Policy returns the defaults, overridden by each <queue> entry that matches. For each attribute the most specific
// entry wins, and the later entry wins a tie.
func (c *Config) Policy(queue protocol.Destination) Policy {
	var matching []*Queue
	for i := range c.Queues {
		if q := &c.Queues[i]; q.Pattern.Matches(queue) {
			matching = append(matching, q)
		}
	}
	slices.SortStableFunc(matching, func(a, b *Queue) int { return compareSpecificity(a.Pattern.Name, b.Pattern.Name) })

	p := Policy{MaxFailures: 6, RetryDelay: time.Second, RetryBackoff: 2}
	for _, q := range matching {
		p.MaxFailures = q.MaxFailures.Or(p.MaxFailures)
		p.RetryDelay = q.RetryDelay.Or(p.RetryDelay)
		p.RetryBackoff = q.RetryBackoff.Or(p.RetryBackoff)
		p.MaxMessages = q.MaxMessages.Or(p.MaxMessages)
		p.DeadLetterExpired = q.DeadLetterExpired.Or(p.DeadLetterExpired)
		p.HoldGroupOnDead = q.HoldGroupOnDead.Or(p.HoldGroupOnDead)
		p.PerUserDuplicates = q.PerUserDuplicates.Or(p.PerUserDuplicates)
	}
	return p
}

// compareSpecificity ranks patterns by their plain parts, then by the lack of a
// final >, then by their * parts.
func compareSpecificity(a, b string) int {
	count := func(pattern string) (plain, stars, rest int) {
		for part := range strings.SplitSeq(pattern, ".") {
			switch part {
			case "*":
				stars++
			case ">":
				rest++
			default:
				plain++
			}
		}
		return plain, stars, rest
	}
	plainA, starsA, restA := count(a)
	plainB, starsB, restB := count(b)
	return cmp.Or(plainA-plainB, restB-restA, starsA-starsB)
}

// Allows reports whether a queue of that name may exist: queues are created on
// demand, or an entry matches it, or it is a dead-letter queue.
func (c *Config) Allows(queue protocol.Destination) bool {
	return c.AutoCreate || strings.HasPrefix(queue.Name, "DLQ.") ||
		slices.ContainsFunc(c.Queues, func(q Queue) bool { return q.Pattern.Matches(queue) })
}
