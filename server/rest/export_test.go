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

// Sweep drops what would have lapsed by then.
func (s *Server) Sweep(then time.Time) { s.sweep(then) }
