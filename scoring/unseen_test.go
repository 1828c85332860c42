package scoring_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/teppi/teppi/scoring"
)

// mixedHistory makes a seller whose calls pass, are slow, or fail in each of the judged ways.
func mixedHistory(random *rand.Rand) scoring.Input {
	in := scoring.Input{CapabilityID: "cap_0123456789abcdef", Tier: scoring.Outcome, AsOf: time.Unix(1_800_000_000, 0), ClassMedianMS: 100}
	if random.IntN(3) == 0 {
		in.Tier = scoring.Delivery
	}
	failing := []float64{0, 0, 0.02, 0.1, 0.3, 0.8}[random.IntN(6)]
	days := 20 + random.IntN(100)
	for i := range 35 + random.IntN(200) {
		one, zero := new(1.0), new(0.0)
		s := scoring.Sample{
			ID: fmt.Sprint(i), At: in.AsOf.Add(-time.Duration(random.IntN(days*86400)) * time.Second), Contributor: fmt.Sprint(random.IntN(60)),
			Correctness: one, Honesty: one, SchemaConformance: one, Liveness: one, PriceStability: one, LatencyMS: new(60 + 40*random.ExpFloat64()),
		}
		if random.IntN(20) == 0 {
			s.LatencyMS = new(5000.0)
		}
		if random.Float64() < failing {
			s.Correctness, s.Honesty = zero, zero
			switch random.IntN(3) {
			case 0:
				s.SchemaConformance = zero
			case 1:
				s.SchemaConformance, s.Liveness, s.LatencyMS = zero, zero, nil
			}
		}
		in.Samples = append(in.Samples, s)
	}
	return in
}

// hide makes some calls unseen, or with unseen false leaves only their price on record.
func hide(in scoring.Input, hidden []bool, unseen bool) scoring.Input {
	in.Samples = slices.Clone(in.Samples)
	for i, s := range in.Samples {
		if hidden[i] {
			in.Samples[i] = scoring.Sample{ID: s.ID, At: s.At, Contributor: s.Contributor, PriceStability: s.PriceStability, Unseen: unseen}
		}
	}
	return in
}

func scored(t *testing.T, in scoring.Input) scoring.Figures {
	t.Helper()
	f, err := scoring.Score(in)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func isBad(b scoring.Band) bool { return b == scoring.D || b == scoring.F }

func TestUnseenCalls(t *testing.T) {
	random := rand.New(rand.NewPCG(11, 2))
	met := map[string]int{}
	for round := range 600 {
		in := mixedHistory(random)
		// A seller hides its failures, its slow calls, or any calls.
		strategy, share := random.IntN(3), []float64{0.02, 0.1, 0.5, 1}[random.IntN(4)]
		hidden, seenFailure := make([]bool, len(in.Samples)), false
		for i, s := range in.Samples {
			failed := *s.Honesty == 0
			hidden[i] = random.Float64() < share && (strategy == 0 && failed || strategy == 1 && !failed && *s.LatencyMS > 1000 || strategy == 2)
			seenFailure = seenFailure || failed && !hidden[i]
		}
		if !slices.Contains(hidden, true) {
			continue
		}
		shown, got, seenOnly := scored(t, in), scored(t, hide(in, hidden, true)), scored(t, hide(in, hidden, false))
		rated, flagged := got.Band != scoring.Unrated, slices.Contains(got.Flags, scoring.FlagOutcomeUnseen)
		// The letters sort from best to worst.
		for rule, broken := range map[string]bool{
			"hiding earns no better letter than showing": rated && got.Band < shown.Band,
			"an unseen call is no pass":                  got.SampleCount != seenOnly.SampleCount || rated && *got.Composite > *seenOnly.Composite,
			"seen failures still give a D or an F":       isBad(seenOnly.Band) && seenFailure && !isBad(got.Band),
			"unseen calls alone give no D or F":          isBad(got.Band) && (!isBad(seenOnly.Band) || !seenFailure),
			"a card that they leave unrated says so":     !rated && !flagged,
			"they accuse nobody": got.Components.Honesty != nil &&
				got.Components.Honesty.Point != seenOnly.Components.Honesty.Point,
		} {
			if broken {
				t.Errorf("round %d breaks the rule that %s: %s shown, %s seen alone, %s with unseen calls",
					round, rule, shown.Band, seenOnly.Band, got.Band)
			}
		}
		met[fmt.Sprint(string(seenOnly.Band), " to ", got.Band)]++
	}
	for _, change := range []string{"A to A", "A to B", "A to UNRATED", "C to UNRATED", "D to F", "F to F", "UNRATED to UNRATED"} {
		if met[change] == 0 {
			t.Errorf("no history went from %s, so the rules were not all tried: %v", change, met)
		}
	}
}

func TestAnUnseenSampleHasNoOutcome(t *testing.T) {
	const input = `{"capability_id":"c","tier":"OUTCOME_VERIFIED","as_of":"2026-03-01T00:00:00Z","class_median_ms":1,"samples":[{"id":"a",
		"at":"2026-03-01T00:00:00Z","contributor":"w","correctness":null,"honesty":%s,"schema_conformance":null,"liveness":null,
		"price_stability":1,"latency_ms":null,"unseen":true}]}`
	in, err := scoring.ParseInput(fmt.Appendf(nil, input, "null"))
	if err != nil || scored(t, in).UnseenCount != 1 {
		t.Errorf("an unseen sample was read as %+v, %v", in.Samples, err)
	}
	if _, err := scoring.ParseInput(fmt.Appendf(nil, input, "1")); err == nil {
		t.Error("an unseen sample with a value for honesty was accepted")
	}
}
