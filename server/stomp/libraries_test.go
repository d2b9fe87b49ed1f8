package stomp_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
)

// Each program moves a message between two queues, with the headers that it came with.
func TestTheCommonLibraries(t *testing.T) {
	all := []string{"1.0", "1.1", "1.2"}
	for _, library := range []struct {
		debian       string
		interpreters []string
		probe        []string
		program      string
		versions     []string
	}{
		{"ruby-stomp", []string{"ruby"}, []string{"-rstomp", "-e1"}, "client.rb", all},
		{"libnet-stomp-perl", []string{"perl", "/usr/bin/perl"}, []string{"-MNet::Stomp", "-e1"}, "client.pl", all[:1]},
		{"python3-stomp", []string{"/usr/bin/python3", "python3"}, []string{"-Bc", "import stomp"}, "client.py", all},
	} {
		t.Run(library.debian, func(t *testing.T) {
			t.Parallel()
			interpreter := findInterpreter(t, library.interpreters, library.probe)
			b := start(t, "")
			host, port, _ := net.SplitHostPort(b.STOMPAddr())
			for _, version := range library.versions {
				const body = "péars\x00\xff"
				headers := []string{"region:Fryslân", "correlation-id:c1", "priority:7", "persistent:false"}
				p := b.connect().call("SEND", body, append(headers, "destination:in", "blank:")...).subscribe("out")

				ctx, cancel := context.WithTimeout(t.Context(), 2*testwait.Timeout)
				program := exec.CommandContext(ctx, interpreter, "testdata/"+library.program, host, port, version)
				program.Env = append(os.Environ(), "LC_ALL=C.UTF-8", "PYTHONDONTWRITEBYTECODE=1")
				output, err := program.CombinedOutput()
				if cancel(); err != nil {
					t.Fatalf("STOMP %s: %v\n%s", version, err, output)
				}

				// Net::Stomp asks no receipt for its COMMIT, which may therefore run after the program has ended.
				wantHeaders(t, p.receive(body)[0], headers...)
				p.send("out", "end").receive("end")
				p.call("DISCONNECT", "")
				b.wantRemaining("in")
			}
		})
	}
}

func findInterpreter(t *testing.T, candidates, probe []string) string {
	for _, interpreter := range candidates {
		if exec.Command(interpreter, probe...).Run() == nil {
			return interpreter
		}
	}
	if os.Getenv("WOMP_TEST_ALL") == "1" {
		t.Fatal("this library is not installed")
	}
	t.Skip("this library is not installed")
	return ""
}
