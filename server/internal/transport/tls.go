package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"time"
)

const (
	handshakeTimeout = 10 * time.Second
	// refusalLinger is how long the rest of a client's plain text is read and discarded.
	refusalLinger = 100 * time.Millisecond
)

// Handshake completes a TLS handshake, or else closes the connection. A client that
// sent plain text is first sent plainTextRefusal.
func Handshake(ctx context.Context, conn *tls.Conn, plainTextRefusal []byte) error {
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	err := conn.HandshakeContext(ctx)
	if err == nil {
		return nil
	}
	// Errors are ignored from here on, because nothing more can be done for the client.
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		_ = plain.Conn.SetWriteDeadline(time.Now().Add(finalFrameTimeout))
		_, _ = plain.Conn.Write(plainTextRefusal)
		_ = plain.Conn.SetReadDeadline(time.Now().Add(refusalLinger))
		_, _ = io.Copy(io.Discard, plain.Conn) // closing with unread input would reset the connection
	}
	_ = conn.Close()
	return err
}
