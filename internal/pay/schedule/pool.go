package schedule

import (
	"cmp"
	"math"
	"slices"

	"github.com/teppi/teppi/internal/base/money"
)

// cushionDays is how many days of spending a top-up covers under plain rotation.
const cushionDays = 7

// need is what one demand asks of the pool.
type need struct {
	Demand
	// spend is its daily cost, and takers how many wallets share that in a day
	// when each serves for one.
	spend, takers float64
	wallets       int
}

// needs sizes the pool for each paid demand. The wallets that can't pay it at
// some moment, being used for its seller or resting or waiting for a top-up, are
// a Poisson count. Three standard deviations above its mean leave fewer than one
// scheduled probe in a hundred short.
func (s Schedule) needs() []need {
	type party struct{ seller, payee string }
	rates := map[party]float64{}
	var total float64
	for i, d := range s.demands {
		total += s.paid[i]
		rates[party{seller: d.Seller}] += s.paid[i]
		if d.PayTo != "" {
			rates[party{payee: d.PayTo}] += s.paid[i]
			rates[party{d.Seller, d.PayTo}] += s.paid[i]
		}
	}
	memory := SellerGap
	if s.retiring {
		memory = Service
	}
	var needs []need
	for i, d := range s.demands {
		if s.paid[i] == 0 {
			continue
		}
		rate := rates[party{seller: d.Seller}]
		if d.PayTo != "" {
			rate += rates[party{payee: d.PayTo}] - rates[party{d.Seller, d.PayTo}]
		}
		away := rate*days(memory) + total*days(Rest+FundingDelay)
		needs = append(needs, need{
			Demand: d, spend: s.paid[i] * units(d.Quote), takers: max(1, rate, total*days(Rest)),
			wallets: MinEligible + int(math.Ceil(away+3*math.Sqrt(away))),
		})
	}
	return needs
}

// Wallets is how many wallets the schedule needs, with the spare ones for follow-ups.
func (s Schedule) Wallets() int {
	most := 0
	for _, n := range s.needs() {
		most = max(most, n.wallets+s.SpareWallets())
	}
	return most
}

// Target says that a wallet which holds less than Low is filled to Full.
type Target struct{ Low, Full money.Amount }

// Targets returns what the wallets of a pool of this size should hold on a
// network, the richest first. Only as many can pay a dear quote as its seller
// needs, and a wallet that nobody needs has no target.
func (s Schedule) Targets(network string, size int) []Target {
	needs := slices.DeleteFunc(s.needs(), func(n need) bool { return !n.paidOn(network) })
	slices.SortFunc(needs, func(a, b need) int { return cmp.Or(b.Quote.Cmp(a.Quote), b.wallets-a.wallets) })

	// A demand is paid by the wallets that it needs, and by all richer ones.
	payers := make([]int, len(needs))
	cushions := make([]float64, len(needs)+1)
	for i, n := range needs {
		payers[i] = max(min(n.wallets+s.SpareWallets(), size), payers[max(i-1, 0)])
	}
	for i, n := range slices.Backward(needs) {
		cushion := n.spend * cushionDays / float64(max(payers[i], 1))
		if s.retiring {
			cushion = n.spend * days(Service) / n.takers
		}
		cushions[i] = cushions[i+1] + cushion
	}
	var targets []Target
	for i, n := range needs {
		// Room for a second payment halves the gas.
		target := Target{n.Quote, n.Quote.Add(amount(max(cushions[i], units(n.Quote))))}
		for len(targets) < payers[i] {
			targets = append(targets, target)
		}
	}
	return targets
}

// Float is what a pool of the needed size holds when it is full.
func (s Schedule) Float() money.Amount {
	var sum money.Amount
	networks := map[string]bool{}
	for _, d := range s.demands {
		for _, network := range append([]string{d.Network}, d.Also...) {
			networks[network] = true
		}
	}
	for network := range networks {
		for _, t := range s.Targets(network, math.MaxInt) {
			sum = sum.Add(t.Full)
		}
	}
	return sum
}
