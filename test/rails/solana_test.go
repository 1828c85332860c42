package rails

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/app/audit"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/base/secrets"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/wallets"
)

func TestSolanaFromFirstTopUpToLastSweep(t *testing.T) {
	const size = 8
	w := onSolana(t, size, false)
	funder := w.funder(w.node.Network).Account
	if locked := sol - w.node.Lamports(funder); locked < size*1_000_000 {
		t.Fatalf("opening %d token accounts took %d lamports", size, locked)
	}
	all := w.expectVerdicts(
		verdict{seller: "solana-v1", reason: judge.Passed, taken: "10000"},
		verdict{seller: "solana-v2", reason: judge.Passed, taken: "10000"},
		verdict{seller: "solana-memo", reason: judge.Passed, taken: "10000"},
		verdict{seller: "solana-upfront-500", reason: judge.ServerError, taken: "10000"},
		verdict{seller: "solana-500", reason: judge.ServerError},
		verdict{seller: "solana-no-account", reason: judge.NoTokenAccount},
		verdict{seller: "solana-expires", inconclusive: judge.BlockhashExpired},
	)
	if e := w.lastPaid(all[1]); e.Settlement.Transaction != w.node.TransfersTo(w.market["solana-v2"].SolanaPayee)[0].ID {
		t.Errorf("the settlement is %+v", e.Settlement)
	}
	if spent := must(w.pool.Summary(t.Context())).Spent; spent.Cmp(money.Units(4*cent)) != 0 {
		t.Errorf("%s counts as spent", spent.Dollars())
	}

	// A late refund is booked, and a stranger's dust is not.
	paid := w.node.TransfersTo(w.market["solana-upfront-500"].SolanaPayee)[0]
	w.node.Send(w.node.Account("solana-upfront-500"), paid.From, cent)
	w.node.Mint(1, paid.From)
	w.Rig.Run(2 * time.Hour)
	if books := w.audit().Networks[0]; books.Refunds != 1 || books.Refunded.Cmp(money.Units(cent)) != 0 {
		t.Errorf("the books are %+v", books)
	}

	owner := w.node.Account("owner").Address
	if report := must(w.pool.Sweep(t.Context(), wallets.SweepOptions{ToSolana: w.node.TokenAccount(funder)})); len(report.Obstacles) != 1 {
		t.Errorf("a sweep to a token account gave %+v", report)
	}
	w.Config.Funding.PerDay.Amount = money.Amount{}
	report := must(w.pool.Sweep(t.Context(), wallets.SweepOptions{All: true, ToSolana: owner}))
	w.Clock.Advance(time.Minute)
	must(w.pool.Status(t.Context()))
	if got := w.node.Balance(owner); got != 100e6-3*cent+1 || len(report.Sent) != size+1 {
		t.Errorf("the owner got %d back, after %+v", got, report)
	}
	// All the rent is back, but for that of the owner's own new account.
	if lost := sol - w.node.Lamports(funder) - w.node.Lamports(w.node.TokenAccount(owner)); lost > size*20_000 {
		t.Errorf("the wallets' whole life cost %d lamports", lost)
	}
	w.expectSound(all...)
}

func TestAGapInSolanasHistoryReleasesNothing(t *testing.T) {
	w := onSolana(t, 6, false)
	for _, seller := range []string{"solana-500", "solana-upfront-500"} {
		c := w.add(seller)
		w.Draw(c)
		w.ok(w.Driver.Dispatch(t.Context()))
		w.node.Advance(1)
		w.node.Prune(w.node.Head().Slot)
		w.Rig.Run(2 * time.Hour)
		const undecided = `SELECT count(*) FROM receipts LEFT JOIN settlements s USING (probe_id) WHERE s IS NULL`
		if open := pgtest.Value[int](t, w.DB, undecided); open != 1 {
			t.Errorf("%s: %d payments are open while the node lacks their blocks", seller, open)
		}
		if report := w.audit(); len(report.Unchecked) != 1 || len(report.Differences) > 0 {
			t.Errorf("%s: the audit gave %+v", seller, report)
		}
		w.node.Prune(0)
		w.Rig.Run(time.Hour)
		if e := w.lastPaid(c); e == nil || (e.Settlement != nil) != (seller == "solana-upfront-500") {
			t.Errorf("%s: the result is %+v", seller, e)
		}
	}
	w.expectSound()
}

