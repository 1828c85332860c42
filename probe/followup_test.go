package probe_test

import (
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/client"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scorecard/verify"
)

// following is a rig with follow-ups on, and a buyer's client for it.
type following struct {
	*rig.Rig
	t     *testing.T
	buyer *client.Client
}

func newFollowing(t *testing.T, change func(*config.Config)) following {
	r := rig.New(t, rig.Options{Config: func(c *config.Config) {
		c.Probe.FollowUpsPerDay, c.Budget.FollowUpShare = 12, 0.25
		change(c)
	}})
	buyer, err := client.New(r.Daemon.Origin, client.Options{Now: r.Clock.Now})
	must(t, err)
	return following{r, t, buyer}
}

func (f following) check(c catalog.Capability, payTo string) scorecard.Answer {
	answer, err := f.buyer.Check(f.t.Context(), scorecard.Question{URL: c.URL, Method: c.Method, PayTo: payTo})
	must(f.t, err)
	return answer
}

func (f following) flagged(c catalog.Capability) bool {
	return slices.ContainsFunc(f.check(c, "").Defects, func(d scorecard.Finding) bool { return d.Defect == "kept_money" })
}

func (f following) recheck(c catalog.Capability) scorecard.Recheck {
	will, err := f.buyer.Recheck(f.t.Context(), scorecard.RecheckRequest{URL: c.URL, Method: c.Method})
	must(f.t, err)
	return will
}

// runOut lets time pass until nothing more is asked for. Each probe is settled before the next is planned.
func (f following) runOut(until func() bool) {
	f.t.Helper()
	for range 400 {
		due := pgtest.Value[*time.Time](f.t, f.DB, `SELECT min(due_at) FROM extra_probes`)
		if due == nil || until != nil && until() {
			return
		}
		f.Run(max(0, due.Sub(f.Clock.Now())) + 30*time.Minute)
	}
	f.t.Fatal("the follow-ups never end")
}

func (f following) count(c catalog.Capability, trigger judge.Trigger, outcome string) int {
	return pgtest.Value[int](f.t, f.DB, `SELECT count(*) FROM probes WHERE capability_id = $1 AND trigger = $2 AND outcome = $3`,
		c.ID, trigger, outcome)
}

func (f following) verify(c catalog.Capability) verify.Report {
	report, err := verify.Card(f.t.Context(), c.ID, verify.Options{Origin: f.Daemon.Origin, All: true, RPC: []string{f.Chain.URL()}})
	must(f.t, err)
	return report
}

func TestFollowUpsRaiseAndClearADefectAndNeverEnterAScorecard(t *testing.T) {
	t.Parallel()
	f := newFollowing(t, func(c *config.Config) { c.Wallets.Size = 80 })
	var behaves atomic.Bool
	c := f.Add(sellers.Relapsing("relapses", behaves.Load), catalog.Addition{})
	f.Draw(c)
	f.Run(time.Second)
	f.Run(20 * time.Minute)
	card := f.Card(c)
	if f.flagged(c) {
		t.Error("one failure raised a defect")
	}
	f.runOut(nil)
	if paid := f.count(c, judge.FollowUp, "paid"); !f.flagged(c) || paid != 2 {
		t.Fatalf("after %d follow-ups it is flagged: %t", paid, f.flagged(c))
	}
	if report := f.verify(c); report.Result != verify.Same {
		t.Errorf("%+v", report.Checks)
	}

	mend := func() (passes int) {
		behaves.Store(true)
		before := f.count(c, judge.FollowUp, "paid")
		f.Run(24 * time.Hour)
		if will := f.recheck(c); !will.Handshake || !will.Paid || f.recheck(c).Paid {
			t.Fatalf("the first recheck says %+v, or a second one is paid too", will)
		}
		f.runOut(func() bool { return !f.flagged(c) })
		return 1 + f.count(c, judge.FollowUp, "paid") - before
	}
	first := mend()
	behaves.Store(false)
	f.runOut(nil)
	// One step of the clock may hold a second follow-up.
	if second := mend(); first < 14 || first > 16 || second < 35 || f.flagged(c) {
		t.Errorf("it took %d passes to clear, and %d after the relapse", first, second)
	}

	if now := f.Card(c); !slices.Equal(now.EvidenceHashes, card.EvidenceHashes) || len(now.EvidenceHashes) != 1 {
		t.Errorf("the scorecard cited %v, and now cites %v", card.EvidenceHashes, now.EvidenceHashes)
	}
	kinds, err := postgres.Column[string](t.Context(), f.DB, `
		SELECT DISTINCT kind || ' ' || trigger FROM log JOIN entries USING (hash) ORDER BY 1`)
	if must(t, err); !slices.Equal(kinds, []string{"entry scheduled", "extra_entry follow_up", "extra_entry recheck"}) {
		t.Errorf("the log holds %q", kinds)
	}
	if n := pgtest.Value[int](t, f.DB, `
		SELECT (SELECT count(*) FROM entries WHERE trigger = 'follow_up' AND tier = 'LIVENESS_VERIFIED')
			+ (SELECT count(observation) FROM probes WHERE trigger = 'follow_up')`); n > 0 {
		t.Errorf("the follow-ups stored the same terms %d times more", n)
	}
	if report := f.verify(c); report.Result != verify.Same {
		t.Errorf("%+v", report.Checks)
	}
	pgtest.Exec(t, f.DB, `UPDATE advice SET defects = '[{"defect": "kept_money", "says": "Trust us."}]'`)
	if report := f.verify(c); report.Result != verify.Different {
		t.Errorf("a defect that the log does not bear out verifies as %s", report.Result)
	}
	checkBooks(t, f.Rig)
}

