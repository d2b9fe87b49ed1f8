package forward_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testbuild"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/server/config"
)

// A site is a directory with an ActiveMQ, in which a test follows docs/activemq.md.
type site struct {
	*testing.T
	dir  string
	env  []string
	page string
	// The page's two addresses of ActiveMQ are replaced with these.
	address, laterAddress string
	own, stomp            string // the addresses of WOMP's own port and of the site's STOMP connector
}

func newSite(t *testing.T) *site {
	womp, err := testbuild.Womp(t.TempDir())
	check(t, err)
	s := &site{T: t, dir: t.TempDir(), address: freeAddress(t), laterAddress: freeAddress(t), own: freeAddress(t), stomp: freeAddress(t)}
	s.env = append(os.Environ(), "PATH="+filepath.Dir(womp)+":"+os.Getenv("PATH"), "WOMP_LISTEN="+s.own, "WOMP_SERVER="+s.own)
	addresses := strings.NewReplacer("127.0.0.1:61616", s.address, "127.0.0.1:61626", s.laterAddress, "127.0.0.1:61613", s.stomp)
	s.page = addresses.Replace(readFile(t, "../../docs/activemq.md"))
	check(t, os.Mkdir(filepath.Join(s.dir, "conf"), 0o700))
	s.write("conf/activemq.xml", addresses.Replace(readFile(t, "testdata/activemq.xml")))
	return s
}

func readFile(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	check(t, err)
	return string(text)
}

func (s *site) write(name, text string) {
	check(s, os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600))
}

func (s *site) edit(name, old, replacement string) {
	s.write(name, strings.Replace(readFile(s.T, filepath.Join(s.dir, name)), old, replacement, 1))
}

// block returns the only block in that language under the heading that starts so.
func (s *site) block(heading, language string) string {
	_, section, _ := strings.Cut(s.page, "\n### "+heading)
	section, _, _ = strings.Cut(section, "\n##")
	blocks := regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1)
	if len(blocks) != 1 {
		s.Fatalf("the page has %d %s blocks under %q", len(blocks), language, heading)
	}
	return blocks[0][1]
}

func (s *site) command(script string) *exec.Cmd {
	shell := exec.CommandContext(s.Context(), "sh", "-ec", script)
	shell.Dir, shell.Env, shell.Stderr = s.dir, s.env, s.Output()
	return shell
}

func (s *site) run(step string) string {
	output, err := s.command(s.block(step, "sh")).Output()
	check(s, err)
	return string(output)
}

// serve starts the server of a step, and waits until that listens for the transport.
func (s *site) serve(step, transport string) *exec.Cmd {
	server := s.command("exec " + s.block(step, "sh"))
	log, err := os.CreateTemp(s.dir, "log")
	check(s, err)
	defer log.Close()
	server.Stderr = log
	startProcess(s.T, server)
	testwait.UntilState(s, "WOMP to listen", func() (bool, any) {
		text := readFile(s.T, log.Name())
		return strings.Contains(text, "transport="+transport), text
	})
	return server
}

// changedByImport matches the parts of a description that docs/forwarding.md says an import changes.
var changedByImport = regexp.MustCompile(`mode=\d|, original-destination=[^\]]+`)

func (p *activeMQ) testTheProcedure(t *testing.T) {
	s := newSite(t)
	// The programs connect in the same way before and after the move.
	startPrograms := func() { p.ask(t, "connect", "tcp://"+s.address+"?jms.userName=shop&jms.password=pears") }
	stopPrograms := func() { p.ask(t, "connect") }
	defer stopPrograms()
	p.ask(t, "start", s.dir)
	startPrograms()
	backlog := p.buildBacklog(t)

	s.run("1.")
	stopPrograms()
	s.write("admin.passcode", "quinces\n")
	s.write("backlog.xml", s.block("3.", "xml"))
	s.expectSTOMPPortToBeUnused("backlog.xml")
	s.expectANarrowLoginToBeRefused()
	importing := s.serve("3.", "womp")
	s.expectAnExpiredMessageToBeKept()
	startPrograms() // to look at ActiveMQ's queues
	for queue := range backlog {
		p.holds(t, queue, "")
	}
	if stats := s.run("4."); !regexp.MustCompile(`(?m)openwire://.* up .* -$`).MatchString(stats) {
		t.Errorf("the link is not up without an error:\n%s", stats)
	}
	if got := p.ask(t, "drain", "topic://news"); got != "unread" {
		t.Errorf("ActiveMQ has kept %q for the durable subscriber", got)
	}
	stopPrograms()
	check(t, importing.Process.Signal(os.Interrupt))
	check(t, importing.Wait())
	p.ask(t, "stop")
	jolokia := freeAddress(t)
	s.edit("config.xml", "</config>", "<http>"+jolokia+"</http></config>")
	server := s.serve("5.", "openwire")
	startPrograms()
	dialSTOMP(t, s.stomp, "login:shop", "passcode:pears")
	if size := readQueueSizeAsKEDADoes(t, jolokia, "long"); size != 1100 {
		t.Errorf("Jolokia gives the size %d", size)
	}

	for queue, want := range backlog {
		expectDescriptions(t, replaceInEach(changedByImport, "", p.describe(t, queue)), replaceInEach(changedByImport, "", want))
	}
	p.expectTheSiteToWork(t)
	p.expectFiringsToComeOver(s, server, startPrograms)
}

