package main

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// A pair is an ordinary producer and consumer. It runs in a process of its own, with no
// garbage collector, so that the load generator's goroutines and garbage do not delay it.

// pairModes is the delivery mode of each pair. Only the first pair waits for the disk.
var pairModes = []string{"persistent", "nonpersistent"}

const pairInterval = 2 * time.Millisecond

func init() { programs["womp-pair"] = runPair }

// latency is the time from when a message should have been sent until it was delivered.
type latency struct {
	p99, longest time.Duration
}

// runPair sends until its input ends, and then prints a latency. Its arguments are a server's address and a delivery mode.
func runPair() {
	debug.SetGCPercent(-1)
	producer, consumer := dialRaw(os.Args[1], log.Fatalf), dialRaw(os.Args[1], log.Fatalf)
	queue, mode := "destination=pair."+os.Args[2], "delivery-mode="+os.Args[2]
	consumer.do("SUBSCRIBE", queue)
	message, last := requestFrame("PUT", bodyOf(256), queue, mode), requestFrame("PUT", "<body>last</body>", queue, mode)
	var inputEnded atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		inputEnded.Store(true)
	}()
	go func() {
		for {
			producer.expect(okReply)
		}
	}()
	began := time.Now()
	intended := func(i int) time.Time { return began.Add(time.Duration(i) * pairInterval) }
	go func() {
		for i := 0; !inputEnded.Load(); i++ {
			sleepUntil(intended(i))
			producer.write(message)
		}
		producer.write(last)
	}()
	fmt.Println("sending")

	// A queue keeps its order, so the n-th delivery is the n-th message.
	var all []time.Duration
	for !bytes.Contains(consumer.expect(delivered), []byte(">last<")) {
		all = append(all, time.Since(intended(len(all))))
	}
	consumer.do("UNSUBSCRIBE", queue)
	slices.Sort(all)
	fmt.Println(int64(all[len(all)*99/100]), int64(all[len(all)-1]))
}

// sleepUntil does not use time.Sleep, which may wake a millisecond late. That would add to the quiet latency.
func sleepUntil(t time.Time) {
	for left := time.Until(t); left > 0; left = time.Until(t) {
		_ = syscall.Nanosleep(new(syscall.NsecToTimespec(int64(left))), nil) // the loop goes on after a signal
	}
}

// measurePairs returns the latency of each of the pairModes for as long as a function runs.
func measurePairs(b *testing.B, address string, during func()) []latency {
	var ends []func() latency
	for _, mode := range pairModes {
		ends = append(ends, startPair(b, address, mode))
	}
	during()
	latencies := make([]latency, len(ends))
	for i, end := range ends {
		latencies[i] = end()
	}
	return latencies
}

// startPair returns once the pair is sending.
func startPair(b *testing.B, address, mode string) (end func() latency) {
	pair := exec.CommandContext(b.Context(), "womp-pair", address, mode)
	var complaints bytes.Buffer
	pair.Stderr = &complaints
	input, err := pair.StdinPipe()
	mustSucceed(b, err)
	pipe, err := pair.StdoutPipe()
	mustSucceed(b, err)
	mustSucceed(b, pair.Start())
	output := bufio.NewReader(pipe)
	_, err = output.ReadString('\n')
	return func() (l latency) {
		if err == nil {
			mustSucceed(b, input.Close())
			_, err = fmt.Fscan(output, &l.p99, &l.longest)
		}
		if pair.Wait() != nil || err != nil {
			b.Fatalf("the %s pair failed: %v: %s", mode, err, &complaints)
		}
		return l
	}
}
