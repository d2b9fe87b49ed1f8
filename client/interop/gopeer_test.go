package interop_test

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
)

func dial(t *testing.T, b *broker) *client.Client {
	t.Helper()
	c, err := client.Dial(t.Context(), b.address, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func bodies(t *testing.T, c *client.Client, queue string) []string {
	t.Helper()
	var found []string
	for m, err := range c.Browse(t.Context(), queue, nil) {
		if err != nil {
			t.Fatal(err)
		}
		found = append(found, m.Body)
	}
	return found
}

// goPeer is the Go end of the matrix. It runs inside the test.
func goPeer(t *testing.T, b *broker) peer {
	c := dial(t, b)
	commands := map[string]func(context.Context, *client.Client, string, []string) ([]string, error){
		"send": send, "receive": receive, "request": request, "respond": respond, "produce": produce, "move": move,
	}
	return peer{"Go", func(command ...string) ([]string, error) {
		ctx, cancel := context.WithTimeout(t.Context(), testwait.Timeout)
		defer cancel()
		return commands[command[0]](ctx, c, command[1], command[2:])
	}}
}

func send(ctx context.Context, c *client.Client, queue string, fields []string) ([]string, error) {
	kinds := map[string]protocol.BodyKind{"text": protocol.BodyText, "xml": protocol.BodyXML, "bytes": protocol.BodyBytes}
	m := client.Message{BodyKind: kinds[fields[0]], Body: unhex(fields[1])}
	if m.BodyKind == protocol.BodyText {
		// A Go string may hold any bytes, so only the program can say that it is text.
		m.ContentType = "text/plain; charset=utf-8"
	}
	for _, field := range fields[2:] {
		m.Headers = append(m.Headers, parseHeader(field))
	}
	_, err := c.Put(ctx, queue, m)
	return nil, err
}

func receive(ctx context.Context, c *client.Client, queue string, _ []string) ([]string, error) {
	d, err := c.Get(ctx, queue, &client.GetOptions{Wait: testwait.Timeout})
	if err != nil {
		return nil, err
	}
	fields := []string{"text", hexOf(d.Body)}
	if d.BodyKind == protocol.BodyBytes && !strings.Contains(d.ContentType, "charset=utf-8") {
		fields[0] = "bytes"
	}
	for _, header := range d.Headers {
		header.Type = cmp.Or(header.Type, "string")
		fields = append(fields, formatHeader(header))
	}
	return fields, d.Ack(ctx)
}

func request(ctx context.Context, c *client.Client, queue string, fields []string) ([]string, error) {
	answer, err := c.Request(ctx, queue, client.Message{Body: unhex(fields[0])})
	if err != nil {
		return nil, err
	}
	return []string{hexOf(answer.Body)}, nil
}

func respond(ctx context.Context, c *client.Client, queue string, _ []string) ([]string, error) {
	d, err := c.Get(ctx, queue, &client.GetOptions{Wait: testwait.Timeout})
	if err != nil {
		return nil, err
	}
	return nil, errors.Join(d.Reply(ctx, client.Message{Body: "re: " + d.Body}), d.Ack(ctx))
}

func produce(ctx context.Context, c *client.Client, queue string, numbers []string) ([]string, error) {
	for _, number := range numbers {
		if _, err := c.PutAsync(ctx, queue, client.Message{Body: number}); err != nil {
			return nil, err
		}
	}
	return nil, c.Flush(ctx)
}

func move(ctx context.Context, c *client.Client, from string, to []string) ([]string, error) {
	tx := c.Begin()
	for range 20 {
		d, err := c.Get(ctx, from, nil)
		if errors.Is(err, client.ErrEmpty) {
			break
		} else if err != nil {
			return nil, err
		}
		if errors.Join(tx.Ack(d), tx.Put(to[0], client.Message{Body: d.Body})) != nil {
			break
		}
	}
	if err := tx.Commit(ctx); !errors.Is(err, protocol.StaleAck) && !errors.Is(err, client.ErrUnknownOutcome) {
		return nil, err
	}
	return nil, nil
}
