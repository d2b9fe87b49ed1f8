package protocol

import (
	"reflect"
	"testing"
)

var compactFrames = []string{
	put("<command>PUT</command><quiet/><priority> 7</priority><key>é</key>", "<body>two crates</body>") + "\n",
	put(`<x-header id="a"> v</x-header><x-header id="n" type="int">7</x-header>`, "<body><![CDATA[<a>]]]></body>"),
	put("", ""),
	"<ack><ack-id>1</ack-id><ack-id>2</ack-id><quiet/><transaction>t</transaction></ack>\n",
	"<message><headers><status>OK</status><command>PUT</command><timestamp>17</timestamp><duplicate/></headers></message>\n",
	"<message><headers><command>DELIVER</command><subscription>s</subscription><destination>queue://q</destination>" +
		"<message-id>m</message-id><timestamp>17</timestamp><delivery-mode>PERSISTENT</delivery-mode><correlation-id>c</correlation-id>" +
		"<redelivered>false</redelivered><delivery-count>1</delivery-count><ack-id>a</ack-id></headers><body>b</body></message>",
	"<message><headers><command>DELIVER</command><delivery-mode>NONPERSISTENT</delivery-mode></headers><body></body></message>",
	`<message><headers><command>DELIVER</command><priority>7</priority><x-header id="a">v</x-header></headers><body>b</body></message>`,
}

// bothPathsAgree reports whether the input is compact.
func bothPathsAgree(t *testing.T, input string) (compact bool) {
	limits := DefaultLimits()
	if fast, full := new(Request), new(Request); parseCompactRequest(input, &limits, fast) {
		parseAnyRequest(input, &limits, full)
		if !same(*fast, *full) {
			t.Fatalf("%q:\ncompact %+v\nin full %+v", input, *fast, *full)
		}
		compact = true
	}
	var fast, full Reply
	if err := parseAnyReply(input, &full); parseCompactReply(input, &fast) {
		if err != nil || !reflect.DeepEqual(fast, full) {
			t.Fatalf("%q:\ncompact %+v\nin full %+v, %v", input, fast, full, err)
		}
		compact = true
	}
	return compact
}

func TestTheCompactPathReadsWhatTheFullOneReads(t *testing.T) {
	damage := []string{"", "<", ">", "/", "&", `"`, " ", "\t", "\r", "\n", "\x00", "\xff", "x", "]]>", "<key>k</key>", "<key/>", "<x-header/>", "<wait>1</wait>"}
	for _, frame := range compactFrames {
		if !bothPathsAgree(t, frame) {
			t.Errorf("%q is not read as compact", frame)
		}
		for at := range len(frame) {
			bothPathsAgree(t, frame[:at])
			for _, with := range damage {
				bothPathsAgree(t, frame[:at]+with+frame[at:])
				bothPathsAgree(t, frame[:at]+with+frame[at+1:])
			}
		}
	}
}
