package scoring_test

import (
	"fmt"
	"log"
	"time"

	"github.com/teppi/teppi/scoring"
)

// A seller that passes a paid call every day for 60 days.
func ExampleScore() {
	in := scoring.Input{
		CapabilityID: "cap_0123456789abcdef", Tier: scoring.Outcome, AsOf: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC), ClassMedianMS: 200,
	}
	passed, latency := new(1.0), new(150.0)
	for day := range 60 {
		in.Samples = append(in.Samples, scoring.Sample{
			ID: fmt.Sprint("probe-", day), At: in.AsOf.AddDate(0, 0, -day), Contributor: fmt.Sprint("wallet-", day),
			Correctness: passed, Honesty: passed, SchemaConformance: passed, Liveness: passed, PriceStability: passed, LatencyMS: latency,
		})
	}
	figures, err := scoring.Score(in)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s at %.2f, from %d samples\n", figures.Band, *figures.Composite, figures.SampleCount)
	// Output: A at 0.91, from 60 samples
}

// Thirty passes in a row prove less than three hundred.
func ExampleWilson() {
	few, _ := scoring.Wilson(1, 30)
	many, _ := scoring.Wilson(1, 300)
	fmt.Printf("%.3f %.3f\n", few, many)
	// Output: 0.886 0.987
}
