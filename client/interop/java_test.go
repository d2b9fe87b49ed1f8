package interop_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
)

const (
	debianJars = "/usr/share/java/"
	jmsAPI     = debianJars + "geronimo-jms_1.1_spec.jar"
	// These runs are too short to repay the optimising compiler.
	quickStartFlag = "-XX:TieredStopAtLevel=1"
)

func javaOutput() string { return filepath.Join(buildDir, "java") }

// builtJar builds the jar outside the checkout. The tests here see the library only
// through this jar.
var builtJar = sync.OnceValues(func() (string, error) {
	return filepath.Join(javaOutput(), "womp.jar"), run("make", "-C", "../java", "jar", "OUT="+javaOutput())
})

func requireJar(t *testing.T, file, debianPackage string) {
	t.Helper()
	if _, err := os.Stat(file); err != nil {
		missing(t, debianPackage)
	}
}

func wompJar(t *testing.T) string {
	t.Helper()
	require(t, "make", "java", "javac", "jar")
	requireJar(t, jmsAPI, "libgeronimo-jms-1.1-spec-java")
	jar, err := builtJar()
	if err != nil {
		t.Fatal(err)
	}
	return jar
}

var builtPeers = sync.OnceValues(func() (classPath string, err error) {
	jar, _ := builtJar()
	classes := filepath.Join(buildDir, "peers")
	classPath = classes + ":" + jar + ":" + jmsAPI
	return classPath, run("javac", "-J"+quickStartFlag, "-cp", classPath, "-d", classes,
		"testdata/Peer.java", "testdata/JavaPeer.java", "testdata/JmsPeer.java")
})

func javaPeer(class string) func(*testing.T) []string {
	return func(t *testing.T) []string {
		wompJar(t)
		classPath, err := builtPeers()
		if err != nil {
			t.Fatal(err)
		}
		return []string{"java", quickStartFlag, "-cp", classPath, class}
	}
}

func TestJavaSuite(t *testing.T) {
	t.Parallel()
	wompJar(t)
	requireJar(t, debianJars+"junit4.jar", "junit4")
	requireJar(t, debianJars+"spring3-jms.jar", "libspring-jms-java")
	runSuite(t, "../java", "make", "test", "OUT="+javaOutput())
}

// A page opens with a whole program. Its other blocks run in order, in a program that
// supplies what they leave to the reader. A block that needs TLS is only compiled.
func TestTheJavaManuals(t *testing.T) {
	t.Parallel()
	for _, manual := range []struct{ page, frame, classPath, want string }{
		{"java.md", "JavaManual.java", "", "archived 7\nran a job\npriced A-17\nan invoice for two crates\n"},
		{"jms.md", "JmsManual.java", ":" + jmsAPI, "queue://NL.Order\npears\n"},
	} {
		t.Run(manual.page, func(t *testing.T) {
			classPath := wompJar(t) + manual.classPath
			b := startBroker(t)
			page := blocks(t, manual.page, "java")
			expectJavaOutput(t, b, classPath, page[0], blocks(t, manual.page, "text")[0])
			expectQueue(t, b, "orders")

			var compiled, ran string
			for _, fragment := range page[1:] {
				if strings.Contains(fragment, "womps://") {
					compiled += fragment
				} else {
					ran += fragment
				}
			}
			b.write(t, "rules/summary.xsl", read(t, "testdata/summary.xsl"))
			b.write(t, "jndi.properties", strings.ReplaceAll(blocks(t, "jms.md", "properties")[0], defaultServer, b.address))
			source := strings.NewReplacer("// The blocks that run.", ran, "// The block that needs TLS.", compiled).
				Replace(read(t, "testdata/"+manual.frame))
			expectJavaOutput(t, b, classPath+":.", source, manual.want)
		})
	}
}

const defaultServer = "127.0.0.1:9667"

func expectJavaOutput(t *testing.T, b *broker, classPath, source, want string) {
	t.Helper()
	b.write(t, "Program.java", strings.ReplaceAll(source, defaultServer, b.address))
	ctx, cancel := context.WithTimeout(t.Context(), testwait.Timeout)
	defer cancel()
	program := exec.CommandContext(ctx, "java", quickStartFlag, "-cp", classPath, "Program.java")
	program.Dir = b.dir
	if got, err := program.CombinedOutput(); err != nil || string(got) != want {
		t.Errorf("printed %q (%v), want %q", got, err, want)
	}
}