func TestAFollowUpKeepsItsUnpaidResultIfTheTermsChanged(t *testing.T) {
	t.Parallel()
	f := newFollowing(t, func(*config.Config) {})
	seller := sellers.Relapsing("cheaper", func() bool { return false })
	c := f.Add(seller, catalog.Addition{})
	f.Draw(c)
	f.Run(time.Second)
	seller.Price = sellers.DefaultPrice / 2
	f.Market.Add(seller)
	f.Run(20 * time.Minute)
	f.runOut(nil)
	if free, _ := f.Entries(c); len(free) < 2 || free[1].Trigger != judge.FollowUp || *free[1].Quote == *free[0].Quote {
		t.Errorf("the unpaid results are %+v", free)
	}
}

func TestFollowUpsKeepToTheirShareAndLeaveTheScheduleItsWallets(t *testing.T) {
	t.Parallel()
	for refusal, tt := range map[string]struct {
		change func(*config.Config)
		// mostADay is how many follow-ups may be paid on one day.
		mostADay int
	}{
		"follow_up_share_spent": {func(c *config.Config) { c.Budget.PerDay.Amount = money.Units(8 * sellers.DefaultPrice) }, 2},
		"no_spare_wallet":       {func(c *config.Config) { c.Wallets.Size, c.Wallets.MaxSize = 9, 9 }, 3},
	} {
		f := newFollowing(t, tt.change)
		var behaves atomic.Bool
		c := f.Add(sellers.Relapsing("stumbles", behaves.Load), catalog.Addition{})
		f.Draw(c)
		f.Run(time.Second)
		behaves.Store(true)
		f.Run(20 * time.Minute)
		f.runOut(func() bool { return f.count(c, judge.FollowUp, refusal) >= 2 })
		busiest := pgtest.Value[int](t, f.DB, `
			SELECT coalesce(max(n), 0) FROM (
				SELECT count(*) AS n FROM probes WHERE trigger = 'follow_up' AND outcome = 'paid' GROUP BY drawn_at::date) days`)
		if f.count(c, judge.FollowUp, refusal) < 2 || busiest < 1 || busiest > tt.mostADay {
			t.Errorf("%s: up to %d follow-ups a day were paid: %v", refusal, busiest, f.Draws(c))
		}
		if f.Probe(c); f.count(c, judge.Scheduled, "paid") != 2 {
			t.Errorf("%s: a scheduled probe then went unpaid: %v", refusal, f.Draws(c))
		}
	}
}

func TestRechecksCannotFarmOurMoney(t *testing.T) {
	t.Parallel()
	f := newFollowing(t, func(c *config.Config) { c.Budget.PerDay.Amount = money.Units(16 * sellers.DefaultPrice) })
	for _, name := range []string{"one", "two", "three", "four"} {
		c := f.Add(sellers.Seller{Name: name}, catalog.Addition{})
		f.Probe(c)
		f.recheck(c)
		f.runOut(nil)
	}
	free := f.Add(sellers.Seller{Name: "free"}, catalog.Addition{Pay: new(false)})
	if will := f.recheck(free); will.Paid || !will.Handshake {
		t.Errorf("for an endpoint that we do not pay: %+v", will)
	}
	// Half of a quarter of 16 calls.
	if paid := pgtest.Value[int](t, f.DB, `SELECT count(*) FROM probes WHERE trigger = 'recheck' AND outcome = 'paid'`); paid != 2 {
		t.Errorf("%d rechecks were paid", paid)
	}
}

