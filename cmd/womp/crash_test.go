package main

import (
	"bufio"
	"context"
	"io"
	"os/exec"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
)

// serveProcess runs womp serve, and returns its address and a way to kill it.
func serveProcess(t *testing.T, listen, data string) (address string, kill func()) {
	t.Helper()
	process := exec.Command("womp", "serve", "--listen", listen, "--http", "off", "--stomp", "off", "--data", data)
	log, err := process.StderrPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	kill = func() {
		_ = process.Process.Kill()
		_ = process.Wait()
	}
	t.Cleanup(kill)

	listening := regexp.MustCompile(`listening.*address=(\S+)`)
	var last string
	for lines := bufio.NewScanner(log); lines.Scan(); last = lines.Text() {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return match[1], kill
		}
	}
	t.Fatalf("the server did not start: %s", last)
	return "", nil
}

func TestAKilledServerNeitherLosesNorDoublesAPipelinedSend(t *testing.T) {
	t.Parallel()
	const count = 4000
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	data := t.TempDir()
	address, kill := serveProcess(t, "127.0.0.1:0", data)
	c, err := client.Dial(ctx, address, &client.Options{Window: 128})
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()

	for i := range count {
		if _, err := c.PutAsync(ctx, "q", client.Message{Body: strconv.Itoa(i)}); err != nil {
			t.Fatal(err)
		}
		if i%1000 == 700 {
			kill()
			_, kill = serveProcess(t, address, data)
		}
	}
	if err := c.Flush(ctx); err != nil {
		t.Fatal(err)
	}

	next := 0
	for m, err := range c.Browse(ctx, "q", nil) {
		if err != nil || m.Body != strconv.Itoa(next) {
			t.Fatalf("message %d is %+v, %v", next, m, err)
		}
		next++
	}
	if next != count {
		t.Errorf("%d of %d messages are stored", next, count)
	}
}
