package web

import (
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/wompmq/womp/protocol"
)

func TestAPageWrittenInPiecesIsThePageAsJSON(t *testing.T) {
	full := &protocol.Reply{Next: "4.x"}
	for _, body := range []string{"", "short", strings.Repeat("€\"<\u2028\n", 9001), strings.Repeat("\xff\x00", 30_001)} {
		full.Messages = append(full.Messages, protocol.Message{Body: body, Key: `"}`}, protocol.Message{Body: body, BodyKind: protocol.BodyBytes})
	}
	for _, reply := range []*protocol.Reply{{}, full} {
		got, want := httptest.NewRecorder(), httptest.NewRecorder()
		WritePage(got, reply)
		WriteJSON(want, http.StatusOK, DescribePage(reply, math.MaxInt))
		if got.Body.String() != want.Body.String() {
			t.Errorf("got %d bytes, %.300s; want %d, %.300s", got.Body.Len(), got.Body, want.Body.Len(), want.Body)
		}
	}
}
