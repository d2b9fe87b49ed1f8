package client_test

import (
	"testing"

	"github.com/antchfx/xmlquery"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/protocol"
)

func TestDocumentReadsEverySpelling(t *testing.T) {
	for name, body := range map[string]string{
		"plain":            "<a>é</a>",
		"BOM and CRLF":     "\uFEFF<?xml version='1.0'?>\r\n<a>é</a>\r\n",
		"indented":         "\n  <?xml version='1.0'?><a>é</a>",
		"Latin-1":          "<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>",
		"recoded as UTF-8": "<?xml version='1.0' encoding='ISO-8859-1'?><a>é</a>",
		"UTF-16":           "\xff\xfe<\x00a\x00>\x00\xe9\x00<\x00/\x00a\x00>\x00",
	} {
		document, err := (&client.Message{Body: body}).Document()
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if got := xmlquery.FindOne(document, "/a").InnerText(); got != "é" {
			t.Errorf("%s: got %q", name, got)
		}
	}
}

func TestDocumentReadsOnlyBytesInTheContentTypesCharset(t *testing.T) {
	for body, kind := range map[string]protocol.BodyKind{"<a>\xa4</a>": protocol.BodyBytes, "<a>€</a>": protocol.BodyText} {
		document, err := (&client.Message{Body: body, BodyKind: kind, ContentType: "text/xml; charset=ISO-8859-15"}).Document()
		if err != nil {
			t.Errorf("%q: %v", body, err)
		} else if got := xmlquery.FindOne(document, "/a").InnerText(); got != "€" {
			t.Errorf("%q: got %q", body, got)
		}
	}
}

func TestDocumentAppliesWhatADoctypeDeclares(t *testing.T) {
	for body, want := range map[string]string{
		`<!DOCTYPE a [<!ATTLIST a currency CDATA "EUR" unit CDATA "kg">]><a unit="g"/>`:              `<a unit="g" currency="EUR"></a>`,
		`<!DOCTYPE a [<!ENTITY e "<b>&f;</b>"><!ENTITY f "é">]><a c="&f;&lt;">&e;&amp;</a>`:          `<a c="é&lt;"><b>é</b>&amp;</a>`,
		`<!DOCTYPE a [<!ATTLIST a xmlns CDATA "urn:a">]><a xmlns:p="urn:p"><p:b p:c="1"/></a>`:       `<a xmlns:p="urn:p" xmlns="urn:a"><p:b p:c="1"></p:b></a>`,
		`<!DOCTYPE a SYSTEM "absent.dtd" [<!ENTITY e "x">]><a><!--c-->&e;<?i d="1"?></a>`:            `<a><!--c-->x<?i d="1"?></a>`,
		"<?xml version='1.0' encoding='ISO-8859-1'?>\r\n<!DOCTYPE a [<!ENTITY e '\xe9'>]><a>&e;</a>": `<a>é</a>`,
	} {
		document, err := (&client.Message{Body: body}).Document()
		if err != nil {
			t.Errorf("%s: %v", body, err)
		} else if got := xmlquery.FindOne(document, "/*").OutputXML(true); got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestDocumentRefusesWhatIsNotXML(t *testing.T) {
	for _, body := range []string{"", "pears", "<a>", "<a/><b/>", `<a x="1" x="2"/>`, `<!DOCTYPE a [<!ENTITY e "&e;">]><a>&e;</a>`} {
		if _, err := (&client.Message{Body: body}).Document(); err == nil {
			t.Errorf("%q was accepted", body)
		}
	}
}
