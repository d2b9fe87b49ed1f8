package main

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"time"
)

// A link is one producer's or consumer's connection. Each protocol's is a few
// lines over the same wire, so that no broker is measured with a better client.
type link interface {
	send(body []byte)
	// confirm waits for the confirmation of the oldest send.
	confirm() error
	// receive returns the next body, good until the next call, and acknowledges it if the workload is durable.
	receive() ([]byte, error)
	Flush() error
	Close() error
}

// A dialect makes a link of a new connection.
type dialect func(w *wire, load workload, destination string, consumer bool) (link, error)

// A wire buffers both ways, and flushes whenever a read would wait.
type wire struct {
	*bufio.Writer
	conn net.Conn
	in   *bufio.Reader
}

func dial(address string) (*wire, error) {
	conn, err := net.DialTimeout("tcp", address, time.Second)
	if err != nil {
		return nil, err
	}
	w := &wire{Writer: bufio.NewWriterSize(conn, 64<<10), conn: conn}
	w.in = bufio.NewReaderSize(w, 64<<10)
	return w, nil
}

func (w *wire) Read(p []byte) (int, error) {
	if err := w.Flush(); err != nil {
		return 0, err
	}
	return w.conn.Read(p)
}

func (w *wire) Close() error { return w.conn.Close() }

// put buffers its parts. An error shows at the next flush.
func (w *wire) put(before string, middle []byte, after string) {
	_, _ = w.WriteString(before)
	_, _ = w.Write(middle)
	_, _ = w.WriteString(after)
}

func (w *wire) line() ([]byte, error) {
	line, err := w.in.ReadSlice('\n')
	return bytes.TrimRight(line, "\r\n"), err
}

// counted reads as many bytes as the digits say, and skips that many more.
func (w *wire) counted(digits []byte, skip int) ([]byte, error) {
	n := 0
	for _, digit := range digits {
		if digit -= '0'; digit > 9 {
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
