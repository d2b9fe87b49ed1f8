package rest

import (
	"io"
	"net/http"
	"time"
)

// deadlineWriter disconnects a client that has stopped reading, but not one that reads
// slowly or waits long: its deadline starts anew with every chunk.
type deadlineWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

// Unwrap lets an http.ResponseController reach the connection.
func (w *deadlineWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *deadlineWriter) WriteHeader(status int) {
	w.extend()
	w.ResponseWriter.WriteHeader(status)
}

func (w *deadlineWriter) Write(b []byte) (int, error) {
	return inChunks(w, b, w.ResponseWriter.Write)
}

// WriteString spares a large body a copy.
func (w *deadlineWriter) WriteString(s string) (int, error) {
	return inChunks(w, s, func(chunk string) (int, error) { return io.WriteString(w.ResponseWriter, chunk) })
}

func (w *deadlineWriter) extend() {
	_ = w.control.SetWriteDeadline(time.Now().Add(stallTimeout))
}

func inChunks[T string | []byte](w *deadlineWriter, data T, write func(T) (int, error)) (written int, err error) {
	for written < len(data) && err == nil {
		w.extend()
		var n int
		n, err = write(data[written:min(len(data), written+progressBytes)])
		written += n
	}
	return written, err
}
