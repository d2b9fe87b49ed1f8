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

	wantNumbers(ctx, t, c, "q", count)
}

func TestAKilledServerHasEachMessageHandedOnOnce(t *testing.T) {
	t.Parallel()
	const count = 90
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	data := t.TempDir()
	address, kill := serveProcess(t, "127.0.0.1:0", data)
	c, err := client.Dial(ctx, address, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	for i := range count {
		if _, err := c.PutAsync(ctx, "in", client.Message{Body: strconv.Itoa(i), Group: "all"}); err != nil {
			t.Fatal(err)
		}
	}
	// consume returns a channel that has each handled body, and a way to stop.
	consume := func(queue string, handler client.Handler) (handled chan string, stop func()) {
		s, err := c.Subscribe(ctx, queue, nil)
		if err != nil {
			t.Fatal(err)
		}
		handling, end := context.WithCancel(ctx)
		handled = make(chan string, 2*count)
		go func() {
			defer close(handled)
			_ = s.Consume(handling, func(_ context.Context, d *client.Delivery) error {
				err := handler(ctx, d)
				if err == nil {
					handled <- d.Body
				}
				return err
			})
		}()
		return handled, func() {
			for end(); <-handled != ""; {
			}
		}
	}

	handled, stop := consume("in", func(ctx context.Context, d *client.Delivery) error {
		tx := c.Begin()
		_, _ = tx.Ack(d), tx.Put("out", client.Message{Body: d.Body}) // Commit reports these
		return tx.Commit(ctx)
	})
	for i := range count {
		if body := <-handled; body != strconv.Itoa(i) {
			t.Fatalf("commit %d was of %q", i, body)
		}
		if i%30 == 10 {
			kill()
			_, kill = serveProcess(t, address, data)
		}
	}
	stop()
	wantNumbers(ctx, t, c, "in", 0)
	wantNumbers(ctx, t, c, "out", count)

	// Consume does not wait for each acknowledgement, but has waited for all when it returns.
	handled, stop = consume("out", func(context.Context, *client.Delivery) error { return nil })
	for range count {
		<-handled
	}
	stop()
	kill()
	serveProcess(t, address, data)
	wantNumbers(ctx, t, c, "out", 0)
}

// wantNumbers wants a queue to hold the numbers below count, in order.
func wantNumbers(ctx context.Context, t *testing.T, c *client.Client, queue string, count int) {
	t.Helper()
	next := 0
	for m, err := range c.Browse(ctx, queue, nil) {
		if err != nil || m.Body != strconv.Itoa(next) {
			t.Fatalf("message %d is %+v, %v", next, m, err)
		}
		next++
	}
	if next != count {
		t.Errorf("%s has %d messages; want %d", queue, next, count)
	}
}
