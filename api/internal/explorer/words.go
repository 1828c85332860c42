package explorer

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/teppi/teppi/api/internal/look"
	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/scoring"
)

type tierWords struct {
	Tier scoring.Tier
	// Slug is how a page's address spells it, and Name says what was done.
	Slug, Name, Says string
	// Sample is what one sample is called.
	Sample string
}

// tiers has the strongest evidence first.
var tiers = []tierWords{
	{scoring.Outcome, "outcome", "Paid, and checked against its schema",
		"Teppi paid, and checked each answer against the schema that the seller publishes.", "paid call"},
	{scoring.Delivery, "delivery", "Paid, and checked for delivery",
		"Teppi paid. The seller publishes no schema, so only delivery can be checked.", "paid call"},
	{scoring.Liveness, "liveness", "Unpaid requests only",
		"Nothing was bought, so this says nothing of what a payment gets.", "unpaid request"},
}

var bands = []scoring.Band{scoring.A, scoring.B, scoring.C, scoring.D, scoring.F, scoring.Unrated}

func describeTier(t scoring.Tier) tierWords {
	if i := slices.IndexFunc(tiers, func(w tierWords) bool { return w.Tier == t }); i >= 0 {
		return tiers[i]
	}
	return tierWords{Name: "No scorecard yet"}
}

// parseTier takes a tier's name in any case, with or without _VERIFIED, or nothing.
func parseTier(s string) (scoring.Tier, error) {
	for _, t := range tiers {
		if strings.EqualFold(s, string(t.Tier)) || strings.EqualFold(s, t.Slug) {
			return t.Tier, nil
		}
	}
	if s != "" {
		return "", rest.BadRequest("tier, the kind of evidence, is outcome, delivery or liveness, not %.40q", s)
	}
	return "", nil
}

var componentWords = map[string]struct{ name, asks string }{
	"correctness":        {"Correctness", "Was the answer what it promised?"},
	"honesty":            {"Honesty", "Were failed calls left uncharged?"},
	"schema_conformance": {"Conformance", "Was the reply well formed?"},
	"liveness":           {"Liveness", "Did it answer at all?"},
	"latency_p95":        {"Latency", "Are its slow calls as quick as others in its category?"},
	"price_stability":    {"Price stability", "Was the price the listed one?"},
}

// score cuts a figure to two decimals. Rounding would show a B's 0.896 as an A's 0.90.
func score(v float64) string { return fmt.Sprintf("%.2f", hundredths(v)/100) }

func hundredths(v float64) float64 { return math.Floor(math.Round(v*1e6) / 1e4) }

// price writes a decimal number of dollars with at least two decimals.
func price(usd string) string {
	whole, fraction, _ := strings.Cut(usd, ".")
	return "$" + whole + "." + fraction + "00"[min(len(fraction), 2):]
}

// amount cuts a figure to a whole number or, if it is small, to two decimals.
func amount(v float64) string {
	if v < 10 {
		return score(v)
	}
	return look.Number(int(v))
}
