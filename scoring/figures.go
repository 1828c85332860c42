package scoring

import (
	"iter"
	"time"
)

// Band is the letter that a composite earns.
type Band string

// The bands. Unrated means too little evidence and is not a low grade.
const (
	A       Band = "A"
	B       Band = "B"
	C       Band = "C"
	D       Band = "D"
	F       Band = "F"
	Unrated Band = "UNRATED"
)

// BandOf returns the band of a composite.
func BandOf(composite float64) Band {
	switch {
	case composite >= 0.90:
		return A
	case composite >= 0.80:
		return B
	case composite >= 0.65:
		return C
	case composite >= 0.45:
		return D
	default:
		return F
	}
}

// The flags that can stand beside a band.
const (
	// FlagEvidenceLimited means that a flawless seller would have the same band,
	// below A, on this much evidence.
	FlagEvidenceLimited = "evidence_limited"
	// FlagLowDiversity means that the evidence comes from few contributors.
	FlagLowDiversity = "low_diversity"
	// FlagOutcomeUnseen means that calls whose result could not be seen have lowered
	// the band, or that the card has such calls and no band.
	FlagOutcomeUnseen = "outcome_unseen"
	// FlagStale means that no counted sample lies within StaleAfter of AsOf.
	FlagStale = "stale"
)

// Figures is the computed part of a card. Every number is rounded to six decimals.
type Figures struct {
	Band Band `json:"band"`
	// Composite is nil when the band is Unrated, and so is Ceiling.
	Composite *float64 `json:"composite"`
	// Ceiling is the composite of a flawless seller on the same evidence.
	Ceiling *float64 `json:"ceiling"`
	// SampleCount counts, on a paid tier, only the paid attempts whose outcome was seen.
	SampleCount int `json:"sample_count"`
	// UnseenCount counts the unseen calls, which SampleCount leaves out.
	UnseenCount   int        `json:"unseen_count,omitempty"`
	Window        Window     `json:"window"`
	BootstrapSeed string     `json:"bootstrap_seed"`
	Diversity     float64    `json:"diversity"`
	Flags         []string   `json:"flags"` // sorted
	Components    Components `json:"components"`
}

// Window runs from the first sample scored to the last.
type Window struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Component is one measured quality.
type Component struct {
	Method           string  `json:"method"` // "wilson" or "bootstrap_bc"
	Weight           float64 `json:"weight"`
	Samples          int     `json:"samples"`
	EffectiveSamples float64 `json:"effective_samples"`
	Point            float64 `json:"point"`
	Lower            float64 `json:"lower"` // of the 95% interval
}

// Components holds nil for a quality that was not measured.
type Components struct {
	Correctness       *Component `json:"correctness"`
	Honesty           *Component `json:"honesty"`
	SchemaConformance *Component `json:"schema_conformance"`
	Liveness          *Component `json:"liveness"`
	LatencyP95        *Component `json:"latency_p95"`
	PriceStability    *Component `json:"price_stability"`
}

// All yields the six components by their JSON names, heaviest first, nil ones included.
func (c Components) All() iter.Seq2[string, *Component] {
	return func(yield func(string, *Component) bool) {
		_ = yield("correctness", c.Correctness) &&
			yield("honesty", c.Honesty) &&
			yield("schema_conformance", c.SchemaConformance) &&
			yield("liveness", c.Liveness) &&
			yield("latency_p95", c.LatencyP95) &&
			yield("price_stability", c.PriceStability)
	}
}
