package client

import (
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

	// usdc is the token on each real network that Teppi pays on. Their prices compare.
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

func (o Options) judgeSeller(a *scorecard.Answer) error {
	switch {
	case len(a.Defects) > 0:
		return refuse(a, Defect, "%s", a.Defects[len(a.Defects)-1].Says)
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

// judgeOffer needs an answer that has an observed offer.
func judgeOffer(a *scorecard.Answer, o offer) error {
	seen := a.Observed.Advertised
	asset := strings.ToLower(o.Asset)
	seenAsset := strings.ToLower(seen.Asset)
	usual, known := new(big.Int).SetString(seen.Atomic, 10)
	switch {
	case !strings.EqualFold(o.PayTo, *a.Observed.PayTo):
		return refuse(a, OtherPayee, "It asks to pay %.64q, but Teppi was asked to pay %s.", o.PayTo, *a.Observed.PayTo)
	case asset != seenAsset && (!slices.Contains(usdc, asset) || !slices.Contains(usdc, seenAsset)):
		return refuse(a, BadTerms, "It asks for the token %.64q, but Teppi was asked for %s.", o.Asset, seen.Asset)
	case o.Amount == "" && o.MaxAmountRequired == "":
		return refuse(a, BadTerms, "An offer has no price.")
	}
	// Which name a payer reads depends on the version, so both must pass.
	for _, text := range []string{string(o.Amount), string(o.MaxAmountRequired)} {
		if text == "" {
			continue
		}
		if !known || !wholeNumber.MatchString(text) {
			return refuse(a, BadTerms, "The price %.64q is not a whole number of atomic units.", text)
		}
		if price, _ := new(big.Int).SetString(text, 10); price.Cmp(new(big.Int).Mul(usual, big.NewInt(priceFactor))) > 0 {
			return refuse(a, HighPrice, "It asks for %s atomic units, over %d times the %s that Teppi was quoted.", price, priceFactor, usual)
		}
	}
	return nil
}
