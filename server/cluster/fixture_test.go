//go:build unix

package cluster_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testbuild"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

var (
	soak    = os.Getenv("WOMP_SOAK") == "1"
	scratch string
)

func TestMain(m *testing.M) {
	// These tests spend most of their time waiting for timeouts, so more of them run at once than there are processors.
	err := flag.Set("test.parallel", fmt.Sprint(max(runtime.GOMAXPROCS(0), 4)))
	flag.Parse()
	if err == nil {
		scratch, err = os.MkdirTemp("", "womp-cluster")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

func raceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

var (
	// womp is the command, with the race detector if the tests have it.
	womp = sync.OnceValues(func() (string, error) {
		if raceDetector() {
			return testbuild.WompWithRaceDetector(scratch)
		}
		return plainWomp()
	})
	plainWomp = sync.OnceValues(func() (string, error) { return testbuild.Womp(scratch) })
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantText(t testing.TB, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%s", want, got)
		}
	}
}

var givenPorts sync.Map

// freeAddress returns a port below the range for outgoing connections, so that no such connection takes it while
// its node is down.
func freeAddress() string {
	for {
		address := fmt.Sprint("127.0.0.1:", 12000+rand.IntN(20000))
		if _, given := givenPorts.LoadOrStore(address, true); given {
			continue
		}
		if l, err := net.Listen("tcp", address); err == nil {
			l.Close()
			return address
		}
	}
}

// A node is a womp serve of its own.
type node struct {
	t                              testing.TB
	name, dir                      string
	wire, http, stomp, replication string
	peers                          string // none makes it a single server
	flags                          []string
	binary                         func() (string, error)

	process  *exec.Cmd
	exited   chan struct{}
	logStart int
}

func newNode(t testing.TB, name string, flags ...string) *node {
	n := &node{
		t: t, name: name, dir: t.TempDir(), flags: flags, binary: womp,
		wire: freeAddress(), http: freeAddress(), stomp: freeAddress(), replication: freeAddress(),
	}
	t.Cleanup(func() {
		n.kill()
		log := n.log()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic: ") {
			t.Errorf("%s raced or panicked", name)
		}
		if t.Failed() {
			t.Logf("the log of %s:\n%s", name, log[max(0, len(log)-20_000):])
		}
	})
	return n
}

func (n *node) data(path ...string) string {
	return filepath.Join(n.dir, "data", filepath.Join(path...))
}

func (n *node) write(name, text string) {
	check(n.t, os.WriteFile(filepath.Join(n.dir, name), []byte(text), 0o600))
}

func (n *node) log() string {
	text, _ := os.ReadFile(filepath.Join(n.dir, "log"))
	return string(text)
}

// logged looks at what the node has logged since it last started.
func (n *node) logged(text string) bool { return strings.Contains(n.log()[n.logStart:], text) }

