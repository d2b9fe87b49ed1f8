package jolokia

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/web"
)

// An mbean is a queue or a topic as ActiveMQ shows it over JMX.
type mbean struct {
	destinationType string // "Queue" or "Topic"
	name            string
	stats           *protocol.DestinationStats
}

var schemes = map[string]string{"Queue": "queue://", "Topic": "topic://"}

var attributes = map[string]func(mbean) any{
	"Name": func(m mbean) any { return m.name },
	// ActiveMQ counts a message until it is acknowledged, but keeps a delayed one outside the queue.
	"QueueSize":     func(m mbean) any { return m.stats.Ready + m.stats.InFlight },
	"InFlightCount": func(m mbean) any { return m.stats.InFlight },
	"ConsumerCount": func(m mbean) any { return m.stats.Consumers },
	"EnqueueCount":  func(m mbean) any { return m.stats.Received },
	"DequeueCount":  func(m mbean) any { return m.stats.Settled },
	"ExpiredCount":  func(m mbean) any { return m.stats.Expired },
}

var allAttributes = slices.Sorted(maps.Keys(attributes))

func attributeNotFound(name string) error {
	return &exception{http.StatusNotFound, "javax.management.AttributeNotFoundException",
		fmt.Sprintf("WOMP has no attribute %.80q; it has %s", name, strings.Join(allAttributes, ", "))}
}

func (m mbean) isInUse() bool { return *m.stats != protocol.DestinationStats{Name: m.stats.Name} }

type key struct{ name, value string }

// keys returns the keys of the MBean's name, in ActiveMQ's order.
func (m mbean) keys(brokerName string) [4]key {
	return [...]key{{"type", "Broker"}, {"brokerName", brokerName}, {"destinationType", m.destinationType}, {"destinationName", nameEncoder.Replace(m.name)}}
}

func (m mbean) objectName(brokerName string, o options) string {
	var pairs []string
	for _, key := range m.keys(brokerName) {
		pairs = append(pairs, key.name+"="+key.value)
	}
	if o.canonicalNaming {
		slices.Sort(pairs)
	}
	return activeMQDomain + ":" + strings.Join(pairs, ",")
}

// values returns the attributes of those names, or with no names all attributes.
func (m mbean) values(names []string, o options) (map[string]any, error) {
	if len(names) == 0 {
		names = allAttributes
	}
	values := map[string]any{}
	for _, name := range names {
		switch read := attributes[name]; {
		case read != nil:
			values[name] = read(m)
		case o.ignoreErrors:
			values[name] = "ERROR: " + attributeNotFound(name).Error()
		default:
			return nil, attributeNotFound(name)
		}
	}
	return values, nil
}

// An mbeanServer runs one request on the destinations that a session may see.
type mbeanServer struct {
	session *web.Session
	reply   *protocol.Reply // to the last STATS; it counts against the budget until release
}

func (s *mbeanServer) release() {
	if s.reply != nil {
		s.session.Drop(s.reply)
		s.reply = nil
	}
}

// run returns the value of a request's response.
func (s *mbeanServer) run(r *request) (any, error) {
	searching := strings.EqualFold(r.Type, "search")
	switch {
	case !searching && !strings.EqualFold(r.Type, "read"):
		return nil, unsupported("the type is %.40q; WOMP answers only read and search", r.Type)
	case r.Target != nil:
		return nil, unsupported(`WOMP is no proxy; leave "target" out`)
	case r.Path != "":
		return nil, unsupported(`WOMP takes no inner path, but got %.80q; a slash in a name is written "!/"`, r.Path)
	}
	o, err := r.options()
	if err != nil {
		return nil, err
	}
	name, err := parseObjectName(r.MBean)
	if err != nil {
		return nil, err
	}
	found, err := s.find(name)
	switch {
	case err != nil:
		return nil, err
	case searching:
		names := []string{}
		for _, m := range found {
			names = append(names, m.objectName(name.brokerName(), o))
		}
		return names, nil
	case len(found) == 0:
		return nil, instanceNotFound("%.600s names no queue or topic. WOMP's only MBeans are "+
			"%s:type=Broker,brokerName=ANY,destinationType=Queue,destinationName=NAME, and the same with Topic", r.MBean, activeMQDomain)
	}
	return read(r, name, found, o)
}

// read returns one value for one attribute, an object for several, and an object of objects for a pattern.
func read(r *request, name objectName, found []mbean, o options) (any, error) {
	wanted, err := r.attributeNames()
	if err != nil {
		return nil, err
	}
	if !name.isPattern() {
		single, isSingle := r.Attribute.(string)
		if !isSingle {
			return found[0].values(wanted, o)
		}
		values, err := found[0].values(wanted, options{})
		return values[single], err
	}

	// For a pattern Jolokia leaves out the attributes that an MBean lacks.
	known := slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return attributes[name] == nil })
	if len(known) == 0 && len(wanted) > 0 {
		return nil, attributeNotFound(wanted[0])
	}
	byName := map[string]any{}
	for _, m := range found {
		byName[m.objectName(name.brokerName(), o)], err = m.values(known, o)
		if err != nil {
			return nil, err
		}
	}
	return byName, nil
}

// find returns the MBeans that have a name, or that match a pattern.
func (s *mbeanServer) find(name objectName) ([]mbean, error) {
	scheme, encoded := schemes[name.keys["destinationType"]], name.keys["destinationName"]
	if name.isPattern() {
		return s.list("", name)
	}
	if scheme == "" || encoded == "" {
		return nil, nil
	}
	// STATS gives zeros for a destination that does not exist yet, which is the size that an autoscaler needs.
	exact, err := s.list(scheme+nameDecoder.Replace(encoded), name)
	if !strings.Contains(encoded, "_") || slices.ContainsFunc(exact, mbean.isInUse) {
		return exact, err
	}
	// An underscore may stand for another character, so only the whole list can tell.
	listed, listErr := s.list("", name)
	if len(listed) > 0 || listErr != nil {
		return listed, listErr
	}
	return exact, err
}

// list runs a STATS on one destination, or with "" on all, and returns the MBeans in it that match.
func (s *mbeanServer) list(destination string, name objectName) ([]mbean, error) {
	s.release()
	var err error
	s.reply, err = s.session.Do(web.Request(protocol.Stats, destination))
	switch {
	case errors.Is(err, protocol.BadDestination):
		return nil, nil
	case err != nil || s.reply.Stats == nil:
		return nil, err
	}
	var found []mbean
	for i, stats := range s.reply.Stats.Destinations {
		for destinationType, scheme := range schemes {
			plain, ok := strings.CutPrefix(stats.Name, scheme)
			m := mbean{destinationType, plain, &s.reply.Stats.Destinations[i]}
			if ok && name.matches(m) {
				found = append(found, m)
			}
		}
	}
	return found, nil
}
