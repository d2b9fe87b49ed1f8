package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/wompmq/womp/client"
	"github.com/wompmq/womp/internal/testwait"
	"github.com/wompmq/womp/server/servertest"
)

// browser is the one Chromium that all tests share, a tab each.
var browser struct {
	once sync.Once
	ctx  context.Context
	err  error
	stop func()
}

func TestMain(m *testing.M) {
	status := m.Run()
	if browser.stop != nil {
		browser.stop()
	}
	os.Exit(status)
}

func chromium(t *testing.T) context.Context {
	t.Helper()
	var path string
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium"} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
		}
	}
	if path == "" && os.Getenv("WOMP_TEST_ALL") == "1" {
		t.Fatal("chromium is not on PATH")
	} else if path == "" {
		t.Skip("chromium is not on PATH")
	}
	browser.once.Do(func() {
		options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
			chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(2*time.Minute),
			chromedp.Flag("host-resolver-rules", "MAP rebound.example 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
		allocator, free := chromedp.NewExecAllocator(context.Background(), options...)
		browser.ctx, _ = chromedp.NewContext(allocator)
		browser.stop = func() {
			_ = chromedp.Cancel(browser.ctx)
			free()
		}
		browser.err = chromedp.Do(browser.ctx)
	})
	check(t, browser.err)
	return browser.ctx
}

const sortRule = `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
	<xsl:output omit-xml-declaration="yes"/><xsl:param name="min" select="0"/>
	<xsl:template match="/"><dear><xsl:copy-of select="//price[. > $min]"/></dear></xsl:template>
</xsl:stylesheet>`

const password = "pears"

// tab is the console of a broker of its own, and a client of that broker.
type tab struct {
	t    *testing.T
	ctx  context.Context
	srv  *servertest.Server
	wire *client.Client
}

// newTab fails the test if the page throws, or trips its own security policy.
func newTab(t *testing.T, config ...string) *tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(chromium(t))
	rules := t.TempDir()
	check(t, os.WriteFile(filepath.Join(rules, "dear.xsl"), []byte(sortRule), 0o600))
	options := servertest.Options{Rules: rules, Config: "<config>" + strings.Join(config, "") + "</config>"}
	p := &tab{t: t, ctx: ctx, srv: servertest.Start(t, options)}
	var err error
	p.wire, err = client.Dial(t.Context(), p.srv.Addr(), &client.Options{Login: "root", Passcode: password})
	check(t, err)

	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Source == "security" && strings.Contains(m.URL, "/console/") {
				t.Errorf("in the browser: %s", m)
			}
		}
	})
	t.Cleanup(func() {
		closeTab()
		reading.Wait()
		_ = p.wire.Close()
	})
	p.do(chromedp.EmulateViewport(1280, 900))
	return p
}

func (p *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, time.Minute)
	defer cancel()
	check(p.t, chromedp.Do(ctx, steps...))
}

func (p *tab) url(path string) string { return "http://" + p.srv.HTTPAddr() + path }

func (p *tab) open(route string) {
	p.t.Helper()
	p.do(chromedp.Navigate("about:blank"), chromedp.Navigate(p.url("/#/"+route)))
	p.until(`document.querySelector("h1") !== null`)
}

// script fills a script's %s with its arguments as JSON.
func script(format string, args ...any) string {
	var literals []any
	for _, arg := range args {
		encoded, _ := json.Marshal(arg)
		literals = append(literals, encoded)
	}
	return fmt.Sprintf(format, literals...)
}

func eval[T any](p *tab, expression string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	check(p.t, err)
	return value
}

func (p *tab) until(condition string) {
	p.t.Helper()
	testwait.UntilState(p.t, condition, func() (bool, any) {
		if eval[bool](p, "Boolean("+condition+")") {
			return true, nil
		}
		return false, eval[string](p, "document.body?.innerText.slice(0, 3000) ?? ''")
	})
}

// sees waits for an element that holds all the texts.
func (p *tab) sees(selector string, texts ...string) {
	p.t.Helper()
	p.until(script(`[...document.querySelectorAll(%s)].some((e) => %s.every((text) => e.textContent.includes(text)))`, selector, texts))
}

func (p *tab) counts(selector string, n int) {
	p.t.Helper()
	p.until(script(`document.querySelectorAll(%s).length === %s`, selector, n))
}

// focus waits for a control in the topmost dialog, or else the page, and gives it the focus.
func (p *tab) focus(selector, text string) {
	p.t.Helper()
	p.until(script(`(() => {
		const within = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document;
		const found = [...within.querySelectorAll(%s)].find((e) => e.textContent.startsWith(%s));
		found?.focus();
		found?.select?.();
		return found === document.activeElement;
	})()`, selector, text))
}

// keys types as a keyboard does. chromedp.KeyEvent would enter a character even
// when the page has taken its key as a shortcut.
func (p *tab) keys(keys string) {
	p.t.Helper()
	for _, key := range keys {
		events := kb.Encode(key)
		down, up := *events[0], *events[len(events)-1]
		down.Text = events[1].Text
		for _, event := range []input.DispatchKeyEventParams{down, up} {
			_, err := chromedp.Call(p.ctx, input.DispatchKeyEvent, event)
			check(p.t, err)
		}
	}
}

// press activates a button or a link with the keyboard.
func (p *tab) press(text string) {
	p.t.Helper()
	p.focus("button, a", text)
	p.keys("\r")
}

func (p *tab) fill(selector, text string) {
	p.t.Helper()
	p.focus(selector, "")
	p.keys(text)
}

func (p *tab) put(destination string, m client.Message) string {
	p.t.Helper()
	receipt, err := p.wire.Put(p.t.Context(), destination, m)
	check(p.t, err)
	return receipt.ID
}

func (p *tab) take(queue string) *client.Delivery {
	p.t.Helper()
	d, err := p.wire.Get(p.t.Context(), queue, &client.GetOptions{Wait: time.Minute})
	check(p.t, err)
	return d
}

func (p *tab) holds(queue string, want int64) {
	p.t.Helper()
	stats, err := p.wire.Stats(p.t.Context(), queue)
	check(p.t, err)
	if len(stats) != 1 || stats[0].Ready != want {
		p.t.Fatalf("%s is %+v, want %d ready", queue, stats, want)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
