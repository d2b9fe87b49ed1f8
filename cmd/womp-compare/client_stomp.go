package main

import (
	"bytes"
	"fmt"
)

type stompClient struct {
	*bufferedConn
	prefix       string // the start of a SEND, up to its body
	acknowledges bool
}

// stompDriver returns a driver for STOMP. nonPersistentHeader is the header that makes
// a message non-persistent, for a broker whose default is persistent.
func stompDriver(nonPersistentHeader string) driver {
	return func(w *bufferedConn, load workload, name string, consumer bool) (client, error) {
		c := &stompClient{bufferedConn: w, acknowledges: load.durable}
		w.put("CONNECT\naccept-version:1.2\nhost:/\nlogin:guest\npasscode:guest\n\n\x00", nil, "")
		if _, err := c.expect("CONNECTED\n"); err != nil {
			return nil, err
		}
		destination, headers, mode := "/queue/"+name, nonPersistentHeader, "auto"
		if load.topic {
			destination = "/topic/" + name
		}
		if load.durable {
			headers, mode = "persistent:true\nreceipt:r\n", "client-individual"
		}
		c.prefix = fmt.Sprintf("SEND\ndestination:%s\n%scontent-length:%d\n\n", destination, headers, bodyBytes)
		if !consumer {
			return c, nil
		}
		fmt.Fprintf(w, "SUBSCRIBE\nid:s\ndestination:%s\nack:%s\nactivemq.prefetchSize:%d\nprefetch-count:%[3]d\nreceipt:r\n\n\x00", destination, mode, prefetch)
		return c, c.confirm()
	}
}

// expect reads a frame up to its NUL. No body in these workloads contains a NUL.
func (c *stompClient) expect(command string) ([]byte, error) {
	frame, err := c.in.ReadSlice(0)
	frame = bytes.TrimLeft(frame, "\r\n")
	if err == nil && !bytes.HasPrefix(frame, []byte(command)) {
		return frame, unexpected(frame)
	}
	return frame, err
}

func (c *stompClient) send(body []byte) { c.put(c.prefix, body, "\x00") }

func (c *stompClient) confirm() error {
	_, err := c.expect("RECEIPT\n")
	return err
}

func (c *stompClient) receive() ([]byte, error) {
	frame, err := c.expect("MESSAGE\n")
	if err != nil {
		return nil, err
	}
	headers, body, _ := bytes.Cut(frame[:len(frame)-1], []byte("\n\n"))
	if c.acknowledges {
		_, id, _ := bytes.Cut(headers, []byte("\nack:"))
		id, _, _ = bytes.Cut(id, []byte("\n"))
		c.put("ACK\nid:", id, "\n\n\x00")
	}
	return body, nil
}
