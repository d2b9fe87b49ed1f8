package activemqxml_test

import (
	"strings"
	"testing"

	"github.com/wompmq/womp/server/internal/activemqxml"
)

const everyRight = `<authorizationEntry queue=">" read="*" write="*" admin="*"/>`

func TestNobodyGetsInWhereTheUsersAreUnknown(t *testing.T) {
	t.Parallel()
	jaas := func(realm string) files {
		return files{
			"activemq.xml":      broker(nest("plugins", `<jaasAuthenticationPlugin configuration="mq"/>`)),
			"login.config":      realm,
			"users.properties":  "admin=admin",
			"groups.properties": "",
		}
	}
	plugins := func(elements string) files {
		return files{"activemq.xml": broker(connectors("stomp://0.0.0.0:1") + nest("plugins", elements))}
	}
	password := func(text string) files { return plugins(strings.Replace(users("ann"), "secret", text, 1)) }
	for name, f := range map[string]files{
		"an unknown plugin":         plugins(`<shiroPlugin/>`),
		"plugins by reference":      {"activemq.xml": `<broker plugins="#plugins"/>`},
		"authorization alone":       plugins(authorization(everyRight)),
		"client certificates alone": {"activemq.xml": broker(connectors("ssl://0.0.0.0:1?needClientAuth=true"))},
		"an unknown password":       password("${password}"),
		"a default password":        password("${password:admin}"),
		"an encrypted password":     password("ENC(abc)"),
		"no users.properties":       plugins(`<jaasAuthenticationPlugin/>`),
		"another realm":             jaas(`other { org.apache.activemq.jaas.PropertiesLoginModule required; };`),
		"LDAP":                      jaas(`mq { /* org.apache.activemq.jaas.PropertiesLoginModule required; */ org.apache.activemq.jaas.LDAPLoginModule required; };`),
		"a second required module":  jaas(`mq { org.apache.activemq.jaas.PropertiesLoginModule required; a.OneTimeCode required; };`),
	} {
		t.Run(name, func(t *testing.T) {
			c := f.convert(t, activemqxml.Options{})
			expectIn(t, c.body, "</queues>\n"+`<user name="nobody"/>`+"\n</config>")
			expectNotIn(t, c.body, "allow-anonymous")
			expectIn(t, c.differences, "nobody can log in")
		})
	}
}

func TestNothingIsAllowedWhereThePermissionsAreUnknown(t *testing.T) {
	t.Parallel()
	entry := func(attributes string) string {
		return nest("plugins", users("ann")+authorization(`<authorizationEntry read="ann" `+attributes+`/>`))
	}
	for name, elements := range map[string]string{
		"an unknown plugin":      nest("plugins", users("ann")+authorization(everyRight)+`<bean class="a.Filter"/>`),
		"two authorizations":     nest("plugins", users("ann")+authorization(everyRight)+authorization("")),
		"a policy for messages":  nest("plugins", users("ann")) + nest("messageAuthorizationPolicy", `<bean class="a.Policy"/>`),
		"a map by reference":     nest("plugins", users("ann")+`<authorizationPlugin map="#map"/>`),
		"a user with no group":   nest("plugins", strings.Replace(users("ann"), `groups="ann"`, "", 1)+authorization(everyRight)),
		"another group class":    entry(`queue="a" groupClass="a.Role"`),
		"an unknown name":        entry(`queue="${tenant}.>"`),
		"a queue and a topic":    entry(`queue="a" topic="b"`),
		"temporary queues":       entry(`queue=">" tempQueue="true"`),
		"perhaps temporary ones": entry(`queue=">" tempQueue="${temporary}"`),
	} {
		t.Run(name, func(t *testing.T) {
			expectIn(t, convertBroker(t, elements).body, `<user name="ann"/>`)
		})
	}
}

