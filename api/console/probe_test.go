package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/teppi/teppi/api/console"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/operator/outcomes"
	"github.com/teppi/teppi/internal/rules/transcript"
	"github.com/teppi/teppi/internal/testkit/browser"
	"github.com/teppi/teppi/internal/testkit/rig"
)

func TestFromACountToAProbe(t *testing.T) {
	const markup = `<img id="planted" src="/x">`
	r := rig.New(t, rig.Options{Config: func(c *config.Config) { c.Wallets.Size, c.Wallets.MaxSize = 12, 0 }})
	honest, thief := r.Add(r.Seller("honest"), catalog.Addition{}), r.Add(r.Seller("thief"), catalog.Addition{})
	free := r.Add(r.Seller("free-only"), catalog.Addition{Pay: new(false)})
	r.Probe(honest)
	unpaid, _ := r.Entries(honest)
	_, stored := r.Get("/v1/evidence/" + *unpaid[0].ResponseHash)
	quote, err := transcript.ParseResponse(stored)
	if err != nil {
		t.Fatal(err)
	}
	// This seller refuses each payment without cashing it, and repeats the signature.
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if signature := r.Header.Get("Payment-Signature"); signature != "" {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, markup, "\u202e echo:", signature)
		} else if r.URL.Path == "/paid" {
			w.Header().Set("Payment-Required", quote.Header.Get("Payment-Required"))
			w.WriteHeader(http.StatusPaymentRequired)
		}
	}))
	defer echo.Close()
	noTerms := r.AddURL("GET", echo.URL+"/plain", catalog.Addition{Name: markup})
	r.Probe(thief, free, noTerms)
	echoing := r.AddURL(honest.Method, echo.URL+"/paid", catalog.Addition{})
	r.Draw(echoing)
	r.Run(5 * time.Second)
	openID := r.Draws(echoing)[0].ProbeID

	b := browser.Start(t)
	find := func(query string) {
		b.Open(r.Daemon.ConsoleURL)
		b.Go(chromedp.SendKeys(chromedp.CSS("[name=q]"), query+kb.Enter))
	}
	staysText := func(name string) {
		if browser.Run(b, chromedp.Evaluate[bool](`!!document.querySelector("#planted") || document.body.innerText.includes("\u202e")`)) {
			t.Error("a seller's text became part of the page", name)
		}
		fitsEveryScreen(b, name)
	}

	b.Open(r.Daemon.ConsoleURL)
	staysText("overview")
	b.Click(`#draws .num a[href$="no_terms"]`)
	b.Shows(".endpoint", markup, noTerms.URL, "never answered with x402 terms", "What to do", "teppi check "+noTerms.URL)
	staysText("endpoints")
	b.Click(".endpoint a")
	b.Shows("#payment", "no_terms")
	b.Shows("#transcripts", "GET /plain", "200 OK")

	b.Open(r.Daemon.ConsoleURL)
	b.Click("#payments td a")
	b.Shows("#payment", "open", "$0.01")
	b.Shows("#steps", "status 402", "status 403", "awaits the chain")
	b.Shows("#step-1", "hidden while the payment is open")
	whileOpen := fetch(t, r.Daemon.ConsoleURL+"/probes/"+openID)
	staysText("open-probe")
	b.Click(`#steps p:last-child a`)
	b.Awaits("#teppi-bar", "Open this job's probe")
	b.Awaits("#root", openID)
	b.Photograph("job")
	b.Click("#teppi-bar")
	b.Shows("#seller", openID, echoing.URL)
	if !strings.Contains(fetch(t, r.Daemon.ConsoleURL+"/probes?payment=open"), openID) {
		t.Error("the list of open payments lacks", openID)
	}

	r.Run(2 * time.Hour)
	b.Open(r.Daemon.ConsoleURL)
	b.Click(`#draws .num a[href*="inconclusive"]`)
	b.Shows(".endpoint", echoing.URL, "What to do")
	b.Click(".endpoint a")
	b.Shows("#verdict", "inconclusive")
	b.Shows("#step-1", markup)
	staysText("inconclusive-probe")
	signature := regexp.MustCompile(`echo:(\w{40})`).FindStringSubmatch(fetch(t, r.Daemon.ConsoleURL+"/probes/"+openID))
	_, paidPart, _ := strings.Cut(whileOpen, `id="step-1"`)
	if signature == nil || strings.Contains(whileOpen, "echo:") || strings.Contains(paidPart, signature[1]) {
		t.Errorf("the signature %q should show only once the payment is decided:\n%s", signature, whileOpen)
	}

	find("thief")
	staysText("search")
	b.Click("#found a")
	_, paid := r.Entries(thief)
	b.Shows("#verdict", "breaks_schema", "in the public log")
	b.Shows("#payment", "settled", paid[0].Settlement.Transaction)
	staysText("probe")
	thiefID := r.Draws(thief)[0].ProbeID
	jobID, err := postgres.Value[string](t.Context(), r.DB, `SELECT max(id)::text FROM river_job WHERE args->>'probe_id' = $1`, openID)
	if err != nil {
		t.Fatal(err)
	}
	names := map[string]string{thiefID: thiefID, paid[0].Settlement.Transaction: thiefID, paid[0].ID: thiefID, jobID: openID}
	for query, want := range names {
		find(query)
		b.Shows("#seller", want)
	}

	h := open(t, console.Options{DB: r.DB, Queue: r.Queue, Config: r.Config, Clock: r.Clock, Log: r.Log})
	for path, want := range map[string]int{
		"/probes/prb_none": 404, "/probes/%00%ff": 404, "/probes?q=%00%ff": 200, "/probes?q=99999999999999999999": 200,
		"/probes?skip=-1": 200, "/probes?skip=99999999999": 200, "/endpoints": 404, "/endpoints?unpaid=%00": 200,
	} {
		if got := send(h, "GET", path, "").Code; got != want {
			t.Errorf("%s: status %d, want %d", path, got, want)
		}
	}

	// These are the columns of teppi catalog list.
	type row struct {
		verdict, notPaid string
		attention        bool
	}
	code := func(e *outcomes.Event) string {
		if e == nil {
			return ""
		}
		return e.Code
	}
	endpoints := []catalog.Capability{honest, thief, free, noTerms}
	latest, err := outcomes.ReadLatest(t.Context(), r.DB, endpoints, r.Clock.Now())
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []row{
		{verdict: "passed"}, {verdict: "breaks_schema", attention: true},
		{verdict: "quoted", notPaid: "free_only"}, {notPaid: "no_terms", attention: true},
	} {
		if got := (row{verdict: code(latest[i].Verdict), notPaid: code(latest[i].NotPaid), attention: latest[i].NeedsAttention}); got != want {
			t.Errorf("%s: got %+v, want %+v", endpoints[i].Name, got, want)
		}
	}
}