// expectSTOMPPortToBeUnused reads the configuration, because no test may listen on ActiveMQ's real port.
func (s *site) expectSTOMPPortToBeUnused(name string) {
	cfg, err := config.Parse(name, []byte(readFile(s.T, filepath.Join(s.dir, name))))
	check(s, err)
	if cfg.STOMP == config.Default().STOMP {
		s.Fatalf("%s listens for STOMP on ActiveMQ's port", name)
	}
}

func (s *site) expectANarrowLoginToBeRefused() {
	clerk := start(s, `<import from="openwire://%s" destinations="queue://>" login="clerk" passcode-file=%q/>`, s.address, writeFile(s, "plums"))
	clerk.link("down", "not authorized to read")
	clerk.stop()
}

func (s *site) expectAnExpiredMessageToBeKept() {
	b := &broker{t: s}
	b.dial(s.own)
	_, err := b.Put(s.Context(), "brief", client.Message{Body: "late", TimeToLive: time.Millisecond})
	check(s, err)
	b.holds("DLQ.brief", "late")
	check(s, b.Close())
}

func readQueueSizeAsKEDADoes(t *testing.T, address, queue string) int {
	url := "http://" + address + "/api/jolokia/read/org.apache.activemq:type=Broker,brokerName=shop,destinationType=Queue,destinationName=" + queue + "/QueueSize"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	check(t, err)
	request.SetBasicAuth("shop", "pears")
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Origin", "http://"+address)
	response, err := http.DefaultClient.Do(request)
	check(t, err)
	defer response.Body.Close()
	var answer struct{ Status, Value int }
	check(t, json.NewDecoder(response.Body).Decode(&answer))
	if response.StatusCode != http.StatusOK || answer.Status != http.StatusOK {
		t.Errorf("Jolokia answers %s, with the status %d", response.Status, answer.Status)
	}
	return answer.Value
}

// buildBacklog fills the site's destinations, and returns the descriptions of each queue's messages.
func (p *activeMQ) buildBacklog(t *testing.T) map[string][]string {
	p.ask(t, "drain", "topic://news")
	p.ask(t, "drain", "Consumer.A.VirtualTopic.Prices")
	p.ask(t, "drain", "Consumer.B.VirtualTopic.Stock")
	p.send(t, "topic://news", "unread")
	p.send(t, "topic://VirtualTopic.Prices", "map")
	p.send(t, "reminders", "scheduled")
	p.send(t, "orders", "stream", "transient")
	// ActiveMQ itself garbles a NUL in a property on its way to a client.
	p.send(t, "kinds", slices.DeleteFunc(slices.Clone(everyKind), func(kind string) bool { return kind == "nul-in-header" })...)
	p.send(t, "long", numbers(0, 1100)...)
	p.send(t, "ActiveMQ.DLQ", "object")
	p.send(t, "DLQ.orders", "bytes")
	backlog := map[string][]string{}
	for _, queue := range []string{"Consumer.A.VirtualTopic.Prices", "orders", "audit", "kinds", "long", "ActiveMQ.DLQ", "DLQ.orders"} {
		backlog[queue] = p.describe(t, queue)
	}
	return backlog
}

func (p *activeMQ) expectTheSiteToWork(t *testing.T) {
	expect := func(destination, want string) {
		t.Helper()
		if got := p.ask(t, "drain", destination); got != want {
			t.Errorf("%s has %.200q, want %.200q", destination, got, want)
		}
	}
	p.send(t, "topic://news", "missed")
	p.send(t, "topic://VirtualTopic.Stock", "missed")
	expect("topic://news", "")
	expect("Consumer.B.VirtualTopic.Stock", "")
	for _, destination := range []string{"orders", "topic://news", "topic://VirtualTopic.Prices", "topic://VirtualTopic.Stock"} {
		p.send(t, destination, "new")
	}
	expect("orders", "stream transient new")
	expect("audit", "stream transient new")
	expect("topic://news", "new")
	expect("Consumer.A.VirtualTopic.Prices", "map new")
	expect("Consumer.B.VirtualTopic.Stock", "new")
	expect("long", strings.Join(numbers(0, 1100), " "))
}

func (p *activeMQ) expectFiringsToComeOver(s *site, server *exec.Cmd, startPrograms func()) {
	t := s.T
	s.edit("conf/activemq.xml", s.address, s.laterAddress)
	s.edit("conf/activemq.xml", s.stomp, freeAddress(t))
	p.ask(t, "start", s.dir)
	defer p.ask(t, "stop")
	p.ask(t, "connect", fmt.Sprintf("tcp://%s?jms.userName=shop&jms.password=pears", s.laterAddress))
	p.send(t, "reminders", "repeating")
	startPrograms()
	s.edit("config.xml", "</config>", s.block("Scheduled messages", "xml")+"</config>")
	check(t, server.Process.Signal(syscall.SIGHUP))
	p.holds(t, "reminders", strings.Join(slices.Repeat([]string{"repeating:0"}, 3), " "))
}
