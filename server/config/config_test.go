package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/wompmq/womp/protocol"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

const (
	example = "../../testdata/configs/provider.xml"
	hash    = "$argon2id$v=19$m=8,t=1,p=1$c2FsdHNhbHQ$AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
)

func queue(name string) protocol.Destination {
	return protocol.Destination{Kind: protocol.Queue, Name: name}
}
func topic(name string) protocol.Destination {
	return protocol.Destination{Kind: protocol.Topic, Name: name}
}

func parse(t *testing.T, elements string) *Config {
	t.Helper()
	c, err := Parse("config.xml", []byte("<config>"+elements+"</config>"))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryElementIsRead(t *testing.T) {
	got, err := Parse("etc/config.xml", []byte(`<config>
		<port>1</port><http>OFF</http><stomp>[::1]:2</stomp><openwire>h:4</openwire><data>d</data><rules>/r</rules>
		<memory>1.5 KiB</memory><max-store>2GB</max-store><allow-anonymous/><logging> on </logging>
		<node>a</node><peers> a = h:1,
			b=2, </peers><advertise>h:3</advertise><cluster-key>k</cluster-key><allow-plain-cluster/><election-timeout>1s</election-timeout>
		<delivery-mode>nonpersistent</delivery-mode>
		<queues auto-create="false"><queue name="a.>" max-messages="100,000" expired="dead-letter" duplicate-ids="Per-User"/></queues>
		<composite name="c" to="a.b, topic://t"/>
		<virtual-topic topic="BG.*" queues="*.BG"/>
		<route from="in.*" when="n &lt; 1" rule="r" to="c" copy="true"/>
		<tls cert="c.pem" key="k.pem" stomp="0.0.0.0:3" openwire="h:5"/>
		<user name="u" hash="`+hash+`" max-connections="None" max-store="1KiB" max-destinations="0"><allow send="a, topic://t.>" admin=""/><allow send="b" receive=">"/></user>
		<limits max-frame="1MiB" rule-time="2s"/>
	</config>`))
	if err != nil {
		t.Fatal(err)
	}
	want := &Config{
		Listen: "127.0.0.1:1", HTTP: "off", STOMP: "[::1]:2", OpenWire: "h:4", Data: filepath.Join("etc", "d"), Rules: "/r",
		MemoryBytes: 1536, MaxStoreBytes: 2e9, AllowAnonymous: true, Logging: true, DeliveryMode: protocol.NonPersistent,
		Queues:        []Queue{{Pattern: queue("a.>"), MaxMessages: protocol.Some(100000), DeadLetterExpired: protocol.Some(true), PerUserDuplicates: protocol.Some(true)}},
		Composites:    []Composite{{queue("c"), []protocol.Destination{queue("a.b"), topic("t")}}},
		VirtualTopics: []VirtualTopic{{topic("BG.*"), []protocol.Destination{queue("*.BG")}}},
		Routes:        []Route{{queue("in.*"), "n < 1", "r", []protocol.Destination{queue("c")}, true}},
		TLS:           &TLS{CertFile: filepath.Join("etc", "c.pem"), KeyFile: filepath.Join("etc", "k.pem"), STOMP: "0.0.0.0:3", OpenWire: "h:5"},
		Users: []User{{
			Name: "u", Hash: hash, Receive: []protocol.Destination{{Name: ">"}},
			Send:   []protocol.Destination{queue("a"), topic("t.>"), queue("b")},
			Limits: UserLimits{MaxStoreBytes: protocol.Some[int64](1024), MaxDestinations: protocol.Some(0)},
		}},
		Limits:  Default().Limits,
		Cluster: Cluster{"a", []Peer{{"a", "h:1"}, {"b", "127.0.0.1:2"}}, "h:3", filepath.Join("etc", "k"), true, time.Second},
	}
	want.Limits.MaxFrameBytes, want.Limits.RuleTime = 1<<20, 2*time.Second
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestAnyOrdinarySpellingReadsAlike(t *testing.T) {
	clean := readFile(t, example)
	want, err := Load(example)
	if err != nil || !strings.Contains(want.Routes[1].When, "Fryslân") {
		t.Fatal(want, err)
	}
	encode := func(e encoding.Encoding, label string) string {
		s, err := e.NewEncoder().String(strings.Replace(clean, "UTF-8", label, 1))
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	for name, text := range map[string]string{
		"BOM":        "\uFEFF" + clean,
		"CRLF":       strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":         strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":     encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-16"),
		"Latin-1":    encode(charmap.ISO8859_1, "ISO-8859-1"),
		"blank line": "\n  " + clean,
		"upper case": regexp.MustCompile(`</?[a-z-]+| (name|to|max-frame)=`).ReplaceAllStringFunc(clean, strings.ToUpper),
		"CDATA":      strings.Replace(clean, "256MiB", "\n 256<!-- c --><![CDATA[MiB]]>\n", 1),
		"DOCTYPE":    strings.Replace(clean, "<config>", "<!DOCTYPE config>\n<config>", 1),
		"namespace":  strings.Replace(clean, "<config>", `<config xmlns="urn:w" xmlns:xsi="urn:x" xsi:schemaLocation="a b">`, 1),
		"prefix": strings.Replace(regexp.MustCompile(`(</?)([a-z])`).ReplaceAllString(clean, "${1}w:$2"),
			"<w:config>", `<w:config xmlns:w="urn:w">`, 1),
	} {
		if got, err := Parse(example, []byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestAMistakeIsReportedWithItsLineAndCause(t *testing.T) {
	for mistake, want := range map[string]string{
		"<port>many</port>":                            `77: <port> is "many"; it must be a number from 0 to 65535`,
		"<prot>1</prot>":                               `77: <config> has no element <prot> (did you mean "port"?)`,
		"<logging>on</loging>":                         "77: ",
		"<banana/>":                                    "it takes advertise, allow-anonymous",
		`<queue name="a"/>`:                            "(it belongs in <queues>)",
		"<limits><max-frame/></limits>":                "(it is an attribute)",
		"<data>a</data>\n<data>b</data>":               "78: <data> is already given on line 77",
		"<port>1</port><listen>:2</listen>":            "not both",
		"<data/>":                                      "must not be empty",
		"<http>http://a:1</http>":                      "HOST:PORT, with a port from 0 to 65535, or off",
		"<node>a#b</node>":                             "letters, digits",
		"<peers>h:1,h:2</peers>":                       "it must be NAME=HOST:PORT",
		"<peers>a=h:1,b=h:1</peers>":                   "must differ",
		"<peers>a=h:0</peers>":                         "a port from 1 to 65535",
		"<election-timeout>1</election-timeout>":       "from 50ms to 1m",
		"<memory>lots</memory>":                        "a size such as",
		"\nstray":                                      `78: <config> takes no text, but holds "stray"`,
		"</config><config>":                            "77: ",
		"<limits\nmax-name='1'\nmax-fram='1'/>":        `79: <limits> has no attribute "max-fram" (did you mean "max-frame"?)`,
		`<limits max-name="1" MAX-NAME="2"/>`:          "max-name twice",
		`<limits max-groups="0"/>`:                     "at least 1",
		`<limits max-frame="2GiB"/>`:                   "at most 1073741824",
		`<limits rule-time="soon"/>`:                   "a duration such as",
		`<route from="a"/>`:                            "needs the attribute to",
		`<route from="a, b" to="c"/>`:                  "one name",
		`<route from="a" to="b.*"/>`:                   "has a wildcard",
		`<route from="a" to="temp-queue://b"/>`:        "neither a queue nor a topic",
		`<route from="a" to="b" when="n =="/>`:         "at character 3 of the selector",
		`<route from="a.>" to="a.b"/>`:                 "cycle: queue://a.b -> queue://a.b",
		`<virtual-topic topic="/queue/a" queues="b"/>`: "is not a topic",
		`<tls cert="c" key="k"/>`:                      "needs an address",
		`<user name="u" hash="secret"/>`:               "hash of <user> is wrong; it must be what `womp passwd` prints",
		`<user name="u" hash="` + hash[:60] + `"/>`:    "hash of <user> is wrong",

		`<user name="u" hash="` + strings.Replace(hash, "m=8", "m=9999999", 1) + `"/>`: "cost may be at most",
		`<queues><queue name="a" retry-backoff="NaN"/></queues>`:                       "from 1 to 1000",
		`<queues><queue name="a" expired="keep"/></queues>`:                            "drop or dead-letter",
		`<queues><queue name="a"/><queue name="/queue/a"/></queues>`:                   "already defined on line 77",
		`<composite name="abc" to="b"/><limits max-name="2"/>`:                         "max-name",
		"<route from='a' to='b'/>\n<composite name='b' to='c, a'/>":                    "cycle: queue://b -> queue://a -> queue://b",
		"<port>x</port>\n<limits max-depth='x'/>":                                      "65535\nconfig.xml:78: max-depth of <limits>",
	} {
		for _, lineEnd := range []string{"\n", "\r\n"} {
			text := strings.ReplaceAll("\n<config>"+strings.Repeat("\n", 75)+mistake+"\n</config>", "\n", lineEnd)
			_, err := Parse("config.xml", []byte(text))
			if err == nil || !strings.HasPrefix(err.Error(), "config.xml:7") || !strings.Contains(err.Error(), want) {
				t.Errorf("%s\ngot  %v\nwant %s", mistake, err, want)
			}
		}
	}
	for _, text := range []string{"", "port = 1", "<settings/>"} {
		if _, err := Parse("config.xml", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), "config.xml:1: ") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestPathsThatMeetAgainAreNoCycle(t *testing.T) {
	c := parse(t, `<composite name="a" to="b, c"/><route from="b" to="d"/><route from="c" to="d, topic://a"/>`)
	if len(c.Routes) != 2 {
		t.Errorf("got %v", c.Routes)
	}
}

func TestTheMostSpecificEntryWinsForEachAttribute(t *testing.T) {
	c := parse(t, `<queues auto-create="false">
		<queue name="NL.Order" max-failures="1"/>
		<queue name="NL.Order.>" max-failures="2" max-messages="none"/>
		<queue name="NL.*" max-failures="3" retry-backoff="3"/>
		<queue name="NL.>" max-failures="4" retry-backoff="4" max-messages="9" group-on-dead="hold"/>
	</queues>`)
	for name, want := range map[string]Policy{
		"NL.Order":     {1, time.Second, 3, 0, false, true, false},
		"NL.Order.x":   {2, time.Second, 4, 0, false, true, false},
		"NL.Bill":      {3, time.Second, 3, 9, false, true, false},
		"NL":           {4, time.Second, 4, 9, false, true, false},
		"DLQ.NL.Order": {6, time.Second, 2, 0, false, false, false},
	} {
		if got := c.Policy(queue(name)); got != want || !c.Allows(queue(name)) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
	if c.Allows(queue("BG")) || !Default().Allows(queue("BG")) {
		t.Error("auto-create is not heeded")
	}
}

func TestParseSize(t *testing.T) {
	for s, want := range map[string]int64{
		"0": 0, "4096": 4096, "1,024": 1024, "7 B": 7, "64MiB": 64 << 20, "64m": 64 << 20, "64Mi": 64 << 20, "64mb": 64e6,
		"1.5GiB": 3 << 29, " 2 TiB ": 2 << 40, "010": 10,
		"": -1, "-1": -1, "1.5": -1, "1.000": -1, "1,5G": -1, "MiB": -1, "1XB": -1, "99999999TiB": -1,
	} {
		if got, err := ParseSize(s); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: got %d, %v", s, got, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(readFile(f, example))
	f.Add(`<c:config xmlns:c="u"><![CDATA[ ]]><user name="u" hash="` + hash + `"><allow send=">"/></user></c:config>`)
	located := regexp.MustCompile(`^config\.xml:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse("config.xml", []byte(text)); err != nil && !located.MatchString(err.Error()) {
			t.Errorf("no line in %v", err)
		}
	})
}
