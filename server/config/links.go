package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/pattern"
)

// LinkMode says how a link carries messages.
type LinkMode string

// The modes of <forward>, and that of <import>.
const (
	Demand LinkMode = "demand"
	Store  LinkMode = "store"
	Import LinkMode = "import"
)

// LinkKey tells one link from another.
type LinkKey struct {
	Mode    LinkMode
	Scheme  string // womp, stomp or openwire, with an s after it for TLS
	Address string
}

// URL is where the link leads.
func (k LinkKey) URL() string { return k.Scheme + "://" + k.Address }

// IsBridge reports whether the link speaks STOMP or OpenWire.
func (k LinkKey) IsBridge() bool { return strings.HasPrefix(k.Scheme, "stomp") || k.SpeaksOpenWire() }

// SpeaksOpenWire reports whether the link is a bridge over OpenWire.
func (k LinkKey) SpeaksOpenWire() bool { return strings.HasPrefix(k.Scheme, "openwire") }

// IsSecure reports whether the link uses TLS.
func (k LinkKey) IsSecure() bool { return strings.HasSuffix(k.Scheme, "s") }

// Link is one connection to another broker. It serves every <forward> or
// <import> element that names that broker in that mode.
type Link struct {
	LinkKey
	LinkAccess
	Destinations []protocol.Destination
	Outlets      []string // the names of the Config's outlets that the link takes messages from
}

// LinkAccess is how a link is connected.
type LinkAccess struct {
	Login, PasscodeFile string
	CAFile              string // empty for the system's roots
	VirtualHost         string
	Heartbeat           time.Duration
	MaxInFlight         int // the most messages that a bridge sends ahead of their receipts; 0 stands for 1
}

// An Outlet keeps what is published to some topics until one of the targets of a <forward mode="store"> has it.
// Its name is the addresses of those targets, joined by "+".
type Outlet struct {
	Name   string
	Topics []protocol.Destination
}

var defaultPorts = map[string]string{
	"womp": "9667", "womps": "9669", "stomp": "61613", "stomps": "61614", "openwire": "61616", "openwires": "61617",
}

// linkElement is a <forward> or an <import>.
type linkElement struct {
	LinkAccess
	mode         LinkMode
	peers        []LinkKey
	destinations []protocol.Destination
}

func (e *linkElement) onlyBridges() bool {
	return !slices.ContainsFunc(e.peers, func(k LinkKey) bool { return !k.IsBridge() })
}

func (r *reader) linkAttributes(e *linkElement) map[string]setter {
	e.Heartbeat = 5 * time.Second
	return map[string]setter{
		"destinations":  into(&e.destinations, r.linkDestinations),
		"login":         into(&e.Login, parseText),
		"passcode-file": into(&e.PasscodeFile, r.parsePath),
		"ca":            into(&e.CAFile, r.parsePath),
		"virtual-host":  into(&e.VirtualHost, parseText),
		"heartbeat":     into(&e.Heartbeat, parseHeartbeat),
	}
}

// linkDestinations also reads /amq/queue/NAME, which is how RabbitMQ spells a queue that exists.
func (r *reader) linkDestinations(list string) ([]protocol.Destination, error) {
	members := strings.Split(list, ",")
	for i, member := range members {
		if name, ok := strings.CutPrefix(strings.TrimSpace(member), "/amq/queue/"); ok {
			members[i] = "queue://" + name
		}
	}
	return r.destinations(anyKind, patterns)(strings.Join(members, ","))
}

func (r *reader) forwardSchema() schema {
	e := &linkElement{destinations: []protocol.Destination{{Kind: protocol.Queue, Name: ">"}, {Kind: protocol.Topic, Name: ">"}}}
	attributes := r.linkAttributes(e)
	attributes["to"] = into(&e.peers, parseTargets)
	attributes["max-in-flight"] = into(&e.MaxInFlight, parseMaxInFlight)
	attributes["mode"] = func(text string) error {
		store, err := either(string(Demand), string(Store))(text)
		e.mode = Demand
		if store {
			e.mode = Store
		}
		return err
	}
	return schema{required: []string{"to"}, attributes: attributes, finish: func(int) error {
		switch bridges := slices.ContainsFunc(e.peers, LinkKey.IsBridge); {
		case e.MaxInFlight > 0 && !e.onlyBridges():
			return errors.New("max-in-flight is for bridges, so each target must be openwire://, stomp://, or one of these with TLS")
		case e.mode == "" && e.onlyBridges():
			e.mode = Store
		case bridges && e.mode != Store:
			return errors.New(`a bridge does not know the other broker's consumers, so its <forward> needs mode="store"`)
		case e.mode == "":
			e.mode = Demand
		}
		return r.addLinks(e)
	}}
}

func (r *reader) importSchema() schema {
	e := &linkElement{mode: Import}
	attributes := r.linkAttributes(e)
	attributes["from"] = into(&e.peers, parseTargets)
	return schema{required: []string{"from", "destinations"}, attributes: attributes, finish: func(int) error {
		if !e.onlyBridges() {
			return errors.New("<import> is a bridge, so from must be openwire://, stomp://, or one of these with TLS; give another WOMP broker a <forward> instead")
		}
		return r.addLinks(e)
	}}
}