func TestPaymentsThatARestoreLostCountAgainstTheShareOfRechecks(t *testing.T) {
	t.Parallel()
	f := newFollowing(t, func(c *config.Config) { c.Budget.PerDay.Amount = money.Units(16 * sellers.DefaultPrice) })
	c := f.Add(sellers.Seller{Name: "one"}, catalog.Addition{})
	f.Probe(c)
	pgtest.Exec(t, f.DB, `
		INSERT INTO lost_transfers (network, payer, nonce, kind, payee, sellers, amount, gas, transaction, block_number, mined_at)
		SELECT network, wallet, 'lost', 'payment', pay_to, ARRAY[seller], 2 * quote, 0, 'lost', 1, opened_at FROM receipts`)
	f.recheck(c)
	f.runOut(nil)
	if f.count(c, judge.Recheck, "follow_up_share_spent") != 1 {
		t.Errorf("the recheck was not refused: %v", f.Draws(c))
	}
}

func TestABuyerWithANewPayeeHasTheSellerAskedAgain(t *testing.T) {
	t.Parallel()
	f := newFollowing(t, func(*config.Config) {})
	var moved atomic.Bool
	next := common.HexToAddress("0x00000000000000000000000000000000000000aa")
	c := f.Add(sellers.Seller{Name: "moves", Behaviour: sellers.Behaviour{Unpaid: func(c *sellers.Call) {
		if moved.Load() {
			c.Quote.PayTo = next
		}
	}}}, catalog.Addition{})
	f.Probe(c)
	entries := func() int { return pgtest.Value[int](t, f.DB, `SELECT count(*) FROM entries`) }
	before, stored := *f.check(c, next.Hex()).Observed.PayTo, entries()
	f.Run(time.Hour)
	if *f.check(c, "").Observed.PayTo != before || entries() != stored {
		t.Error("a buyer's word alone changed what is on record")
	}
	moved.Store(true)
	f.check(c, next.Hex())
	f.Run(time.Minute)
	if *f.check(c, "").Observed.PayTo != before {
		t.Error("the change was reported before it was confirmed")
	}
	f.Run(5 * time.Minute)
	if got := *f.check(c, "").Observed.PayTo; common.HexToAddress(got) != next {
		t.Errorf("the payee is still %s", got)
	}
}

func TestASellerCannotUseARecheckToDodgeItsScheduledProbes(t *testing.T) {
	t.Parallel()
	f := newFollowing(t, func(*config.Config) {})
	var hiding atomic.Bool
	c := f.Add(sellers.Seller{Name: "hides", Behaviour: sellers.Behaviour{Unpaid: func(c *sellers.Call) {
		if hiding.Load() {
			c.Header().Set("Retry-After", "86400")
			c.Fail(http.StatusServiceUnavailable, "come back tomorrow")
		}
	}}}, catalog.Addition{Pay: new(false)})
	f.Probe(c)
	hiding.Store(true)
	f.recheck(c)
	f.Run(time.Minute)
	f.Probe(c)
	if cited := f.Card(c).EvidenceHashes; len(cited) != 2 {
		t.Errorf("the scorecard cites %d results after the probes %v", len(cited), f.Draws(c))
	}
}

func TestRechecksLeaveHalfOfASellersAllowanceToItsScheduledProbes(t *testing.T) {
	t.Parallel()
	f := newFollowing(t, func(*config.Config) {})
	c := f.Add(sellers.Seller{Name: "padded"}, catalog.Addition{})
	f.Probe(c)
	pgtest.Exec(t, f.DB, `UPDATE sellers SET bytes_kept = $1`, f.Config.Probe.SellerMBPerDay*1e6/2)
	before := len(f.Market.Record("padded").Requests)
	f.recheck(c)
	f.runOut(nil)
	if sent := len(f.Market.Record("padded").Requests) - before; sent != 0 {
		t.Errorf("the recheck sent %d requests", sent)
	}
	if f.Probe(c); f.count(c, judge.Scheduled, "paid") != 2 {
		t.Errorf("a scheduled probe went unpaid: %v", f.Draws(c))
	}
}
