package openwire

import (
	"bytes"
	"context"
	"encoding/hex"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/internal/testwait"
)

// activeMQClassPath returns the class path of Debian's ActiveMQ client.
func activeMQClassPath(t *testing.T) string {
	var jars []string
	_, err := exec.LookPath("java")
	for _, name := range []string{"activemq-client", "activemq-openwire-legacy", "geronimo-jms_1.1_spec", "geronimo-j2ee-management-1.1-spec", "hawtbuf", "slf4j-api", "slf4j-nop"} {
		jar := "/usr/share/java/" + name + ".jar"
		jars = append(jars, jar)
		if err == nil {
			_, err = os.Stat(jar)
		}
	}
	if err != nil && os.Getenv("WOMP_TEST_ALL") == "1" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("ActiveMQ's Java client is not installed")
	}
	return strings.Join(jars, ":")
}

func TestActiveMQReadsEachObjectAsMeantAndWritesItBack(t *testing.T) {
	var input []byte
	var sent []sample
	for version := MinVersion; version <= MaxVersion; version++ {
		for _, s := range samples() {
			input, sent = must(Append(append(input, byte(version)), s.object)), append(sent, s)
		}
	}
	ctx, cancel := context.WithTimeout(t.Context(), testwait.Timeout)
	defer cancel()
	oracle := exec.CommandContext(ctx, "java", "-cp", activeMQClassPath(t), "testdata/Oracle.java")
	var complaints bytes.Buffer
	oracle.Stdin, oracle.Stderr = bytes.NewReader(input), &complaints
	output, err := oracle.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &complaints)
	}

	rest := string(output)
	for _, s := range sent {
		var description, frame string
		description, rest, _ = strings.Cut(rest, "\nframe=")
		frame, rest, _ = strings.Cut(rest, "\n")
		lines := strings.Split(description, "\n")
		for _, want := range s.lines {
			if !slices.Contains(lines, want) {
				t.Errorf("ActiveMQ's view of a %T lacks %.200q:\n%.3000s", s.object, want, description)
			}
		}
		if got, err := Decode(string(must(hex.DecodeString(frame)))); err != nil || !reflect.DeepEqual(got, s.object) {
			t.Errorf("a %T came back from ActiveMQ as %.200v, %v", s.object, got, err)
		}
	}
}