func (r *reader) addLinks(e *linkElement) error {
	switch {
	case (e.Login == "") != (e.PasscodeFile == ""):
		return errors.New("login and passcode-file go together; give both or neither")
	case e.CAFile != "" && slices.ContainsFunc(e.peers, func(k LinkKey) bool { return !k.IsSecure() }):
		return errors.New("ca is for TLS, which takes womps://, openwires:// or stomps://")
	case e.VirtualHost != "" && slices.ContainsFunc(e.peers, LinkKey.SpeaksOpenWire):
		return errors.New("virtual-host is for STOMP; OpenWire has none")
	}
	if e.mode == Store && e.MaxInFlight == 1 {
		e.MaxInFlight = 0 // so that the default agrees with an element that spells it out
	}
	topics := pattern.Of(protocol.Topic, e.destinations)
	for i := range topics {
		if both := pattern.Common(topics[:i], topics[i:i+1]); both != nil && e.mode == Import {
			return fmt.Errorf("two of the destinations match %s; each message would arrive twice", both[0])
		}
	}
	outlet := r.addOutlet(e, topics)
	for _, key := range e.peers {
		key.Mode = e.mode
		if err := r.refuseDuplicatePath(key, topics); err != nil {
			return err
		}
		l := r.config.Link(key)
		if l == nil {
			r.config.Links = append(r.config.Links, Link{LinkKey: key, LinkAccess: e.LinkAccess})
			l = r.config.Link(key)
		}
		if l.LinkAccess != e.LinkAccess {
			return fmt.Errorf("an earlier element links to %s in the same mode; both need the same login, passcode-file, ca, virtual-host, heartbeat and max-in-flight", key.URL())
		}
		for _, d := range e.destinations {
			if !slices.Contains(l.Destinations, d) {
				l.Destinations = append(l.Destinations, d)
			}
		}
		if outlet != "" && !slices.Contains(l.Outlets, outlet) {
			l.Outlets = append(l.Outlets, outlet)
		}
	}
	return nil
}

// refuseDuplicatePath refuses a link by which a topic's message would reach one broker twice.
func (r *reader) refuseDuplicatePath(key LinkKey, topics []protocol.Destination) error {
	for _, l := range r.config.Links {
		if both := pattern.Common(l.Destinations, topics); both != nil && l.Address == key.Address && (l.Mode == Import) == (key.Mode == Import) {
			return fmt.Errorf("an earlier element already carries %s between here and %s; each message would arrive twice", both[0], key.Address)
		}
	}
	return nil
}

// addOutlet returns the name of the element's outlet, if it needs one.
func (r *reader) addOutlet(e *linkElement, topics []protocol.Destination) string {
	if e.mode != Store || len(topics) == 0 {
		return ""
	}
	var addresses []string
	for _, key := range e.peers {
		addresses = append(addresses, key.Address)
	}
	slices.Sort(addresses)
	name, outlets := strings.Join(addresses, "+"), &r.config.Outlets
	if i := slices.IndexFunc(*outlets, func(o Outlet) bool { return o.Name == name }); i >= 0 {
		(*outlets)[i].Topics = append((*outlets)[i].Topics, topics...)
	} else {
		*outlets = append(*outlets, Outlet{name, topics})
	}
	return name
}

// Link returns nil for a link that is not configured.
func (c *Config) Link(key LinkKey) *Link {
	if i := slices.IndexFunc(c.Links, func(l Link) bool { return l.LinkKey == key }); i >= 0 {
		return &c.Links[i]
	}
	return nil
}

func parseTargets(list string) (peers []LinkKey, err error) {
	for text := range strings.SplitSeq(list, ",") {
		text = strings.TrimSpace(text)
		if !strings.Contains(text, "://") {
			text = "womp://" + text
		}
		u, err := url.Parse(text)
		if err != nil || defaultPorts[u.Scheme] == "" || u.Hostname() == "" || strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "" {
			return nil, errors.New("each must be womp://HOST:PORT, or the same with womps, openwire, openwires, stomp or stomps")
		}
		if u.User != nil {
			return nil, errors.New("a login goes in the attributes login and passcode-file")
		}
		port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPorts[u.Scheme]), 10, 16)
		if err != nil || port == 0 {
			return nil, errors.New("a port must be 1 to 65535")
		}
		key := LinkKey{Scheme: u.Scheme, Address: net.JoinHostPort(strings.ToLower(u.Hostname()), strconv.FormatUint(port, 10))}
		if slices.ContainsFunc(peers, func(k LinkKey) bool { return k.Address == key.Address }) {
			return nil, fmt.Errorf("it names %s twice", key.Address)
		}
		peers = append(peers, key)
	}
	return peers, nil
}

func parseMaxInFlight(s string) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || n < 1 || n > 1000 {
		return 0, errors.New("it must be a whole number from 1 to 1000")
	}
	return n, nil
}

func parseHeartbeat(s string) (time.Duration, error) {
	d, err := parseDuration(s)
	if err == nil && (d < 100*time.Millisecond || d > time.Hour) {
		err = errors.New("it must be from 100ms to 1h")
	}
	return d, err
}
