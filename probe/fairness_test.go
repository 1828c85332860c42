package probe_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/app/daemon"
	"github.com/teppi/teppi/internal/app/install"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

var freeOnly = catalog.Addition{Pay: new(false)}

func gapsBetweenHandshakes(t *testing.T, r *rig.Rig, seller string) []time.Duration {
	t.Helper()
	gaps, err := postgres.Column[time.Duration](t.Context(), r.DB, `
		SELECT gap FROM (SELECT at - lag(at) OVER (ORDER BY at) AS gap FROM entries e JOIN capabilities c ON c.id = e.capability_id
		                 WHERE seller = $1 AND tier = 'LIVENESS_VERIFIED') gaps WHERE gap IS NOT NULL`, seller)
	if err != nil {
		t.Fatal(err)
	}
	return gaps
}

func TestOneSellerIsPacedAcrossProcesses(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	second, err := daemon.Start(t.Context(), r.Installation, daemon.Options{Roles: []daemon.Role{daemon.Worker}, Driven: true})
	if err != nil {
		t.Fatal(err)
	}
	defer second.Stop() //nolint:errcheck // The rig's own daemon reports the same.
	url := r.Market.Add(sellers.Seller{Name: "busy"})
	var all []catalog.Capability
	for i := range 6 {
		all = append(all, r.AddURL("GET", fmt.Sprint(url, "?city=", i), freeOnly))
	}
	r.Probe(all...)
	if got := fmt.Sprint(gapsBetweenHandshakes(t, r, all[0].Seller())); got != "[2s 2s 2s 2s 2s]" {
		t.Errorf("gaps %s", got)
	}
}

func TestRetryAfterHoldsTheWholeSellerBack(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	url := r.Market.Add(r.Seller("rate-limits-payment"))
	a, b := r.AddURL("GET", url+"?city=a", catalog.Addition{}), r.AddURL("GET", url+"?city=b", catalog.Addition{})
	r.Probe(a, b)
	if gaps := gapsBetweenHandshakes(t, r, a.Seller()); len(gaps) != 1 || gaps[0] != sellers.RetryAfter {
		t.Errorf("gaps %v, want %s", gaps, sellers.RetryAfter)
	}
}

func TestAHugeHostDoesNotStarveTheRest(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	huge := r.Add(sellers.Seller{Name: "huge"}, freeOnly)
	pgtest.Exec(t, r.DB, `
		INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, added_at, next_draw_at)
		SELECT 'cap_' || left(encode(sha256(('GET ' || url || '?city=' || n)::bytea), 'hex'), 16),
			method, url || '?city=' || n, origin, path, false, seller, name, added_at, $2
		FROM capabilities, generate_series(1, 80000) n WHERE id = $1`, huge.ID, r.Clock.Now().Add(-time.Minute))
	small := r.Add(sellers.Seller{Name: "small"}, catalog.Addition{Pay: new(false), DrawsPerDay: new(1e-9)})
	r.Run(time.Second)
	if free, _ := r.Entries(small); len(free) != 1 {
		t.Errorf("the small seller, whose draw came last, has %d entries after one second", len(free))
	}
	if n := pgtest.Value[int](t, r.DB, `SELECT count(*) FROM probes WHERE capability_id <> $1`, small.ID); n != 1 {
		t.Errorf("the huge host had %d probes in one second", n)
	}
}

func TestDrawsMissedInDowntimeAreRecordedAndNotFired(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	c := r.Add(sellers.Seller{Name: "patient"}, catalog.Addition{DrawsPerDay: new(24.0)})
	if err := r.Driver.MoveTo(t.Context(), r.Clock.Now().AddDate(0, 0, 10)); err != nil {
		t.Fatal(err)
	}
	r.Run(time.Second)
	missed := pgtest.Value[int](t, r.DB, `SELECT sum(draws) FROM probes WHERE outcome = 'missed' AND capability_id = $1`, c.ID)
	if requests := r.Market.Record(c.Name).Requests; missed < 190 || missed > 290 || len(requests) > 0 {
		t.Errorf("%d draws of about 240 recorded as missed, and %d requests sent", missed, len(requests))
	}
}

func TestOurOwnOutageBlamesNobody(t *testing.T) {
	t.Parallel()
	var cut atomic.Bool
	r := rig.New(t, rig.Options{Prepare: func(in *install.Installation) {
		connect := in.Dial.Connect
		in.Dial.Connect = func(ctx context.Context, network, address string) (net.Conn, error) {
			if cut.Load() {
				return nil, syscall.ETIMEDOUT
			}
			return connect(ctx, network, address)
		}
	}})
	var all []catalog.Capability
	for _, name := range []string{"one", "two", "three", "four"} {
		all = append(all, r.Add(sellers.Seller{Name: name}, catalog.Addition{}))
	}
	r.Probe(all...)

	// A node on this machine still answers, but it has had no new block.
	cut.Store(true)
	r.Clock.Advance(time.Minute)
	r.Draw(all[0])
	must(t, r.Driver.Dispatch(t.Context()))
	r.Run(time.Hour)
	wantResults(t, r, all[0], passed, result{outcome: "our_request_failed", inconclusive: "our_failure"})
	if paused := pgtest.Value[time.Time](t, r.DB, `SELECT offline_until FROM instance`); paused.Unix() == 0 {
		t.Error("draws were not paused")
	}

	// With our network up, the same silence is the seller's.
	cut.Store(false)
	r.Market.Add(sellers.Seller{Name: "one", Behaviour: sellers.Behaviour{Unpaid: (*sellers.Call).Drop}})
	r.Probe(all[0])
	wantResults(t, r, all[0], passed,
		result{outcome: "our_request_failed", inconclusive: "our_failure"},
		result{
			reason: "unreachable", values: values{liveness: "0", schema: "0", correctness: "null", honesty: "null"},
		})
	if free, _ := r.Entries(all[0]); len(free) != 2 || *free[1].Liveness != 0 {
		t.Errorf("free entries: %+v", free)
	}
}

