package client

import (
	"cmp"
	"math/big"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/scorecard"
)

// purse is what one call of PayBest may still spend, and on whom. It sits beneath the payer, where it sees each offer that the
// payer is shown and each payment that leaves.
type purse struct {
	mu sync.Mutex
	// most is the most that one call may cost.
	budget, most, spent money.Amount
	// paid holds the hosts and the payees that a payment may have gone to.
	paid map[string]bool
}

// visit is the purse's record of one candidate.
type visit struct {
	*purse
	listed []scorecard.FindOffer
	// cost is the dearest offer that the payer was shown, and sellers has the hosts and payees of all that it was shown.
	cost    money.Amount
	sellers []string
	// used means that the payer sent a request through the guard, and charged that it sent a payment.
	used, charged bool
	// closed means that no payment may leave: one has, the seller is one that was paid before, or its turn is over.
	closed bool
}

func alreadyPaid() error {
	return refuse(nil, AlreadyPaid, "This seller has been sent a payment already, or its turn is over.")
}

func hostOf(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") }

// sameToken compares networks too, since one address can be another token elsewhere. A short name of x402 v1 is not compared.
func sameToken(listed scorecard.FindOffer, o offer) bool {
	return sameAddress(listed.Asset, o.Asset) && (listed.Network == string(o.Network) || !strings.Contains(string(o.Network), ":"))
}

// dollars scales an offer that Teppi priced to another amount of its token, and rounds up. So no client needs a table of decimals.
func dollars(listed scorecard.FindOffer, amount *big.Int) (cost money.Amount, known bool) {
	price, isNumber := new(big.Rat).SetString(listed.PriceUSD)
	usual := atomicUnits(listed.Atomic)
	if !isNumber || usual == nil || usual.Sign() == 0 {
		return cost, false
	}
	price.Mul(price, new(big.Rat).SetFrac(new(big.Int).Mul(amount, big.NewInt(1e6)), usual))
	whole, rest := new(big.Int).QuoRem(price.Num(), price.Denom(), new(big.Int))
	return money.FromBig(whole).Add(money.Units(int64(rest.Sign()))), true
}

func (p *purse) afford(cost money.Amount) error {
	if limit := money.Min(p.most, p.budget.Sub(p.spent)); cost.Exceeds(limit) {
		return refuse(nil, OverBudget, "It costs %s, and the most to pay is %s.", cost.Dollars(), limit.Dollars())
	}
	return nil
}

// admit returns a *Refusal unless the payer may be shown this offer from this host.
func (v *visit) admit(host string, o offer) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	// One payee in common makes it the same seller, whatever else it offers.
	v.closed = v.closed || v.paid[host] || v.paid[foldAddress(o.PayTo)]
	if v.closed {
		return alreadyPaid()
	}
	// Under another scheme, a payer may sign for more than the price, such as a deposit.
	if o.Scheme != "exact" && o.Scheme != "upto" {
		return refuse(nil, BadTerms, "A budget can be kept only under the schemes exact and upto, and not %.64q.", o.Scheme)
	}
	amount, err := highestPrice(nil, o)
	if err != nil {
		return err
	}
	// The offers run from the cheapest, and the dearest in a token says most about its value.
	for _, listed := range slices.Backward(v.listed) {
		cost, known := dollars(listed, amount)
		if !known || !sameToken(listed, o) {
			continue
		}
		if !strings.Contains(string(o.Network), ":") {
			// The listed offer may be another network's. Every token that Teppi knows under a short name has six decimals.
			cost = money.Max(cost, money.FromBig(amount))
		}
		if err := cmp.Or(judgePrice(nil, amount, listed.Atomic), v.afford(cost)); err != nil {
			return err
		}
		v.cost = money.Max(v.cost, cost)
		v.sellers = append(v.sellers, host, foldAddress(o.PayTo))
		return nil
	}
	return refuse(nil, BadTerms, "Teppi gave no price in dollars for the token %.64q.", o.Asset)
}

// send is called before each request leaves. A payment counts as spent from then on, whatever comes back.
func (v *visit) send(host string, payment bool) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.used = true
	switch {
	case !payment:
		return nil
	case v.closed || v.paid[host]:
		return alreadyPaid()
	case len(v.sellers) == 0:
		return refuse(nil, BadTerms, "The payment answers no 402 that was checked, so its price is not known.")
	}
	v.charged, v.closed = true, true
	v.spent = v.spent.Add(v.cost)
	for _, seller := range v.sellers {
		v.paid[seller] = true
	}
	for _, listed := range v.listed {
		v.paid[foldAddress(listed.PayTo)] = true
	}
	v.paid[host] = true
	return nil
}

// end stops a payer that is still at work from paying out of what the next candidate is given. What was spent is then final.
func (v *visit) end() (used bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.closed = true
	return v.used
}

// vetListing saves calling a candidate that has been paid on another host, or whose lowest price is out of reach.
func (v *visit) vetListing() error {
	if slices.ContainsFunc(v.listed, func(listed scorecard.FindOffer) bool { return v.paid[foldAddress(listed.PayTo)] }) {
		return alreadyPaid()
	}
	cost, known := dollars(v.listed[0], cmp.Or(atomicUnits(v.listed[0].Atomic), new(big.Int)))
	if !known {
		return nil
	}
	return v.afford(cost)
}

// decimal writes dollars with no sign and no trailing zeros.
func decimal(a money.Amount) string {
	return strings.TrimSuffix(strings.TrimRight(strings.TrimPrefix(a.Dollars(), "$"), "0"), ".")
}
