package forward_test

import (
	"bytes"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// These tests connect ActiveMQ's client to WOMP. They are here because they share the Java process of the bridges' tests.

const doublingRule = `<xsl:stylesheet version="3.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
	<xsl:output media-type="application/vnd.womp.map+xml"/>
	<xsl:mode on-no-match="shallow-copy"/>
	<xsl:template match="value[@name = 'crates']/text()"><xsl:value-of select=". * 2"/></xsl:template>
</xsl:stylesheet>`

// idAndTimes matches the part of a description that differs between two sends of one message.
var idAndTimes = regexp.MustCompile(`id=\S+ sent=\d+ expires=\d+`)

func replaceInEach(pattern *regexp.Regexp, replacement string, descriptions []string) (replaced []string) {
	for _, description := range descriptions {
		replaced = append(replaced, pattern.ReplaceAllString(description, replacement))
	}
	slices.Sort(replaced)
	return replaced
}

func (p *activeMQ) testCrossings(t *testing.T) {
	p.send(t, "reference", everyKind...)
	onActiveMQ := p.describe(t, "reference")
	rules := t.TempDir()
	check(t, os.WriteFile(filepath.Join(rules, "double.xsl"), []byte(doublingRule), 0o600))
	b := start(t, `<rules>%s</rules><route from="single" when="XPATH '/map/value[@name = &quot;crates&quot;] = 2'" rule="double" to="doubled"/>`, rules)
	p.ask(t, "connect", "tcp://"+b.daemon.Addr("openwire"))
	defer p.ask(t, "connect")

	t.Run("OpenWire", func(t *testing.T) {
		p.send(t, "direct", everyKind...)
		expectDescriptions(t, replaceInEach(idAndTimes, "", p.describe(t, "direct")), replaceInEach(idAndTimes, "", onActiveMQ))
	})
	t.Run("WOMP", func(t *testing.T) {
		got, sent := p.relay(t, "womp", everyKind, func(from, to string) {
			_, err := b.Put(t.Context(), to, b.take(from).Message)
			check(t, err)
		})
		expectDescriptions(t, got, sent)
	})
	t.Run("HTTP", func(t *testing.T) {
		got, sent := p.relay(t, "http", everyKind, func(from, to string) { relayOverHTTP(t, b.daemon.Addr("http"), from, to) })
		expectDescriptions(t, got, sent)
	})
	t.Run("STOMP", func(t *testing.T) { p.testCrossingSTOMP(t, b) })
	t.Run("a route selects and transforms a map", func(t *testing.T) {
		p.send(t, "single", "map")
		const want = "ActiveMQMapMessage [crates=Integer:4, item=String:pears, seal=bytes:00ff, sizes=[Character:s, Float:1.5]] "
		if got := p.ask(t, "describe", "doubled"); !strings.HasPrefix(got, want) {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	})
}

// relay sends messages over OpenWire, and has each of them taken and sent on over another transport.
// It returns what ActiveMQ's client sees of them afterwards, and what it saw before.
func (p *activeMQ) relay(t *testing.T, queue string, kinds []string, sendOn func(from, to string)) (got, sent []string) {
	p.send(t, queue, kinds...)
	sent = p.describe(t, queue)
	for range kinds {
		sendOn(queue, queue+".relayed")
	}
	// A time to live starts again with the second send.
	expiration := regexp.MustCompile(`expires=[1-9]\d*`)
	return replaceInEach(expiration, "expires", p.describe(t, queue+".relayed")), replaceInEach(expiration, "expires", sent)
}

// deliveryHeaders matches the headers of an envelope that belong to its delivery, and not to its message.
var deliveryHeaders = regexp.MustCompile(`<(status|command|destination|message-id|timestamp|redelivered|delivery-count)>[^<]*</[a-z-]+>`)

func relayOverHTTP(t *testing.T, address, from, to string) {
	post := func(path string, envelope io.Reader) io.Reader {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+"/queues/"+path, envelope)
		check(t, err)
		request.Header.Set("Accept", "application/womp+xml")
		if envelope != nil {
			request.Header.Set("Content-Type", "application/womp+xml")
		}
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode > http.StatusCreated {
			t.Fatalf("POST %s: %s %s %v", path, response.Status, body, err)
		}
		return bytes.NewReader(deliveryHeaders.ReplaceAll(body, nil))
	}
	post(to, post(from+"/poller?ack=auto", nil))
}

// STOMP's headers have no types, and its bodies are texts unless they hold what a text cannot.
func (p *activeMQ) testCrossingSTOMP(t *testing.T, b *broker) {
	var in *stompClient
	out := dialSTOMP(t, b.daemon.Addr("stomp"))
	kinds := slices.DeleteFunc(slices.Clone(everyKind), func(kind string) bool { return kind == "empty-bytes" })
	got, sent := p.relay(t, "stomp", kinds, func(from, to string) {
		if in == nil {
			in = dialSTOMP(t, b.daemon.Addr("stomp")).subscribe("/queue/" + from)
		}
		f := in.read("MESSAGE")
		var headers []string
		for _, h := range f.Headers {
			if !slices.Contains([]string{"destination", "type"}, h.Name) {
				headers = append(headers, h.Name+":"+h.Value)
			}
		}
		out.send("/queue/"+to, f.Body, headers...)
	})
	propertyType := regexp.MustCompile(`\b(a[A-Z]\w+)=\w+:(1\.0E-9|1E-09)?`)
	expectDescriptions(t, replaceInEach(propertyType, "$1=", got), replaceInEach(propertyType, "$1=", sent))
}
