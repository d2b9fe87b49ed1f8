package rest

import (
	"io"
	"net/http"
	"time"
)

// patientWriter cuts a client that has stopped reading, but not one that reads
// slowly or waits long: its deadline starts anew with every chunk.
type patientWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

// Unwrap lets an http.ResponseController reach the connection.
func (p *patientWriter) Unwrap() http.ResponseWriter { return p.ResponseWriter }

func (p *patientWriter) WriteHeader(status int) {
	p.extend()
	p.ResponseWriter.WriteHeader(status)
}

func (p *patientWriter) Write(b []byte) (int, error) {
	return inChunks(p, b, p.ResponseWriter.Write)
}

// WriteString spares a large body a copy.
func (p *patientWriter) WriteString(s string) (int, error) {
	return inChunks(p, s, func(chunk string) (int, error) { return io.WriteString(p.ResponseWriter, chunk) })
}

func (p *patientWriter) extend() {
	_ = p.control.SetWriteDeadline(time.Now().Add(stallTimeout))
}

func inChunks[T string | []byte](p *patientWriter, data T, write func(T) (int, error)) (written int, err error) {
	for written < len(data) && err == nil {
		p.extend()
		var n int
		n, err = write(data[written:min(len(data), written+progressBytes)])
		written += n
	}
	return written, err
}
