package explorer

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/scoring"
)

type tierWords struct {
	Tier       scoring.Tier
	Name, Says string
	// Sample is what one sample is called.
	Sample string
}

// tiers has the strongest evidence first.
var tiers = []tierWords{
	{scoring.Outcome, "Outcome", "Paid for, and the answer checked against the schema that the seller publishes.", "paid call"},
	{scoring.Delivery, "Delivery", "Paid for. The seller publishes no schema, so only delivery can be checked.", "paid call"},
	{scoring.Liveness, "Liveness", "Free handshakes only. Nothing was bought, so this says nothing of what a payment gets.", "handshake"},
}

var bands = []scoring.Band{scoring.A, scoring.B, scoring.C, scoring.D, scoring.F, scoring.Unrated}

// describeTier returns the zero value for no tier.
func describeTier(t scoring.Tier) tierWords {
	if i := slices.IndexFunc(tiers, func(w tierWords) bool { return w.Tier == t }); i >= 0 {
		return tiers[i]
	}
	return tierWords{}
}

// parseTier takes a tier's name in any case, with or without _VERIFIED, or nothing.
func parseTier(s string) (scoring.Tier, error) {
	for _, t := range tiers {
		if strings.EqualFold(s, string(t.Tier)) || strings.EqualFold(s, t.Name) {
			return t.Tier, nil
		}
	}
	if s != "" {
		return "", rest.BadRequest("the tier is outcome, delivery or liveness, not %.40q", s)
	}
	return "", nil
}

// Slug is the tier as a page's address spells it.
func (t tierWords) Slug() string { return strings.ToLower(t.Name) }

var componentWords = map[string]struct{ name, asks string }{
	"correctness":        {"Correctness", "Was the answer what it promised?"},
	"honesty":            {"Honesty", "Were failed calls left uncharged?"},
	"schema_conformance": {"Conformance", "Was the reply well formed?"},
	"liveness":           {"Liveness", "Did it answer at all?"},
	"latency_p95":        {"Latency", "Are its slow calls as quick as its class's?"},
	"price_stability":    {"Price stability", "Was the price the listed one?"},
}

var flagWords = map[string]string{
	scoring.FlagEvidenceLimited: "A flawless seller would have the same letter on this much evidence.",
	scoring.FlagLowDiversity:    "The evidence comes from few wallets, or from few hours.",
	scoring.FlagOutcomeUnseen:   "Calls whose result we could not see have lowered its grade, or leave it without one.",
	scoring.FlagStale:           "No sample is from the last 14 days.",
}

// score cuts a figure to two decimals. Rounding would show a B's 0.896 as an A's 0.90.
func score(v float64) string { return fmt.Sprintf("%.2f", hundredths(v)/100) }

func hundredths(v float64) float64 { return math.Floor(math.Round(v*1e6) / 1e4) }

// dollars writes an entry's atomic units.
func dollars(atomic string) (string, error) {
	amount, err := money.Parse(atomic)
	return amount.Dollars(), err
}

// sentence gives an error's text its capital and its full stop.
func sentence(s string) string {
	first, size := utf8.DecodeRuneInString(s)
	return string(unicode.ToUpper(first)) + strings.TrimSuffix(s[size:], ".") + "."
}
