package client

import (
	"context"
	"fmt"
	"strconv"

	"github.com/antchfx/xmlquery"

	"github.com/wompmq/womp/protocol"
)

// Stats describes one destination, the destinations that a wildcard matches, or every
// destination if destination is "".
func (c *Client) Stats(ctx context.Context, destination string) ([]protocol.DestinationStats, error) {
	return listStats(ctx, c, requestTo(protocol.Stats, destination), "destination", func(e *element) protocol.DestinationStats {
		return protocol.DestinationStats{
			Name:        e.SelectAttr("name"),
			Ready:       e.number("ready"),
			InFlight:    e.number("in-flight"),
			Delayed:     e.number("delayed"),
			Consumers:   e.number("consumers"),
			Bytes:       e.number("bytes"),
			Oldest:      e.number("oldest"),
			Received:    e.number("received"),
			Settled:     e.number("settled"),
			Redelivered: e.number("redelivered"),
			Expired:     e.number("expired"),
			Dead:        e.number("dead"),
		}
	})
}

// Connections describes the server's connections, and what each one holds.
func (c *Client) Connections(ctx context.Context) ([]protocol.ConnectionStats, error) {
	request := protocol.Request{Command: protocol.Stats, Flags: protocol.FlagConnections}
	return listStats(ctx, c, request, "connection", func(e *element) protocol.ConnectionStats {
		stats := protocol.ConnectionStats{
			ID:        e.SelectAttr("id"),
			ClientID:  e.SelectAttr("client-id"),
			User:      e.SelectAttr("user"),
			Transport: e.SelectAttr("transport"),
			Remote:    e.SelectAttr("remote"),
			Since:     e.number("since"),
			InFlight:  e.number("in-flight"),
			Holdings:  []protocol.Holding{},
		}
		for _, node := range e.SelectElements("holding") {
			holding := element{node, e.err}
			stats.Holdings = append(stats.Holdings, protocol.Holding{
				Destination:  holding.SelectAttr("destination"),
				Subscription: holding.SelectAttr("subscription"),
				Durable:      holding.SelectAttr("durable"),
				InFlight:     holding.number("in-flight"),
			})
		}
		return stats
	})
}

// Links describes the server's links to other brokers. If the server has users, only a
// user with admin=">" sees any links.
func (c *Client) Links(ctx context.Context) ([]protocol.LinkStats, error) {
	return listStats(ctx, c, protocol.Request{Command: protocol.Stats}, "link", func(e *element) protocol.LinkStats {
		return protocol.LinkStats{
			Target:     e.SelectAttr("target"),
			Broker:     e.SelectAttr("broker"),
			Mode:       e.SelectAttr("mode"),
			State:      e.SelectAttr("state"),
			Since:      e.number("since"),
			Error:      e.SelectAttr("error"),
			Connection: e.SelectAttr("connection"),
			Waiting:    e.number("waiting"),
			Oldest:     e.number("oldest"),
			InFlight:   e.number("in-flight"),
			Moved:      e.number("moved"),
		}
	})
}

// Kick closes a connection that Connections lists. The connection's unsettled messages
// are requeued.
func (c *Client) Kick(ctx context.Context, connection string) error {
	_, err := c.do(ctx, protocol.Request{Command: protocol.Kick, Connection: connection})
	return err
}

// listStats sends a STATS, and reads each of the elements with that name.
func listStats[T any](ctx context.Context, c *Client, request protocol.Request, name string, read func(*element) T) ([]T, error) {
	call, err := c.do(ctx, request)
	if err != nil {
		return nil, err
	}
	document, err := parseDocument(call.frame)
	list := []T{}
	if err == nil {
		for _, node := range xmlquery.Find(document, "/message/stats/"+name) {
			list = append(list, read(&element{node, &err}))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the server's statistics cannot be read: %w", err)
	}
	return list, nil
}

// element reads the attributes of a node, and records a malformed attribute in err.
type element struct {
	*xmlquery.Node
	err *error
}

func (e *element) number(attribute string) int64 {
	text := e.SelectAttr(attribute)
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil && text != "" {
		*e.err = fmt.Errorf("%s is %q, which is not a number", attribute, text)
	}
	return n
}
