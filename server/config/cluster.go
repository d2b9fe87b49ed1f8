package config

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Cluster is the settings of a replicated node. Without a Node there is no cluster.
type Cluster struct {
	Node            string
	Peers           []Peer
	Advertise       string // empty for the address of Listen
	KeyFile         string
	AllowPlain      bool
	ElectionTimeout time.Duration
}

// Peer is a node and its address for replication.
type Peer struct {
	Name, Address string
}

// Address returns where --peers says that a node is, or "".
func (c *Cluster) Address(name string) string {
	if i := slices.IndexFunc(c.Peers, func(p Peer) bool { return p.Name == name }); i >= 0 {
		return c.Peers[i].Address
	}
	return ""
}

// Check verifies that the settings are consistent, once the file and the flags have both been read.
func (c *Cluster) Check() error {
	switch {
	case c.Node == "" && c.Peers != nil:
		return errors.New("--peers needs --node, to say which of them this server is")
	case c.Node != "" && c.Peers == nil:
		return errors.New("--node needs --peers, such as a=HOST:PORT,b=HOST:PORT,c=HOST:PORT")
	case c.Node != "" && c.Address(c.Node) == "":
		return fmt.Errorf("--node is %q, which --peers does not list", c.Node)
	}
	return nil
}

var nodeName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// ParsePeer checks a node's name and its address for replication.
func ParsePeer(name, address string) (p Peer, err error) {
	p.Name, err = parseNodeName(name)
	if err != nil {
		return p, fmt.Errorf("%q is not a node's name: %w", name, err)
	}
	p.Address, err = parseReachableAddress(address)
	if err != nil {
		return p, fmt.Errorf("the address of %s is %q: %w", name, address, err)
	}
	return p, nil
}

func parseNodeName(s string) (string, error) {
	if !nodeName.MatchString(s) {
		return "", errors.New("it must be 1 to 63 letters, digits, dots, hyphens and underscores")
	}
	return s, nil
}

// parseReachableAddress reads an address that others are to connect to.
func parseReachableAddress(s string) (string, error) {
	address, err := parseAddress(s)
	if host, port, _ := net.SplitHostPort(address); err != nil || host == "" || strings.Trim(port, "0") == "" {
		return "", errors.New("it must be HOST:PORT, with a port from 1 to 65535")
	}
	return address, nil
}

func parsePeers(s string) (peers []Peer, err error) {
	for item := range strings.SplitSeq(s, ",") {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		name, address, found := strings.Cut(item, "=")
		if !found {
			return nil, fmt.Errorf("%q has no name; it must be NAME=HOST:PORT", item)
		}
		p, err := ParsePeer(strings.TrimSpace(name), strings.TrimSpace(address))
		if err != nil {
			return nil, err
		}
		for _, other := range peers {
			if other.Name == p.Name || other.Address == p.Address {
				return nil, fmt.Errorf("%s=%s and %s=%s must differ in both name and address", other.Name, other.Address, p.Name, p.Address)
			}
		}
		peers = append(peers, p)
	}
	if peers == nil {
		return nil, errors.New("it must be a list such as a=HOST:PORT,b=HOST:PORT,c=HOST:PORT")
	}
	return peers, nil
}

func parseElectionTimeout(s string) (time.Duration, error) {
	d, err := parseDuration(s)
	if err == nil && (d < 50*time.Millisecond || d > time.Minute) {
		err = errors.New("it must be from 50ms to 1m")
	}
	return d, err
}