func TestTheRealmNamesTheFilesOfUsersAndGroups(t *testing.T) {
	t.Parallel()
	c := files{
		"activemq.xml": broker(nest("plugins", `<jaasAuthenticationPlugin configuration="mq"/>`+authorization(`<authorizationEntry queue="a" write="staff"/>`))),
		"login.config": `// mq { a.Old required; };
			other { a.Other required url="ldap://host;x}"; };
			mq {
				org.apache.activemq.jaas.PropertiesLoginModule sufficient
					org.apache.activemq.jaas.properties.user = "people.txt" org.apache.activemq.jaas.properties.group="teams.txt";
				org.apache.activemq.jaas.GuestLoginModule sufficient;
			};`,
		"users.properties": "admin=admin",
		"people.txt":       "ann=secret\r\nbob=secret\r\neve=ENC(abc)\r\n",
		"teams.txt":        "staff=ann, bob",
	}.convert(t, activemqxml.Options{})
	expectIn(t, c.body, "</queues>\n"+`<user name="ann">`+"\n"+`<allow send="queue://a"/>`+"\n</user>\n"+`<user name="bob"/>`+"\n</config>")
	expectIn(t, c.omitted, "not the users of its other modules", `people.txt: <user name="eve">: its password is encrypted`)
	expectIn(t, c.differences, `<user name="bob">: it is not in the group "staff"`)
	expectNotIn(t, c.Config, "secret")
}

func TestTheReportSaysWhereWOMPAllowsMore(t *testing.T) {
	t.Parallel()
	entries := `<authorizationEntry queue="a.>" write="ann"/><authorizationEntry queue="b.>" write="ann" admin="ann"/><authorizationEntry queue="c" write="ann"/>`
	temporary := nest("tempDestinationAuthorizationEntry", `<tempDestinationAuthorizationEntry admin="x"/>`)
	c := convertBroker(t, nest("destinations", `<queue physicalName="c"/>`)+
		nest("plugins", users("ann")+nest("authorizationPlugin/map/authorizationMap", nest("authorizationEntries", entries)+temporary)))
	expectIn(t, c.omitted, "<tempDestinationAuthorizationEntry>: MORE ACCESS")
	expectIn(t, c.differences, "MORE ACCESS: WOMP lets it create queue://a.>, which took admin")
}

func TestTheReportNamesThePermissionThatAReaderOfTheSharedDeadLettersNeeds(t *testing.T) {
	t.Parallel()
	c := convertBroker(t, nest("plugins", users("ann")+authorization(`<authorizationEntry queue="ActiveMQ.DLQ" read="ann"/>`)))
	expectIn(t, c.body, `<allow receive="queue://ActiveMQ.DLQ"/>`)
	expectIn(t, c.differences, "it could read dead letters in queue://ActiveMQ.DLQ; give it receive on queue://DLQ.>")
}

func TestAPermissionOnDeadLettersIsKeptOnlyIfItReachedThemBefore(t *testing.T) {
	t.Parallel()
	individual := func(pattern string) string {
		return nest(`policyEntry `+pattern+`/deadLetterStrategy`, `<individualDeadLetterStrategy queuePrefix="DLQ." topicPrefix="DLQ."/>`)
	}
	for _, c := range []struct{ name, policies, read, write, want string }{
		{"they were shared", "", "DLQ.a", "", ""},
		{"they were shared, and the user read them", "", "DLQ.a,ActiveMQ.DLQ", "", "queue://DLQ.a, queue://ActiveMQ.DLQ"},
		{"a wildcard reached the name only", "", "*.a", "", "queue://*.a"},
		{"they had the same name", individual(`queue=">"`), "DLQ.a", "", "queue://DLQ.a"},
		{"some were shared", individual(`queue=">"`) + `<policyEntry queue="a.private"/>`, "DLQ.a.>,DLQ.b", "", "queue://DLQ.b"},
		{"a topic's were shared", individual(`queue=">"`), "DLQ.a", "a", ""},
		{"a topic's had the same name", individual(`queue=">"`) + individual(`topic=">"`), "DLQ.a", "a", "queue://DLQ.a"},
		{"an entry is unknown", individual(`queue=">"`) + individual(`queue="${x}"`), "DLQ.a", "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			entries := `<authorizationEntry read="ann" queue="` + c.read + `"/><authorizationEntry write="ann" topic="` + c.write + `"/>`
			_, got, _ := strings.Cut(convertBroker(t, policies(c.policies)+nest("plugins", users("ann")+authorization(entries))).body, `receive="`)
			if got, _, _ := strings.Cut(got, `"`); got != c.want {
				t.Errorf("the user may receive from %q, want %q", got, c.want)
			}
		})
	}
}
