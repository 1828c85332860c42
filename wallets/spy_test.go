package wallets_test

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

var policies = []string{config.Rotate, config.RetireBeforePublish}

// stakeout is a daemon that funds itself from $50, and probes a spy's shops among honest ones.
type stakeout struct {
	*rig.Rig
	tb     testing.TB
	spy    *sellers.Spy
	funder common.Address
}

func newStakeout(tb testing.TB, policy string, mostWallets, spies, honest int, drawsPerDay float64) stakeout {
	r := rig.New(tb, rig.Options{Unfunded: true, Config: func(c *config.Config) {
		c.Wallets.Size, c.Wallets.MaxSize, c.Wallets.Policy = 8, mostWallets, policy
		c.Funding.PerDay, c.Funding.EthPrice = dollars(50*dollar), dollars(dollar)
	}})
	pool := must(r.Wallets(tb.Context()))
	s := stakeout{r, tb, sellers.NewSpy(r.Daemon.Origin), must(pool.Funders(tb.Context()))[0].Address}
	s.ok(r.Chain.Mint(big.NewInt(50*dollar), s.funder))
	s.ok(r.Chain.SendGas(big.NewInt(ether), s.funder))
	must(pool.Fund(tb.Context(), money.Units(2*cent)))
	for i := range spies + honest {
		shop := r.Seller("honest").Named(fmt.Sprint("honest", i))
		if shop.Delay = 0; i < spies {
			shop = s.spy.Seller(fmt.Sprint("spy", i))
		}
		r.Add(shop, catalog.Addition{DrawsPerDay: &drawsPerDay})
	}
	return s
}

func (s stakeout) ok(err error) {
	s.tb.Helper()
	if err != nil {
		s.tb.Fatal(err)
	}
}

// run has the upkeep done, and its transactions sealed, after every step.
func (s stakeout) run(d, step time.Duration) {
	for range d / step {
		s.ok(s.Tick())
		s.Run(step)
	}
	s.ok(s.Tick())
	s.ok(s.spy.Tally().Err)
}

func (s stakeout) value(sql string, args ...any) float64 {
	return pgtest.Value[float64](s.tb, s.DB, sql, args...)
}

func TestASpyKnowsRotatedWalletsButNoneThatRetireFirst(t *testing.T) {
	for _, policy := range policies {
		t.Run(policy, func(t *testing.T) {
			t.Parallel()
			s := newStakeout(t, policy, 12, 2, 2, 1.5)
			s.run(4*day, 4*time.Hour)
			tally := s.spy.Tally()
			t.Logf("recognised %d of %d, having read %d paths", tally.Recognised, tally.Paid, len(tally.Read))
			payers := must(postgres.Column[common.Address](t.Context(), s.DB, `SELECT DISTINCT decode(substr(wallet, 3), 'hex') FROM receipts`))
			known := slices.DeleteFunc(payers, func(a common.Address) bool { return !slices.Contains(tally.Known, a) })
			if tally.Paid < 5 || len(known) < 3 {
				t.Fatalf("the spy had no fair chance: %d paid calls, %d wallets found", tally.Paid, len(known))
			}
			// With no witness there is no cosigned checkpoint. It would be an earlier one of those that the spy has read.
			if unread := slices.DeleteFunc(tally.Unread, func(route string) bool { return route == "/v1/log/cosigned" }); len(unread) > 0 {
				t.Errorf("the spy never read %v: teach it their parameters", unread)
			}
			for _, pages := range []string{"/capabilities/", "/sellers/", "/probes/"} {
				if !slices.ContainsFunc(tally.Read, func(path string) bool { return strings.HasPrefix(path, pages) }) {
					t.Errorf("the spy never came to the explorer's %s", pages)
				}
			}
			inService := slices.ContainsFunc(s.WalletAddresses(), func(a common.Address) bool { return slices.Contains(tally.Known, a) })
			if policy == config.Rotate && (!inService || tally.Recognised == 0) {
				t.Error("the spy made nothing of the published wallets")
			}
			if policy == config.RetireBeforePublish && (inService || tally.Recognised > 0) {
				t.Errorf("the spy recognised %d calls; it knows a wallet in service: %t", tally.Recognised, inService)
			}
			late := s.value(`SELECT count(*) FROM unpublished JOIN entries USING (hash) WHERE at < $1`, s.Clock.Now().Add(-day-12*time.Hour))
			if late > 0 {
				t.Errorf("%v entries were never published", late)
			}
		})
	}
}

// BenchmarkSpy measures what each policy gives away and what it costs, over 15 days
// that follow 15 in which the pool settles down.
func BenchmarkSpy(b *testing.B) {
	for _, policy := range policies {
		b.Run(policy, func(b *testing.B) {
			s := newStakeout(b, policy, 1000, 3, 17, 1)
			s.run(15*day, time.Hour)
			since, before := s.Clock.Now(), s.spy.Tally()
			s.run(15*day, time.Hour)
			after := s.spy.Tally()

			var gas uint64
			hashes := must(postgres.Column[string](b.Context(), s.DB,
				`SELECT transaction FROM transfers WHERE state = 'settled' AND opened_at > $1`, since))
			for _, hash := range hashes {
				gas += must(s.Chain.Client().TransactionReceipt(b.Context(), common.HexToHash(hash))).GasUsed
			}
			paid := s.value(`SELECT count(*) FROM receipts WHERE opened_at > $1`, since)
			for unit, figure := range map[string]float64{
				"paid": paid, "spy-paid": float64(after.Paid - before.Paid), "spy-recognised": float64(after.Recognised - before.Recognised),
				"no-wallet":      s.value(`SELECT count(*) FROM probes WHERE outcome = 'no_wallet' AND drawn_at > $1`, since),
				"transfers/paid": s.value(`SELECT count(*) FROM transfers WHERE opened_at > $1`, since) / paid, "gas/paid": float64(gas) / paid,
				"wallets": float64(len(s.WalletAddresses())), "float-dollars": s.value(`SELECT sum(amount) / 1e6 FROM balances`),
			} {
				b.ReportMetric(figure, unit)
			}
		})
	}
}
