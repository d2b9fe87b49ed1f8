package protocol

import (
	"reflect"
	"strings"
	"testing"
	"time"
)

func parse(xml string) *Request {
	limits, r := DefaultLimits(), new(Request)
	ParseRequest(xml, &limits, r)
	return r
}

// same compares two requests, treating an empty slice and nil as equal.
func same(a, b Request) bool {
	for _, r := range []*Request{&a, &b} {
		r.XHeaders = append([]XHeader(nil), r.XHeaders...)
		r.Params = append([]Param(nil), r.Params...)
		r.AckIDs = append([]string(nil), r.AckIDs...)
	}
	return reflect.DeepEqual(a, b)
}

func put(headers, body string) string {
	return "<message><headers><destination>q</destination>" + headers + "</headers>" + body + "</message>"
}

func classic(command, more string) string {
	return "<message><header><command>" + command + "</command><queueName>q</queueName><messageId>A-17</messageId>" +
		"<processingRule>sort</processingRule><status>new</status>" + more + "</header><payload><a/></payload></message>"
}

var accepted = map[string]Request{
	"<PING/>": {Command: Ping},
	"\n <?xml version='1.0'?><!-- c --><w:message xmlns:w='u'><w:body>a<![CDATA[<b>]]>&lt;\r\n</w:body>\n" +
		"<w:headers><w:destination> or<!-- c -->d&#x65;rs\n</w:destination><w:command> put </w:command></w:headers></w:message>": {
		Command: Put, Message: Message{Destination: "orders", Body: "a<b><\n"},
	},
	"<?xml version='1.0' encoding='ISO-8859-1'?>" + put("", "<body>\xe9</body>"): {Command: Put, Message: Message{Destination: "q", Body: "é"}},
	put("<priority/><time-to-live> </time-to-live><prefetch/><timestamp>x</timestamp><quiet>False</quiet>", ""): {
		Command: Put, Message: Message{Destination: "q"},
	},
	put("<priority>0</priority><delay>0</delay><time-to-live>7D</time-to-live><delivery-mode>nonPersistent</delivery-mode><quiet/>", ""): {
		Command: Put, Flags: FlagQuiet,
		Message: Message{Destination: "q", Priority: Some(0), Delay: Some(time.Duration(0)), TimeToLive: 168 * time.Hour, DeliveryMode: NonPersistent},
	},
	put(`<x-header id="a"/><x-header id="n" type="INT"> 7 </x-header>`, "<body encoding='BASE64'> AP8\n=\n</body>"): {
		Command: Put,
		Message: Message{Destination: "q", XHeaders: []XHeader{{"a", "", ""}, {"n", "int", " 7 "}}, Body: "\x00\xff", BodyKind: BodyBytes},
	},
	put("", "<payload>a &lt; b</payload>"): {Command: Put, Message: Message{Destination: "q", Body: "a < b"}},
	put("", "<payload> <a  z='1'>&#233;\r\n</a>t<b/></payload>"): {
		Command: Put, Message: Message{Destination: "q", Body: " <a  z='1'>&#233;\r\n</a>t<b/>", BodyKind: BodyXML, ContentType: "application/xml"},
	},
	"<ack><ack-id>1</ack-id><quiet>TRUE</quiet><ack-id>2</ack-id></ack>": {Command: Ack, Flags: FlagQuiet, AckIDs: []string{"1", "2"}},
	"<get><destination>q</destination><key/><ack>CLIENT</ack><wait>250</wait><param id='p'> v</param></get>": {
		Command: Get, Message: Message{Destination: "q"}, AckMode: AckClient, Wait: 250 * time.Millisecond, Params: []Param{{"p", " v"}},
	},
	classic("PUT", "<region> NL</region><n type='int'>7</n><meta><a>1</a></meta><priority>7</priority><wait>soon</wait>"): {
		Command: Put, Classic: true, Message: Message{
			Destination: "q", Key: "A-17", Priority: Some(7), Body: "<a/>", BodyKind: BodyXML, ContentType: "application/xml",
			XHeaders: []XHeader{{"region", "", " NL"}, {"n", "int", "7"}, {"meta", "", "<a>1</a>"}},
		},
	},
	classic("PUT", "<action>ship</action><address>Dam 1</address>"): {
		Command: Put, Classic: true, Message: Message{
			Destination: "q", Key: "A-17", Body: "<a/>", BodyKind: BodyXML, ContentType: "application/xml",
			XHeaders: []XHeader{{"action", "", "ship"}, {"address", "", "Dam 1"}},
		},
	},
	classic("CLUSTER", "<action>add</action><name>d</name><address>h:1</address>"): {
		Command: Cluster, Classic: true, Action: ActionAdd, Name: "d", Address: "h:1",
	},
	classic("get", "<region>NL</region>"): {Command: Get, Classic: true, Rule: "sort", Message: Message{Destination: "q", Key: "A-17"}},
	classic("DEL", "<selector/>"):         {Command: Del, Classic: true, Message: Message{Destination: "q"}},
	classic("MOVE", ""):                   {Command: Move, Classic: true, Message: Message{Destination: "q", MessageID: "A-17"}},
	classic("PING", "<ack-id>1</ack-id>"): {Command: Ping, Classic: true},
}

