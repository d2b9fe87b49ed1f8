package interop_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"
)

// patience bounds every wait. Only a failing test sits it out.
const patience = 2 * time.Minute

// scratch holds what is built once for all tests.
var scratch string

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	if scratch, err = os.MkdirTemp("", "womp-interop"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(scratch)
	m.Run()
}

var brokerBinary = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(scratch, "womp")
	return binary, run("go", "build", "-o", binary, "../../cmd/womp")
})

func run(name string, arguments ...string) error {
	if output, err := exec.Command(name, arguments...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, output)
	}
	return nil
}

// require skips the test if a program is missing, unless all tests must run.
func require(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			missing(t, program)
		}
	}
}

func missing(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("WOMP_TEST_ALL") == "1" {
		t.Fatalf("%s is not installed", what)
	}
	t.Skipf("%s is not installed", what)
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// broker is a process of its own, so that it can be killed.
type broker struct {
	dir, address string
	process      *exec.Cmd
}

func startBroker(t *testing.T) *broker {
	t.Helper()
	b := &broker{dir: t.TempDir(), address: "127.0.0.1:0"}
	b.start(t)
	return b
}

var listening = regexp.MustCompile(`transport=womp address=(\S+)\s`)

func (b *broker) start(t *testing.T) {
	t.Helper()
	binary, err := brokerBinary()
	if err != nil {
		t.Fatal(err)
	}
	log, err := os.Create(filepath.Join(b.dir, "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	first := b.process == nil
	b.process = exec.Command(binary, "serve", "--listen", b.address, "--http", "off", "--stomp", "off")
	b.process.Dir, b.process.Stderr = b.dir, log
	if err := b.process.Start(); err != nil {
		t.Fatal(err)
	}
	if first {
		t.Cleanup(func() {
			b.kill()
			if text, _ := os.ReadFile(log.Name()); t.Failed() {
				t.Logf("the broker's log:\n%s", text)
			}
		})
	}
	eventually(t, "the broker to listen", func() bool {
		text, _ := os.ReadFile(log.Name())
		match := listening.FindSubmatch(text)
		if match != nil {
			b.address = string(match[1])
		}
		return match != nil
	})
}

func (b *broker) kill() {
	_ = b.process.Process.Kill()
	_ = b.process.Wait()
}