func TestNoRouteIsOursUntilTheSellerHasTheMoney(t *testing.T) {
	t.Parallel()
	var lost atomic.Bool
	r := rig.New(t, rig.Options{Prepare: func(in *install.Installation) {
		connect := in.Dial.Connect
		in.Dial.Connect = func(ctx context.Context, network, address string) (net.Conn, error) {
			if lost.Load() {
				return nil, syscall.ENETUNREACH
			}
			return connect(ctx, network, address)
		}
	}})
	vanishes := r.Seller("redirects-home")
	charge := vanishes.Paid
	vanishes.Paid = func(c *sellers.Call) { lost.Store(true); charge(c) }
	c := r.Add(vanishes, catalog.Addition{})
	r.Probe(c)
	r.Probe(c)
	wantResults(t, r, c, result{reason: "no_whole_answer", values: sellerDown, charged: "10000"},
		result{outcome: "our_request_failed", inconclusive: "our_failure"})
}

func TestOtherSellersBeingDownExcusesNoTheft(t *testing.T) {
	t.Parallel()
	var othersDown atomic.Bool
	r := rig.New(t, rig.Options{Prepare: func(in *install.Installation) {
		connect := in.Dial.Connect
		in.Dial.Connect = func(ctx context.Context, network, address string) (net.Conn, error) {
			if othersDown.Load() {
				return nil, syscall.ECONNREFUSED
			}
			return connect(ctx, network, address)
		}
	}})
	for _, name := range []string{"one", "two", "three", "four", "five"} {
		r.Probe(r.Add(sellers.Seller{Name: name}, freeOnly))
	}
	thief := r.Seller("charges-then-drops")
	charge := thief.Paid
	thief.Paid = func(c *sellers.Call) {
		othersDown.Store(true)
		charge(c)
	}
	c := r.Add(thief, catalog.Addition{})
	r.Probe(c)
	wantResults(t, r, c, result{reason: "no_whole_answer", values: sellerDown, charged: "10000"})
}

func TestWhatWeLackMakesNoPaidEntry(t *testing.T) {
	t.Parallel()
	down := sellers.Behaviour{Unpaid: func(c *sellers.Call) { c.Fail(http.StatusInternalServerError, "down") }}
	for why, o := range map[string]rig.Options{
		"no_wallet": {Unfunded: true},
		"no_budget": {Config: func(c *config.Config) { c.Budget.PerDay.Amount = money.Amount{} }},
		"denied":    {Config: func(c *config.Config) { c.Catalog.Deny = []string{"/weather"} }},
	} {
		t.Run(why, func(t *testing.T) {
			r := rig.New(t, o)
			c := r.Add(sellers.Seller{Name: "seller"}, catalog.Addition{})
			r.Probe(c)
			// A paid card must not collect the failures of draws that we could not have paid.
			r.Market.Add(sellers.Seller{Name: "seller", Behaviour: down})
			r.Probe(c)
			wantResults(t, r, c, twice(result{outcome: why})...)
			if free, _ := r.Entries(c); len(free) != 2 || r.Market.Record(c.Name).Paid != 0 {
				t.Errorf("%d free entries and %d payments", len(free), r.Market.Record(c.Name).Paid)
			}
		})
	}
}

func TestTheGuardKeepsProbesOffPrivateAddresses(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Config: func(c *config.Config) { c.Probe.AllowAddresses = []netip.Prefix{} }})
	c := r.Add(sellers.Seller{Name: "inside"}, catalog.Addition{})
	r.Probe(c)
	wantResults(t, r, c, result{outcome: "no_terms"})
	if got := r.Market.Record(c.Name).Requests; len(got) > 0 {
		t.Errorf("it was sent %+v", got)
	}
}

func TestARouteThatWasNeverOnSaleEarnsNoEntry(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	c := r.AddURL("GET", strings.Replace(r.Market.Add(sellers.Seller{Name: "typo"}), "weather", "wether", 1), catalog.Addition{})
	r.Probe(c)
	if free, _ := r.Entries(c); len(free) > 0 {
		t.Errorf("a 404 from a URL that we mistyped counted: %+v", free)
	}
	wantResults(t, r, c, result{outcome: "no_terms"})
}
