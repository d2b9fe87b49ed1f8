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

func TestDocumentRefusesWhatIsNotXML(t *testing.T) {
	for _, body := range []string{"", "pears", "<a>", "<a/><b/>", `<a x="1" x="2"/>`} {
		if _, err := (&client.Message{Body: body}).Document(); err == nil {
			t.Errorf("%q was accepted", body)
		}
	}
}
