package main

import (
	"fmt"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
)

// showProgress returns a function that reports the progress of long work on stderr:
// with a bar on a terminal, and otherwise with an occasional line. Work that ends
// within a second shows nothing. The work may take several passes, each of which counts
// from zero.
func showProgress(doing string) func(doneBytes, totalBytes int64) {
	next := time.Now().Add(time.Second)
	var bar *progressbar.ProgressBar
	label, passes, last := doing, 1, int64(0)
	return func(doneBytes, totalBytes int64) {
		if doneBytes < last {
			passes++
			label = fmt.Sprintf("%s, pass %d", doing, passes)
		}
		last = doneBytes
		switch {
		case bar != nil:
			_ = bar.Set64(doneBytes) // it fails only past the total
			if doneBytes >= totalBytes {
				bar = nil
			}
		case doneBytes >= totalBytes || time.Now().Before(next):
		case isTerminal(os.Stderr):
			bar = progressbar.DefaultBytes(totalBytes, label)
		default:
			next = time.Now().Add(2 * time.Second)
			fmt.Fprintf(os.Stderr, "%s: %d%% of %d MiB\n", label, 100*doneBytes/totalBytes, totalBytes>>20)
		}
	}
}
