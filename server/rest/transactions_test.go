package rest_test

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
)

func TestTransactionsInDoubtAreListedForcedAndForgotten(t *testing.T) {
	c := start(t, "")
	c.do(200, "GET /transactions", "").is(`{"transactions":[]}` + "\n")
	for _, xid := range []string{"1:0a:01", "a/b c"} {
		tx := c.wire().Begin()
		check(t, tx.Put("q", client.Message{Body: xid}))
		_, err := tx.Prepare(t.Context(), xid)
		check(t, err)
	}
	var listing struct{ Transactions []map[string]any }
	c.do(200, "GET /transactions", "").decode(&listing)
	equal(t, listing.Transactions[1]["xid"], "a/b c")
	var schema struct{ Properties map[string]any }
	d, _ := describe(c)
	check(t, json.Unmarshal(d.Components["schemas"]["Transaction"], &schema))
	sameSet(t, "a transaction's members", slices.Collect(maps.Keys(schema.Properties)), slices.Collect(maps.Keys(listing.Transactions[0])))

	c.do(409, "DELETE /transactions/1:0a:01", "").refused(protocol.OutOfSequence, "is prepared")
	c.do(204, "POST /transactions/a%2Fb%20c/commit", "")
	c.holds("q", "a/b c")
	metrics := c.do(200, "GET /metrics", "").body
	for _, sample := range []string{`womp_xa_transactions{state="prepared"} 1`, `womp_xa_transactions{state="heuristic"} 1`} {
		equal(t, strings.Contains(metrics, sample+"\n"), true)
	}
	c.do(204, "POST /transactions/1:0a:01/rollback", "")
	c.do(409, "POST /transactions/1:0a:01/commit", "").refused(protocol.OutOfSequence, "heuristic-rollback")
	c.do(204, "DELETE /transactions/1:0a:01", "")
	c.do(404, "DELETE /transactions/1:0a:01", "").refused(protocol.NotFound, "no XA transaction")
	c.holds("q", "a/b c")
}

func TestOnlyAnAdministratorForcesAnOutcome(t *testing.T) {
	c := start(t, user(t, "app", `send=">" receive=">"`))
	c.do(401, "GET /transactions", "")
	c.as("app").do(403, "POST /transactions/x/commit", "").refused(protocol.Forbidden, "admin")
}
