package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"time"
)

type natsClient struct {
	*bufferedConn
	prefix       string // the start of a PUB, up to its body
	acknowledges bool
}

// natsDriver uses JetStream for a durable workload. The stream is a work queue, which
// deletes acknowledged messages as the other brokers do.
func natsDriver(replicas int) driver {
	return func(w *bufferedConn, load workload, subject string, consumer bool) (client, error) {
		c, inbox := &natsClient{bufferedConn: w, acknowledges: load.durable}, "inbox."+rand.Text()[:8]
		fmt.Fprintf(w, "CONNECT {\"verbose\":false}\r\nSUB %s 1\r\n", inbox)
		c.prefix = fmt.Sprintf("PUB %s %d\r\n", subject, bodyBytes)
		if !load.durable {
			if consumer {
				fmt.Fprintf(w, "SUB %s 2\r\n", subject)
			}
			return c, c.roundTrip()
		}
		c.prefix = fmt.Sprintf("PUB %s %s %d\r\n", subject, inbox, bodyBytes)
		err := c.call("STREAM.CREATE."+subject, inbox,
			`{"name":%q,"subjects":[%[1]q],"retention":"workqueue","storage":"file","num_replicas":%d}`, subject, replicas)
		if err != nil || !consumer {
			return c, err
		}
		err = c.call("CONSUMER.DURABLE.CREATE."+subject+".workers", inbox,
			`{"stream_name":%q,"config":{"durable_name":"workers","deliver_subject":"out.%[1]s","deliver_group":"workers","ack_policy":"explicit","max_ack_pending":%d}}`,
			subject, prefetch*load.consumers)
		fmt.Fprintf(w, "SUB out.%s workers 2\r\n", subject)
		return c, err
	}
}

func (c *natsClient) roundTrip() error {
	c.put("PING\r\n", nil, "")
	for {
		if line, err := c.line(); err != nil || string(line) == "PONG" {
			return err
		}
	}
}

// call makes a request to the JetStream API. It times out, because a cluster that has
// no leader yet does not answer.
func (c *natsClient) call(api, inbox, format string, args ...any) error {
	request := fmt.Sprintf(format, args...)
	fmt.Fprintf(c, "PUB $JS.API.%s %s %d\r\n%s\r\n", api, inbox, len(request), request)
	defer time.AfterFunc(10*time.Second, func() { c.Close() }).Stop()
	return c.confirm()
}

func (c *natsClient) message(acknowledge bool) ([]byte, error) {
	for {
		line, err := c.line()
		switch {
		case err != nil:
			return nil, err
		case acknowledge && bytes.HasPrefix(line, []byte("MSG inbox.")):
			// A cluster may answer a consumer's creation twice.
			if _, err := c.readCounted(lastWord(line), len("\r\n")); err != nil {
				return nil, err
			}
		case bytes.HasPrefix(line, []byte("MSG ")):
			length := lastWord(line)
			if acknowledge {
				c.put("PUB ", lastWord(line[:len(line)-len(length)-1]), " 0\r\n\r\n")
			}
			return c.readCounted(length, len("\r\n"))
		case string(line) == "PING":
			c.put("PONG\r\n", nil, "")
		case !bytes.HasPrefix(line, []byte("INFO ")):
			return nil, unexpected(line)
		}
	}
}

func (c *natsClient) send(body []byte)         { c.put(c.prefix, body, "\r\n") }
func (c *natsClient) receive() ([]byte, error) { return c.message(c.acknowledges) }

func (c *natsClient) confirm() error {
	answer, err := c.message(false)
	if bytes.Contains(answer, []byte(`"error"`)) {
		return unexpected(answer)
	}
	return err
}
