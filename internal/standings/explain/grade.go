package explain

import (
	"context"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/internal/standings/explanation"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// mostProbes bounds the work of a forecast at a very high rate of probes.
const mostProbes = 1000

func (x *Explainer) outlook(
	ctx context.Context, e standings.Endpoint, main standings.Standing, card scorecard.Card,
) (explanation.Outlook, error) {
	o := explanation.Outlook{Band: main.Band, Steps: []explanation.Step{}}
	switch {
	case main.Band == scoring.Unrated:
		o.Says = "It has no grade yet."
	case main.Band <= scoring.BandOf(*card.Ceiling):
		o.Says = fmt.Sprintf("Its grade is %s, which is what a flawless seller would have on this much evidence.", main.Band)
	case e.Status != catalog.Active:
		o.Says = notProbed
	case slices.Contains(card.Flags, scoring.FlagStale), card.DrawsPerDay <= 0:
		o.Says = "No recent probe has entered its scorecard, so we can't say when its grade would recover."
	default:
		load := func(ctx context.Context, _ string) (explanation.Outlook, error) {
			samples, err := postgres.All[scoring.Sample](ctx, x.db, `
				SELECT id, at, contributor, correctness::float8, honesty::float8, schema_conformance::float8, liveness::float8,
				       price_stability::float8, latency_ms, unseen
				FROM published WHERE hash = ANY ($1) ORDER BY at, id COLLATE "C"`, card.EvidenceHashes)
			if err != nil {
				return o, err
			}
			return forecast(card, samples)
		}
		return x.outlooks.Get(ctx, main.Hash, otter.LoaderFunc[string, explanation.Outlook](load))
	}
	return o, nil
}

// forecast scores the card's samples with ever more good ones after them. More good probes hardly ever lower a score, so it bisects.
func forecast(card scorecard.Card, samples []scoring.Sample) (o explanation.Outlook, err error) {
	o = explanation.Outlook{Band: card.Band, Steps: []explanation.Step{}}
	horizon := min(mostProbes, int(card.DrawsPerDay*scoring.Span.Hours()/24))
	future := goodSamples(card, samples, horizon)
	bands := map[int]scoring.Band{}
	bandAfter := func(probes int) scoring.Band {
		if _, known := bands[probes]; !known && err == nil {
			var f scoring.Figures
			f, err = scoring.Score(scoring.Input{
				CapabilityID: card.CapabilityID, Tier: card.Tier, AsOf: future[probes-1].At, ClassMedianMS: card.ClassMedianMS,
				Samples: slices.Concat(samples, future[:probes]),
			})
			bands[probes] = f.Band
		}
		return bands[probes]
	}
	// The letters sort from best to worst, and UNRATED after them.
	for _, band := range []scoring.Band{scoring.D, scoring.C, scoring.B, scoring.A} {
		if band >= card.Band || band < scoring.BandOf(*card.Ceiling) {
			continue
		}
		if probes := 1 + sort.Search(horizon, func(i int) bool { return bandAfter(i+1) <= band }); probes <= horizon {
			o.Steps = append(o.Steps, explanation.Step{Band: band, Probes: probes, Days: float64(probes) / card.DrawsPerDay})
		}
	}
	o.Says = describe(o)
	return o, err
}

// goodSamples are flawless in each component that the card measures. They keep the seller's usual latency, and the same contributors.
func goodSamples(card scorecard.Card, past []scoring.Sample, n int) []scoring.Sample {
	flawless := func(c *scoring.Component) *float64 {
		if c == nil {
			return nil
		}
		return new(1.0)
	}
	var latencies []*float64
	for _, s := range past {
		if s.LatencyMS != nil {
			latencies = append(latencies, s.LatencyMS)
		}
	}
	measured := card.Components
	future := make([]scoring.Sample, n)
	for i := range future {
		wait := time.Duration(float64(i+1) / card.DrawsPerDay * float64(24*time.Hour))
		future[i] = scoring.Sample{
			ID: fmt.Sprint("forecast-", i), At: card.AsOf.Add(wait).Truncate(time.Second), Contributor: past[i%len(past)].Contributor,
			Correctness: flawless(measured.Correctness), Honesty: flawless(measured.Honesty), Liveness: flawless(measured.Liveness),
			SchemaConformance: flawless(measured.SchemaConformance), PriceStability: flawless(measured.PriceStability),
		}
		if len(latencies) > 0 {
			future[i].LatencyMS = latencies[i%len(latencies)]
		}
	}
	return future
}

func describe(o explanation.Outlook) string {
	says := fmt.Sprintf("Its grade is %s. ", o.Band)
	if len(o.Steps) == 0 {
		return says + "Passing every probe would not raise it soon, at this rate of probes and with its present latency."
	}
	first := o.Steps[0]
	says += fmt.Sprintf("If every scheduled probe passes from now on, it reaches %s in %s", first.Band, about(first.Days))
	if last := o.Steps[len(o.Steps)-1]; last != first {
		says += fmt.Sprintf(", and %s in %s", last.Band, about(last.Days))
	}
	return says + ". A recheck can't speed that up."
}
