package console

import (
	"errors"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/wompmq/womp/server/internal/web"
)

// query is what the page asks of a listing.
type query struct {
	destination, kind, status, sort string
	words                           []string // of the search, in lower case
	direction                       int      // -1 reverses the order
	offset, limit                   int
	span                            time.Duration // of the charts
}

func parseQuery(r *http.Request) (query, error) {
	fields, err := web.Query(r)
	if err != nil {
		return query{}, err
	}
	q := query{direction: 1}
	q.destination, _ = fields.Take("destination")
	q.kind, _ = fields.Take("kind")
	q.status, _ = fields.Take("status")
	q.sort, _ = fields.Take("sort")
	if column, reversed := strings.CutPrefix(q.sort, "-"); reversed {
		q.sort, q.direction = column, -1
	}
	search, _ := fields.Take("search")
	q.words = strings.Fields(strings.ToLower(search))

	offset, offsetErr := fields.Number("offset", 0, 0, math.MaxInt32)
	limit, limitErr := fields.Number("limit", 50, 1, 1000)
	minutes, minutesErr := fields.Number("minutes", 15, 1, int(historySpan.Minutes()))
	q.offset, q.limit, q.span = offset, limit, time.Duration(minutes)*time.Minute
	return q, errors.Join(offsetErr, limitErr, minutesErr)
}

// matches reports whether a text holds every word of the search.
func (q *query) matches(text string) bool {
	if len(q.words) == 0 {
		return true
	}
	text = strings.ToLower(text)
	for _, word := range q.words {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

// page is one screen of a listing.
type page[T any] struct {
	Rows    []T `json:"rows"`
	Offset  int `json:"offset"`
	Limit   int `json:"limit"`
	Matched int `json:"matched"`
}

// pageOf returns the page that was asked for, or the last if the listing has shrunk.
func pageOf[T any](all []T, q query) page[T] {
	offset := q.offset
	if offset >= len(all) {
		offset = max(len(all)-1, 0) / q.limit * q.limit
	}
	return page[T]{append([]T{}, all[offset:min(offset+q.limit, len(all))]...), offset, q.limit, len(all)}
}
