package main

import (
	"bytes"
	"fmt"
)

type beanstalkdLink struct{ *wire }

var beanstalkdOpening = fmt.Sprintf("put 0 0 600 %d\r\n", bodyBytes)

func speakBeanstalkd(w *wire, _ workload, tube string, consumer bool) (link, error) {
	l := beanstalkdLink{w}
	if !consumer {
		w.put("use "+tube+"\r\n", nil, "")
		return l, l.expect("USING ")
	}
	w.put("watch "+tube+"\r\n", nil, "")
	err := l.expect("WATCHING ")
	// It has no prefetch, and runs a connection's commands in order: a delete waits behind every reserve.
	w.put("reserve\r\n", nil, "")
	return l, err
}

func (l beanstalkdLink) expect(prefix string) error {
	line, err := l.line()
	if err == nil && !bytes.HasPrefix(line, []byte(prefix)) {
		return unexpected(line)
	}
	return err
}

func (l beanstalkdLink) send(body []byte) { l.put(beanstalkdOpening, body, "\r\n") }
func (l beanstalkdLink) confirm() error   { return l.expect("INSERTED ") }

func (l beanstalkdLink) receive() ([]byte, error) {
	for {
		line, err := l.line()
		if job, ok := bytes.CutPrefix(line, []byte("RESERVED ")); ok {
			id, length, _ := bytes.Cut(job, []byte(" "))
			l.put("delete ", id, "\r\nreserve\r\n")
			return l.counted(length, len("\r\n"))
		}
		if err != nil {
			return nil, err
		}
		if string(line) != "DELETED" {
			return nil, unexpected(line)
		}
	}
}
