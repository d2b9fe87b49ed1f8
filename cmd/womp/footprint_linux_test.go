package main

import (
	"bufio"
	"flag"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
)

// peakMB is the most that the process has had resident.
func (s *serverProcess) peakMB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Process.Pid))
	mustSucceed(s.t, err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	mustSucceed(s.t, err)
	return kib * 1024 / 1e6
}

// stop returns the processor time that the process has used.
func (s *serverProcess) stop() time.Duration {
	mustSucceed(s.t, s.Process.Signal(syscall.SIGTERM))
	mustSucceed(s.t, s.Wait())
	return s.ProcessState.UserTime() + s.ProcessState.SystemTime()
}

// Each connection has subscribed to a queue of its own.
func BenchmarkFootprintOfIdleConnections(b *testing.B) {
	for b.Loop() {
		s := serveIn(b, b.TempDir())
		conns := make([]net.Conn, 10_000)
		for i := range conns {
			var err error
			conns[i], err = net.Dial("tcp", s.addresses["womp"])
			mustSucceed(b, err)
			fmt.Fprintf(conns[i], "<subscribe><destination>q%d</destination></subscribe>\n", i)
		}
		for _, conn := range conns {
			mustSucceed(b, conn.SetDeadline(time.Now().Add(time.Minute)))
			if reply, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(reply, "<status>OK<") {
				b.Fatal(reply, err)
			}
		}
		b.ReportMetric(s.peakMB(), "peak-MB")
		for _, conn := range conns {
			conn.Close()
		}
		s.stop()
	}
}

var footprintMessages = flag.Int64("footprint.messages", 1_000_000, "the number of messages in the smaller backlogs of the footprint benchmarks")

func BenchmarkFootprintOfABacklog(b *testing.B) {
	for _, count := range []int64{*footprintMessages, 10 * *footprintMessages} {
		b.Run(fmt.Sprint(count), func(b *testing.B) { measureBacklog(b, count, func(*client.Message, string) {}) })
	}
}

// Each message has a key, a group or a duplicate id that no other message has, or a delay.
func BenchmarkFootprintOfAHeader(b *testing.B) {
	for _, header := range []struct {
		name string
		set  func(m *client.Message, unique string)
	}{
		{"key", func(m *client.Message, unique string) { m.Key = unique }},
		{"group", func(m *client.Message, unique string) { m.Group = unique }},
		{"delay", func(m *client.Message, _ string) { m.Delay = 24 * time.Hour }},
		{"duplicate-id", func(m *client.Message, unique string) { m.DuplicateID = unique }},
	} {
		b.Run(header.name, func(b *testing.B) { measureBacklog(b, *footprintMessages, header.set) })
	}
}

// measureBacklog fills a queue and restarts the server. setHeaders gets 16 bytes that differ for each message.
// The time of a restart is from starting the process to its listening, with the journal in the page cache.
func measureBacklog(b *testing.B, count int64, setHeaders func(m *client.Message, unique string)) {
	dir := b.TempDir()
	s := serveIn(b, dir)
	c, err := client.Dial(b.Context(), s.addresses["womp"], nil)
	mustSucceed(b, err)
	message := client.Message{Body: strings.Repeat("x", 256)}
	for n := range count {
		setHeaders(&message, fmt.Sprintf("order-%010d", n))
		_, err := c.PutAsync(b.Context(), "q", message)
		mustSucceed(b, err)
	}
	mustSucceed(b, c.Flush(b.Context()))
	mustSucceed(b, c.Close())
	filled := s.peakMB()
	s.stop()
	for b.Loop() {
		began := time.Now()
		s = serveIn(b, dir)
		b.ReportMetric(time.Since(began).Seconds(), "restart-s")
		c, err := client.Dial(b.Context(), s.addresses["womp"], nil)
		mustSucceed(b, err)
		if stats, err := c.Stats(b.Context(), "q"); err != nil || stats[0].Ready+stats[0].Delayed != count {
			b.Fatal(stats, err)
		}
		mustSucceed(b, c.Close())
		b.ReportMetric(filled, "fill-peak-MB")
		b.ReportMetric(s.peakMB(), "restart-peak-MB")
		b.ReportMetric(s.stop().Seconds(), "restart-cpu-s")
	}
}