func TestASellerThatIsBrokenOnSolanaAlone(t *testing.T) {
	w := onSolana(t, 30, true)
	broken := w.add("both-no-account")
	calls := map[string]int{}
	for i := 0; i < 25 && (calls[w.node.Network] < 3 || calls[evm.Rail.Network] == 0); i++ {
		w.Probe(broken)
		calls[w.lastPaid(broken).Offer.Network]++
	}
	defects := func(network string) (codes []string) {
		answer := rig.GetJSON[struct{ Defects []struct{ Defect string } }](w.Rig,
			"/v1/check?network="+network+"&url="+url.QueryEscape(broken.URL))
		for _, d := range answer.Defects {
			codes = append(codes, d.Defect)
		}
		return codes
	}
	if !slices.Contains(defects(w.node.Network), judge.NoTokenAccount) || defects(evm.Rail.Network) != nil || defects("") != nil {
		t.Errorf("after %v: %q on Solana, %q on Base, and %q for neither", calls, defects(w.node.Network), defects(evm.Rail.Network), defects(""))
	}
	if card := w.Card(broken); card.Components.Correctness.Point != 1 {
		t.Errorf("the grade counts the calls on Solana: %+v", card.Components.Correctness)
	}
	w.expectSound(broken)
}

func TestTheSeedAloneRecoversSolanasMoneyAndRent(t *testing.T) {
	w := onSolana(t, 6, false)
	funder := w.funder(w.node.Network).Account
	fresh := must(wallets.New(t.Context(), wallets.Options{
		DB: pgtest.New(t), Seed: must(w.Secrets.Load(secrets.WalletSeed)), Chains: w.Chains, Clock: w.Clock, Log: w.Rig.Log,
		Wallets: config.Wallets{Size: 2, MaxSize: 2}, Funding: config.Default().Funding,
	}))
	report := must(fresh.Sweep(t.Context(), wallets.SweepOptions{Recover: true}))
	if len(report.Obstacles) > 0 || w.node.Balance(funder) != 100e6 || sol-w.node.Lamports(funder) > 6*20_000 {
		t.Errorf("the funder has %d and %d lamports, after %+v", w.node.Balance(funder), w.node.Lamports(funder), report)
	}
	// The first database knows nothing of those sweeps.
	w.Clock.Advance(time.Minute)
	if found := w.audit().Differences; len(found) != 6 || found[0].Kind != audit.UnrecordedOutflow {
		t.Errorf("the audit found %+v", found)
	}
	w.node.Prune(w.node.Head().Slot - 50)
	for scan, warnings := range map[int]int{0: 1, 100: 0} {
		if report := must(fresh.Sweep(t.Context(), wallets.SweepOptions{Recover: true, Scan: scan})); len(report.Obstacles) != warnings {
			t.Errorf("on a node with no history, a scan of %d gave %+v", scan, report)
		}
	}
}

// addHangingUp adds a seller that asks for a payment on Solana, and closes the connection that brings one.
func (w *world) addHangingUp() catalog.Capability {
	honest := must(url.Parse(w.market["solana-v2"].URL))
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + honest.Port()})
	seller := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Payment-Signature") != "" {
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(out, r)
	}))
	w.Cleanup(seller.Close)
	return w.AddURL(http.MethodGet, seller.URL+honest.RequestURI(), catalog.Addition{})
}

func TestASolanaWalletIsClosedAndPublishedOnceItRetires(t *testing.T) {
	w := onSolana(t, 7, false, func(c *config.Config) { c.Wallets.Policy = config.RetireBeforePublish })
	c, silent := w.add("solana-upfront-500"), w.addHangingUp()
	w.Draw(c, silent)
	w.ok(w.Driver.Dispatch(t.Context()))
	payer := w.node.TransfersTo(w.market["solana-upfront-500"].SolanaPayee)[0].From
	w.node.Send(w.node.Account("solana-upfront-500"), payer, cent)
	w.node.Mint(1, payer)
	w.Rig.Run(time.Hour)
	if w.lastPaid(c) != nil {
		t.Error("the result is public while its wallet still pays")
	}
	// One round of upkeep retires the wallet, and a later one sweeps it.
	w.Rig.Run(30 * time.Hour)
	w.Rig.Run(12 * time.Hour)
	if e := w.lastPaid(silent); e == nil || e.Reason() != judge.NoWholeAnswer {
		t.Errorf("the probe of a seller that hangs up was %+v, and its result is %+v", w.Draws(silent), e)
	}
	if e := w.lastPaid(c); e == nil || !slices.Contains(e.Reasons, judge.Refunded) {
		t.Errorf("the result is %+v", e)
	}
	if rent := w.node.Lamports(w.node.TokenAccount(payer)); rent != 0 {
		t.Errorf("the retired wallet's token account still holds %d lamports", rent)
	}
	w.expectSound(c)

	w.fund()
	w.Draw(c)
	w.ok(w.Driver.Dispatch(t.Context()))
	w.Clock.Advance(time.Minute)
	report := must(w.pool.Sweep(t.Context(), wallets.SweepOptions{All: true}))
	if len(report.Obstacles) != 1 || !strings.Contains(report.Obstacles[0], "not judged yet") {
		t.Errorf("a sweep that left an account open gave %+v", report)
	}
}
