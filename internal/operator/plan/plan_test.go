package plan_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/operator/plan"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/pay/connect"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/sandbox/wire"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/scoring"
	"github.com/teppi/teppi/wallets"
)

var long = flag.Bool("plan.long", false, "simulate larger catalogs, and one that is funded as it goes")

func TestMain(m *testing.M) { pgtest.Main(m) }

const day = 24 * time.Hour

var (
	start  = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	cent   = money.Units(10_000)
	method = draws.Rates{New: 1, Established: 2.0 / 7}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run is the real draws and the real pool, on Postgres and the sandbox chain, set up as a plan says.
type run struct {
	*testing.T
	plan.Request
	plan    plan.Plan
	options wallets.Options
	clock   *clock.Manual
	chain   *evm.Chain
	pool    *wallets.Pool
	sealed  time.Time

	draws   int
	refused map[wallets.Refusal]int
	paid    [][]scoring.Sample // by capability
}

func newRun(t *testing.T, r plan.Request, change func(*wallets.Options)) *run {
	p := must(plan.Make(r))
	w := &run{
		T: t, Request: r, plan: p, clock: clock.NewManual(start.Add(-day)), refused: map[wallets.Refusal]int{},
		paid: make([][]scoring.Sample, len(r.Capabilities)),
	}
	w.chain = must(evm.Start(evm.Options{Dir: t.TempDir(), Clock: w.clock}))
	t.Cleanup(func() { check(t, w.chain.Close()) })
	w.options = wallets.Options{
		DB: pgtest.New(t), Seed: bytes.Repeat([]byte{1}, 32), Clock: w.clock, Log: slog.New(slog.DiscardHandler),
		Chains:  pay.Readers{evm.Rail.Network: must(connect.Open(evm.Rail, []string{w.chain.URL()}, w.clock))},
		Wallets: config.Wallets{Size: p.Wallets, Policy: r.Policy}, Funding: config.Default().Funding,
		Budget: config.Budget{
			PerDay: config.Dollars{Amount: p.Caps.PerDay}, PerSellerPerDay: config.Dollars{Amount: p.Caps.PerSellerPerDay},
			PerCall: config.Dollars{Amount: p.Caps.PerCall},
		},
	}
	change(&w.options)
	w.pool = must(wallets.New(t.Context(), w.options))
	for i, c := range r.Capabilities {
		pgtest.Exec(t, w.options.DB, `
			WITH seller AS (INSERT INTO sellers (seller) VALUES ($2) ON CONFLICT DO NOTHING)
			INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, added_at, next_draw_at)
			VALUES ($1, 'GET', $1, $2, '/', false, $2, $1, $3, $3)`, fmt.Sprint("cap", i), c.Seller, start)
	}
	return w
}

func (w *run) wallets() []common.Address {
	return must(postgres.Column[common.Address](w.Context(), w.options.DB, `SELECT decode(substr(address, 3), 'hex') FROM wallets`))
}

func (w *run) fill() {
	check(w.T, w.chain.Mint(big.NewInt(1e9), w.wallets()...))
	check(w.T, w.pool.Tend(w.Context()))
}

// reach moves the clock, with only as many blocks as keep the chain from looking frozen.
func (w *run) reach(at time.Time) {
	if w.clock.Set(at); at.Sub(w.sealed) > pay.LongestLag-time.Minute {
		w.sealed = at
		check(w.T, errors.Join(w.chain.Seal(), w.chain.Finalize()))
	}
}

func (w *run) rates() draws.Rates {
	return draws.Rates{New: w.plan.FirstMonth.DrawsPerDay, Established: w.plan.Later.DrawsPerDay}
}

func (w *run) want(i int) wallets.Want {
	c := w.Capabilities[i]
	return wallets.Want{
		CapabilityID: fmt.Sprint("cap", i), DrawsPerDay: w.rates().At(start, w.clock.Now()),
		Seller: c.Seller, Network: evm.Rail.Network, PayTo: evm.NamedAccount(c.Seller).Address, Quote: c.Price,
	}
}

// simulate makes every draw of these days. Before each it calls reach, and it hands each payment to cash.
func (w *run) simulate(days int, reach func(time.Time), cash func(probe string, a evm.Authorization)) {
	random := rand.New(rand.NewPCG(1, 2))
	next := make([]time.Time, len(w.Capabilities))
	for i := range next {
		next[i] = w.rates().Next(start, start, random)
	}
	for {
		at := slices.MinFunc(next, time.Time.Compare)
		if at.Sub(start) > time.Duration(days)*day {
			w.Logf("%d wallets, %d draws, refused: %v", w.options.Wallets.Size, w.draws, w.refused)
			return
		}
		i := slices.Index(next, at)
		next[i] = w.rates().Next(start, at, random)
		reach(at)
		w.draws++
		err := w.pool.CanPay(w.Context(), w.want(i))
		if err == nil {
			err = w.pay(i, cash)
		}
		if refusal, ok := errors.AsType[wallets.Refusal](err); ok {
			w.refused[refusal]++
		} else {
			check(w.T, err)
		}
	}
}

func (w *run) pay(i int, cash func(string, evm.Authorization)) error {
	id, want, one := fmt.Sprint("probe", w.draws), w.want(i), new(1.0)
	pgtest.Exec(w.T, w.options.DB,
		`INSERT INTO probes (id, capability_id, drawn_at, state, outcome) VALUES ($1, $2, $3, 'answered', 'paid')`, id, want.CapabilityID,
		w.clock.Now())
	order := wallets.Order{Want: want, ProbeID: id, Listed: want.Quote, Validity: 10 * time.Minute}
	s, err := w.pool.Open(w.Context(), order, func(_ pgx.Tx, contributor string) error {
		w.paid[i] = append(w.paid[i], scoring.Sample{
			ID: id, At: w.clock.Now().Truncate(time.Second), Contributor: contributor,
			Correctness: one, Honesty: one, SchemaConformance: one, Liveness: one, PriceStability: one, LatencyMS: one,
		})
		return nil
	})
	if err == nil && cash != nil {
		var carried wire.Payment
		err = json.Unmarshal(s.Payload, &carried.Payload)
		authorization, _ := carried.Authorization()
		cash(id, authorization)
	}
	return err
}

func (w *run) share(refusals ...wallets.Refusal) (share float64) {
	for _, r := range refusals {
		share += float64(w.refused[r]) / float64(w.draws)
	}
	return share
}

func (w *run) expectFewRefusals() {
	w.Helper()
	if w.share("no_wallet") >= 0.01 || w.share("budget_spent", "seller_budget_spent", "budget_shared", "chain_unreachable") >= 0.01 {
		w.Errorf("of %d draws, refused: %v", w.draws, w.refused)
	}
}

// expectCost allows three standard deviations of a Poisson count.
func (w *run) expectCost(from, to int, want plan.Period) {
	w.Helper()
	spent := pgtest.Value[float64](w.T, w.options.DB, `SELECT sum(quote)::float8 FROM receipts WHERE opened_at BETWEEN $1 AND $2`,
		start.AddDate(0, 0, from), start.AddDate(0, 0, to))
	days := float64(to - from)
	got := money.Units(int64(spent / days * 30))
	w.Logf("days %d to %d: %s a month, against %s", from, to, got.Dollars(), want.CostPerMonth.Dollars())
	if off := spent/days*30/float64(want.CostPerMonth.Big().Int64()) - 1; math.Abs(off) > 3/math.Sqrt(want.PaidPerDay*days) {
		w.Errorf("the cost is off by %.0f%%", 100*off)
	}
}

// expectGrades holds the median capability against the plan.
func (w *run) expectGrades(slackDays float64) {
	w.Helper()
	score := func(samples []scoring.Sample) scoring.Figures {
		last := samples[len(samples)-1].At
		return must(scoring.Score(scoring.Input{CapabilityID: "c", Tier: scoring.Outcome, AsOf: last, ClassMedianMS: 1, Samples: samples}))
	}
	var days []float64
	var bands []scoring.Band
	for _, samples := range w.paid {
		waited := math.Inf(1)
		for i := 0; i < len(samples) && math.IsInf(waited, 1); i++ {
			// Only a rated card needs its bootstrap, and none is rated on fewer.
			if i >= 20 && score(samples[:i+1]).Band != scoring.Unrated {
				waited = float64(samples[i].At.Sub(start)) / float64(day)
			}
		}
		days, bands = append(days, waited), append(bands, score(samples).Band)
	}
	slices.Sort(days)
	slices.Sort(bands)
	waited, band := days[len(days)/2], bands[len(bands)/2]
	w.Logf("a first grade after %.0f days, against %d; band %s, against %s", waited, *w.plan.DaysToFirstGrade, band, w.plan.BestBand)
	if math.Abs(waited-float64(*w.plan.DaysToFirstGrade)) > slackDays || band != w.plan.BestBand {
		w.Error("the grades are not as planned")
	}
}

func asPlanned(*wallets.Options) {}

func TestOneBusySellerAimingAtAnA(t *testing.T) {
	r := plan.Request{Capabilities: plan.Even(7, 1, cent), Band: scoring.A}
	w := newRun(t, r, asPlanned)
	w.fill()
	w.simulate(60, w.reach, nil)
	w.expectFewRefusals()
	w.expectCost(0, 60, w.plan.Later)
	w.expectGrades(5)

	// The pool is not padded.
	w = newRun(t, r, func(o *wallets.Options) { o.Wallets.Size = o.Wallets.Size * 7 / 10 })
	w.fill()
	if w.simulate(28, w.reach, nil); w.share("no_wallet") < 0.03 {
		t.Errorf("seven tenths of the pool would do: %v", w.refused)
	}
}

func TestTheMethodsCadence(t *testing.T) {
	capabilities, sellers := 9, 9
	if *long {
		capabilities, sellers = 200, 40
	}
	w := newRun(t, plan.Request{Capabilities: plan.Even(capabilities, sellers, cent), Rates: method}, asPlanned)
	w.fill()
	w.simulate(120, w.reach, nil)
	w.expectFewRefusals()
	w.expectCost(0, 30, w.plan.FirstMonth)
	w.expectCost(30, 120, w.plan.Later)
	w.expectGrades(10)
}

// With many sellers, the wallets that rest set the size, and not those that a seller has seen.
func TestManySellers(t *testing.T) {
	days := 1
	if *long {
		days = 20
	}
	w := newRun(t, plan.Request{Capabilities: plan.Even(400, 400, cent), Rates: method}, asPlanned)
	w.fill()
	w.simulate(days, w.reach, nil)
	w.expectFewRefusals()
	w.expectCost(0, days, w.plan.FirstMonth)
}

// The pool sizes and funds itself here, and every payment is cashed.
func TestTheFloatIsEnough(t *testing.T) {
	if !*long {
		t.Skip("it takes minutes: run it with -plan.long")
	}
	for _, policy := range []string{config.Rotate, config.RetireBeforePublish} {
		t.Run(policy, func(t *testing.T) {
			const days = 25
			r := plan.Request{Capabilities: plan.Even(30, 10, cent), Rates: method, Policy: policy}
			w := newRun(t, r, func(o *wallets.Options) {
				o.Wallets.Size, o.Wallets.MaxSize, o.Funding.PerDay.Amount = 5, o.Wallets.Size, money.Units(1e12)
			})
			funder := must(w.pool.Funders(t.Context()))[0].Address
			check(t, errors.Join(w.chain.SendGas(big.NewInt(1e18), funder), w.chain.Mint(w.plan.Float.Add(w.plan.CostPerMonth).Big(), funder)))
			var open []string
			var most money.Amount
			tended := start.Add(-day)
			reach := func(at time.Time) {
				for ; tended.Before(at); tended = tended.Add(15 * time.Minute) {
					w.clock.Set(tended)
					check(t, errors.Join(w.chain.Seal(), w.chain.Finalize()))
					open = slices.DeleteFunc(open, func(probe string) bool {
						_, err := w.pool.Resolve(t.Context(), probe, "")
						if !errors.Is(err, wallets.ErrUndecided) {
							check(t, err)
						}
						return err == nil
					})
					check(t, errors.Join(w.pool.Tend(t.Context()), w.chain.Seal()))
					if held := pgtest.Value[money.Amount](t, w.options.DB, `SELECT coalesce(sum(amount), 0) FROM balances`); held.Exceeds(most) {
						most = held
					}
				}
				w.clock.Set(at)
			}
			// The pool learns the demand from a first draw of each, and gets a day to fill.
			for i := range r.Capabilities {
				_ = w.pool.CanPay(t.Context(), w.want(i))
			}
			w.simulate(days, reach, func(probe string, a evm.Authorization) {
				must(w.chain.Settle(a))
				open = append(open, probe)
			})
			w.expectFewRefusals()
			w.expectCost(0, days, w.plan.FirstMonth)
			t.Logf("%d wallets held at most %s, against a float of %s", w.plan.Wallets, most.Dollars(), w.plan.Float.Dollars())
			if most.Times(10).Exceeds(w.plan.Float.Times(12)) || w.plan.Float.Exceeds(most.Times(2)) {
				t.Error("the float is not as planned")
			}
		})
	}
}
