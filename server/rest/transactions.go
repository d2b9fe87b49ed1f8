package rest

import (
	"net/http"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

// listTransactions answers with the XA transactions that are in doubt, or whose outcome was forced.
func listTransactions(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	reply, err := doXA(w, r, session, protocol.ActionRecover)
	if err != nil {
		return err
	}
	web.WriteJSON(w, http.StatusOK, map[string]any{"transactions": append([]protocol.TransactionStats{}, reply.Stats.Transactions...)})
	return nil
}

// resolveTransaction returns a handler that forces or forgets the outcome of the transaction that a path names.
func resolveTransaction(action protocol.Action) web.Handler {
	return func(w http.ResponseWriter, r *http.Request, session *web.Session) error {
		if _, err := doXA(w, r, session, action); err != nil {
			return err
		}
		w.WriteHeader(http.StatusNoContent)
		return nil
	}
}

func doXA(w http.ResponseWriter, r *http.Request, session *web.Session, action protocol.Action) (*protocol.Reply, error) {
	request, err := web.Parse(w, r, protocol.XA, "")
	if err != nil {
		return nil, err
	}
	request.Action, request.Transaction = action, r.PathValue("xid")
	return session.Do(request)
}
