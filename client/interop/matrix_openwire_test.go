package interop_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// testActiveMQsClientWith exchanges messages between Debian's ActiveMQ client, over OpenWire, and each of WOMP's own clients.
func testActiveMQsClientWith(t *testing.T, b *broker, openWire string, peers []peer) {
	requireJar(t, debianJars+"activemq-client.jar", "activemq")
	command := javaPeer("JmsPeer")(t)
	for _, jar := range []string{"activemq-client", "hawtbuf", "slf4j-api", "slf4j-nop", "geronimo-j2ee-management-1.1-spec"} {
		command[slices.Index(command, "-cp")+1] += ":" + debianJars + jar + ".jar"
	}
	activeMQ := startPeer(t, b, "ActiveMQ", append(command, "tcp://"+openWire))
	for _, other := range peers {
		testPair(t, activeMQ, other)
		testPair(t, other, activeMQ)
		if other.name != "JMS" {
			continue
		}
		for _, kind := range []string{"map", "stream", "object"} {
			s := sample{name: kind, kind: kind, body: " 梨 <&\x00🍐\r"}
			testSample(t, activeMQ, other, "typed", s)
			testSample(t, other, activeMQ, "typed", s)
		}
	}
	t.Run("a Ruby worker reads and writes a map", func(t *testing.T) { testARubyWorkerHandlesAMap(t, b, activeMQ) })
}

func testARubyWorkerHandlesAMap(t *testing.T, b *broker, activeMQ peer) {
	require(t, "ruby")
	if _, err := activeMQ.do("send", "maps", "map", hexOf("pears & plums")); err != nil {
		t.Fatal(err)
	}
	worker := exec.CommandContext(t.Context(), "ruby", "-I../ruby/lib", "testdata/map_worker.rb", b.address)
	if got, err := worker.CombinedOutput(); err != nil || string(got) != "2 crates of pears & plums\n" {
		t.Fatalf("the worker printed %q: %v", got, err)
	}
	got, err := activeMQ.do("receive", "maps.packed")
	if want := "map " + hexOf("PEARS & PLUMS"); err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}