func TestRequestsAreReadAsPeopleWriteThem(t *testing.T) {
	for xml, want := range accepted {
		if got := parse(xml); !same(*got, want) {
			t.Errorf("%s:\n got %+v\nwant %+v", xml, *got, want)
		}
	}
}

var refused = map[string]string{
	"":                                    "bad-xml: line 1, column 1: there is no root element",
	"<ping/><ping/>":                      "bad-xml: line 1, column 8: <ping> is a second root",
	"<ping></pi":                          "counts bytes, not characters",
	"<!DOCTYPE ping><ping/>":              "bad-xml: an envelope may not have a DOCTYPE",
	"<fetch><a></fetch>":                  "bad-xml",
	"<subscibe/>":                         `unknown-command: unknown command "subscibe" (did you mean SUBSCRIBE?)`,
	"<deliver/>":                          "unknown-command",
	"<put><body/></put>":                  "unknown-command: PUT has a body, and so no short form",
	put("<command>FETCH</command>", ""):   "unknown-command",
	"<ping><command>GET</command></ping>": "bad-header: the root element says PING",
	"<get>orders</get>":                   `bad-header: the text "orders" stands outside`,
	"<get/>":                              "bad-header: GET needs a destination or a subscription",
	"<message/>":                          "bad-header: PUT needs a destination",
	"<ack><ack-id/></ack>":                "bad-header: ACK needs an ack-id",
	"<commit/>":                           "bad-header: COMMIT needs a transaction",
	"<unsubscribe><name>n</name></unsubscribe>":                                     "bad-header: UNSUBSCRIBE needs",
	"<get><queueName>q</queueName></get>":                                           `(did you mean "destination"?)`,
	"<message><destination>q</destination></message>":                               "bad-header: <destination> belongs inside <headers>",
	"<del key='k'><destination>q</destination></del>":                               `bad-header: the attribute "key" means nothing here`,
	"<del><destination id='m'>q</destination></del>":                                `bad-header: the attribute "id"`,
	"<get destination='q'/>":                                                        `bad-header: the attribute "destination"`,
	"<message delay='5s'><headers><destination>q</destination></headers></message>": `bad-header: the attribute "delay"`,
	"<message><headers delay='5s'><destination>q</destination></headers></message>": `bad-header: the attribute "delay"`,
	"<stats><quiet/></stats>":                                                       "bad-header: STATS cannot be quiet",
	"<del><destination>q</destination><key> </key></del>":                           "bad-header: key is empty",
	"<move><destination>q</destination><selector/></move>":                          "bad-header: selector is empty",
	put("", "<bdy/>"):                                                        "(did you mean <body>?)",
	put("", "<body/><payload/>"):                                             "bad-header: the envelope has a second body",
	put("", "<headers/>"):                                                    "bad-header: the envelope has a second <headers>",
	put("<priorty>5</priorty>", ""):                                          `bad-header: unknown header "priorty" (did you mean "priority"?)`,
	put("<TimeToLive>5</TimeToLive>", ""):                                    `(did you mean "time-to-live"?)`,
	put("<priority>12</priority>", ""):                                       `bad-header: priority is "12"; it must be 0 to 9`,
	put("<key>a</key><key>a</key>", ""):                                      `bad-header: the header "key" is given twice`,
	put("<key><a/></key>", ""):                                               "bad-header: key holds the element <a>",
	put("<prefetch>5</prefetch>", ""):                                        `bad-header: PUT does not take the header "prefetch"`,
	put("<message-id>m</message-id>", ""):                                    "bad-header: the server sets",
	put("<delay>1.5s</delay>", ""):                                           `bad-header: delay is "1.5s"`,
	put("<delay>18446744073709551617</delay>", ""):                           "bad-header: delay is",
	put("<delay>36501d</delay>", ""):                                         "up to 36500d",
	put("<quiet>yes</quiet>", ""):                                            "empty, true or false",
	put("<sequence>1</sequence>", ""):                                        "go together",
	put("<x-header>v</x-header>", ""):                                        "bad-header: an x-header needs an id",
	put("<x-header id='n' typ='int'/>", ""):                                  `(did you mean "type"?)`,
	put("<x-header id='n' type='decimal'/>", ""):                             `has the type "decimal"`,
	put("<x-header id='n' type='int'>x</x-header>", ""):                      "not of the type int",
	put("<x-header id='n' type='byte'>128</x-header>", ""):                   "out of range",
	put("<command>GET</command>", "<body>a</body>"):                          "bad-header: GET takes no body",
	put("", "<body><a/></body>"):                                             "xml-in-body",
	put("", "<body encoding='hex'>00</body>"):                                `encoding is "hex"`,
	put("", "<body encoding='base64'>a!</body>"):                             "illegal base64",
	put("", "<payload><o:a/></payload>"):                                     `bad-xml: in the payload, the prefix of "o:a" is not declared`,
	put("", "<payload><a><b xmlns:o='u'/><o:c/></a></payload>"):              "not declared",
	put("", "<payload><a xmlns:o=''/></payload>"):                            "no legal declaration",
	put("", "<payload><a xmlns:o='u'><o:b:c/></a></payload>"):                "not a prefix, a colon and a name",
	put("", "<payload><a xmlns:o='u' xmlns:p='u' o:x='' p:x=''/></payload>"): "twice",
	put("", "<payload>"+strings.Repeat("<a>", 999)):                          "too-large: the XML is nested too deep; max-depth is 1000",
	put(strings.Repeat("<x-header id='a'/>", 1001), ""):                      "max-x-headers is 1000",
	put("<key>"+strings.Repeat("k", 64<<10)+"</key>", ""):                    "too-large: the headers hold 65537 bytes; max-header-bytes is 65536",
}

