package forward_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
)

const activeMQJars = "/usr/share/activemq/lib"

// An activeMQ is testdata/ActiveMQPeer.java: Debian's ActiveMQ, and a JMS client of it.
type activeMQ struct {
	address  string // for STOMP
	openWire string
	input    io.Writer
	output   *bufio.Scanner
}

func startActiveMQ(t *testing.T) *activeMQ {
	_, err := os.Stat(activeMQJars)
	if err == nil {
		_, err = exec.LookPath("javac")
	}
	requireInstalled(t, "the Debian package activemq, or a JDK,", err)
	source, err := filepath.Abs("testdata/ActiveMQPeer.java")
	check(t, err)
	peer := &activeMQ{address: freeAddress(t), openWire: freeAddress(t)}
	java := exec.Command("java", "-Xmx256M", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-cp", activeMQJars+"/*:"+activeMQJars+"/optional/*", source, peer.address, peer.openWire)
	java.Dir, java.Stderr = t.TempDir(), t.Output()
	peer.input, err = java.StdinPipe()
	check(t, err)
	output, err := java.StdoutPipe()
	check(t, err)
	peer.output = bufio.NewScanner(output)
	peer.output.Buffer(nil, 16<<20)
	startProcess(t, java)
	peer.answer(t)
	return peer
}

// startProcess runs a program until the test ends.
func startProcess(t *testing.T, program *exec.Cmd) {
	check(t, program.Start())
	t.Cleanup(func() {
		_ = program.Process.Kill()
		_ = program.Wait() // it reports the kill
	})
}

func (p *activeMQ) answer(t *testing.T) string {
	for p.output.Scan() {
		if answer, ok := strings.CutPrefix(p.output.Text(), "="); ok {
			return answer
		}
	}
	t.Fatal("ActiveMQ has ended", p.output.Err())
	return ""
}

func (p *activeMQ) ask(t *testing.T, words ...string) string {
	_, err := fmt.Fprintln(p.input, strings.Join(words, " "))
	check(t, err)
	return p.answer(t)
}

func (p *activeMQ) send(t *testing.T, destination string, kinds ...string) {
	p.ask(t, append([]string{"send", destination}, kinds...)...)
}

// holds waits until a queue has just these messages, each written KIND:REDELIVERIES.
func (p *activeMQ) holds(t *testing.T, queue, want string) {
	t.Helper()
	testwait.UntilState(t, "ActiveMQ's "+queue+" to hold "+want, func() (bool, any) {
		got := p.ask(t, "browse", queue)
		return got == want, got
	})
}

func TestBridgesToActiveMQ(t *testing.T) {
	t.Parallel()
	peer := startActiveMQ(t)
	t.Run("a body that STOMP does not carry stays there", peer.testBodiesStay)
	t.Run("a text arrives whole or not at all", peer.testTextsArriveWhole)
	t.Run("a queue flows behind more than a prefetch of them", peer.testAQueueFlowsBehindMany)
	t.Run("a durable subscription keeps them", peer.testADurableSubscriptionKeepsThem)
	t.Run("a wildcard acknowledges no copy in another's place", func(t *testing.T) {
		peer.testCopiesWithOneID(t, "stomp", peer.address)
		peer.testCopiesWithOneID(t, "openwire", peer.openWire)
	})
	t.Run("it is as the manual's comparison says", peer.testComparisons)
	testAnyBroker(t, peer.address)
	t.Run("cuts lose nothing", func(t *testing.T) { expectAllInOrder(t, firstArrivalsAcrossCuts(t, peer.address)) })
	t.Run("over OpenWire", peer.testOpenWireBridges)
	t.Run("its client's messages cross WOMP's transports", peer.testCrossings)
	t.Run("a site moves as the manual says", peer.testTheProcedure)
	t.Run("what cannot be kept stays there", func(t *testing.T) { testWhatCannotBeKeptStaysThere(t, peer.address) })
	t.Run("a wildcard is imported", func(t *testing.T) { testAWildcardIsImported(t, peer.address) })
	t.Run("a queue that blocks gets each message once", func(t *testing.T) {
		testAFullTargetGetsEachMessageOnce(t, "stomp://"+peer.address, peer.address, "/queue/blocking", 200, "up", "may be full")
	})
	t.Run("a queue that refuses gets each message once", func(t *testing.T) {
		peer.ask(t, "refuse")
		testAFullTargetGetsEachMessageOnce(t, "stomp://"+peer.address, peer.address, "/queue/refusing", 400, "down", "Memory Limit")
		testAFullTargetGetsEachMessageOnce(t, "openwire://"+peer.openWire, peer.address, "/queue/openwire.refusing", 200, "down", "Memory Limit")
	})
}

func (p *activeMQ) testBodiesStay(t *testing.T) {
	p.send(t, "kinds", "first", "map", "object", "stream", "empty-bytes", "no-body", "empty-text", "nul-in-header", "last")
	a := start(t, `<import from="stomp://%s" destinations="kinds"/>`, p.address)
	a.holds("kinds", "first", "", "last")
	if link := a.link("up", "6 messages are left"); !strings.Contains(link.Error, "Map, Object or Stream") {
		t.Errorf("the link's error is %q", link.Error)
	}
	p.holds(t, "kinds", "map:0 object:0 stream:0 no-body:0 empty-text:0 nul-in-header:0")
	a.stop()
	p.holds(t, "kinds", "map:1 object:1 stream:1 no-body:1 empty-text:1 nul-in-header:1")
	p.holds(t, "ActiveMQ.DLQ", "")
}

// ActiveMQ sends a persistent text in modified UTF-8, and a non-persistent one in UTF-8 with any NUL as it is.
func (p *activeMQ) testTextsArriveWhole(t *testing.T) {
	p.send(t, "texts", "emoji", "nul-in-text")
	a := start(t, `<import from="stomp://%s" destinations="texts"/>`, p.address)
	a.holds("texts", "péars 🍐", "pears\x00plums")
	p.send(t, "texts", "nul-in-transient-text")
	a.holds("texts", "péars 🍐", "pears\x00plums", "pears\x00plums")
	p.holds(t, "texts", "")

	p.send(t, "texts", "nul-and-newline-in-transient-text")
	a.link("down", "after the message ID:")
	a.holds("texts", "péars 🍐", "pears\x00plums", "pears\x00plums")
	a.stop()
	if got := p.ask(t, "browse", "texts"); !strings.HasPrefix(got, "nul-and-newline") {
		t.Errorf("ActiveMQ has %q", got)
	}
}

func (p *activeMQ) testAQueueFlowsBehindMany(t *testing.T) {
	p.send(t, "maps", slices.Concat(slices.Repeat([]string{"map"}, 999), numbers(0, 5), []string{"map"}, numbers(5, 10), []string{"map", "last"})...)
	a := start(t, `<import from="stomp://%s" destinations="maps"/>`, p.address)
	a.holds("maps", append(numbers(0, 10), "last")...)
	a.link("up", "1001 messages are left")
}

func (p *activeMQ) testADurableSubscriptionKeepsThem(t *testing.T) {
	a := start(t, `<import from="stomp://%s" destinations="topic://kinds"/><composite name="topic://kinds" to="copies"/>`, p.address)
	first := a.linkIsClear()
	p.send(t, "topic://kinds", "first", "map", "second")
	a.holds("copies", "first", "second")
	left := a.link("up", "1 message is left")

	check(t, a.Kick(t.Context(), first.Connection))
	p.send(t, "topic://kinds", "third")
	testwait.UntilState(t, "the next connection to be offered the same message", func() (bool, any) {
		link := a.link("up", "is left")
		return link.Connection != first.Connection && link.Error == left.Error, link
	})
	for a.take("copies").Body != "third" {
	}
}

// A composite gives its copies one id, and ActiveMQ takes an acknowledgement for that of the earliest copy.
func (p *activeMQ) testCopiesWithOneID(t *testing.T, scheme, address string) {
	full, unfit, free := scheme+".copies.full", scheme+".copies.unfit", scheme+".copies.free"
	link := fmt.Sprintf(`<limits max-frame="64KiB"/><import from="%s://%s" destinations="%[1]s.copies.>"/>`, scheme, address)
	a := start(t, `%s<queues><queue name=%q max-messages="1"/></queues>`, link, full)
	a.linkIsClear()
	a.put(full, "filler")
	// Each copy is awaited, so that the order of the deliveries is known.
	p.ask(t, "copy", "1", full, "waiting")
	a.link("up", "queue-full")
	p.ask(t, "copy", "1", free, "waiting")
	a.holds(free, "waiting")
	p.ask(t, "copy", "2", unfit, "large")
	a.link("up", "1 message is left")
	p.ask(t, "copy", "2", free, "left")
	a.link("up", "2 messages are left")
	p.send(t, free, "last")
	p.holds(t, free, "waiting:0 left:0")
	p.holds(t, full, "waiting:0")
	p.holds(t, unfit, "large:0")

	check(t, a.daemon.Reload(a.settings(link)))
	a.holds(full, "filler", "waiting")
	p.holds(t, full, "")
	if scheme == "openwire" { // STOMP repeats the later copy
		p.holds(t, free, "left:0")
		a.holds(free, "waiting", "last")
	}
}
