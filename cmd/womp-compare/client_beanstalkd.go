package main

import (
	"bytes"
	"fmt"
)

type beanstalkdClient struct{ *bufferedConn }

var beanstalkdPrefix = fmt.Sprintf("put 0 0 600 %d\r\n", bodyBytes)

func beanstalkdDriver(w *bufferedConn, _ workload, tube string, consumer bool) (client, error) {
	c := beanstalkdClient{w}
	if !consumer {
		w.put("use "+tube+"\r\n", nil, "")
		return c, c.expect("USING ")
	}
	w.put("watch "+tube+"\r\n", nil, "")
	err := c.expect("WATCHING ")
	// beanstalkd has no prefetch, and runs a connection's commands in order, so a
	// delete waits behind every reserve.
	w.put("reserve\r\n", nil, "")
	return c, err
}

func (c beanstalkdClient) expect(prefix string) error {
	line, err := c.line()
	if err == nil && !bytes.HasPrefix(line, []byte(prefix)) {
		return unexpected(line)
	}
	return err
}

func (c beanstalkdClient) send(body []byte) { c.put(beanstalkdPrefix, body, "\r\n") }
func (c beanstalkdClient) confirm() error   { return c.expect("INSERTED ") }

func (c beanstalkdClient) receive() ([]byte, error) {
	for {
		line, err := c.line()
		if job, ok := bytes.CutPrefix(line, []byte("RESERVED ")); ok {
			id, length, _ := bytes.Cut(job, []byte(" "))
			c.put("delete ", id, "\r\nreserve\r\n")
			return c.readCounted(length, len("\r\n"))
		}
		if err != nil {
			return nil, err
		}
		if string(line) != "DELETED" {
			return nil, unexpected(line)
		}
	}
}
