package console

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

const reasonSample, movesAtOnce = 200, 500

// reason is why some of a dead-letter queue's messages died.
type reason struct {
	Reason string `json:"reason"`
	Count  int    `json:"count"`
}

// listReasons counts the reasons among a dead-letter queue's first messages.
func listReasons(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	browse, err := web.Parse(w, r, protocol.Browse, "", "destination")
	if err != nil {
		return err
	}
	browse.Limit = reasonSample
	reply, err := session.Do(browse)
	if err != nil {
		return err
	}
	counts := map[string]int{}
	for i := range reply.Messages {
		counts[reply.Messages[i].DeadReason]++
	}
	reasons := []reason{}
	for text, n := range counts {
		reasons = append(reasons, reason{text, n})
	}
	slices.SortFunc(reasons, func(a, b reason) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), strings.Compare(a.Reason, b.Reason))
	})
	web.WriteJSON(w, http.StatusOK, struct {
		Reasons []reason `json:"reasons"`
		Read    int      `json:"read"`
	}{reasons, len(reply.Messages)})
	return nil
}

// moveByReason moves the dead letters that died for one reason.
func moveByReason(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	fields, err := web.Form(w, r)
	if err != nil {
		return err
	}
	why, _ := fields.Take("reason")
	move := web.Request(protocol.Move, "")
	if err := fields.Apply(&move, "destination", "to"); err != nil {
		return err
	}
	// Find all the messages before moving any. Otherwise a message that is dead-lettered again at once would be
	// found again.
	ids, err := idsWithReason(r, session, move.Destination, why)
	if err != nil {
		return err
	}
	moved, err := moveEach(session, move, ids)
	if refusal, ok := errors.AsType[*protocol.Error](err); ok && moved > 0 {
		return protocol.Errorf(refusal.Code, "%d of %d were moved; then: %s", moved, len(ids), refusal.Text)
	} else if err != nil {
		return err
	}
	web.WriteJSON(w, http.StatusOK, map[string]int{"count": moved})
	return nil
}

// idsWithReason returns the ids of the messages in a queue that have this dead-reason.
func idsWithReason(r *http.Request, session *web.Session, queue, why string) (ids []string, err error) {
	browse := web.Request(protocol.Browse, queue)
	browse.Limit = movesAtOnce
	for r.Context().Err() == nil {
		page, err := session.Do(browse)
		if err != nil {
			return nil, err
		}
		for i := range page.Messages {
			if m := &page.Messages[i]; m.DeadReason == why {
				ids = append(ids, strings.Clone(m.MessageID))
			}
		}
		session.Drop(page) // or the next page could wait for this page's memory
		browse.After = page.Next
		if page.Next == "" {
			return ids, nil
		}
	}
	return nil, r.Context().Err()
}

// moveEach pipelines its MOVEs, so that they share their syncs.
func moveEach(session *web.Session, move protocol.Request, ids []string) (moved int, failure error) {
	for batch := range slices.Chunk(ids, movesAtOnce) {
		calls := make([]<-chan *protocol.Reply, len(batch))
		for i, id := range batch {
			move.MessageID = id
			calls[i] = session.Start(move)
		}
		for _, call := range calls {
			if reply, err := session.Await(call); err == nil {
				moved += reply.Count.Value
			} else if failure == nil {
				failure = err
			}
		}
		if failure != nil {
			break
		}
	}
	return moved, failure
}
