package protocol

import "strconv"

// statField is an attribute of an element of <stats>: a text or a number.
type statField struct {
	name   string
	text   *string
	number *int64
}

func (d *DestinationStats) fields() [12]statField {
	return [...]statField{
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

func (c *ConnectionStats) fields() [7]statField {
	return [...]statField{
		{name: "id", text: &c.ID},
		{name: "client-id", text: &c.ClientID},
		{name: "user", text: &c.User},
		{name: "transport", text: &c.Transport},
		{name: "remote", text: &c.Remote},
		{name: "since", number: &c.Since},
		{name: "in-flight", number: &c.InFlight},
	}
}

func (l *LinkStats) fields() [11]statField {
	return [...]statField{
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

func (h *Holding) fields() [4]statField {
	return [...]statField{
		{name: "destination", text: &h.Destination},
		{name: "subscription", text: &h.Subscription},
		{name: "durable", text: &h.Durable},
		{name: "in-flight", number: &h.InFlight},
	}
}

func (n *NodeStats) fields() [8]statField {
	return [...]statField{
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

func (t *TransactionStats) fields() [6]statField {
	return [...]statField{
		{name: "xid", text: &t.XID},
		{name: "state", text: (*string)(&t.State)},
		{name: "user", text: &t.User},
		{name: "prepared", number: &t.Prepared},
		{name: "sent", number: &t.Sent},
		{name: "received", number: &t.Received},
	}
}

func appendStatistics(dst []byte, s *Statistics) []byte {
	dst = append(dst, "<stats>"...)
	for i := range s.Destinations {
		fields := s.Destinations[i].fields()
		dst = append(appendFields(append(dst, "<destination"...), fields[:]), "/>"...)
	}
	for i := range s.Links {
		fields := s.Links[i].fields()
		dst = append(appendFields(append(dst, "<link"...), fields[:]), "/>"...)
	}
	for i := range s.Connections {
		c := &s.Connections[i]
		fields := c.fields()
		dst = append(appendFields(append(dst, "<connection"...), fields[:]), '>')
		for j := range c.Holdings {
			fields := c.Holdings[j].fields()
			dst = append(appendFields(append(dst, "<holding"...), fields[:]), "/>"...)
		}
		dst = append(dst, "</connection>"...)
	}
	for i := range s.Nodes {
		fields := s.Nodes[i].fields()
		dst = append(appendFields(append(dst, "<node"...), fields[:]), "/>"...)
	}
	for i := range s.Transactions {
		fields := s.Transactions[i].fields()
		dst = append(appendFields(append(dst, "<transaction"...), fields[:]), "/>"...)
	}
	for i := range s.Schedules {
		fields := s.Schedules[i].fields()
		dst = append(appendFields(append(dst, "<schedule"...), fields[:]), "/>"...)
	}
	return append(dst, "</stats>"...)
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
			var d DestinationStats
			fields := d.fields()
			p.fields(fields[:])
			s.Destinations = append(s.Destinations, d)
			p.skip()
		case "node":
			var n NodeStats
			fields := n.fields()
			p.fields(fields[:])
			s.Nodes = append(s.Nodes, n)
			p.skip()
		case "transaction":
			var t TransactionStats
			fields := t.fields()
			p.fields(fields[:])
			s.Transactions = append(s.Transactions, t)
			p.skip()
		case "schedule":
			var row ScheduleStats
			fields := row.fields()
			p.fields(fields[:])
			s.Schedules = append(s.Schedules, row)
			p.skip()
		case "link":
			var l LinkStats
			fields := l.fields()
			p.fields(fields[:])
			s.Links = append(s.Links, l)
			p.skip()
		case "connection":
			s.Connections = append(s.Connections, p.connection())
		default:
			p.skip()
		}
	}
	return s
}

func (p *reader) connection() (c ConnectionStats) {
	fields := c.fields()
	for p.fields(fields[:]); p.child(); p.skip() {
		if p.local() == "holding" {
			var h Holding
			fields := h.fields()
			p.fields(fields[:])
			c.Holdings = append(c.Holdings, h)
		}
	}
	return c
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
