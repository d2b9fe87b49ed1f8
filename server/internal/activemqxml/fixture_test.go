package activemqxml_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/wompmq/womp/server/internal/activemqxml"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// files is the contents of a configuration directory, by name.
type files map[string]string

// converted is a conversion's result, with the directory's path replaced by DIR.
type converted struct {
	activemqxml.Result
	body                 string // the elements within <config>, unindented, and with no hash
	omitted, differences string // the two parts of the report
}

var (
	hashes      = regexp.MustCompile(` hash="[^"]*"`)
	indentation = regexp.MustCompile(`(?m)^\s+`)
)

func (f files) write(t testing.TB) (directory string) {
	directory = t.TempDir()
	for name, text := range f {
		check(t, os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600))
	}
	return directory
}

func (f files) convert(t testing.TB, options activemqxml.Options) converted {
	t.Helper()
	directory := f.write(t)
	result, err := activemqxml.Convert(filepath.Join(directory, "activemq.xml"), options)
	check(t, err)
	shorten := strings.NewReplacer(directory+"/", "", directory, "DIR").Replace
	c := converted{Result: result}
	_, c.body, _ = strings.Cut(shorten(result.Config), "-->\n<config>\n")
	c.body = indentation.ReplaceAllString(hashes.ReplaceAllString(c.body, ""), "")
	c.omitted, c.differences, _ = strings.Cut(shorten(result.Report), "\nCheck these differences:\n")
	return c
}

// convertBroker converts a file that has these elements in its broker. They start on line 1.
func convertBroker(t testing.TB, elements string) converted {
	t.Helper()
	return files{"activemq.xml": broker(elements)}.convert(t, activemqxml.Options{})
}

func broker(elements string) string { return "<beans><broker>" + elements + "</broker></beans>" }

// nest puts text within elements, of which the first is the outermost.
func nest(path, text string) string {
	outer, inner, more := strings.Cut(path, "/")
	if more {
		text = nest(inner, text)
	}
	name, _, _ := strings.Cut(outer, " ")
	return "<" + outer + ">" + text + "</" + name + ">"
}

func connectors(uris ...string) string {
	var all string
	for _, uri := range uris {
		all += `<transportConnector uri="` + uri + `"/>`
	}
	return nest("transportConnectors", all)
}

func policies(entries string) string {
	return nest("destinationPolicy/policyMap/policyEntries", entries)
}

func virtual(elements string) string {
	return nest("destinationInterceptors/virtualDestinationInterceptor/virtualDestinations", elements)
}

// users defines users whose password is "secret", and who are each in a group of the same name.
func users(names ...string) string {
	var all string
	for _, name := range names {
		all += fmt.Sprintf(`<authenticationUser username="%s" password="secret" groups="%[1]s"/>`, name)
	}
	return nest("simpleAuthenticationPlugin/users", all)
}

func authorization(entries string) string {
	return nest("authorizationPlugin/map/authorizationMap/authorizationEntries", entries)
}

func expectIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s\nis missing from\n%s", part, text)
		}
	}
}

func expectNotIn(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s\nshould not be in\n%s", part, text)
		}
	}
}

// withCertificate returns options that name a new self-signed certificate.
func withCertificate(t testing.TB) activemqxml.Options {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(nil, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	directory := files{
		"server.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})),
		"server.key": string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}.write(t)
	return activemqxml.Options{CertFile: filepath.Join(directory, "server.pem"), KeyFile: filepath.Join(directory, "server.key")}
}
