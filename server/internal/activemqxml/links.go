package activemqxml

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// compositeURI matches a URI such as static:(tcp://a:61616,tcp://b:61616)?option=value.
var compositeURI = regexp.MustCompile(`(?is)^(static|masterslave|failover):(?://)?\s*(?:\((.*)\)(\?[^()]*)?|(.*))$`)

// remoteBrokers is what the URI of a network connector or a connection factory names.
type remoteBrokers struct {
	addresses    []*url.URL
	alternatives bool // only one of the brokers is used at a time
	hasOptions   bool
}

func parseRemoteBrokers(uri string) (brokers remoteBrokers, err error) {
	for parts := compositeURI.FindStringSubmatch(uri); parts != nil; parts = compositeURI.FindStringSubmatch(uri) {
		brokers.alternatives = brokers.alternatives || !strings.EqualFold(parts[1], "static")
		brokers.hasOptions = brokers.hasOptions || parts[3] != ""
		uri = strings.TrimSpace(parts[2] + parts[4])
	}
	for member := range strings.SplitSeq(uri, ",") {
		address, err := url.Parse(strings.TrimSpace(member))
		switch {
		case err == nil && address.Scheme == "multicast":
			return brokers, errors.New(noDiscovery)
		case err != nil || address.Port() == "" || !slices.Contains([]string{"tcp", "nio", "ssl", "nio+ssl"}, address.Scheme):
			return brokers, errors.New("each broker in its URI must be tcp://HOST:PORT or ssl://HOST:PORT")
		}
		brokers.addresses = append(brokers.addresses, address)
		brokers.hasOptions = brokers.hasOptions || address.RawQuery != ""
	}
	return brokers, nil
}

// readRemoteBrokers parses the URI in an attribute, and lists its options.
func readRemoteBrokers(e *element, name string) (remoteBrokers, error) {
	brokers, err := parseRemoteBrokers(e.value(name))
	if err == nil && brokers.hasOptions {
		e.omitAttribute(name, "the addresses were carried over, but not the options")
	}
	return brokers, err
}

// linkScheme returns a scheme of WOMP's links, with an "s" if the address uses TLS.
func linkScheme(plain string, address *url.URL) string {
	if strings.HasSuffix(address.Scheme, "ssl") {
		return plain + "s://"
	}
	return plain + "://"
}

// loginAttributes returns the attributes by which a link logs in. The password stays out of config.xml.
func (c *converter) loginAttributes(e *element, userName, passwordName string) ([]string, error) {
	if !e.has(userName) {
		return nil, nil
	}
	login := e.value(userName)
	if login == "" {
		return nil, fmt.Errorf("its %s is unknown", userName)
	}
	file := url.PathEscape(login) + ".passcode"
	e.omitAttribute(passwordName, "write the password into the file %q beside config.xml", file)
	if !e.has(passwordName) {
		c.noteDifference(e, "the link needs a password in the file %q beside config.xml", file)
	}
	return []string{"login", login, "passcode-file", file}, nil
}
