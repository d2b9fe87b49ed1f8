package interop_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"

	"github.com/wompmq/womp/internal/testbuild"
	"github.com/wompmq/womp/internal/testwait"
)

// buildDir holds what is built once for all tests.
var buildDir string

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	if buildDir, err = os.MkdirTemp("", "womp-interop"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

var brokerBinary = sync.OnceValues(func() (string, error) { return testbuild.Womp(buildDir) })

func run(name string, arguments ...string) error {
	if output, err := exec.Command(name, arguments...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, output)
	}
	return nil
}

// probes tell a usable program from an unusable program of the same name that a system
// ships: an old Ruby, a Perl without its core modules, or a different netcat.
var probes = map[string]string{
	"ruby": `ruby -e 'exit Gem::Version.new(RUBY_VERSION) >= Gem::Version.new("3.1")'`,
	"perl": `perl -MEncode -MMIME::Base64 -MTime::HiRes -e 'use 5.020'`,
	"nc":   `nc -h 2>&1 | grep -q 'Shutdown the network socket'`,
}

// require skips the test if a program is missing, unless all tests must run.
func require(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			missing(t, program)
		}
		if probe, ok := probes[program]; ok && run("sh", "-c", probe) != nil {
			missing(t, "a "+program+" that passes `"+probe+"`")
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

// broker is a process of its own, so that it can be killed.
type broker struct {
	dir, address string
	flags        []string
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
	b.process.Args = append(b.process.Args, b.flags...)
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
	testwait.Until(t, "the broker to listen", func() bool {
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

// write puts a file in the broker's directory.
func (b *broker) write(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join(b.dir, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
}
