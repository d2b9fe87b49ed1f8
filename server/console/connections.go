package console

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

func connectionStats(session *web.Session, destination string) (*protocol.Statistics, error) {
	stats := web.Request(protocol.Stats, destination)
	stats.Flags = protocol.FlagConnections
	reply, err := session.Do(stats)
	if err != nil {
		return nil, err
	}
	return reply.Stats, nil
}

func listConnections(w http.ResponseWriter, r *http.Request, session *web.Session) error {
	q, err := parseQuery(r)
	if err != nil {
		return err
	}
	stats, err := connectionStats(session, "")
	if err != nil {
		return err
	}
	matched := slices.DeleteFunc(stats.Connections, func(c protocol.ConnectionStats) bool {
		// A plain HTTP request, such as this one, is gone before anyone could read about it.
		transient := strings.HasPrefix(c.Transport, "http") && len(c.Holdings) == 0
		words := []string{c.ID, c.ClientID, c.User, c.Transport, c.Remote}
		for _, holding := range c.Holdings {
			words = append(words, holding.Destination, holding.Durable)
		}
		return transient || !q.matches(strings.Join(words, " "))
	})
	sortConnections(matched)
	web.WriteJSON(w, http.StatusOK, struct {
		page[protocol.ConnectionStats]
		Links []protocol.LinkStats `json:"links"`
		Now   int64                `json:"now"`
	}{pageOf(matched, q), stats.Links, time.Now().UnixMilli()})
	return nil
}

// consumersOf returns the connections that consume from a destination. Each keeps only its holdings on that
// destination.
func consumersOf(d protocol.Destination, connections []protocol.ConnectionStats, limits *protocol.Limits) []protocol.ConnectionStats {
	var holders []protocol.ConnectionStats
	for _, c := range connections {
		c.Holdings = slices.DeleteFunc(c.Holdings, func(holding protocol.Holding) bool {
			members, _ := protocol.ParseDestinations(nil, holding.Destination, limits)
			return holding.Durable != d.String() && !slices.ContainsFunc(members, func(member protocol.Destination) bool { return member.Matches(d) })
		})
		c.InFlight = 0
		for _, holding := range c.Holdings {
			c.InFlight += holding.InFlight
		}
		if len(c.Holdings) > 0 {
			holders = append(holders, c)
		}
	}
	sortConnections(holders)
	return holders
}

// sortConnections puts the connections with the most messages in flight first.
func sortConnections(connections []protocol.ConnectionStats) {
	slices.SortFunc(connections, func(a, b protocol.ConnectionStats) int {
		return cmp.Or(cmp.Compare(b.InFlight, a.InFlight), cmp.Compare(a.Since, b.Since), strings.Compare(a.ID, b.ID))
	})
}
