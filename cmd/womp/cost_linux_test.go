package main

import (
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
)

// The cost benchmarks put a server under loads that are within every limit but costly,
// and report what those do to ordinary producers and consumers, and to the server's memory.

var (
	costSizes = flag.String("cost.sizes", "10,100", "the sizes of the cost benchmarks, in percent of each load's full size")
	costLoads = flag.String("cost.loads", "", "the loads of the cost benchmarks, with commas between them; by default all")
	costTime  = flag.Duration("cost.time", 10*time.Second, "the least time for which the cost benchmarks measure under load")
)

func BenchmarkCostOnOneNode(b *testing.B)    { atEachSize(b, 1, selectedLoads(b)) }
func BenchmarkCostOnThreeNodes(b *testing.B) { atEachSize(b, 3, selectedLoads(b)) }

func BenchmarkCostOfEachLoad(b *testing.B) {
	for _, l := range selectedLoads(b) {
		b.Run(l.name, func(b *testing.B) { atEachSize(b, 1, []namedLoad{l}) })
	}
}

func selectedLoads(b *testing.B) []namedLoad {
	if *costLoads == "" {
		return allLoads
	}
	names := strings.Split(*costLoads, ",")
	selected := slices.DeleteFunc(slices.Clone(allLoads), func(l namedLoad) bool { return !slices.Contains(names, l.name) })
	if len(selected) != len(names) {
		b.Fatalf("-cost.loads is %q; the loads are %v", *costLoads, allLoads)
	}
	return selected
}

func atEachSize(b *testing.B, nodes int, loads []namedLoad) {
	for size := range strings.SplitSeq(*costSizes, ",") {
		percent, err := strconv.Atoi(size)
		mustSucceed(b, err)
		b.Run("size="+size, func(b *testing.B) {
			for b.Loop() {
				r := &costRun{b: b, percent: percent}
				r.serve(nodes)
				r.measure(loads)
			}
		})
	}
}

// A costRun is one size of a cost benchmark.
type costRun struct {
	b       *testing.B
	percent int
	servers []*serverProcess
	leader  *serverProcess
	startAt time.Time // the earliest start of the measurement
}

// scaled returns this run's share of a full size.
func (r *costRun) scaled(full int) int { return max(1, full*r.percent/100) }

func (r *costRun) maxTransactionBytes() int { return r.scaled(256 << 20) }

func (r *costRun) serve(nodes int) {
	var peers []string
	for i := range nodes {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		mustSucceed(r.b, err)
		peers = append(peers, fmt.Sprintf("n%d=%s", i, listener.Addr()))
		mustSucceed(r.b, listener.Close())
	}
	for i := range nodes {
		settings := fmt.Sprintf(`<queues><queue name="expiring" expired="dead-letter"/></queues><limits max-transaction-bytes="%d"/>`, r.maxTransactionBytes())
		if nodes > 1 {
			settings += fmt.Sprintf("<node>n%d</node><peers>%s</peers>", i, strings.Join(peers, ","))
		}
		dir := r.b.TempDir()
		mustSucceed(r.b, os.WriteFile(filepath.Join(dir, "config.xml"), []byte("<config>"+settings+"</config>"), 0o600))
		s := serveIn(r.b, dir)
		r.servers = append(r.servers, s)
		r.showLogOnFailure(s)
	}
	testwait.Until(r.b, "a node that serves", func() bool {
		for _, s := range r.servers {
			c := dialRaw(s.addresses["womp"], r.b.Fatalf)
			c.write(requestFrame("GET", "", "destination=pair"))
			// A node that becomes the leader closes its connections first.
			if _, err := c.in.Peek(1); err == nil && strings.Contains(string(c.read()), emptyReply) {
				r.leader = s
			}
			c.Close()
		}
		return r.leader != nil
	})
}

// showLogOnFailure also keeps the server from blocking on a log that nobody reads.
func (r *costRun) showLogOnFailure(s *serverProcess) {
	ended := make(chan []string, 1)
	go func() {
		var lines []string
		for s.log.Scan() {
			lines = append(lines, s.log.Text())
		}
		ended <- lines
	}()
	r.b.Cleanup(func() {
		_ = s.Process.Kill()
		if lines := <-ended; r.b.Failed() {
			r.b.Logf("the end of the log of %s:\n%s", s.addresses["womp"], strings.Join(lines[max(0, len(lines)-20):], "\n"))
		}
	})
}

