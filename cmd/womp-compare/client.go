package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"time"
)

// A client is the connection of one producer or consumer. The client for each protocol
// is a few lines on top of the same bufferedConn, so that no broker is measured with a
// better client.
type client interface {
	send(body []byte)
	// confirm waits for the confirmation of the oldest send.
	confirm() error
	// receive returns the next body, which is valid until the next call, and
	// acknowledges it if the workload is durable.
	receive() ([]byte, error)
	Flush() error
	Close() error
}

// A driver makes a client for one protocol from a new connection.
type driver func(w *bufferedConn, load workload, destination string, consumer bool) (client, error)

// A bufferedConn buffers both directions, and flushes whenever a read would wait.
type bufferedConn struct {
	*bufio.Writer
	conn net.Conn
	in   *bufio.Reader
}

func dial(address string) (*bufferedConn, error) {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	if err != nil {
		return nil, err
	}
	w := &bufferedConn{Writer: bufio.NewWriterSize(conn, 64<<10), conn: conn}
	w.in = bufio.NewReaderSize(w, 64<<10)
	return w, nil
}

func (w *bufferedConn) Read(p []byte) (int, error) {
	if err := w.Flush(); err != nil {
		return 0, err
	}
	return w.conn.Read(p)
}

func (w *bufferedConn) Close() error { return w.conn.Close() }

// put buffers its parts. An error shows at the next flush.
func (w *bufferedConn) put(before string, body []byte, after string) {
	_, _ = w.WriteString(before)
	_, _ = w.Write(body)
	_, _ = w.WriteString(after)
}

func (w *bufferedConn) line() ([]byte, error) {
	line, err := w.in.ReadSlice('\n')
	return bytes.TrimRight(line, "\r\n"), err
}

// readCounted reads as many bytes as digits says, and then discards skip more bytes.
func (w *bufferedConn) readCounted(digits []byte, skip int) ([]byte, error) {
	n := 0
	for _, digit := range digits {
		digit -= '0'
		if digit > 9 {
			return nil, fmt.Errorf("%q is not a length", digits)
		}
		n = 10*n + int(digit)
	}
	p, err := w.in.Peek(n + skip)
	if err != nil {
		return nil, err
	}
	_, err = w.in.Discard(n + skip)
	return p[:n], err
}

func lastWord(line []byte) []byte { return line[bytes.LastIndexByte(line, ' ')+1:] }

func unexpected(what []byte) error { return fmt.Errorf("the broker said %.300q", what) }
