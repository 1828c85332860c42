package console_test

import (
	"math/big"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/api/console"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/db/pause"
	"github.com/teppi/teppi/internal/testkit/browser"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

// fitsEveryScreen checks the page at the width of a phone and of a desk.
func fitsEveryScreen(b browser.Tab, name string) {
	for _, width := range []int64{360, 1280} {
		b.Screen(width, "light")
		b.Fits()
		b.Photograph(name + "-" + strconv.FormatInt(width, 10))
	}
}

// refreshNow does what coming back to the tab does.
func refreshNow(b browser.Tab) {
	browser.Run(b, chromedp.Evaluate[bool](`document.dispatchEvent(new Event("visibilitychange"))`))
}

func TestTheTopLine(t *testing.T) {
	// The checks compare the clock with the database's, so this rig ends up at the real time.
	r := rig.New(t, rig.Options{Start: time.Now().Add(-20 * time.Minute), Unfunded: true})
	r.Add(r.Seller("honest"), catalog.Addition{})
	b := browser.Start(t)
	openConsole := func(change func(*config.Config)) *httptest.Server {
		o := console.Options{DB: r.DB, Queue: r.Queue, Config: r.Config, Clock: clock.System{}, Log: r.Log}
		change(&o.Config)
		server := httptest.NewServer(open(t, o))
		t.Cleanup(server.Close)
		b.Open(server.URL)
		return server
	}
	pool, err := r.Wallets(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	funders, err := pool.Funders(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	funder := funders[0].Address
	catchUp := func() {
		r.Run(time.Since(r.Clock.Now()))
		if err := r.Chain.Seal(); err != nil {
			t.Fatal(err)
		}
	}

	catchUp()
	server := openConsole(func(*config.Config) {})
	b.Awaits("#state", "funding USDC")
	b.Shows("#state", "3 problems need you", "Teppi pays nothing until 5 can", "of USDC on base-sepolia to "+funder.Hex())
	fitsEveryScreen(b, "unfunded")

	if err := r.Chain.Mint(big.NewInt(10e6), append([]common.Address{funder}, r.WalletAddresses()...)...); err != nil {
		t.Fatal(err)
	}
	if err := r.Chain.SendGas(big.NewInt(1e18), funder); err != nil {
		t.Fatal(err)
	}
	catchUp()
	if _, err := pool.Status(t.Context()); err != nil {
		t.Fatal(err)
	}
	// Nothing prompts this refresh.
	b.Awaits("#state h1", "All is well")
	fitsEveryScreen(b, "well")

	r.Health.Raise(health.Problem{Name: "disk", Says: "The disk is <b>full</b>.", Fix: "Free some space.", StopsPayments: true})
	catchUp()
	r.Restart() // A daemon reports its problems as it starts.
	pgtest.Exec(t, r.DB, `UPDATE sellers SET held_until = now() + interval '1 hour', held_because = 'It answered 429.'`)
	refreshNow(b)
	b.Awaits("#state", "The disk is <b>full</b>.")
	b.Shows("#state", "1 problem needs you", "Free some space.")
	b.Shows("#holds", "honest.localhost", "It answered 429.")
	expect(t, series(fetch(t, server.URL+"/metrics")), map[string]float64{
		`problems{stops_payments="true"}`: 1, `problems{stops_payments="false"}`: 0, `processes{role="worker"}`: 1, "sellers_held": 1,
	})
	fitsEveryScreen(b, "problem")

	// This is what a killed worker leaves behind.
	if err := r.Daemon.Stop(); err != nil {
		t.Fatal(err)
	}
	pgtest.Exec(t, r.DB, `INSERT INTO processes (id, roles, seen_at, problems) VALUES ('a', '{worker}', now() - interval '61 seconds', '[]')`)
	refreshNow(b)
	b.Awaits("#state", "No worker is running")

	server.Close()
	refreshNow(b)
	b.Awaits("#stale", "The console does not answer")
	fitsEveryScreen(b, "stale")

	openConsole(func(c *config.Config) { c.RPC["base_sepolia"] = []string{server.URL + "/secret-key"} })
	b.Awaits("#state", "Check URL number 1 under rpc.base_sepolia")
	if strings.Contains(browser.Run(b, chromedp.Evaluate[string](`document.body.innerText`)), "secret-key") {
		t.Error("the page shows the provider's key")
	}
}

func TestAnEndedSignInAndALostDatabase(t *testing.T) {
	o := bare(t, token)
	pgtest.Exec(t, o.DB, `INSERT INTO river_queue (name, updated_at) VALUES ('cards', now())`)
	server := httptest.NewServer(open(t, o))
	defer server.Close()
	b := browser.Start(t)
	enter := func(text string) { b.Go(chromedp.SendKeys(chromedp.CSS("#token"), text+kb.Enter)) }
	expire := func() { o.Clock.(*clock.Manual).Advance(12 * time.Hour) }
	b.Open(server.URL)
	enter(token)

	expire()
	refreshNow(b)
	b.Awaits("#stale", "Your sign-in has ended")
	b.Click("#pause button")
	enter("wrong")
	b.Shows("main", "payments were not paused", "Sign in and pause payments")
	fitsEveryScreen(b, "lost-click")
	if paused, err := pause.Paused(t.Context(), o.DB); paused || err != nil {
		t.Fatalf("paused before the sign-in: %t, %v", paused, err)
	}
	enter(token)
	b.Shows("#pause", "Payments are paused")

	b.Open(server.URL + "/queues/queues")
	b.Awaits("tbody", "cards")
	b.Photograph("queues-before")
	expire()
	browser.Run(b, chromedp.Click(chromedp.CSS("tbody button")))
	b.Awaits("#teppi-bar", "your last click changed nothing")
	fitsEveryScreen(b, "queues")
	b.Click("#teppi-bar")
	enter(token)
	b.Awaits("tbody", "cards")

	b.Open(server.URL)
	o.DB.Close()
	refreshNow(b)
	b.Awaits("#state", "The database is down")
	b.Shows("#state", "What to do", "DATABASE_URL")
	fitsEveryScreen(b, "database")
}