// term returns the highest term in the cluster, which every election raises.
func (r *costRun) term() (highest int) {
	for _, s := range r.servers {
		c := dialRaw(s.addresses["womp"], r.b.Fatalf)
		highest = max(highest, slices.Max(c.numbers(c.do("CLUSTER"), "term")))
		c.Close()
	}
	return highest
}

func (r *costRun) measure(named []namedLoad) {
	b, address := r.b, r.leader.addresses["womp"]
	syscall.Sync() // or the disk would still be busy with the files of an earlier run
	quiet := measurePairs(b, address, func() { time.Sleep(*costTime / 2) })
	if len(r.servers) > 1 {
		before := r.term()
		defer func() {
			if after := r.term(); after != before {
				b.Errorf("there was an election: the term went from %d to %d", before, after)
			}
		}()
	}

	loads := make([]*load, len(named))
	for i, n := range named {
		l := &load{costRun: r, name: n.name}
		loads[i] = l
		l.await("set-up", func() { n.setUp(l) })
		if b.Failed() {
			return
		}
	}
	runtime.GC()
	time.Sleep(time.Until(r.startAt))
	loaded := measurePairs(b, address, func() { runLoads(loads) })
	peak := 0.0
	for _, s := range r.servers {
		peak = max(peak, s.peakMB())
	}
	formula := r.formulaMB()
	b.ReportMetric(formula, "formula-MB")
	if peak > formula {
		b.Errorf("a server took %.0f MB, and the formula in docs/operations.md gives %.0f", peak, formula)
	}
	for _, l := range loads {
		if l.verify != nil && !l.failed.Load() {
			l.await("check", l.verify)
		}
	}

	for i, mode := range pairModes {
		b.ReportMetric(quiet[i].p99.Seconds()*1000, mode+"-quiet-p99-ms")
		b.ReportMetric(loaded[i].p99.Seconds()*1000, mode+"-p99-ms")
		b.ReportMetric(loaded[i].longest.Seconds()*1000, mode+"-max-ms")
	}
	b.ReportMetric(peak, "peak-MB")
	if b.Failed() {
		b.Logf("the pairs' latencies were %v when quiet and %v under load; the peak was %.0f MB", quiet, loaded, peak)
	}
}

// runLoads starts all the loads at once. It returns when -cost.time has passed and each load's burst is over.
func runLoads(loads []*load) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // the other processors are left to the server and the pairs
	var bursts, rounds sync.WaitGroup
	over := make(chan struct{})
	bursts.Go(func() { time.Sleep(*costTime) })
	for _, l := range loads {
		if l.burst != nil {
			bursts.Go(func() { l.await("burst", l.burst) })
		}
		if l.round != nil {
			rounds.Go(func() { l.runRounds(over) })
		}
	}
	bursts.Wait()
	close(over)
	rounds.Wait()
}

type namedLoad struct {
	name  string
	setUp func(*load)
}

func (l namedLoad) String() string { return l.name }

// A load is one costly use of the server. Its set-up fills in the functions, any of which may stay nil.
type load struct {
	*costRun
	name   string
	failed atomic.Bool

	burst    func()      // runs once, as the measurement starts
	round    func(i int) // runs at each interval until the measurement ends
	interval time.Duration
	rounds   int    // that have run
	verify   func() // runs after the measurement
}

// fail ends the goroutine that calls it, which is never the benchmark's own.
func (l *load) fail(format string, args ...any) {
	l.failed.Store(true)
	l.b.Errorf(l.name+": "+format, args...)
	runtime.Goexit()
}

// await runs a phase of the load on a goroutine that fail may end.
func (l *load) await(phase string, run func()) {
	began := time.Now()
	var ended sync.WaitGroup
	ended.Go(run)
	ended.Wait()
	if testing.Verbose() {
		l.b.Logf("%s: the %s took %v", l.name, phase, time.Since(began).Round(time.Millisecond))
	}
}

func (l *load) every(interval time.Duration, round func(i int)) {
	l.interval, l.round = interval, round
}

func (l *load) runRounds(over <-chan struct{}) {
	ticker := time.NewTicker(l.interval)
	defer ticker.Stop()
	for {
		l.round(l.rounds)
		l.rounds++
		select {
		case <-over:
			return
		case <-ticker.C:
		}
	}
}

func (l *load) connect() *rawConn {
	c := dialRaw(l.leader.addresses["womp"], l.fail)
	l.b.Cleanup(func() { c.Close() })
	return c
}
