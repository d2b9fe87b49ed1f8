package rest

import (
	"time"
)

// Operations returns every public route as "METHOD /path".
func Operations() (all []string) {
	for path, handlers := range new(Server).routes() {
		for method := range handlers {
			all = append(all, method+" "+path)
		}
	}
	return all
}

// Sweep drops what would have expired by then.
func (s *Server) Sweep(then time.Time) { s.sweep(then) }

// Charged returns the bytes of large headers and of large bodies that are in progress.
func (s *Server) Charged() (headers, bodies int64) {
	return s.headerBudget.used.Load(), s.srv.Budget().Requests.Used()
}

// Waiting returns how many requests wait for the budget.
func (s *Server) Waiting() int { return s.srv.Budget().Requests.Waiting() }

// MaxReplyQueues is the bound on reply queues.
const MaxReplyQueues = maxReplyQueues
