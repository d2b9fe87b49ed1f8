package protocol

import "strconv"

// statField is an attribute of an element of <stats>: a text or a number.
type statField struct {
	name   string
	text   *string
	number *int64
}

func (d *DestinationStats) fields() []statField {
	return []statField{
		{name: "name", text: &d.Name},
		{name: "ready", number: &d.Ready},
		{name: "in-flight", number: &d.InFlight},
		{name: "delayed", number: &d.Delayed},
		{name: "consumers", number: &d.Consumers},
		{name: "bytes", number: &d.Bytes},
		{name: "oldest", number: &d.Oldest},
		{name: "received", number: &d.Received},
		{name: "settled", number: &d.Settled},
		{name: "redelivered", number: &d.Redelivered},
		{name: "expired", number: &d.Expired},
		{name: "dead", number: &d.Dead},
	}
}

func (c *ConnectionStats) fields() []statField {
	return []statField{
		{name: "id", text: &c.ID},
		{name: "client-id", text: &c.ClientID},
		{name: "user", text: &c.User},
		{name: "transport", text: &c.Transport},
		{name: "remote", text: &c.Remote},
		{name: "since", number: &c.Since},
		{name: "in-flight", number: &c.InFlight},
	}
}

func (l *LinkStats) fields() []statField {
	return []statField{
		{name: "target", text: &l.Target},
		{name: "broker", text: &l.Broker},
		{name: "mode", text: &l.Mode},
		{name: "state", text: &l.State},
		{name: "since", number: &l.Since},
		{name: "error", text: &l.Error},
		{name: "connection", text: &l.Connection},
		{name: "waiting", number: &l.Waiting},
		{name: "oldest", number: &l.Oldest},
		{name: "in-flight", number: &l.InFlight},
		{name: "moved", number: &l.Moved},
	}
}

func (h *Holding) fields() []statField {
	return []statField{
		{name: "destination", text: &h.Destination},
		{name: "subscription", text: &h.Subscription},
		{name: "durable", text: &h.Durable},
		{name: "in-flight", number: &h.InFlight},
	}
}

func (n *NodeStats) fields() []statField {
	return []statField{
		{name: "name", text: &n.Name},
		{name: "role", text: &n.Role},
		{name: "address", text: &n.Address},
		{name: "advertise", text: &n.Advertise},
		{name: "term", number: &n.Term},
		{name: "applied", number: &n.Applied},
		{name: "lag", number: &n.Lag},
		{name: "problem", text: &n.Problem},
	}
}

func (t *TransactionStats) fields() []statField {
	return []statField{
		{name: "xid", text: &t.XID},
		{name: "state", text: (*string)(&t.State)},
		{name: "user", text: &t.User},
		{name: "prepared", number: &t.Prepared},
		{name: "sent", number: &t.Sent},
		{name: "received", number: &t.Received},
	}
}

// statRow is a pointer to a T, which <stats> has as one element with attributes.
type statRow[T any] interface {
	*T
	fields() []statField
}

func appendStatistics(dst []byte, s *Statistics) []byte {
	dst = append(dst, "<stats>"...)
	dst = appendRows(dst, "<destination", s.Destinations)
	dst = appendRows(dst, "<link", s.Links)
	for i := range s.Connections {
		c := &s.Connections[i]
		dst = append(appendFields(append(dst, "<connection"...), c.fields()), '>')
		dst = append(appendRows(dst, "<holding", c.Holdings), "</connection>"...)
	}
	dst = appendRows(dst, "<node", s.Nodes)
	dst = appendRows(dst, "<transaction", s.Transactions)
	dst = appendRows(dst, "<schedule", s.Schedules)
	return append(dst, "</stats>"...)
}

func appendRows[T any, Row statRow[T]](dst []byte, opening string, rows []T) []byte {
	for i := range rows {
		dst = append(appendFields(append(dst, opening...), Row(&rows[i]).fields()), "/>"...)
	}
	return dst
}

func appendFields(dst []byte, fields []statField) []byte {
	for _, f := range fields {
		if f.text != nil {
			dst = appendAttr(dst, f.name, *f.text)
			continue
		}
		dst = append(append(append(dst, ' '), f.name...), `="`...)
		dst = append(strconv.AppendInt(dst, *f.number, 10), '"')
	}
	return dst
}

func (p *reader) statistics() *Statistics {
	s := new(Statistics)
	for p.child() {
		switch p.local() {
		case "destination":
			s.Destinations = readRow(p, s.Destinations)
		case "node":
			s.Nodes = readRow(p, s.Nodes)
		case "transaction":
			s.Transactions = readRow(p, s.Transactions)
		case "schedule":
			s.Schedules = readRow(p, s.Schedules)
		case "link":
			s.Links = readRow(p, s.Links)
		case "connection":
			s.Connections = append(s.Connections, p.connection())
		default:
			p.skip()
		}
	}
	return s
}

func (p *reader) connection() (c ConnectionStats) {
	p.fields(c.fields())
	for p.child() {
		if p.local() == "holding" {
			c.Holdings = readRow(p, c.Holdings)
		} else {
			p.skip()
		}
	}
	return c
}

// readRow reads the current element to its end, and appends it to rows.
func readRow[T any, Row statRow[T]](p *reader, rows []T) []T {
	var row T
	p.fields(Row(&row).fields())
	p.skip()
	return append(rows, row)
}

func (p *reader) fields(fields []statField) {
	for _, f := range fields {
		value := p.attr(f.name)
		if f.text != nil {
			*f.text = value
		} else if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			*f.number = n
		} else if value != "" {
			p.refuse(Errorf(BadHeader, "%s is %s, which is not a number", f.name, quote(value)))
		}
	}
}
