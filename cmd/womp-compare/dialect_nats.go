package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"time"
)

type natsLink struct {
	*wire
	opening      string // of a PUB, up to its body
	acknowledges bool
}

// speakNATS uses JetStream for a durable workload: a work queue, which like the others deletes what is acknowledged.
func speakNATS(replicas int) dialect {
	return func(w *wire, load workload, subject string, consumer bool) (link, error) {
		l, inbox := &natsLink{wire: w, acknowledges: load.durable}, "inbox."+rand.Text()[:8]
		fmt.Fprintf(w, "CONNECT {\"verbose\":false}\r\nSUB %s 1\r\n", inbox)
		l.opening = fmt.Sprintf("PUB %s %d\r\n", subject, bodyBytes)
		if !load.durable {
			if consumer {
				fmt.Fprintf(w, "SUB %s 2\r\n", subject)
			}
			return l, l.roundTrip()
		}
		l.opening = fmt.Sprintf("PUB %s %s %d\r\n", subject, inbox, bodyBytes)
		err := l.call("STREAM.CREATE."+subject, inbox,
			`{"name":%q,"subjects":[%[1]q],"retention":"workqueue","storage":"file","num_replicas":%d}`, subject, replicas)
		if err != nil || !consumer {
			return l, err
		}
		err = l.call("CONSUMER.DURABLE.CREATE."+subject+".workers", inbox,
			`{"stream_name":%q,"config":{"durable_name":"workers","deliver_subject":"out.%[1]s","deliver_group":"workers","ack_policy":"explicit","max_ack_pending":%d}}`,
			subject, prefetch*load.consumers)
		fmt.Fprintf(w, "SUB out.%s workers 2\r\n", subject)
		return l, err
	}
}

func (l *natsLink) roundTrip() error {
	l.put("PING\r\n", nil, "")
	for {
		if line, err := l.line(); err != nil || string(line) == "PONG" {
			return err
		}
	}
}

// call gives up after a while, as a cluster that has no leader yet does not answer.
func (l *natsLink) call(api, inbox, format string, args ...any) error {
	request := fmt.Sprintf(format, args...)
	fmt.Fprintf(l, "PUB $JS.API.%s %s %d\r\n%s\r\n", api, inbox, len(request), request)
	defer time.AfterFunc(10*time.Second, func() { l.Close() }).Stop()
	return l.confirm()
}

func (l *natsLink) message(acknowledge bool) ([]byte, error) {
	for {
		line, err := l.line()
		switch {
		case err != nil:
			return nil, err
		case acknowledge && bytes.HasPrefix(line, []byte("MSG inbox.")):
			// A cluster may answer a consumer's creation twice.
			if _, err := l.counted(lastWord(line), len("\r\n")); err != nil {
				return nil, err
			}
		case bytes.HasPrefix(line, []byte("MSG ")):
			length := lastWord(line)
			if acknowledge {
				l.put("PUB ", lastWord(line[:len(line)-len(length)-1]), " 0\r\n\r\n")
			}
			return l.counted(length, len("\r\n"))
		case string(line) == "PING":
			l.put("PONG\r\n", nil, "")
		case !bytes.HasPrefix(line, []byte("INFO ")):
			return nil, unexpected(line)
		}
	}
}

func (l *natsLink) send(body []byte)         { l.put(l.opening, body, "\r\n") }
func (l *natsLink) receive() ([]byte, error) { return l.message(l.acknowledges) }

func (l *natsLink) confirm() error {
	answer, err := l.message(false)
	if bytes.Contains(answer, []byte(`"error"`)) {
		return unexpected(answer)
	}
	return err
}
