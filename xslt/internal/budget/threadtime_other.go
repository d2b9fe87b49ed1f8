//go:build !linux && !darwin && !freebsd && !windows

package budget

import "time"

var epoch = time.Now()

// threadTime stands in elapsed time on a system that has no clock for a thread.
func threadTime() time.Duration { return time.Since(epoch) }
