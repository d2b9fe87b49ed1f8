package main

import (
	"bytes"
	"fmt"
)

type stompLink struct {
	*wire
	opening      string // of a SEND, up to its body
	acknowledges bool
}

// speakSTOMP takes the header that makes a message non-persistent, for a broker whose default is otherwise.
func speakSTOMP(fleeting string) dialect {
	return func(w *wire, load workload, name string, consumer bool) (link, error) {
		l := &stompLink{wire: w, acknowledges: load.durable}
		w.put("CONNECT\naccept-version:1.2\nhost:/\nlogin:guest\npasscode:guest\n\n\x00", nil, "")
		if _, err := l.expect("CONNECTED\n"); err != nil {
			return nil, err
		}
		destination, headers, mode := "/queue/"+name, fleeting, "auto"
		if load.topic {
			destination = "/topic/" + name
		}
		if load.durable {
			headers, mode = "persistent:true\nreceipt:r\n", "client-individual"
		}
		l.opening = fmt.Sprintf("SEND\ndestination:%s\n%scontent-length:%d\n\n", destination, headers, bodyBytes)
		if !consumer {
			return l, nil
		}
		fmt.Fprintf(w, "SUBSCRIBE\nid:s\ndestination:%s\nack:%s\nactivemq.prefetchSize:%d\nprefetch-count:%[3]d\nreceipt:r\n\n\x00", destination, mode, prefetch)
		return l, l.confirm()
	}
}

// expect reads a frame, up to its NUL: no body here holds one.
func (l *stompLink) expect(command string) ([]byte, error) {
	frame, err := l.in.ReadSlice(0)
	if frame = bytes.TrimLeft(frame, "\r\n"); err == nil && !bytes.HasPrefix(frame, []byte(command)) {
		return frame, unexpected(frame)
	}
	return frame, err
}

func (l *stompLink) send(body []byte) { l.put(l.opening, body, "\x00") }

func (l *stompLink) confirm() error {
	_, err := l.expect("RECEIPT\n")
	return err
}

func (l *stompLink) receive() ([]byte, error) {
	frame, err := l.expect("MESSAGE\n")
	if err != nil {
		return nil, err
	}
	headers, body, _ := bytes.Cut(frame[:len(frame)-1], []byte("\n\n"))
	if l.acknowledges {
		_, id, _ := bytes.Cut(headers, []byte("\nack:"))
		id, _, _ = bytes.Cut(id, []byte("\n"))
		l.put("ACK\nid:", id, "\n\n\x00")
	}
	return body, nil
}
