package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestElementsThatNameOneBrokerShareALink(t *testing.T) {
	c := parse(t, `<forward to=" WOMP://B , womps://c/" destinations="q, topic://t" mode="Store"/>
		<forward to="b:9667" destinations="q, r" mode="store"/>
		<forward to="[::1]"/>
		<import from="stomp://d" destinations="in"/>
		<import from="OpenWire://e, openwires://f" destinations="in"/>`)
	var got []string
	for _, l := range c.Links {
		got = append(got, fmt.Sprint(l.Mode, " ", l.URL(), l.Destinations, l.Outlets))
	}
	want := `store womp://b:9667[queue://q topic://t queue://r] [b:9667+c:9669]
store womps://c:9669[queue://q topic://t] [b:9667+c:9669]
demand womp://[::1]:9667[queue://> topic://>] []
import stomp://d:61613[queue://in] []
import openwire://e:61616[queue://in] []
import openwires://f:61617[queue://in] []`
	if strings.Join(got, "\n") != want || fmt.Sprint(c.Outlets) != "[{b:9667+c:9669 [topic://t]}]" {
		t.Errorf("got\n%s\n%v", strings.Join(got, "\n"), c.Outlets)
	}
}

func TestAMistakenLinkIsRefusedWithItsCause(t *testing.T) {
	for elements, cause := range map[string]string{
		`<forward to="tcp://b"/>`:                                                "womp://HOST:PORT",
		`<forward to="b,"/>`:                                                     "womp://HOST:PORT",
		`<forward to="b:0"/>`:                                                    "1 to 65535",
		`<forward to="b, B:9667"/>`:                                              "twice",
		`<forward to="womp://u:secret@b"/>`:                                      "passcode-file",
		`<forward to="b" mode="push"/>`:                                          "demand or store",
		`<forward to="b" login="u"/>`:                                            "go together",
		`<forward to="b" ca="ca.pem"/>`:                                          "womps://",
		`<forward to="b" heartbeat="1"/>`:                                        "100ms",
		`<forward to="stomp://b" mode="demand"/>`:                                `mode="store"`,
		`<forward to="openwire://b" mode="demand"/>`:                             `mode="store"`,
		`<forward to="openwire://b" virtual-host="v"/>`:                          "is for STOMP",
		`<forward to="stomp://b, c"/>`:                                           `mode="store"`,
		`<forward to="b"/><forward to="b" mode="store"/>`:                        "arrive twice",
		`<forward to="b"/><forward to="b" destinations="q" heartbeat="1s"/>`:     "the same login",
		`<forward to="stomp://b" max-in-flight="0"/>`:                            "1 to 1000",
		`<forward to="b" max-in-flight="5"/>`:                                    "for bridges",
		`<import from="b" destinations="q"/>`:                                    "stomp://",
		`<import from="stomp://b"/>`:                                             "destinations",
		`<import from="stomp://b" destinations="topic://a.>, topic://*.Order"/>`: "arrive twice",
	} {
		_, err := Parse("config.xml", []byte("<config>"+elements+"</config>"))
		if err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q in it", elements, err, cause)
		}
	}
}

func TestRabbitMQsSpellingOfAnExistingQueueNamesThatQueue(t *testing.T) {
	got := parse(t, `<import from="stomp://b" destinations="/amq/queue/a, /amq/queue/b, /topic/c"/>`).Links[0].Destinations
	if fmt.Sprint(got) != "[queue://a queue://b topic://c]" {
		t.Errorf("got %v", got)
	}
}

func TestABridgeStoresWithoutBeingTold(t *testing.T) {
	if mode := parse(t, `<forward to="stomp://b" destinations="q"/>`).Links[0].Mode; mode != Store {
		t.Errorf("the mode is %s", mode)
	}
}
