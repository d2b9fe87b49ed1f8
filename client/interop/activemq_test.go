package interop_test

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
)

// The directory activemq holds programs that were written for ActiveMQ, and use its own clients.

func activeMQOutput() string { return filepath.Join(buildDir, "activemq") }

var fetchLibraries = sync.OnceValue(func() error { return run("env", mavenOptions(), "make", "-C", "activemq", "libraries") })

// requireMavenLibraries fetches the jars that activemq/pom.xml lists, unless they are there.
func requireMavenLibraries(t *testing.T) {
	t.Helper()
	require(t, "mvn", "make", "java", "javac")
	checkMaven(t, fetchLibraries())
}

func TestActiveMQsVersion5Client(t *testing.T) {
	t.Parallel()
	require(t, "make", "java", "javac")
	requireJar(t, debianJars+"junit4.jar", "junit4")
	requireJar(t, debianJars+"activemq-client.jar", "activemq")
	runSuite(t, "activemq", "make", "test-javax", "OUT="+activeMQOutput())
}

func TestActiveMQsVersion6ClientAndNarayana(t *testing.T) {
	t.Parallel()
	requireMavenLibraries(t)
	requireJar(t, debianJars+"junit4.jar", "junit4")
	runSuite(t, "activemq", "make", "test-jakarta", "OUT="+activeMQOutput())
}

func TestASpringBootApplicationRunsUnchanged(t *testing.T) {
	t.Parallel()
	requireMavenLibraries(t)
	if err := run("make", "-C", "activemq", "spring", "OUT="+activeMQOutput()); err != nil {
		t.Fatal(err)
	}
	openWire := freeAddresses(t, 1)[0]
	b := &broker{dir: t.TempDir(), address: "127.0.0.1:0", flags: []string{"--openwire", openWire}}
	b.start(t)
	url := "tcp://" + openWire + "?jms.redeliveryPolicy.initialRedeliveryDelay=0&jms.redeliveryPolicy.redeliveryDelay=0"
	startShop(t, filepath.Join(activeMQOutput(), "spring")+":activemq/target/lib/*", "--spring.activemq.broker-url="+url)
	expectShopToWork(t, b)
}

// expectShopToWork acts as the customers of the Spring Boot application, whichever provider connects it to the broker.
func expectShopToWork(t *testing.T, b *broker) {
	c := dial(t, b)
	awaitBodies(t, c, "news", "open with a JmsPoolConnectionFactory")

	order(t, c, "pears", 2)
	order(t, c, "plums", 4)
	awaitBodies(t, c, "invoices", "2 pears cost 6", "4 plums cost 20")
	awaitBodies(t, c, "orders")

	ctx, cancel := context.WithTimeout(t.Context(), testwait.Timeout)
	defer cancel()
	if reply, err := c.Request(ctx, "prices", client.Message{Body: "plums"}); err != nil || reply.Body != "5" {
		t.Fatalf("the reply is %+v, and the error %v", reply, err)
	}
	if _, err := c.Put(ctx, "prices", client.Message{Body: "figs"}); err != nil {
		t.Fatal(err)
	}
	awaitBodies(t, c, "DLQ.prices", "figs")

	// Spring and the pool replace the connections that a crash has broken.
	b.kill()
	b.start(t)
	order(t, c, "pears", 7)
	awaitBodies(t, c, "invoices", "2 pears cost 6", "4 plums cost 20", "7 pears cost 21")
}

// startShop runs the application in activemq/src/spring until the test ends.
func startShop(t *testing.T, classPath, setting string) {
	shop := exec.Command("java", quickStartFlag, "-XX:+UseSerialGC", "-cp", classPath, "shop.Shop", setting)
	shop.Stdout = t.Output()
	shop.Stderr = shop.Stdout
	if err := shop.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = shop.Process.Kill()
		_ = shop.Wait() // it reports the kill
	})
}

func order(t *testing.T, c *client.Client, item string, quantity int) {
	t.Helper()
	headers := []client.Header{{Name: "quantity", Type: "int", Value: strconv.Itoa(quantity)}}
	if _, err := c.Put(t.Context(), "orders", client.Message{Body: item, Headers: headers}); err != nil {
		t.Fatal(err)
	}
}

// awaitBodies waits until a queue holds just these bodies, in any order. The argument want is sorted.
func awaitBodies(t *testing.T, c *client.Client, queue string, want ...string) {
	t.Helper()
	testwait.UntilState(t, "the messages of "+queue, func() (bool, any) {
		got := bodies(t, c, queue)
		slices.Sort(got)
		return slices.Equal(got, want), got
	})
}
