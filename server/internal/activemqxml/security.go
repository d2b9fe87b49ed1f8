package activemqxml

import (
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/wompmq/womp/protocol/xmlscan"
	"github.com/wompmq/womp/server/auth"
)

// lockedUser is the only user of a server whose real users could not be carried over. Nobody knows its password.
const lockedUser = "nobody"

// neutralPlugins are ActiveMQ's plugins that are known to refuse no client.
var neutralPlugins = []string{
	"redeliveryPlugin", "loggingBrokerPlugin", "statisticsBrokerPlugin", "timeStampingBrokerPlugin", "traceBrokerPathPlugin",
	"discardingDLQBrokerPlugin", "forcePersistencyModeBrokerPlugin", "runtimeConfigurationPlugin", "camelRoutesBrokerPlugin",
	"destinationDotFilePlugin", "connectionDotFilePlugin", "multicastTraceBrokerPlugin", "udpTraceBrokerPlugin",
	"virtualSelectorCacheBrokerPlugin",
}

// An account is a user of ActiveMQ.
type account struct {
	name, hash string
	groups     []string
	// inEveryGroup says that the group "*" includes the user. It does not include a user who has no principal at all.
	inEveryGroup bool
	source       *element
}

// securityPlugins is what decides about access to the broker.
type securityPlugins struct {
	authentication, authorization *element
	// unknown says that something else may have limited access, so that no permission is safe to grant.
	unknown bool
}

func (c *converter) convertSecurity(l listeners, t topology) {
	plugins := c.readSecurityPlugins()
	open := plugins == securityPlugins{} && (len(l.carried) > 0 || !l.certificateRequired)
	if open {
		if slices.ContainsFunc(l.carried, func(l listener) bool { return !isLoopback(l.host) }) {
			c.output.settings = append(c.output.settings, node{name: "allow-anonymous", text: "on"})
			c.noteDifference(c.broker, "the broker had no users, so anyone who can reach the server may do everything")
		}
		return
	}
	accounts := c.readAccounts(plugins.authentication)
	if len(accounts) == 0 {
		hash, _ := auth.Hash(rand.Text()) // Hash refuses no such text
		c.output.users = section{newNode("user", "name", lockedUser, "hash", hash)}
		c.noteDifference(c.broker, "access was restricted and no user could be carried over, so nobody can log in; replace the user %q with real ones", lockedUser)
		if plugins.authorization != nil {
			plugins.authorization.omit("there is no user to give its permissions to")
		}
		return
	}
	p := permissions{converter: c, topology: t, accounts: accounts, entries: c.readAuthorization(plugins)}
	for _, a := range accounts {
		c.output.users = append(c.output.users, node{name: "user", attributes: []string{"name", a.name, "hash", a.hash}, children: p.allowNodes(a)})
	}
}

func (c *converter) readSecurityPlugins() (plugins securityPlugins) {
	const withheld = "it may limit access, so no user was given a permission; if it does not, convert a copy of the file without it"
	for _, e := range c.broker.within("plugins") {
		switch {
		case e.is(neutralPlugins...):
		case e.is("simpleAuthenticationPlugin", "jaasAuthenticationPlugin") && plugins.authentication == nil:
			plugins.authentication, e.read = e, true
		case e.is("authorizationPlugin") && plugins.authorization == nil:
			plugins.authorization, e.read = e, true
		default:
			e.omit(withheld)
			plugins.unknown = true
		}
	}
	for _, owner := range append(c.broker.find("transportConnectors", "transportConnector"), c.broker) {
		for _, name := range []string{"plugins", "messageAuthorizationPolicy"} {
			owner.omitAttribute(name, withheld)
			plugins.unknown = plugins.unknown || owner.has(name)
		}
		for _, e := range owner.find("messageAuthorizationPolicy") {
			e.omit(withheld)
			plugins.unknown = true
		}
	}
	return plugins
}

func (c *converter) readAccounts(plugin *element) []account {
	switch {
	case plugin == nil:
		return nil
	case plugin.is("jaasAuthenticationPlugin"):
		accounts, err := c.readJAASAccounts(plugin)
		if err != nil {
			plugin.omit("%v", err)
		}
		return accounts
	}
	return readSimpleAccounts(plugin)
}

func readSimpleAccounts(plugin *element) (accounts []account) {
	if plugin.flag("anonymousAccessAllowed", false) {
		plugin.omitAttribute("anonymousAccessAllowed", "a server with users lets nobody in without a login")
	}
	// Of two users with one name, ActiveMQ keeps the later.
	defined := map[string]bool{}
	for _, e := range slices.Backward(plugin.find("users", "authenticationUser")) {
		name := e.exactValue("username")
		if defined[name] && name != "" {
			e.omit("a later user has the same name")
			continue
		}
		defined[name] = true
		a, err := newAccount(name, e.exactValue("password"), e)
		if err != nil {
			e.omit("%v", err)
			continue
		}
		a.groups = splitList(e.value("groups"))
		a.inEveryGroup = len(a.groups) > 0
		accounts = append(accounts, a)
	}
	slices.Reverse(accounts)
	return accounts
}

func newAccount(name, password string, source *element) (account, error) {
	switch {
	case name == "" || password == "":
		return account{}, errors.New("its name or password is empty or unknown")
	case name != strings.TrimSpace(name) || !xmlscan.IsText(name):
		return account{}, errors.New("its name has white space at an end, or a character that XML cannot carry")
	case isEncrypted(password):
		return account{}, errors.New("its password is encrypted")
	}
	hash, err := auth.Hash(password)
	if err != nil {
		return account{}, fmt.Errorf("WOMP cannot take its password: %w", err)
	}
	return account{name: name, hash: hash, source: source}, nil
}

// splitList returns the members of a list with commas.
func splitList(list string) (members []string) {
	for member := range strings.SplitSeq(list, ",") {
		if member := strings.TrimSpace(member); member != "" {
			members = append(members, member)
		}
	}
	return members
}
