package rails

import (
	"math/big"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/app/audit"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/official"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/internal/testkit/solanatest"
	"github.com/teppi/teppi/scorecard/verify"
	"github.com/teppi/teppi/wallets"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

const (
	cent = 10_000
	sol  = 1_000_000_000
)

// world is an installation whose probe wallets are filled by its own top-ups.
type world struct {
	*testing.T
	*rig.Rig
	pool   *wallets.Pool
	node   *solanatest.Node
	market official.Market
	rpc    []string
}

func (w *world) ok(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) start(o rig.Options, size int, change func(*config.Config)) {
	o.Unfunded = true
	o.Config = func(c *config.Config) {
		c.Wallets.Size, c.Wallets.MaxSize = size, size
		c.Funding.PerDay.Amount = money.Units(1000e6)
		change(c)
		for _, n := range c.Networks() {
			w.rpc = append(w.rpc, n.URLs[0])
		}
	}
	w.Rig = rig.New(w.T, o)
	w.pool = must(w.Wallets(w.Context()))
}

// onSolana pays on Solana and, if both is set, on Base Sepolia too.
func onSolana(t *testing.T, size int, both bool, change ...func(*config.Config)) *world {
	t.Parallel()
	w := &world{T: t}
	w.start(rig.Options{Beside: func(r *rig.Rig) {
		w.node = solanatest.Start(t, solanatest.Options{Clock: r.Clock, BlockEvery: 400 * time.Millisecond})
		w.market = w.node.StartSellers(r.Chain)
	}}, size, func(c *config.Config) {
		if c.RPC["solana_devnet"] = []string{w.node.URL}; !both {
			delete(c.RPC, "base_sepolia")
		}
		for _, f := range change {
			f(c)
		}
	})
	w.node.Mint(100e6, w.funder(w.node.Network).Account)
	w.node.Airdrop(sol, w.funder(w.node.Network).Account)
	if both {
		w.endow(w.Chain, big.NewInt(100e6))
	}
	w.fund()
	return w
}

func (w *world) funder(network string) wallets.Funder {
	all := must(w.pool.Funders(w.Context()))
	return all[slices.IndexFunc(all, func(f wallets.Funder) bool { return f.Network == network })]
}

func (w *world) endow(chain *evm.Chain, amount *big.Int) {
	funder := must(w.pool.Funders(w.Context()))[0].Address
	w.ok(chain.Mint(amount, funder))
	w.ok(chain.SendGas(big.NewInt(1e18), funder))
}

func (w *world) fund() {
	w.Helper()
	w.Rig.Run(time.Minute)
	if report := must(w.pool.Fund(w.Context(), money.Units(50*cent))); len(report.Obstacles) > 0 || len(report.Sent) == 0 {
		w.Fatalf("funding gave %+v", report)
	}
	w.Rig.Run(time.Minute)
}

func (w *world) add(name string) catalog.Capability {
	return w.AddURL(w.market[name].Method, w.market[name].URL, catalog.Addition{Name: name})
}

// lastPaid is nil if the endpoint has no paid probe result.
func (w *world) lastPaid(c catalog.Capability) *judge.Entry {
	if _, paid := w.Entries(c); len(paid) > 0 {
		return &paid[len(paid)-1]
	}
	return nil
}

func (w *world) audit() audit.Report {
	return must(audit.Run(w.Context(), audit.Options{DB: w.DB, Chains: w.Chains}))
}

// expectSound audits the books, and verifies each endpoint against the chains as a stranger would.
func (w *world) expectSound(all ...catalog.Capability) {
	w.Helper()
	report := w.audit()
	if len(report.Differences)+len(report.Unchecked) > 0 {
		w.Errorf("the audit found %+v, and could not check %q", report.Differences, report.Unchecked)
	}
	for _, books := range report.Networks {
		if books.OnChain.IsZero() || books.OnChain.Cmp(books.Recorded) != 0 || books.Caveat != "" {
			w.Errorf("the audit's books are %+v", books)
		}
	}
	for _, c := range all {
		if report := must(verify.Card(w.Context(), c.ID, verify.Options{Origin: w.Daemon.Origin, RPC: w.rpc})); report.Result != verify.Same {
			w.Errorf("%s verifies as %s: %+v", c.Name, report.Result, report.Checks)
		}
	}
}

// verdict is what a seller's one paid probe must come to.
type verdict struct {
	seller string
	// outcome is why it was not paid, and inconclusive why it gave no result.
	outcome, inconclusive string
	reason, taken         string
	warnings              []string
}

func (w *world) expectVerdicts(verdicts ...verdict) (all []catalog.Capability) {
	w.Helper()
	for _, v := range verdicts {
		all = append(all, w.add(v.seller))
		// One at a time, since a seller may move the chain on.
		w.Probe(all[len(all)-1])
	}
	for i, want := range verdicts {
		draw := w.Draws(all[i])[0]
		got := verdict{seller: want.seller, inconclusive: draw.Inconclusive}
		if draw.Outcome != "paid" {
			got.outcome = draw.Outcome
		}
		if e := w.lastPaid(all[i]); e != nil {
			got.reason, got.warnings = e.Reasons[0], append(got.warnings, e.Warnings...)
			if e.Settlement != nil {
				got.taken = e.Settlement.Amount
			}
		}
		if !reflect.DeepEqual(got, want) {
			w.Errorf("got  %+v\nwant %+v", got, want)
		}
	}
	return all
}
