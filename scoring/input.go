package scoring

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

// Tier says what kind of evidence lies behind a card.
type Tier string

// The tiers. Their figures are not comparable with one another.
const (
	Liveness Tier = "LIVENESS_VERIFIED" // free handshakes
	Delivery Tier = "DELIVERY_VERIFIED" // paid, with no output schema to check
	Outcome  Tier = "OUTCOME_VERIFIED"  // paid, and checked against the seller's schema
)

// Sample is one judged probe. A nil value says nothing about its component.
// LatencyMS is 0 or more, and the other values run from 0 to 1.
type Sample struct {
	ID                string    `json:"id"`
	At                time.Time `json:"at"` // whole seconds
	Contributor       string    `json:"contributor"`
	Correctness       *float64  `json:"correctness"`
	Honesty           *float64  `json:"honesty"`
	SchemaConformance *float64  `json:"schema_conformance"`
	Liveness          *float64  `json:"liveness"`
	PriceStability    *float64  `json:"price_stability"`
	LatencyMS         *float64  `json:"latency_ms"`
	// Unseen marks a call that was charged, and whose result could not be had or checked.
	Unseen bool `json:"unseen,omitempty"`
}

// Input is everything that the figures of one capability in one tier depend on.
type Input struct {
	CapabilityID  string    `json:"capability_id"`
	Tier          Tier      `json:"tier"`
	AsOf          time.Time `json:"as_of"`
	ClassMedianMS float64   `json:"class_median_ms"`
	Samples       []Sample  `json:"samples"`
}

func (in Input) check() error {
	switch {
	case in.CapabilityID == "":
		return errors.New("capability_id is empty")
	case in.Tier != Liveness && in.Tier != Delivery && in.Tier != Outcome:
		return fmt.Errorf("tier is %.40q: it must be %s, %s or %s", in.Tier, Liveness, Delivery, Outcome)
	case in.AsOf.IsZero():
		return errors.New("as_of is not set")
	case !within(in.ClassMedianMS, 1, math.MaxFloat64):
		return fmt.Errorf("class_median_ms is %v: it must be 1 or more", in.ClassMedianMS)
	}
	seen := make(map[string]int, len(in.Samples))
	for i, s := range in.Samples {
		if err := s.check(); err != nil {
			return sampleError(i, s.ID, err)
		}
		if first, ok := seen[s.ID]; ok {
			return sampleError(i, s.ID, fmt.Errorf("id repeats that of sample %d", first+1))
		}
		seen[s.ID] = i
	}
	return nil
}

func (s Sample) check() error {
	switch {
	case s.ID == "":
		return errors.New("id is empty")
	case s.Contributor == "":
		return errors.New("contributor is empty")
	case s.At.IsZero():
		return errors.New("at is not set")
	case s.At.Nanosecond() != 0:
		return fmt.Errorf("at is %s: it must be in whole seconds", s.At.Format(time.RFC3339Nano))
	case s.Unseen && cmp.Or(s.Correctness, s.Honesty, s.SchemaConformance, s.Liveness, s.LatencyMS) != nil:
		return errors.New("it is unseen, so only its price_stability can have a value")
	case s.LatencyMS != nil && !within(*s.LatencyMS, 0, math.MaxFloat64):
		return fmt.Errorf("latency_ms is %v: it must be 0 or more", *s.LatencyMS)
	}
	return cmp.Or(
		checkShare("correctness", s.Correctness),
		checkShare("honesty", s.Honesty),
		checkShare("schema_conformance", s.SchemaConformance),
		checkShare("liveness", s.Liveness),
		checkShare("price_stability", s.PriceStability),
	)
}

func checkShare(name string, v *float64) error {
	if v != nil && !within(*v, 0, 1) {
		return fmt.Errorf("%s is %v: it must be from 0 to 1", name, *v)
	}
	return nil
}

// within is false for NaN.
func within(v, least, most float64) bool { return v >= least && v <= most }

func sampleError(index int, id string, err error) error {
	if id == "" {
		return fmt.Errorf("sample %d: %w", index+1, err)
	}
	return fmt.Errorf("sample %d (id %.80q): %w", index+1, id, err)
}

// inSpan returns the samples that count at asOf, in scoring order.
func inSpan(asOf time.Time, samples []Sample) []*Sample {
	from := asOf.Add(-Span)
	kept := make([]*Sample, 0, len(samples))
	for i := range samples {
		if s := &samples[i]; s.At.After(from) && !s.At.After(asOf) {
			kept = append(kept, s)
		}
	}
	slices.SortFunc(kept, func(a, b *Sample) int {
		return cmp.Or(a.At.Compare(b.At), strings.Compare(a.ID, b.ID))
	})
	return kept
}