func (n *node) start() {
	n.t.Helper()
	binary, err := n.binary()
	check(n.t, err)
	log, err := os.OpenFile(filepath.Join(n.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	check(n.t, err)
	defer log.Close()
	n.logStart = len(n.log())
	process, exited := exec.Command(binary, "serve", "--listen", n.wire, "--http", n.http, "--stomp", n.stomp), make(chan struct{})
	process.Args = append(process.Args, n.flags...)
	if n.peers != "" {
		process.Args = append(process.Args, "--node", n.name, "--peers", n.peers)
	}
	process.Dir, process.Stderr, process.Env = n.dir, log, environment()
	check(n.t, process.Start())
	n.process, n.exited = process, exited
	go func() {
		_ = process.Wait()
		close(exited)
	}()
}

// environment turns off the second that the race detector sleeps when a process exits.
func environment() []string { return append(os.Environ(), "GORACE=atexit_sleep_ms=0") }

func (n *node) running() bool {
	select {
	case <-n.exited:
		return false
	default:
		return n.process != nil
	}
}

func (n *node) signal(s syscall.Signal) { _ = n.process.Process.Signal(s) }

func (n *node) kill() {
	if n.process != nil {
		n.signal(syscall.SIGKILL)
		<-n.exited
	}
}

func (n *node) wipe() {
	n.kill()
	check(n.t, os.RemoveAll(n.data()))
}

func (n *node) status() int {
	n.t.Helper()
	testwait.Until(n.t, n.name+" to exit", func() bool { return !n.running() })
	return n.process.ProcessState.ExitCode()
}

func (n *node) stop() {
	n.t.Helper()
	n.signal(syscall.SIGTERM)
	if n.status() != 0 {
		n.t.Fatalf("%s did not stop cleanly", n.name)
	}
}

// refuses starts a node that must fail, and say why.
func (n *node) refuses(why ...string) {
	n.t.Helper()
	n.start()
	if n.status() != 1 {
		n.t.Errorf("%s exited with %d", n.name, n.status())
	}
	wantText(n.t, n.log()[n.logStart:], why...)
}

var browser = &http.Client{
	Timeout:       2 * time.Second,
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// get returns the status 0 if the node does not answer.
func (n *node) get(path string) (status int, body string) {
	response, err := browser.Get("http://" + n.http + path)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (n *node) ready() bool {
	status, _ := n.get("/readyz")
	return status == http.StatusOK
}

func (n *node) says(text string) {
	n.t.Helper()
	testwait.Until(n.t, n.name+" to say "+text, func() bool {
		_, body := n.get("/readyz")
		return strings.Contains(body, text)
	})
}

// A cluster is nodes that know each other, running or not.
type cluster []*node

func newCluster(t testing.TB, size int, flags ...string) (c cluster) {
	for i := range size {
		c = append(c, newNode(t, string(rune('a'+i)), flags...))
	}
	for _, n := range c {
		n.peers = c.peers(func(other *node) string { return other.replication })
	}
	return c
}

func (c cluster) peers(addressOf func(*node) string) string {
	var list []string
	for _, n := range c {
		list = append(list, n.name+"="+addressOf(n))
	}
	return strings.Join(list, ",")
}

func (c cluster) start() cluster {
	for _, n := range c {
		n.start()
	}
	c.leader()
	return c
}

func (c cluster) without(nodes ...*node) cluster {
	return slices.DeleteFunc(slices.Clone(c), func(n *node) bool { return slices.Contains(nodes, n) })
}

func (c cluster) leader() *node {
	c[0].t.Helper()
	var i int
	testwait.Until(c[0].t, "a leader", func() bool {
		i = slices.IndexFunc(c, (*node).ready)
		return i >= 0
	})
	return c[i]
}

func (c cluster) servers() string {
	var list []string
	for _, n := range c {
		list = append(list, n.wire)
	}
	return strings.Join(list, ",")
}

func (c cluster) dial(options *client.Options) *client.Client {
	t := c[0].t
	t.Helper()
	var conn *client.Client
	testwait.Until(t, "a connection", func() bool {
		conn, _ = client.Dial(testContext(t), c.servers(), options)
		return conn != nil
	})
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), testwait.Timeout)
	t.Cleanup(cancel)
	return ctx
}

// awaitAllVoting waits until exactly these nodes are members, and each has its vote.
func (c cluster) awaitAllVoting() {
	t := c[0].t
	t.Helper()
	conn := c.dial(&client.Options{Heartbeat: time.Second})
	defer conn.Close()
	testwait.Until(t, "every node to have its vote", func() bool {
		nodes, _ := conn.Nodes(testContext(t))
		return slices.EqualFunc(nodes, c, func(seen protocol.NodeStats, n *node) bool {
			return seen.Name == n.name && (seen.Role == "leader" || seen.Role == "follower") && seen.Lag < 10
		})
	})
}

// command runs womp against the cluster, and returns all that it prints.
func (c cluster) command(args ...string) (output string, status int) {
	binary, err := womp()
	check(c[0].t, err)
	command := exec.CommandContext(testContext(c[0].t), binary, args...)
	command.Dir, command.Env = c[0].dir, append(environment(), "WOMP_SERVER="+c.servers())
	text, _ := command.CombinedOutput()
	return string(text), command.ProcessState.ExitCode()
}

// expect runs a command that must end with this status, and print these texts.
func (c cluster) expect(command string, status int, texts ...string) {
	t := c[0].t
	t.Helper()
	output, got := c.command(strings.Fields(command)...)
	if got != status {
		t.Fatalf("womp %s exited with %d:\n%s", command, got, output)
	}
	wantText(t, output, texts...)
}

// lead makes a node the leader. On a busy machine an election may get in the way, so it retries.
func (c cluster) lead(n *node) {
	n.t.Helper()
	testwait.Until(n.t, n.name+" to lead", func() bool {
		_, status := c.command("cluster", "transfer", n.name)
		return status == 0
	})
}

func put(t testing.TB, conn *client.Client, queue string, bodies ...string) {
	t.Helper()
	ctx := testContext(t)
	for _, body := range bodies {
		_, err := conn.PutAsync(ctx, queue, client.Message{Body: body})
		check(t, err)
	}
	check(t, conn.Flush(ctx))
}

func bodies(t testing.TB, conn *client.Client, queue string) (all []string) {
	t.Helper()
	for m, err := range conn.Browse(testContext(t), queue, nil) {
		check(t, err)
		all = append(all, m.Body)
	}
	return all
}

func wantBodies(t testing.TB, conn *client.Client, queue string, want ...string) {
	t.Helper()
	if got := bodies(t, conn, queue); !slices.Equal(got, want) {
		t.Errorf("%s holds %d messages, not %d: %.40q", queue, len(got), len(want), got[:min(len(got), 10)])
	}
}

// everyInterface turns a loopback address into one that counts as exposed, and still leads only here.
func everyInterface(address string) string {
	return strings.Replace(address, "127.0.0.1", "0.0.0.0", 1)
}
