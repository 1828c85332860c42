package wallets_test

import (
	"errors"
	"log/slog"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/crypto"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/wallets"
)

const ether = 1e18

// funding also makes gas as cheap as on a rollup, since the sandbox begins at one gwei.
func funding(perDay int64) func(*wallets.Options) {
	return func(o *wallets.Options) { o.Funding.PerDay, o.Funding.EthPrice = dollars(perDay), dollars(dollar) }
}

func maxSize(n int) func(*wallets.Options) { return func(o *wallets.Options) { o.Wallets.MaxSize = n } }

// fillFunder gives a funding wallet USDC and one ether.
func (w *world) fillFunder(i int, units int64) common.Address {
	address := must(w.pool.Funders(w.Context()))[i].Address
	w.ok(w.chain.Mint(big.NewInt(units), address))
	w.ok(w.chain.SendGas(big.NewInt(ether), address))
	w.ok(w.chain.Finalize())
	return address
}

func (w *world) tendFor(rounds int, step time.Duration) {
	w.Helper()
	for range rounds {
		w.tend()
		w.pass(step)
	}
	w.tend()
}

// tendUntilQuiet waits out the random turns. Each top-up can reorder the wallets by wealth, and so give one of them another turn.
func (w *world) tendUntilQuiet() {
	w.Helper()
	for range 40 {
		if w.count(`SELECT (SELECT count(tend_at) FROM wallets) + (SELECT count(*) FROM transfers WHERE state = 'open')`) == 0 {
			return
		}
		w.pass(3 * time.Hour)
		w.tend()
	}
	w.Fatal("upkeep still has transfers to make after five days")
}

func (w *world) fund(each int64) wallets.Report {
	return must(w.pool.Fund(w.Context(), money.Units(each)))
}

func (w *world) hasObstacle(r wallets.Report, words string) {
	w.Helper()
	if !slices.ContainsFunc(r.Obstacles, func(o string) bool { return strings.Contains(o, words) }) {
		w.Errorf("no obstacle says %q: %+v", words, r)
	}
}

func (w *world) eachHolds(units int64) {
	w.Helper()
	for _, address := range w.inService() {
		w.expect("a wallet's USDC", w.balance(address), units)
	}
}

// booksEqualChain compares every transfer and all gas, once everything is final.
func (w *world) booksEqualChain() {
	w.Helper()
	w.expect("open transfers", w.count(`SELECT count(*) FROM transfers WHERE state = 'open'`), 0)
	books := must(postgres.Column[string](w.Context(), w.DB, `
		SELECT concat_ws(' ', payer, payee, amount, transaction) FROM transfers WHERE state = 'settled'
		UNION ALL
		SELECT concat_ws(' ', wallet, pay_to, amount, transaction) FROM receipts JOIN settlements USING (probe_id) WHERE amount > 0`))
	var onChain []string
	for _, t := range must(w.chain.Transfers()) {
		if t.From != (common.Address{}) {
			onChain = append(onChain, strings.ToLower(strings.Join([]string{t.From.Hex(), t.To.Hex(), t.Amount.String(), t.Tx.Hex()}, " ")))
		}
	}
	if slices.Sort(books); !slices.Equal(books, slices.Sorted(slices.Values(onChain))) {
		w.Errorf("the books have %d transfers and the chain %d, or they differ", len(books), len(onChain))
	}
	for _, f := range must(w.pool.Funders(w.Context())) {
		if !f.GasWei.IsZero() {
			w.expect("gas in the books",
				w.count(`SELECT coalesce(sum(gas_wei), 0) FROM carriers WHERE final AND funder = lower($1)`, f.Address.Hex()),
				ether-f.GasWei.Big().Int64())
		}
	}
}

func TestThePoolGrowsAndFundsWhatTheScheduleNeeds(t *testing.T) {
	w := newWorld(t, 5, funding(50*dollar), maxSize(100))
	funder := w.fillFunder(0, 50*dollar)
	w.tendFor(1, day)
	w.expect("transfers with no demand", w.count(`SELECT count(*) FROM transfers`), 0)

	cheap, dear := w.wantOf("cheap", "cheap", cent/10, 1), w.wantOf("dear", "dear", 5*cent, 1.0/14)
	w.refuses(cheap, "no_wallet")
	w.refuses(dear, "no_wallet")
	asked := w.clock.Now()
	w.tendFor(8, 30*time.Minute)
	w.tendUntilQuiet()
	w.booksEqualChain()
	w.expect("wallets", int64(len(w.inService())), 31)
	w.expect("wallets that can pay the dear one", w.count(`SELECT count(*) FROM balances WHERE amount >= 50000`), 10)
	w.expect("the float", 50*dollar-w.balance(funder), 10*10*cent+21*2*cent/10)
	w.expect("top-ups at the moment of a probe", w.count(`SELECT count(*) FROM transfers WHERE opened_at = $1`, asked), 0)
	if moments := w.count(`SELECT count(DISTINCT opened_at) FROM transfers`); moments < 3 {
		t.Errorf("the top-ups came at %d moments", moments)
	}
	paid := w.open(dear)
	w.cash(paid)
	w.expect("a probe wallet's ether", must(w.chain.Client().BalanceAt(t.Context(), paid.From, nil)).Int64(), 0)

	w.refuses(w.wantOf("busy", "busy", 1, 1000), "")
	w.Funding.PerDay = dollars(0)
	w.restart()
	w.tend()
	w.expect("wallets at most", int64(len(w.inService())), 100)

	pgtest.Exec(t, w.DB, `UPDATE capabilities SET status = 'paused' WHERE id = 'busy'`)
	w.expect("wallets needed without the busy one", int64(must(w.pool.Summary(t.Context())).WalletsNeeded), 31)
	w.wait(8 * day)
	w.expect("wallets needed once the cheap one has stopped asking", int64(must(w.pool.Summary(t.Context())).WalletsNeeded), 10)
}

