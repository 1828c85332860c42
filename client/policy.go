package client

import (
	"cmp"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// priceFactor is how many times the observed price may be asked.
const priceFactor = 5

var (
	// Both run from worst to best.
	bands = []scoring.Band{scoring.F, scoring.D, scoring.C, scoring.B, scoring.A}
	tiers = []scoring.Tier{scoring.Liveness, scoring.Delivery, scoring.Outcome}

	// usdc is USDC on Base, Polygon, Avalanche and Arbitrum. A price seen on one of them holds for the others.
	usdc = []string{
		"0x833589fcd6edb6e08f4c7c32d4f71b54bda02913",
		"0x3c499c542cef5e3811e1192ce70d8cc03d5c3359",
		"0xb97ef9ef8734c71904d8002f8b6bc66dd9c48a6e",
		"0xaf88d065e77c8cc2239327c5edb3a432268e5831",
	}
	wholeNumber = regexp.MustCompile(`^[0-9]{1,78}$`)
)

// Reason is why a 402 was refused.
type Reason string

// The reasons.
const (
	Defect      Reason = "defect"
	LowBand     Reason = "low_band"
	LowTier     Reason = "low_tier"
	Unrated     Reason = "unrated"
	OtherPayee  Reason = "other_payee"
	HighPrice   Reason = "high_price"
	BadTerms    Reason = "bad_terms" // they can't be compared with what Teppi observed
	Untrusted   Reason = "untrusted"
	Unreachable Reason = "unreachable"
	Unseen      Reason = "unseen"
	Stale       Reason = "stale"
	OverBudget  Reason = "over_budget"  // only in PayBest
	AlreadyPaid Reason = "already_paid" // only in PayBest
)

// Refusal is the error in place of a 402 that must not be paid. Find it with errors.As.
type Refusal struct {
	Reason Reason
	Says   string
	// Answer is nil if there was none to believe.
	Answer *scorecard.Answer
}

func (r *Refusal) Error() string { return fmt.Sprintf("not paying (%s): %s", r.Reason, r.Says) }

func refuse(a *scorecard.Answer, reason Reason, format string, args ...any) error {
	return &Refusal{reason, fmt.Sprintf(format, args...), a}
}

// advice holds the answers about one request, by the network that was asked about. It is empty if Teppi was unreachable.
type advice map[string]*scorecard.Answer

// hasAdvice reports whether the answers give anything to refuse on, or to compare an offer with.
func (o Options) hasAdvice(answers advice) bool {
	for _, a := range answers {
		if observed(a) != nil || o.judgeSeller(a) != nil {
			return true
		}
	}
	return false
}

// judgeSeller has no objection if there is no answer.
func (o Options) judgeSeller(a *scorecard.Answer) error {
	switch {
	case a == nil:
	case len(a.Defects) > 0:
		return refuse(a, Defect, "%s", a.Defects[len(a.Defects)-1].Says)
	case a.Unseen && !o.AllowUnseen:
		return refuse(a, Unseen, "It charged for its recent paid calls, and Teppi could see the result of none.")
	case a.Stale && o.RefuseStale:
		return refuse(a, Stale, "Its grade rests on no recent probe.")
	case a.Band == scoring.Unrated || a.Tier == nil:
		if o.RefuseUnrated {
			return refuse(a, Unrated, "%s", a.Why)
		}
	case slices.Index(bands, a.Band) < slices.Index(bands, o.MinBand):
		return refuse(a, LowBand, "Its band is %s in %s, and the lowest to pay is %s.", a.Band, *a.Tier, o.MinBand)
	case slices.Index(tiers, *a.Tier) < slices.Index(tiers, o.MinTier):
		return refuse(a, LowTier, "Its band is of the tier %s, and the lowest to pay is %s.", *a.Tier, o.MinTier)
	}
	return nil
}

// judge returns a *Refusal unless an offer may be paid.
func (o Options) judge(answers advice, asked offer) error {
	a := cmp.Or(answers[string(asked.Network)], answers[""])
	if err := o.judgeSeller(a); err != nil {
		return err
	}
	if !asked.readable {
		return refuse(a, BadTerms, "An offer can't be read, or can be read in two ways.")
	}
	if a == nil {
		return nil
	}
	references := seenOnNetwork(answers[string(asked.Network)], asked)
	elsewhere := references == nil
	if elsewhere {
		// The offer is held to the endpoint's observed one, so that naming a new network dodges nothing.
		references = observed(answers[""])
	}
	var first error
	for _, seen := range references {
		err := o.judgeOffer(a, seen, elsewhere, asked)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return first
}

// observed returns the answer's observed offer, if there is one.
func observed(a *scorecard.Answer) []scorecard.RailOffer {
	if a == nil || a.Observed.Advertised == nil || a.Observed.PayTo == nil {
		return nil
	}
	price := a.Observed.Advertised
	return []scorecard.RailOffer{{Asset: price.Asset, Atomic: price.Atomic, PayTo: *a.Observed.PayTo, PayeeRotates: a.PayeeRotates}}
}

// seenOnNetwork takes the answer for an offer's network, and returns the offers that Teppi saw there: those of the same scheme, if any.
func seenOnNetwork(a *scorecard.Answer, asked offer) []scorecard.RailOffer {
	seen := observed(a)
	if seen == nil {
		return nil
	}
	// Rails have CAIP-2 ids. The one that a short name stands for is that of the rail with the observed offer.
	network := string(asked.Network)
	var there []scorecard.RailOffer
	for _, r := range a.Rails {
		if !strings.Contains(network, ":") && r.Asset == seen[0].Asset && r.Atomic == seen[0].Atomic && r.PayTo == seen[0].PayTo {
			network = r.Network
		}
		if r.Network == network && r.PayTo != "" {
			there = append(there, r.RailOffer)
		}
	}
	if there == nil {
		return seen
	}
	return prefer(there, func(r scorecard.RailOffer) bool { return (r.Method == "upto") == (asked.Scheme == "upto") })
}

// prefer keeps only the offers that fit, unless none does.
func prefer(all []scorecard.RailOffer, fits func(scorecard.RailOffer) bool) []scorecard.RailOffer {
	if !slices.ContainsFunc(all, fits) {
		return all
	}
	return slices.DeleteFunc(all, func(r scorecard.RailOffer) bool { return !fits(r) })
}

func (o Options) judgeOffer(a *scorecard.Answer, seen scorecard.RailOffer, elsewhere bool, asked offer) error {
	isPayee := func(address string) bool { return sameAddress(address, asked.PayTo) }
	allowed := o.AllowRotatingPayee && seen.PayeeRotates || o.AllowPaidPayees && slices.ContainsFunc(a.PaidPayees, isPayee)
	if !isPayee(seen.PayTo) && !allowed {
		return refuse(a, OtherPayee, "It asks to pay %.64q, but Teppi was asked to pay %s.", asked.PayTo, seen.PayTo)
	}
	bothUSDC := slices.Contains(usdc, foldAddress(asked.Asset)) && slices.Contains(usdc, foldAddress(seen.Asset))
	switch {
	case bothUSDC:
	case elsewhere:
		// On another network, even the same address may be a token with other decimals.
		return refuse(a, BadTerms, "It asks for the token %.64q on the network %.64q, where Teppi saw no offer.", asked.Asset, asked.Network)
	case !sameAddress(asked.Asset, seen.Asset):
		return refuse(a, BadTerms, "It asks for the token %.64q, but Teppi was asked for %s.", asked.Asset, seen.Asset)
	}
	price, err := highestPrice(a, asked)
	if err != nil {
		return err
	}
	return judgePrice(a, price, seen.Atomic)
}

func highestPrice(a *scorecard.Answer, asked offer) (highest *big.Int, err error) {
	for _, text := range asked.prices() {
		price := atomicUnits(text)
		if price == nil {
			return nil, refuse(a, BadTerms, "The price %.64q is not a whole number of atomic units.", text)
		}
		if highest == nil || price.Cmp(highest) > 0 {
			highest = price
		}
	}
	if highest == nil {
		return nil, refuse(a, BadTerms, "An offer has no price.")
	}
	return highest, nil
}

func judgePrice(a *scorecard.Answer, price *big.Int, quoted string) error {
	usual := atomicUnits(quoted)
	if usual == nil {
		return refuse(a, BadTerms, "The price %.64q that Teppi was quoted is not a whole number of atomic units.", quoted)
	}
	if price.Cmp(new(big.Int).Mul(usual, big.NewInt(priceFactor))) > 0 {
		return refuse(a, HighPrice, "It asks for %s atomic units, over %d times the %s that Teppi was quoted.", price, priceFactor, usual)
	}
	return nil
}

// atomicUnits returns nil for anything but plain digits.
func atomicUnits(text string) *big.Int {
	if !wholeNumber.MatchString(text) {
		return nil
	}
	n, _ := new(big.Int).SetString(text, 10)
	return n
}

// foldAddress gives a hex address one spelling. Any other, such as Solana's base58, is case-sensitive.
// It repeats rails.Fold, because importing that package would link go-ethereum into every buyer's program.
func foldAddress(address string) string {
	if lower := strings.ToLower(address); strings.HasPrefix(lower, "0x") {
		return lower
	}
	return address
}

func sameAddress(a, b string) bool { return foldAddress(a) == foldAddress(b) }
