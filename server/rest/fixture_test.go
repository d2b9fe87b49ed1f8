package rest_test

import (
	"context"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/protocol"
	"github.com/wompmq/womp/server/auth"
	"github.com/wompmq/womp/server/servertest"
)

const totalRule = `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
	<xsl:output method="text"/><xsl:param name="unit"/>
	<xsl:template match="/"><xsl:value-of select="concat(sum(//price), $unit)"/></xsl:template>
</xsl:stylesheet>`

// caller is someone who uses a broker over HTTP.
type caller struct {
	t     *testing.T
	srv   *servertest.Server
	addr  string
	login string
	tls   *tls.Config // nil for plain HTTP
}

func start(t *testing.T, config string) caller {
	t.Helper()
	rules := t.TempDir()
	check(t, os.WriteFile(filepath.Join(rules, "total.xsl"), []byte(totalRule), 0o600))
	srv := servertest.Start(t, servertest.Options{Config: "<config>" + config + "</config>", Rules: rules})
	return caller{t: t, srv: srv, addr: srv.HTTPAddr()}
}

const password = "pé:ars"

// user returns a <user> element.
func user(t *testing.T, name, allow string) string {
	hash, err := hashOfPassword()
	check(t, err)
	return fmt.Sprintf(`<user name=%q hash=%q><allow %s/></user>`, name, hash, allow)
}

var hashOfPassword = sync.OnceValues(func() (string, error) { return auth.Hash(password) })

func (c caller) as(name string) caller {
	c.login = basic(name, password)
	return c
}

func basic(name, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+password))
}

// wire returns a client of the same broker's own protocol.
func (c caller) wire() *client.Client {
	c.t.Helper()
	wire, err := client.Dial(c.t.Context(), c.srv.Addr(), nil)
	check(c.t, err)
	c.t.Cleanup(func() { _ = wire.Close() })
	return wire
}

type answer struct {
	t      *testing.T
	status int
	header http.Header
	body   string
}

// begin sends "METHOD /path" with headers written as "Name: value".
func (c caller) begin(ctx context.Context, request, body string, headers ...string) (*http.Response, error) {
	method, path, _ := strings.Cut(request, " ")
	scheme := "http://"
	if c.tls != nil {
		scheme = "https://"
	}
	r, err := http.NewRequestWithContext(ctx, method, scheme+c.addr+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Add(name, value)
	}
	if c.login != "" {
		r.Header.Set("Authorization", c.login)
	}
	r.Host = r.Header.Get("Host")
	transport := &http.Transport{DisableKeepAlives: true, DisableCompression: true, TLSClientConfig: c.tls}
	return (&http.Client{Transport: transport, Timeout: time.Minute}).Do(r)
}

// try may run on any goroutine. A request that fails has the status 0.
func (c caller) try(request, body string, headers ...string) answer {
	response, err := c.begin(c.t.Context(), request, body, headers...)
	if err != nil {
		return answer{t: c.t, body: err.Error()}
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		return answer{t: c.t, body: err.Error()}
	}
	return answer{c.t, response.StatusCode, response.Header, string(content)}
}

func (c caller) do(status int, request, body string, headers ...string) answer {
	c.t.Helper()
	a := c.try(request, body, headers...)
	if a.status != status {
		c.t.Fatalf("%s: status %d, want %d: %.300s", request, a.status, status, a.body)
	}
	return a
}

func (c caller) later(request string, headers ...string) <-chan answer {
	answered := make(chan answer, 1)
	go func() { answered <- c.try(request, "", headers...) }()
	return answered
}

func (c caller) send(path string, bodies ...string) {
	c.t.Helper()
	for _, body := range bodies {
		c.do(201, "POST "+path, body)
	}
}

func (c caller) settle(status int, delivery answer, form string) answer {
	c.t.Helper()
	return c.do(status, "POST "+delivery.link("acknowledgement"), form, "If-Match: "+delivery.header.Get("ETag"))
}

func (c caller) stats(queue string) (stats protocol.DestinationStats) {
	c.t.Helper()
	c.do(200, "GET /queues/"+queue, "").decode(&stats)
	return stats
}

type listing struct {
	Messages []struct {
		ID             string `json:"message-id"`
		Body, Encoding string
	}
	Next string
}

// holds checks the bodies in a queue, without taking them.
func (c caller) holds(queue string, want ...string) {
	c.t.Helper()
	var page listing
	c.do(200, "GET /queues/"+queue+"/messages", "").decode(&page)
	var got []string
	for _, m := range page.Messages {
		got = append(got, m.Body)
	}
	if !slices.Equal(got, want) {
		c.t.Fatalf("%s holds %q, want %q", queue, got, want)
	}
}

// pollers waits until so many HTTP sessions wait for a message or hold one.
func (c caller) pollers(wire *client.Client, want int) {
	c.t.Helper()
	testwait.Until(c.t, fmt.Sprint(want, " pollers"), func() bool {
		connections, err := wire.Connections(c.t.Context())
		check(c.t, err)
		return want == len(slices.DeleteFunc(connections, func(each protocol.ConnectionStats) bool {
			return each.Transport != "http" || len(each.Holdings) == 0
		}))
	})
}

func (a answer) decode(into any) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.body), into); err != nil {
		a.t.Fatalf("%v in %.300s", err, a.body)
	}
}

func (a answer) link(relation string) string {
	a.t.Helper()
	found := regexp.MustCompile(`<([^>]*)>; rel="` + relation + `"`).FindStringSubmatch(strings.Join(a.header.Values("Link"), ", "))
	if found == nil {
		a.t.Fatalf("no %s link in %v", relation, a.header)
	}
	return found[1]
}

// refused checks that the answer is a problem with this code, whose detail names the cause.
func (a answer) refused(code protocol.Code, cause string) {
	a.t.Helper()
	var problem struct {
		Code   protocol.Code
		Status int
		Detail string
	}
	a.decode(&problem)
	if a.header.Get("Content-Type") != "application/problem+json" || problem.Code != code || problem.Status != a.status || !strings.Contains(problem.Detail, cause) {
		a.t.Errorf("got %s, want a problem %s that names %q", a.body, code, cause)
	}
}

func (a answer) is(body string, headers ...string) answer {
	a.t.Helper()
	if a.body != body {
		a.t.Errorf("status %d with body %.200q, want %.200q", a.status, a.body, body)
	}
	for _, header := range headers {
		name, want, _ := strings.Cut(header, ": ")
		if got := strings.Join(a.header.Values(name), ", "); got != want {
			a.t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	return a
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
