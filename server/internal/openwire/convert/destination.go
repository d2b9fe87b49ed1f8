package convert

import (
	"strings"

	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/internal/openwire"
)

// Both protocols spell the kind of a composite's member with these prefixes.
var kinds = [...]struct {
	prefix   string
	womp     protocol.Kind
	openWire openwire.DestinationKind
}{
	{"queue://", protocol.Queue, openwire.Queue},
	{"topic://", protocol.Topic, openwire.Topic},
	{"temp-queue://", protocol.TempQueue, openwire.TemporaryQueue},
	{"temp-topic://", protocol.TempTopic, openwire.TemporaryTopic},
}

// DestinationToWOMP returns WOMP's name for a destination, or "" for nil.
// A member of a composite that does not name its kind is of the composite's kind.
func DestinationToWOMP(d *openwire.Destination) string {
	if d == nil {
		return ""
	}
	prefix := kinds[d.Kind-openwire.Queue].prefix
	if !strings.Contains(d.Name, ",") {
		return prefix + d.Name
	}
	var members []string
	for member := range strings.SplitSeq(d.Name, ",") {
		member = strings.TrimSpace(member)
		switch {
		case member == "":
		case namesKind(member):
			members = append(members, member)
		default:
			members = append(members, prefix+member)
		}
	}
	return strings.Join(members, ",")
}

func namesKind(member string) bool {
	for _, kind := range kinds {
		if strings.HasPrefix(member, kind.prefix) {
			return true
		}
	}
	return false
}

// DestinationFromWOMP reads any of WOMP's spellings of a destination. It returns nil for one that is empty or malformed.
func DestinationFromWOMP(name string, limits *protocol.Limits) *openwire.Destination {
	if name == "" {
		return nil
	}
	var room [1]protocol.Destination
	members, err := protocol.ParseDestinations(room[:0], name, limits)
	if err != nil {
		return nil
	}
	first := members[0]
	d := &openwire.Destination{Kind: openwire.Queue, Name: first.Name}
	for _, kind := range kinds {
		if kind.womp == first.Kind {
			d.Kind = kind.openWire
		}
	}
	for _, member := range members[1:] {
		if member.Kind == first.Kind {
			d.Name += "," + member.Name
		} else {
			d.Name += "," + member.String()
		}
	}
	return d
}
