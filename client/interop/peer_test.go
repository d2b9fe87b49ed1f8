package interop_test

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/internal/testwait"
)

// A peer is a program that uses one client library. It reads one command per line, and
// answers "ok" and any results. Fields are separated by tabs. Bodies, and the names and
// values of headers, are in hexadecimal; a HEADER is NAME:TYPE:VALUE.
//
//	send QUEUE KIND BODY HEADER…  sends text, xml or bytes; with JMS also a map, a stream or an object
//	receive QUEUE                 takes a message and answers KIND BODY HEADER…
//	request QUEUE BODY            answers the BODY of the reply
//	respond QUEUE                 takes a request and replies "re: " and its text
//	produce QUEUE NUMBER…         sends each number, as fast as the library can
//	move FROM TO                  moves up to 20 messages in a transaction, which may fail
type peer struct {
	name string
	do   func(command ...string) ([]string, error)
}

func hexOf(s string) string { return hex.EncodeToString([]byte(s)) }

func unhex(s string) string {
	decoded, err := hex.DecodeString(s)
	if err != nil {
		return "not hexadecimal: " + s
	}
	return string(decoded)
}

// languages lists the peers that are programs of their own. Each command function
// builds what its program needs, or skips the test. The program finds the broker in
// WOMP_SERVER.
var languages = []struct {
	name    string
	command func(*testing.T) []string
}{
	{"Ruby", func(*testing.T) []string { return []string{"ruby", "-I../ruby/lib", "testdata/peer.rb"} }},
	{"Perl", func(*testing.T) []string { return []string{"perl", "-I../perl/lib", "testdata/peer.pl"} }},
	{"Java", javaPeer("JavaPeer")},
	{"JMS", javaPeer("JmsPeer")},
}

// startPeers starts a peer in each language that is installed.
func startPeers(t *testing.T, b *broker) []peer {
	peers := []peer{goPeer(t, b)}
	for _, language := range languages {
		var command []string
		if t.Run("find "+language.name, func(t *testing.T) {
			found := language.command(t)
			require(t, found[0])
			command = found
		}); command != nil {
			peers = append(peers, startPeer(t, b, language.name, command))
		}
	}
	return peers
}

func startPeer(t *testing.T, b *broker, name string, command []string) peer {
	program := exec.Command(command[0], command[1:]...)
	program.Env = append(os.Environ(), "WOMP_SERVER="+b.address)
	var warnings strings.Builder
	program.Stderr = &warnings
	commands, err := program.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	output, err := program.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := program.Start(); err != nil {
		t.Fatal(err)
	}
	kill := func() { _ = program.Process.Kill() }
	t.Cleanup(func() {
		defer time.AfterFunc(testwait.Timeout, kill).Stop()
		commands.Close()
		if err := program.Wait(); err != nil {
			t.Errorf("%s ended with %v", name, err)
		}
		if t.Failed() {
			t.Logf("%s wrote:\n%s", name, &warnings)
		}
	})
	answers := bufio.NewReader(output)
	return peer{name, func(command ...string) ([]string, error) {
		defer time.AfterFunc(testwait.Timeout, kill).Stop()
		_, _ = io.WriteString(commands, strings.Join(command, "\t")+"\n") // a failure shows in reading
		line, err := answers.ReadString('\n')
		results, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "ok\t")
		if err != nil || !ok {
			return nil, fmt.Errorf("%s answered %s with %q: %w", name, command[0], line, err)
		}
		return strings.Split(results, "\t"), nil
	}}
}