func TestScarceFundsAreSpread(t *testing.T) {
	w := newWorld(t, 10, funding(dollar))
	w.fillFunder(0, 11*cent)
	w.refuses(w.wantOf("a", "a", cent, 5), "no_wallet")
	w.fund(0)
	w.pass(time.Minute)
	w.eachHolds(cent)
}

func TestTheFundingCapCountsGas(t *testing.T) {
	w := newWorld(t, 5, funding(5*dollar), func(o *wallets.Options) { o.Funding.EthPrice = dollars(100 * dollar) })
	w.fillFunder(0, 50*dollar)
	report := w.fund(dollar)
	w.hasObstacle(report, "funding.per_day is spent")
	w.expect("top-ups of a dollar under a cap of five", int64(len(report.Sent)), 4)
	reserved := must(w.pool.Summary(t.Context())).Gas
	w.pass(time.Hour)
	w.tend()
	w.booksEqualChain()
	if spent := must(w.pool.Summary(t.Context())).Gas; spent.IsZero() || !reserved.Exceeds(spent) {
		t.Errorf("gas: %s reserved, %s spent", reserved, spent)
	}
	w.expect("top-ups later that day", int64(len(w.fund(dollar).Sent)), 0)
	w.pass(day)
	w.expect("top-ups the next day", int64(len(w.fund(dollar).Sent)), 1)
}

func TestObstaclesNameTheAddressToFund(t *testing.T) {
	w := newWorld(t, 5, funding(dollar))
	funder := must(w.pool.Funders(t.Context()))[0].Address
	w.hasObstacle(w.fund(cent), "lack USDC on base-sepolia: send some to "+funder.Hex())
	w.ok(w.chain.Mint(big.NewInt(dollar), funder))
	w.hasObstacle(w.fund(cent), "send a little ETH to "+funder.Hex())
	w.expect("transfers", w.count(`SELECT count(*) FROM transfers`), 0)
}

func TestATopUpIsSpentOnlyOnceFinal(t *testing.T) {
	w := newWorld(t, 5, funding(dollar))
	w.fillFunder(0, dollar)
	w.fund(0)
	w.ok(w.chain.Seal())
	w.clock.Advance(time.Minute)
	w.eachHolds(5 * cent)
	w.refuses(w.want("a", cent), "no_wallet")
	w.pass(time.Minute)
	w.tend()
	w.open(w.want("a", cent))
}

func TestAWalletKeepsToOneOfSeveralFunders(t *testing.T) {
	imported := crypto.FromECDSA(evm.NamedAccount("imported").Key)
	w := newWorld(t, 6, funding(dollar), func(o *wallets.Options) { o.FundingKeys = [][]byte{imported, imported} })
	funders := []common.Address{w.fillFunder(0, 10*cent), w.fillFunder(1, 10*cent)}
	for _, each := range []int64{cent, 2 * cent} {
		w.fund(each)
		w.pass(time.Minute)
	}
	w.eachHolds(2 * cent)
	must(w.pool.Sweep(t.Context(), wallets.SweepOptions{All: true}))
	w.pass(time.Minute)
	w.tend()
	w.booksEqualChain()
	w.expect("funders used", w.count(`SELECT count(DISTINCT funder) FROM transfers`), 2)
	w.expect("pairs of wallet and funder", w.count(`SELECT count(DISTINCT (wallet, funder)) FROM transfers`), 6)
	for _, f := range funders {
		w.expect("a funder after the sweep", w.balance(f), 10*cent)
	}
}

func TestRiverRunsTheUpkeep(t *testing.T) {
	w := newWorld(t, 5, funding(dollar))
	w.fillFunder(0, dollar)
	w.refuses(w.want("a", cent), "no_wallet")
	w.tend()
	w.pass(day)

	workers := river.NewWorkers()
	client := must(river.NewClient(riverpgxv5.New(w.DB), &river.Config{
		Workers: workers, PeriodicJobs: w.pool.Register(workers), Logger: slog.New(slog.DiscardHandler), TestOnly: true,
		Queues: map[string]river.QueueConfig{jobs.ChoreQueue: {MaxWorkers: 1}},
	}))
	ended, stop := client.Subscribe(river.EventKindJobCompleted, river.EventKindJobFailed)
	defer stop()
	w.ok(client.Start(t.Context()))
	if event := <-ended; event.Kind != river.EventKindJobCompleted {
		t.Errorf("the job failed: %v", event.Job.Errors)
	}
	w.ok(errors.Join(client.Stop(t.Context()), w.chain.Seal()))
	w.expect("funded wallets", w.count(`SELECT count(*) FROM transfers`), 5)
}
