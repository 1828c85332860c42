package schedule

import (
	"math/big"

	"github.com/teppi/teppi/internal/base/money"
)

const (
	// spareWallets are kept beyond what scheduled probes need. They last a seller through an alarm and the way back from it.
	spareWallets = 36
	// Under retire_before_publish a wallet is replaced within a day, so a day's follow-ups are enough.
	spareWhenRetiring = 12
	// followUpsPerProbe is what a sound seller that fails 2% of its calls costs, from `make bench ARGS=alarms`.
	followUpsPerProbe = 0.25
)

// Part is a share of a sum, rounded down.
func Part(sum money.Amount, share float64) money.Amount {
	const million = 1_000_000
	part := sum.Times(int64(share*million + 0.5)).Big()
	return money.FromBig(new(big.Int).Quo(part, big.NewInt(million)))
}

// FollowUpsPerDay is what follow-ups are expected to cost in a day, within their share of the budget.
func (s Schedule) FollowUpsPerDay() money.Amount {
	expected := Part(s.PerDay(), followUpsPerProbe)
	if expected.Exceeds(s.followUpBudget) {
		return s.followUpBudget
	}
	return expected
}

// SpareWallets is how many of the pool's wallets are there for follow-ups.
func (s Schedule) SpareWallets() int {
	switch {
	case s.followUpBudget.IsZero():
		return 0
	case s.retiring:
		return spareWhenRetiring
	}
	return spareWallets
}

// Wallets is how many wallets the scheduled probes of an endpoint need.
func (s Shares) Wallets(capabilityID string) int {
	for _, n := range s.needs {
		if n.CapabilityID == capabilityID {
			return n.wallets
		}
	}
	return MinEligible
}

// WalletsFrom is the most wallets that any endpoint needs whose price on a network is this or more.
func (s Shares) WalletsFrom(network string, price money.Amount) (most int) {
	for _, n := range s.needs {
		if n.paidOn(network) && !price.Exceeds(n.Quote) {
			most = max(most, n.wallets)
		}
	}
	return most
}
