package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/wompmq/womp/protocol"
)

const anyKind protocol.Kind = 0 // a queue or a topic

const (
	patterns   = true
	plainNames = false
)

// destinations returns a parser for a list of destinations of the given kind. When the kind is Topic, a name
// without a scheme is a topic.
func (r *reader) destinations(kind protocol.Kind, wildcards bool) func(string) ([]protocol.Destination, error) {
	return func(s string) ([]protocol.Destination, error) {
		if kind == protocol.Topic && s != "" && !strings.Contains(s, "://") && !strings.HasPrefix(s, "/") {
			s = "topic://" + s
		}
		list, err := protocol.ParseDestinations(nil, s, &r.config.Limits.Limits)
		if err != nil {
			return nil, withoutCode(err)
		}
		for _, d := range list {
			switch {
			case d.Kind != protocol.Queue && d.Kind != protocol.Topic:
				return nil, fmt.Errorf("%s is neither a queue nor a topic", d)
			case kind == protocol.Queue && d.Kind != kind:
				return nil, fmt.Errorf("%s is not a queue", d)
			case kind == protocol.Topic && d.Kind != kind:
				return nil, fmt.Errorf("%s is not a topic", d)
			case !wildcards && d.IsPattern():
				return nil, fmt.Errorf("%s has a wildcard, which cannot be sent to", d)
			}
		}
		return list, nil
	}
}

func single(parse func(string) ([]protocol.Destination, error)) func(string) (protocol.Destination, error) {
	return func(s string) (protocol.Destination, error) {
		list, err := parse(s)
		if err != nil {
			return protocol.Destination{}, err
		}
		if len(list) != 1 {
			return protocol.Destination{}, errors.New("it must be one name, not a list")
		}
		return list[0], nil
	}
}

// parseGrants reads an attribute of <allow>, in which ">" alone covers everything.
func (r *reader) parseGrants(s string) ([]protocol.Destination, error) {
	var grants []protocol.Destination
	for member := range strings.SplitSeq(s, ",") {
		member = strings.TrimSpace(member)
		switch member {
		case "":
		case ">":
			grants = append(grants, protocol.Destination{Name: member})
		default:
			list, err := r.destinations(anyKind, patterns)(member)
			if err != nil {
				return nil, err
			}
			grants = append(grants, list...)
		}
	}
	return grants, nil
}

// withoutCode drops a protocol error's code, which means nothing in a file.
func withoutCode(err *protocol.Error) error {
	if err == nil {
		return nil
	}
	return errors.New(err.Text)
}
