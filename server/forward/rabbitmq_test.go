package forward_test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
)

const rabbitMQServer = "/usr/lib/rabbitmq/bin/rabbitmq-server"

// longQueueName is cut short in RabbitMQ's errors.
var longQueueName = strings.Repeat("long", 55)

// rabbitMQDefinitions returns the users and queues that exist before any bridge connects.
func rabbitMQDefinitions(t *testing.T) string {
	type object = map[string]any
	var queues []object
	for name, arguments := range map[string]object{
		"quorum":          {"x-queue-type": "quorum"},
		"with/slash":      {"x-queue-type": "quorum", "x-delivery-limit": 5},
		longQueueName:     {"x-max-priority": 9},
		"read-only":       {"x-queue-type": "quorum"},
		"limited":         {"x-queue-type": "quorum", "x-delivery-limit": 1},
		"refusing":        {"x-max-length": 50, "x-overflow": "reject-publish"},
		"refusing-quorum": {"x-queue-type": "quorum", "x-max-length": 50, "x-overflow": "reject-publish"},
		"dying":           {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"},
		"dead":            {},
	} {
		queues = append(queues, object{"name": name, "vhost": "/", "durable": true, "auto_delete": false, "arguments": arguments})
	}
	text, err := json.Marshal(object{
		"vhosts": []object{{"name": "/"}},
		"users":  []object{{"name": "guest", "password": "guest", "tags": ""}, {"name": "app", "password": "app", "tags": ""}},
		"permissions": []object{
			{"user": "guest", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"},
			{"user": "app", "vhost": "/", "configure": "^$", "write": ".*", "read": ".*"},
		},
		"queues": queues,
	})
	check(t, err)
	return string(text)
}

// startRabbitMQ starts a private node, and returns its address for STOMP once that answers.
func startRabbitMQ(t *testing.T) string {
	_, err := os.Stat(rabbitMQServer)
	requireInstalled(t, "the Debian package rabbitmq-server", err)
	freePort := func() string { return strings.TrimPrefix(freeAddress(t), "127.0.0.1:") }
	address, epmdPort, dir := freeAddress(t), freePort(), t.TempDir()
	startProcess(t, exec.Command("epmd", "-address", "127.0.0.1", "-port", epmdPort))

	settings := filepath.Join(dir, "rabbitmq.conf")
	check(t, os.WriteFile(settings, fmt.Appendf(nil,
		"listeners.tcp = none\nstomp.listeners.tcp.1 = %s\nstomp.tcp_listen_options.nodelay = true\nload_definitions = %s\n",
		address, writeFile(t, rabbitMQDefinitions(t))), 0o600))
	node := exec.Command(rabbitMQServer)
	node.Env = append(os.Environ(),
		"HOME="+dir, "RABBITMQ_MNESIA_BASE="+dir, "RABBITMQ_LOG_BASE="+dir, "RABBITMQ_NODENAME=bridged@localhost",
		"RABBITMQ_CONFIG_FILE="+settings, "RABBITMQ_CONF_ENV_FILE="+writeFile(t, ""),
		"RABBITMQ_ENABLED_PLUGINS_FILE="+writeFile(t, "[rabbitmq_stomp]."),
		"RUNNING_UNDER_SYSTEMD=1", // so that the script becomes the node, and killing the script ends the node
		"ERL_EPMD_PORT="+epmdPort, "RABBITMQ_DIST_PORT="+freePort(),
		"ERL_AFLAGS=-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
		// The node has one scheduler, which does not spin while idle. Its syslog client binds a port too.
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=+S 1 +sbwt none +sbwtdcpu none +sbwtdio none -syslog protocol {rfc3164,udp,[{ip,{127,0,0,1}}]}",
	)
	node.Dir, node.Stdout, node.Stderr = dir, t.Output(), t.Output()
	startProcess(t, node)
	// The node loads its definitions after it begins to listen, and logs when it has done both.
	testwait.UntilState(t, "RabbitMQ to start", func() (bool, any) {
		log, err := os.ReadFile(filepath.Join(dir, "bridged@localhost.log"))
		if !strings.Contains(string(log), "Server startup complete") {
			return false, err
		}
		socket, err := net.Dial("tcp", address)
		return err == nil && socket.Close() == nil, err
	})
	return address
}

func TestBridgesToRabbitMQ(t *testing.T) {
	t.Parallel()
	address := startRabbitMQ(t)
	testAnyBroker(t, address)
	t.Run("cuts lose nothing", func(t *testing.T) {
		// RabbitMQ may serve the new connection before it has requeued what the lost one held.
		expectAllInOrder(t, slices.Sorted(slices.Values(firstArrivalsAcrossCuts(t, address))))
	})
	t.Run("what cannot be kept stays there", func(t *testing.T) { testWhatCannotBeKeptStaysThere(t, address) })
	t.Run("expiration crosses both ways", func(t *testing.T) { testExpirationCrosses(t, address) })
	t.Run("a dead letter no longer expires", func(t *testing.T) { testADeadLetterNoLongerExpires(t, address) })
	t.Run("an x-header is no instruction", func(t *testing.T) { testAnXHeaderIsNoInstruction(t, address) })
	t.Run("existing queues are used as they are", func(t *testing.T) { testExistingQueuesAreUsed(t, address) })
	t.Run("a login that may not declare", func(t *testing.T) { testALoginThatMayNotDeclare(t, address) })
	t.Run("waiting spends no delivery limit", func(t *testing.T) { testWaitingSpendsNoDeliveryLimit(t, address) })
	for queue, count := range map[string]int{"refusing": 2000, "refusing-quorum": 400} {
		t.Run(queue+" gets each message once", func(t *testing.T) {
			testAFullTargetGetsEachMessageOnce(t, "stomp://"+address, address, "/amq/queue/"+queue, count, "down", "full queue rejects")
		})
	}
}

func testExpirationCrosses(t *testing.T, address string) {
	a := start(t, `<forward to="stomp://%s" destinations="expiring.out"/><import from="stomp://%[1]s" destinations="expiring.in"/>`, address)
	_, err := a.Put(t.Context(), "expiring.out", client.Message{TimeToLive: time.Hour, Headers: []client.Header{{Name: "expiration", Value: "5"}}})
	check(t, err)
	there := dialSTOMP(t, address).subscribe("/queue/expiring.out")
	f := there.read("MESSAGE")
	if left, _ := strconv.Atoi(f.Get("expiration")); (time.Duration(left)*time.Millisecond).Round(time.Hour) != time.Hour || f.Get("original-expiration") != "5" {
		t.Errorf("an hour to live became %v", f.Headers)
	}
	there.send("/queue/expiring.in", "pears", "expiration:7200000")
	if m := a.take("expiring.in"); m.TimeToLive.Round(time.Hour) != 2*time.Hour || len(m.Headers) > 0 {
		t.Errorf("two hours to live became %+v", m.Message)
	}
}

func testADeadLetterNoLongerExpires(t *testing.T, address string) {
	dialSTOMP(t, address).send("/amq/queue/dying", "pears", "expiration:1", "expires:1")
	a := start(t, `<import from="stomp://%s" destinations="dead"/>`, address)
	if m := a.take("dead"); m.Body != "pears" || m.TimeToLive != 0 {
		t.Errorf("got %+v", m.Message)
	}
}

func testAnXHeaderIsNoInstruction(t *testing.T, address string) {
	a := start(t, `<forward to="stomp://%s" destinations="instructed"/>`, address)
	_, err := a.Put(t.Context(), "instructed", client.Message{Headers: []client.Header{
		{Name: "expiration", Value: "soon"}, {Name: "user-id", Value: "ann"}, {Name: "CC", Value: "bob"}, {Name: "exclusive", Value: "true"},
	}})
	check(t, err)
	a.holds("instructed")
	a.stop() // disconnecting would delete an exclusive queue
	f := dialSTOMP(t, address).subscribe("/queue/instructed").read("MESSAGE")
	if got := fmt.Sprintln(f.Get("original-expiration"), f.Get("original-user-id"), f.Get("original-CC"), f.Get("exclusive")); got != "soon ann bob true\n" {
		t.Errorf("got %v", f.Headers)
	}
}

func testExistingQueuesAreUsed(t *testing.T, address string) {
	const destinations = "/amq/queue/quorum, with/slash, /amq/queue/not-there-yet, "
	queues := []string{"quorum", "with/slash", "not-there-yet", longQueueName}
	a := start(t, `<forward to="stomp://%s" destinations="%s"/>`, address, destinations+longQueueName)
	for _, queue := range queues {
		a.put(queue, numbers(0, 20)...)
	}
	for _, queue := range queues {
		a.holds(queue)
	}
	b := start(t, `<import from="stomp://%s" destinations="%s"/>`, address, destinations+longQueueName)
	for _, queue := range queues {
		b.holds(queue, numbers(0, 20)...)
	}
	a.linkIsClear()
	b.linkIsClear()
}

// Such a login can import, but cannot make sure that a message which it sends has a queue to go to.
func testALoginThatMayNotDeclare(t *testing.T, address string) {
	login := fmt.Sprintf(`login="app" passcode-file=%q`, writeFile(t, "app"))
	dialSTOMP(t, address).send("/amq/queue/read-only", "pears")
	start(t, `<import from="stomp://%s" destinations="read-only" %s/>`, address, login).holds("read-only", "pears")

	a := start(t, `<forward to="stomp://%s" destinations="missing" %s/>`, address, login)
	a.put("missing", "plums")
	a.link("down", "ACCESS_REFUSED")
	a.holds("missing", "plums")
}

func testWaitingSpendsNoDeliveryLimit(t *testing.T, address string) {
	there := dialSTOMP(t, address)
	for _, body := range numbers(0, 6) {
		there.send("/amq/queue/limited", body)
	}
	a := start(t, `<import from="stomp://%s" destinations="limited"/><queues><queue name="limited" max-messages="1"/></queues>`, address)
	for _, want := range numbers(0, 5) {
		a.link("up", "queue-full")
		if got := a.take("limited").Body; got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	a.holds("limited", "5")
}
