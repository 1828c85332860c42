package scoring

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

var now = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)

func read(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func score(t testing.TB, in Input) Figures {
	t.Helper()
	f, err := Score(in)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// flawless spreads n perfect samples from n contributors over the span that ends now.
func flawless(n int, span time.Duration) Input {
	in := Input{CapabilityID: "cap_1", Tier: Outcome, AsOf: now, ClassMedianMS: 400}
	for i := range n {
		in.Samples = append(in.Samples, Sample{
			ID: fmt.Sprint("s", i), At: time.Unix(now.Unix()-int64(span.Seconds())*int64(i)/int64(n-1), 0), Contributor: fmt.Sprint("w", i),
			Correctness: new(1.0), Honesty: new(1.0), SchemaConformance: new(1.0), Liveness: new(1.0),
			PriceStability: new(1.0), LatencyMS: new(200.0),
		})
	}
	return in
}

func TestKnownAnswers(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.input.json")
	if len(paths) == 0 {
		t.Fatal("no inputs")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			in, err := ParseInput(read(t, path))
			if err != nil {
				t.Fatal(err)
			}
			printed, _ := json.Marshal(score(t, in))
			var got, want any
			if err := errors.Join(json.Unmarshal(printed, &got),
				json.Unmarshal(read(t, strings.Replace(path, "input", "expect", 1)), &want)); err != nil {
				t.Fatal(err)
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got  %v\nwant %v", got, want)
			}
		})
	}
}

func TestEdgesOfTheCard(t *testing.T) {
	tests := []struct {
		name  string
		in    Input
		edit  func(*Input)
		count int
		rated bool
		stale bool
	}{
		{"30 samples over 14 days", flawless(30, 14*day), func(*Input) {}, 30, true, false},
		{"one second short", flawless(30, 14*day-time.Second), func(*Input) {}, 30, false, false},
		{"a sample exactly 180 days old is out", flawless(30, Span), func(*Input) {}, 29, false, false},
		{"a sample after as_of is out", flawless(30, 20*day), func(in *Input) { in.AsOf = now.Add(-time.Second) }, 29, false, false},
		{"fresh at exactly 14 days", flawless(30, 20*day), func(in *Input) { in.AsOf = now.Add(StaleAfter) }, 30, true, false},
		{"stale a second later", flawless(30, 20*day), func(in *Input) { in.AsOf = now.Add(StaleAfter + time.Second) }, 30, true, true},
		{"an unpaid draw neither counts nor widens the span", flawless(31, 14*day), func(in *Input) { in.Samples[0].Honesty = nil }, 30, false,
			false},
		{"nothing measured", flawless(2, day), func(in *Input) { in.Samples = []Sample{{ID: "a", At: now, Contributor: "w"}} }, 0, false, true},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			tt.edit(&tt.in)
			f := score(t, tt.in)
			if f.SampleCount != tt.count || (f.Band != Unrated) != tt.rated || slices.Contains(f.Flags, FlagStale) != tt.stale {
				t.Errorf("count %d, band %s, flags %v", f.SampleCount, f.Band, f.Flags)
			}
		})
	}
}

func TestScoreRefuses(t *testing.T) {
	in := flawless(3, day)
	in.AsOf = now.Add(Span)
	if _, err := Score(in); !errors.Is(err, ErrNoSamples) {
		t.Errorf("old samples: %v", err)
	}
	in.Samples[1].Honesty = new(math.NaN())
	if _, err := Score(in); err == nil || !strings.Contains(err.Error(), "honesty is NaN") {
		t.Errorf("NaN in an old sample: %v", err)
	}
}

func TestBandOf(t *testing.T) {
	for composite, want := range map[float64]Band{1: A, 0.9: A, 0.899999: B, 0.8: B, 0.799999: C, 0.65: C, 0.649999: D, 0.45: D, 0.449999: F,
		0: F} {
		if got := BandOf(composite); got != want {
			t.Errorf("BandOf(%v) = %s, want %s", composite, got, want)
		}
	}
}

func TestWilson(t *testing.T) {
	for _, tt := range [][4]float64{{0.5, 100, 0.403832, 0.596168}, {1, 10, 0.722467, 1}, {0, 10, 0, 0.277533}, {0.5, 0, 0, 1}} {
		if lower, upper := Wilson(tt[0], tt[1]); round(lower) != tt[2] || round(upper) != tt[3] {
			t.Errorf("Wilson(%v, %v) = %v, %v", tt[0], tt[1], lower, upper)
		}
	}
}

func TestClassMedian(t *testing.T) {
	for want, p95s := range map[float64][]float64{200: {900, 100, 200}, 250: {300, 100, 900, 200}, 1: {0, 0.5}} {
		before := slices.Clone(p95s)
		if got := ClassMedian(p95s); got != want || !slices.Equal(before, p95s) {
			t.Errorf("ClassMedian(%v) = %v, want %v", before, got, want)
		}
	}
}

func TestTrimmedP95(t *testing.T) {
	in := flawless(200, 0)
	for i := range in.Samples {
		in.Samples[i].LatencyMS = new(float64(i + 1))
	}
	if ms, ok := TrimmedP95(now, in.Samples); ms != 181 || !ok {
		t.Errorf("got %v, %t; want the 181st of 200, where the share is exactly 0.905", ms, ok)
	}
	if _, ok := TrimmedP95(now.Add(Span), in.Samples); ok {
		t.Error("samples out of the span gave a latency")
	}
}

func TestDecayIsAHalfLife(t *testing.T) {
	for age := time.Duration(0); age < Span; age += 7001 * time.Second {
		if got, want := decay(age), math.Pow(0.5, age.Hours()/336); math.Abs(got/want-1) > 1e-14 {
			t.Fatalf("decay(%v) = %v, want %v", age, got, want)
		}
	}
}

func TestNoRankIsNearAWholeNumber(t *testing.T) {
	for below := 0.0; below <= resamples; below += 0.5 {
		if rank := correctedRank(below); math.Abs(rank-math.Round(rank)) < 1e-7 {
			t.Errorf("correctedRank(%v) = %v", below, rank)
		}
	}
}

// BenchmarkScore scores 60-sample cards, one in ten with varying prices.
func BenchmarkScore(b *testing.B) {
	cards := make([]Input, 10)
	for c := range cards {
		cards[c] = flawless(60, 30*day)
		for i := range cards[c].Samples {
			cards[c].Samples[i].LatencyMS = new(float64(200 + (i*37+c)%500))
			if c == 0 {
				cards[c].Samples[i].PriceStability = new(1 - float64(i*7%60)/100)
			}
		}
	}
	for i := 0; b.Loop(); i++ {
		score(b, cards[i%len(cards)])
	}
}