func TestARefusalNamesItsCause(t *testing.T) {
	for xml, want := range refused {
		if r := parse(xml); r.Err == nil || !strings.Contains(r.Err.Error(), want) {
			t.Errorf("%.200s:\n got %v\nwant %s", xml, r.Err, want)
		}
	}
}

func TestARefusedRequestKeepsWhatItsReplyNeeds(t *testing.T) {
	const ids = "<request-id>r</request-id><transaction>t</transaction>"
	for _, xml := range []string{
		put("<priorty/>"+ids, ""), put("<priority>x</priority>"+ids, ""), put(ids, "<body>&</body>"), classic("PUT", ids+"<delay>x</delay>"),
	} {
		r := parse(xml)
		if r.Err == nil || r.Command != Put || r.RequestID != "r" || r.Transaction != "t" || r.Classic != strings.Contains(xml, "queueName") {
			t.Errorf("%s: %+v", xml, r)
		}
	}
	if r := parse("<message><headers>&<command>GET</command></headers></message>"); r.Command != 0 {
		t.Errorf("a command that was never reached is taken for %s", r.Command)
	}
}

func TestAPayloadDeclaresTheNamespacesThatItTakes(t *testing.T) {
	for payload, want := range map[string]string{
		`<o:a p:id="1"><b/></o:a> <o:c/>`:        `<o:a xmlns:o="urn:o&amp;" xmlns:p="urn:p" xmlns="urn:d" p:id="1"><b/></o:a> <o:c xmlns:o="urn:o&amp;"/>`,
		`<a xmlns="" xml:lang="nl"><b/></a>`:     `<a xmlns="" xml:lang="nl"><b/></a>`,
		`<o:a xmlns:o="own" type="p:Address"/>`:  `<o:a xmlns:p="urn:p" xmlns:o="own" type="p:Address"/>`,
		`<o:a><p:b xmlns:p="own"/><p:c/></o:a>`:  `<o:a xmlns:o="urn:o&amp;" xmlns:p="urn:p"><p:b xmlns:p="own"/><p:c/></o:a>`,
		`<o:a><o:b xmlns:o="own"/><o:c/></o:a>t`: `<o:a xmlns:o="urn:o&amp;"><o:b xmlns:o="own"/><o:c/></o:a>t`,
	} {
		r := parse(`<message xmlns="urn:d" xmlns:o="urn:o&amp;" xmlns:p="hidden"><headers xmlns:o="elsewhere"><destination>q</destination></headers>` +
			`<payload xmlns:p="urn:p">` + payload + "</payload></message>")
		if r.Err != nil || r.Body != want {
			t.Errorf("%s:\n got %s, %v\nwant %s", payload, r.Body, r.Err, want)
		}
	}
}

