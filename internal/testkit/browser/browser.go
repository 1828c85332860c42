// Package browser drives headless Chromium for tests.
//
// A test fails if a page throws, breaks its content security policy, or asks for
// anything off loopback.
package browser

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/teppi/teppi/internal/testkit/tools"
)

// patience is for a machine that is busy with other tests.
const patience = 2 * time.Minute

// Tab is one open tab. Its methods fail the test rather than return errors.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// Start opens a browser that lasts as long as the test.
func Start(t testing.TB) Tab {
	t.Helper()
	options := slices.Concat(chromedp.DefaultExecAllocatorOptions[:], []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(tools.Find(t, "chromium")), chromedp.DisableGPU, chromedp.WSURLReadTimeout(patience), chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// Chromium's sandbox refuses to run as root.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
	})
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, closeTab := chromedp.NewContext(allocator)
	var mu sync.Mutex
	var faults []string
	t.Cleanup(func() {
		closeTab()
		stop()
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error("in the browser:", fault)
		}
	})
	if err := chromedp.Listen(ctx, func(event any) {
		if fault := faultIn(event); fault != "" {
			mu.Lock()
			defer mu.Unlock()
			faults = append(faults, fault)
		}
	}); err != nil {
		t.Fatal(err)
	}
	return Tab{t, ctx}
}

func faultIn(event any) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return e.ExceptionDetails.Text
	case *log.EventEntryAdded:
		// River UI tries whether it may use eval, is refused, and does without.
		if e.Entry.Source == "security" && !strings.Contains(e.Entry.URL, "/queues/assets/") {
			return e.Entry.Text
		}
	case *network.EventRequestWillBeSent:
		if u := e.Request.URL; !strings.HasPrefix(u, "http://127.0.0.1:") && !strings.HasPrefix(u, "data:") {
			return "a request for " + u
		}
	}
	return ""
}

// For returns the same tab, reporting to a subtest.
func (b Tab) For(t testing.TB) Tab { return Tab{t, b.ctx} }

// Run runs an action and returns its result.
func Run[T any](b Tab, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return result
}

// Go runs steps that lead to another page, and waits for it.
func (b Tab) Go(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if _, err := chromedp.RunResponse(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// Open loads a page.
func (b Tab) Open(url string) { b.t.Helper(); b.Go(chromedp.Navigate(url)) }

// Click follows the first link or button that a selector finds.
func (b Tab) Click(selector string) { b.t.Helper(); b.Go(chromedp.Click(chromedp.CSS(selector))) }

// Back returns to the page before. It asks until the address changes, since a page from the browser's cache fires no load event.
func (b Tab) Back() {
	b.t.Helper()
	left := Run(b, chromedp.Evaluate[string](`setTimeout(() => history.back()); location.href`))
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	arrived := chromedp.Evaluate[bool](`location.href != ` + strconv.Quote(left) + ` && document.readyState == "complete"`)
	for ctx.Err() == nil {
		// It fails while one page gives way to the other.
		if done, _ := chromedp.Run(ctx, arrived); done {
			return
		}
	}
	b.t.Fatal("the browser did not go back")
}

// Shows fails the test unless the first element that a selector finds shows each text.
func (b Tab) Shows(selector string, texts ...string) {
	b.t.Helper()
	shown := Run(b, chromedp.Evaluate[string](`document.querySelector(`+strconv.Quote(selector)+`)?.innerText ?? ""`))
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			b.t.Errorf("%s does not show %q, but:\n%s", selector, text, shown)
		}
	}
}

// Awaits waits until the first element that a selector finds is visible and shows the text.
func (b Tab) Awaits(selector, text string) {
	b.t.Helper()
	Run(b, chromedp.Evaluate[bool](`window.awaited = setInterval(() => {
		const e = document.querySelector(`+strconv.Quote(selector)+`);
		document.body.toggleAttribute("data-awaited", !!e?.checkVisibility() && e.innerText.includes(`+strconv.Quote(text)+`));
	}, 50); true`))
	Run(b, chromedp.WaitVisible(chromedp.CSS("body[data-awaited]")))
	Run(b, chromedp.Evaluate[bool](`clearInterval(window.awaited); document.body.toggleAttribute("data-awaited", false)`))
}

// Photograph saves a picture of the whole page in the folder that SCREENSHOTS names, if it names one.
func (b Tab) Photograph(name string) {
	b.t.Helper()
	if dir := os.Getenv("SCREENSHOTS"); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, name+".png"), Run(b, chromedp.FullScreenshot(100)), 0o600); err != nil {
			b.t.Fatal(err)
		}
	}
}

// Screen sets the width of the window, and its colour scheme: "light" or "dark".
func (b Tab) Screen(width int64, scheme string) {
	b.t.Helper()
	Run(b, chromedp.EmulateViewport(width, 900))
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
		b.t.Fatal(err)
	}
}

// Fits fails the test if the page, or a card on it, is wider than the room it has.
func (b Tab) Fits() {
	b.t.Helper()
	if over := Run(b, chromedp.Evaluate[string](`[...document.querySelectorAll("html, .card")]
		.filter(e => e.scrollWidth > e.clientWidth)
		.map(e => location.pathname + " " + (e.id || e.className || e.tagName)).join(", ")`)); over != "" {
		b.t.Error("too wide:", over)
	}
}
