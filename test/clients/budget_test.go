package clients

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// testRandomMarkets holds payBest to its promises among sellers that share hosts and payees, raise prices, redirect and fail.
func (w *world) testRandomMarkets(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 6))
	pick := func(among ...string) string { return among[random.IntN(len(among))] }
	var fallbacks int
	for round := range 40 {
		// Each price is different, so a payment's amount tells whose it is.
		payees := map[string]string{}
		market := make([]seller, 6)
		for i := range market {
			rail := scorecard.RailOffer{Network: "eip155:8453", Asset: "0x01", Decimals: 6, PayTo: pick("0xaa", "0xbb", "0xcc", "0xdd", "0xee")}
			rail.Atomic = "1000"
			market[i] = seller{
				Host: pick("a", "b", "c", "d", "e"), Path: pick("/x", "/y"), Paid: pick("500", "402", "307", "drop", "junk", ""),
				Advice: &scorecard.SnapshotCapability{Band: scoring.A, Tier: scoring.Outcome, Rails: []scorecard.SnapshotRail{{RailOffer: rail}}},
			}
			if to := pick("a", "b", "", "", "", "", "", ""); to < market[i].Host {
				market[i].MovedTo = to
			}
			for n := range 1 + random.IntN(2) {
				price := fmt.Sprint(1000*(1+random.IntN(3)) + 10*i + n)
				payees[price] = rail.PayTo
				market[i].Offers = append(market[i].Offers, json.RawMessage(fmt.Sprintf(
					`{"scheme":"exact","network":%q,"asset":"0x01","payTo":%q,"amount":%q}`,
					rail.Network, pick(rail.PayTo, strings.ToUpper(rail.PayTo)), price)))
			}
			market[i].Again = market[i].Offers
		}
		w.begin(t, policy{}, nil, market...)
		budget := money.Units(int64(random.IntN(12_000)))
		r := w.expect(t, fmt.Sprint("round ", round), command{
			Do: "pay_best", Purchase: purchase{Budget: budget.Dollars(), Payer: pick("", "retries"), Accept: "goods of " + pick("a", "b", "c")},
		}, "")

		var taken money.Amount
		paid := map[string]bool{}
		for _, payment := range w.paid {
			host, price, _ := strings.Cut(payment, " ")
			if paid[host] || paid[payees[price]] {
				t.Errorf("round %d: a seller was paid twice: %q", round, w.paid)
			}
			paid[host], paid[payees[price]] = true, true
			amount, err := money.Parse(price)
			check(t, err)
			taken = taken.Add(amount)
		}
		if spent, err := money.ParseDollars(r.Spent); err != nil || taken.Exceeds(spent) || spent.Exceeds(budget) {
			t.Errorf("round %d: %q were paid, and it reports $%s of %s", round, w.paid, r.Spent, budget.Dollars())
		}
		fallbacks += max(0, len(w.paid)-1)
	}
	if fallbacks < 10 {
		t.Errorf("only %d payments followed another", fallbacks)
	}
}
