package activemqxml

import (
	"errors"
	"slices"

	"github.com/wompmq/womp/server/auth"
)

const groupPrincipal = "org.apache.activemq.jaas.GroupPrincipal"

// rightAttributes names the attribute of <authorizationEntry> for each right.
var rightAttributes = [...]string{auth.Send: "write", auth.Receive: "read", auth.Admin: "admin"}

// An authorizationEntry gives groups rights on some destinations. Entries only add up, so leaving one out is safe.
type authorizationEntry struct {
	destinations destinations
	groups       [len(rightAttributes)][]string
	everyone     bool // every user has every right, whatever the groups
}

func (entry authorizationEntry) allows(a account, right auth.Right) bool {
	return entry.everyone || slices.ContainsFunc(entry.groups[right], func(group string) bool {
		return group == "*" && a.inEveryGroup || slices.Contains(a.groups, group)
	})
}

func (c *converter) readAuthorization(plugins securityPlugins) (entries []authorizationEntry) {
	plugin := plugins.authorization
	switch {
	case plugins.unknown && plugin != nil:
		plugin.omit("its permissions were withheld, because something that WOMP cannot read may narrow them")
		return nil
	case plugins.unknown:
		return nil
	case plugin == nil:
		return []authorizationEntry{{destinations: everything(), everyone: true}}
	}
	for _, authorizationMap := range plugin.find("map", "authorizationMap") {
		entries = append(entries, readAuthorizationMap(authorizationMap)...)
		for _, e := range authorizationMap.find("tempDestinationAuthorizationEntry") {
			e.omit("MORE ACCESS: on WOMP every user may create temporary destinations, and send to those whose names the user learns")
		}
	}
	return entries
}

func readAuthorizationMap(authorizationMap *element) (entries []authorizationEntry) {
	add := func(e *element, list destinations, err error) {
		if e.valueOr("groupClass", authorizationMap.valueOr("groupClass", groupPrincipal)) != groupPrincipal {
			err = errors.New("its groupClass is not ActiveMQ's GroupPrincipal")
		}
		if err != nil {
			e.omit("%v", err)
			return
		}
		entry := authorizationEntry{destinations: list}
		for right, name := range rightAttributes {
			entry.groups[right] = splitList(e.value(name))
		}
		entries = append(entries, entry)
	}
	for _, e := range authorizationMap.find("authorizationEntries", "authorizationEntry") {
		list, err := entryDestinations(e)
		add(e, list, err)
	}
	for _, e := range authorizationMap.find("defaultEntry", "authorizationEntry") {
		add(e, everything(), nil)
	}
	return entries
}