func TestNamespacesCannotBlowAPayloadUp(t *testing.T) {
	limits, r := DefaultLimits(), new(Request)
	limits.MaxFrameBytes = 4000
	ParseRequest(put("", `<payload xmlns="`+strings.Repeat("u", 1000)+`">`+strings.Repeat("<a/>", 100)+"</payload>"), &limits, r)
	if r.Err == nil || r.Err.Code != TooLarge {
		t.Fatalf("%d bytes, %v", len(r.Body), r.Err)
	}
}

func TestSetReadsAHeaderAsTheParserDoes(t *testing.T) {
	for c := range commandCount {
		if !c.isRequest() {
			continue
		}
		for h := hRequestID; h < headerCount; h++ {
			for _, value := range []string{"", " 5 ", "true", "client", "persistent", "x"} {
				name := headerNames[h]
				if h == hXHeader || h == hParam {
					continue
				}
				got := Request{Command: c}
				err := got.Set(name, value)
				if limits := DefaultLimits(); err == nil {
					err = got.Validate(&limits)
				}
				want := parse("<message><headers><command>" + c.String() + "</command><" + name + ">" + value + "</" + name + "></headers></message>")
				if !reflect.DeepEqual(err, want.Err) || err == nil && !same(got, *want) {
					t.Errorf("%s %s=%q: got %v, want %v", c, name, value, err, want.Err)
				}
			}
		}
	}
}

func TestValidateRefusesWhatTheWireCannotCarry(t *testing.T) {
	limits := DefaultLimits()
	for want, m := range map[string]Message{
		"key holds a control character": {Key: "\x00"},
		`the x-header "h" holds`:        {XHeaders: []XHeader{{Name: "h", Value: "\xff"}}},
		`priority is "-1"`:              {Priority: Some(-1)},
		"time-to-live is -1s":           {TimeToLive: -time.Second},
		"max-header-bytes":              {CorrelationID: strings.Repeat("c", 64<<10)},
		"bad-xml: in the payload":       {Body: "</payload><payload>", BodyKind: BodyXML},
		"max-depth":                     {Body: strings.Repeat("<a>", 1001), BodyKind: BodyXML},
	} {
		r := Request{Command: Put, Message: m}
		r.Destination = "q"
		if err := r.Validate(&limits); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestParseDuration(t *testing.T) {
	for s, want := range map[string]time.Duration{"0": 0, "250": 250e6, "250ms": 250e6, " 30S ": 30e9, "5m": 300e9, "2h": 7200e9, "1d": 86400e9} {
		if got, err := ParseDuration(s); got != want || err != nil {
			t.Errorf("%q: got %v, %v", s, got, err)
		}
	}
	for _, s := range []string{"", "s", "-1", "1w", "1h30m", "9999999999999999d"} {
		if _, err := ParseDuration(s); err == nil {
			t.Errorf("%q is accepted", s)
		}
	}
}

func TestAttributesOfANamespaceOrOfAClassicClientAreIgnored(t *testing.T) {
	for _, xml := range []string{
		`<get xmlns="urn:w" xmlns:xsi="urn:x" xsi:schemaLocation="w.xsd"><destination xml:lang="nl">q</destination></get>`,
		`<message version="1.0"><header id="7"><command>GET</command><queueName type="string">q</queueName></header></message>`,
	} {
		if r := parse(xml); r.Err != nil || r.Destination != "q" {
			t.Errorf("%s: destination %q, error %v", xml, r.Destination, r.Err)
		}
	}
}
