package console_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/browser"
	"github.com/teppi/teppi/internal/testkit/rig"
)

// The explorer's journeys are here too, so that all three share one sandbox and one browser.

func buyerFindsThief(t *testing.T, b browser.Tab, r *rig.Rig, thief catalog.Capability) {
	b.Open(r.Daemon.Origin)
	b.Go(chromedp.SendKeys(chromedp.CSS("[name=q]"), "thief"+kb.Enter))
	b.Shows("tbody", "Paid, and checked against its schema", "kept money", thief.URL)
	b.Click("a.name")
	b.Shows("#verdict .why", "Do not pay")
	b.Shows("#probes", "breaks the schema that it publishes. It took the payment.")
	b.Shows("#reproduce", "teppi verify "+thief.ID+" --origin "+r.Daemon.Origin)

	b.Go(chromedp.SendKeys(chromedp.CSS(".strip li:last-child a"), kb.Enter))
	_, paid := r.Entries(thief)
	if len(paid) != 3 {
		t.Fatalf("%d paid entries", len(paid))
	}
	b.Shows("#verdict", "Failed, money kept", "At fault: The seller")
	b.Shows("#payment", paid[2].Settlement.Transaction)
}

func sellerSeesItsAnswer(t *testing.T, b browser.Tab, r *rig.Rig, thief catalog.Capability) {
	b.Open(r.Daemon.Origin + "/sellers/" + thief.Seller())
	b.Click("a.name")
	b.Click("a.probe.kept")
	b.Shows("#file", "teppi counter-probe")
	address := browser.Run(b, chromedp.Evaluate[string](`location.href`))
	hash := address[strings.LastIndex(address, "/")+1:]

	entry := rig.GetJSON[judge.Entry](r, "/v1/evidence/"+hash)
	_, judged := r.Get("/v1/evidence/" + *entry.ResponseHash)
	_, junk, _ := strings.Cut(string(judged), "\r\n\r\n")
	filing := logdoc.Filing{
		Answers: hash, Request: []byte("POST / HTTP/1.1\r\n\r\n"), Response: []byte("HTTP/1.1 200 OK\r\n\r\n{\"words\":2}"),
	}
	entry.Reasons = []string{judge.Passed}
	entry.RequestHash = new(digest.Of(filing.Request))
	entry.ResponseHash = new(digest.Of(filing.Response))
	filing.Entry, _ = json.Marshal(entry)
	body, _ := json.Marshal(filing)
	resp, err := http.Post(r.Daemon.Origin+"/v1/counter-probe", "application/json", bytes.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	if resp.Body.Close(); resp.StatusCode != http.StatusCreated {
		t.Fatal(resp.Status)
	}

	b.Click("#back")
	b.Click("a.probe.answered")
	b.Shows("#ours", strings.TrimSpace(junk))
	b.Shows("#answers", `{"words":2}`, "unproven")
	const sideBySide = `ours.offsetTop == answers.offsetTop && ours.offsetLeft + ours.offsetWidth < answers.offsetLeft`
	if !browser.Run(b, chromedp.Evaluate[bool](sideBySide)) {
		t.Error("the probe and its answer are not side by side")
	}
}

func operatorPausesAndResumes(t *testing.T, b browser.Tab, r *rig.Rig, honest catalog.Capability) {
	b.Open(r.Daemon.ConsoleURL)
	b.Go(chromedp.SendKeys(chromedp.CSS("#token"), "wrong"+kb.Enter))
	b.Shows("[role=alert]", "not the operator token")
	b.Go(chromedp.SendKeys(chromedp.CSS("#token"), token+kb.Enter))
	b.Shows("#draws", "3 paid of 4 scheduled", "free_only")
	b.Shows("#payments", "1 signed, reserving $0.01", "settles-late")

	b.Click("#pause button")
	b.Shows("#state", "Payments are paused")
	r.Probe(honest)
	b.Click("#pause button")
	b.Shows("#pause", "Pause payments")
	b.Shows("#draws", "Signing was paused")
	r.Probe(honest)
	if draws := r.Draws(honest); draws[2].Outcome != "paused" || draws[3].Outcome != "paid" {
		t.Errorf("draws while paused and after: %v", draws[2:])
	}

	b.Screen(360, "dark")
	b.Fits()
	b.Screen(1280, "light")
	b.Open(r.Daemon.ConsoleURL + "/queues/queues")
	browser.Run(b, chromedp.WaitVisible(chromedp.CSS(`a[href$="/queues/settlements"]`)))
	b.Open(r.Daemon.ConsoleURL)
	b.Click("nav button")
	b.Shows("h1", "Sign in")
}
