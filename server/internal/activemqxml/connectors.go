package activemqxml

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/wompmq/womp/server/config"
)

const pemAdvice = "export the certificate and key as PEM, and give them with the flags tls-cert and tls-key"

// A listener is what a transport connector becomes.
type listener struct {
	protocol   string // the name of its setting: "openwire" or "stomp"
	secure     bool
	host, port string
	options    url.Values
	source     *element
}

// listeners is the outcome of converting the transport connectors.
type listeners struct {
	carried []listener
	// certificateRequired says that some connector was left out because it let in only clients with a certificate.
	certificateRequired bool
}

var errClientCertificate = errors.New("it needs client certificates, which WOMP does not check")

func (l listener) address() string { return net.JoinHostPort(l.host, l.port) }

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

func (c *converter) convertConnectors() (result listeners) {
	for _, e := range c.broker.find("transportConnectors", "transportConnector") {
		e.value("name")
		l, err := parseListener(e)
		if err == nil {
			err = c.checkListener(l, result.carried)
		}
		if err != nil {
			e.omit("%v", err)
			result.certificateRequired = result.certificateRequired || errors.Is(err, errClientCertificate)
			continue
		}
		result.carried = append(result.carried, l)
	}
	c.writeListeners(result.carried)
	c.convertConnectorLimits(result.carried)
	for _, l := range result.carried {
		if len(l.options) > 0 {
			l.source.omitAttribute("uri", "the address was carried over, but not the options %s", strings.Join(slices.Sorted(maps.Keys(l.options)), ", "))
		}
	}
	return result
}

func parseListener(e *element) (listener, error) {
	uri, err := url.Parse(e.value("uri"))
	if err != nil || uri.Scheme == "" {
		return listener{}, errors.New("its uri must be SCHEME://HOST:PORT")
	}
	l := listener{host: cmp.Or(uri.Hostname(), "0.0.0.0"), port: uri.Port(), source: e}
	l.options, err = url.ParseQuery(strings.ReplaceAll(uri.RawQuery, ";", "%3B"))
	if err != nil {
		return l, fmt.Errorf("the options of its uri cannot be read: %w", err)
	}
	for name, values := range l.options {
		if strings.HasSuffix(strings.ToLower(name), "needclientauth") && !slices.Equal(values, []string{"false"}) {
			return l, errClientCertificate
		}
	}
	switch uri.Scheme {
	case "tcp", "nio", "auto", "auto+nio", "ssl", "nio+ssl", "auto+ssl", "auto+nio+ssl":
		l.protocol = "openwire"
	case "stomp", "stomp+nio", "stomp+ssl", "stomp+nio+ssl":
		l.protocol = "stomp"
	default:
		return l, fmt.Errorf("WOMP does not serve %s://", uri.Scheme)
	}
	l.secure = strings.HasSuffix(uri.Scheme, "ssl")
	if strings.HasPrefix(uri.Scheme, "auto") && slices.ContainsFunc(l.options["auto.protocols"], lacksOpenWire) {
		return l, errors.New("an auto connector becomes an OpenWire listener, and its auto.protocols leaves OpenWire out")
	}
	return l, nil
}

func lacksOpenWire(protocols string) bool { return !strings.Contains(protocols, "default") }

// checkListener returns the reason why the server could not start with a further listener.
func (c *converter) checkListener(l listener, earlier []listener) error {
	defaults := config.Default()
	if err := defaults.SetFlag(l.protocol, l.address()); err != nil {
		return fmt.Errorf("its address is %q; %w", l.address(), err)
	}
	if strings.HasSuffix(defaults.Listen, ":"+l.port) || strings.HasSuffix(defaults.HTTP, ":"+l.port) {
		return fmt.Errorf("port %s is the default of <listen> or <http>", l.port)
	}
	if l.secure && c.options.CertFile == "" {
		return errors.New("it needs a certificate; " + pemAdvice)
	}
	for _, other := range earlier {
		if other.protocol == l.protocol && other.secure == l.secure {
			return fmt.Errorf("WOMP has one such listener, which is the connector on line %d", other.source.at.line)
		}
		if other.port == l.port && l.port != "0" {
			return fmt.Errorf("the connector on line %d has the same port", other.source.at.line)
		}
	}
	return nil
}

func (c *converter) writeListeners(all []listener) {
	plain := map[string]string{"stomp": "off"}
	var secure []string
	for _, l := range all {
		if l.secure {
			secure = append(secure, l.protocol, l.address())
		} else {
			plain[l.protocol] = l.address()
		}
		if strings.HasPrefix(strings.ToLower(l.source.value("uri")), "auto") {
			c.noteDifference(l.source, "this port serves only OpenWire")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(plain)) {
		c.output.settings = append(c.output.settings, node{name: name, text: plain[name]})
	}
	if secure != nil {
		files := []string{"cert", c.options.CertFile, "key", c.options.KeyFile}
		c.output.settings = append(c.output.settings, newNode("tls", append(files, secure...)...))
		for _, context := range c.broker.find("sslContext", "sslContext") {
			context.omit("the PEM files in <tls> take the place of the key store")
		}
	} else if c.options.CertFile != "" {
		c.noteDifference(c.broker, "no connector with TLS was carried over, so the certificate is not used")
	}
}

// convertConnectorLimits turns the connectors' limits into the server's, and removes the options that it has used.
// A limit is carried over only if every connector has it.
func (c *converter) convertConnectorLimits(all []listener) {
	var attributes []string
	carry := func(option, attribute string, combine func(a, b int64) int64) {
		var limit int64
		for _, l := range all {
			n, err := strconv.ParseInt(l.options.Get(option), 10, 32)
			if err != nil {
				return
			}
			limit = combine(limit, n)
		}
		value := strconv.FormatInt(limit, 10)
		if new(section).add(newNode("limits", attribute, value)) != nil {
			return
		}
		attributes = append(attributes, attribute, value)
		for _, l := range all {
			if l.options.Get(option) != value {
				c.noteDifference(l.source, "its %s became %s=%q, which holds for all listeners together", option, attribute, value)
			}
			l.options.Del(option)
		}
	}
	carry("maximumConnections", "max-connections", func(a, b int64) int64 { return a + b })
	carry("wireFormat.maxFrameSize", "max-frame", func(a, b int64) int64 { return max(a, b) })
	if attributes != nil {
		c.output.settings = append(c.output.settings, newNode("limits", attributes...))
	}
}
