package web

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"unicode/utf8"

	"github.com/wompmq/womp/protocol"
)

// pieceBytes is how much of a body is encoded at a time. It is a multiple of three, so base64 needs no padding.
const pieceBytes = 24 << 10

// WritePage answers with a [Page] that has whole bodies. It encodes them in pieces, and stops if the client has gone.
func WritePage(w http.ResponseWriter, reply *protocol.Reply) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusOK)
	_, _ = io.WriteString(w, `{"messages":[`)
	for i := range reply.Messages {
		if i > 0 {
			_, _ = io.WriteString(w, ",")
		}
		writeMessage(w, &reply.Messages[i])
	}
	_, _ = io.WriteString(w, "]")
	if reply.Next != "" {
		_, _ = w.Write(append([]byte(`,"next":`), marshal(reply.Next)...))
	}
	_, _ = io.WriteString(w, "}\n")
}

// writeMessage relies on the body being the last field of a Message that is not truncated.
func writeMessage(w io.Writer, m *protocol.Message) {
	const end = `"}`
	head := Describe(m, 0)
	head.Truncated = false
	_, _ = w.Write(bytes.TrimSuffix(marshal(head), []byte(end)))
	if head.Encoding != "" {
		WriteBase64(w, m.Body)
	} else {
		writeJSONText(w, m.Body)
	}
	_, _ = io.WriteString(w, end)
}

// writeJSONText writes valid UTF-8 as the inside of a JSON string.
func writeJSONText(w io.Writer, text string) {
	for err := error(nil); text != "" && err == nil; {
		end := min(len(text), pieceBytes)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end--
		}
		quoted := marshal(text[:end])
		_, err = w.Write(quoted[1 : len(quoted)-1])
		text = text[end:]
	}
}

// WriteBase64 writes a body in pieces, and stops if the client has gone.
func WriteBase64(w io.Writer, body string) {
	var buffer []byte
	for err := error(nil); body != "" && err == nil; {
		end := min(len(body), pieceBytes)
		buffer = base64.StdEncoding.AppendEncode(buffer[:0], []byte(body[:end]))
		_, err = w.Write(buffer)
		body = body[end:]
	}
}

// marshal is json.Marshal without escapes for HTML, as in WriteJSON.
func marshal(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // strings and Messages always encode
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
