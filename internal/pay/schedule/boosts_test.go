package schedule_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/pay/schedule"
	"github.com/teppi/teppi/scoring"
)

var midnight = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

func TestBoostsGetTheirShareOfAShortBudget(t *testing.T) {
	cent := money.Units(10_000)
	budget := config.Budget{BoostShare: 0.3}
	budget.PerDay.Amount, budget.PerSellerPerDay.Amount, budget.PerCall.Amount = cent.Times(10), cent.Times(10), cent
	var demands []schedule.Demand
	for i := range 20 {
		demands = append(demands, schedule.Demand{CapabilityID: fmt.Sprint(i), Seller: fmt.Sprint(i), Quote: cent, DrawsPerDay: 1})
	}
	if alone := schedule.Boosts(demands[:1], budget)["0"]; alone != schedule.MostBoost {
		t.Errorf("one endpoint got %v more probes a day", alone)
	}
	boosts := schedule.Boosts(demands[:3], budget)
	for i := range demands {
		demands[i].Boost = boosts[demands[i].CapabilityID]
	}
	s := schedule.New(demands, budget, "")
	for i, d := range demands {
		// Three cents buy three boosted probes, and seven are left for twenty endpoints.
		want := 0.35
		if i < 3 {
			want++
		}
		chance := s.Shares().Chance(d, schedule.Left{Overall: cent.Times(10), Seller: cent.Times(10)}, midnight)
		if paid := chance * (d.DrawsPerDay + d.Boost); math.Abs(paid-want) > 1e-9 || math.Abs(s.PaidDraws(i)-want) > 1e-9 {
			t.Errorf("endpoint %d is paid %v times a day, and %v were forecast, want %v", i, paid, s.PaidDraws(i), want)
		}
	}
}

// simulate probes a seller at the default rates. With boosts, each midnight's grade sets the rate of a day to come.
// It returns the figures of each midnight.
func simulate(t *testing.T, random *rand.Rand, days int, boosted bool, passes func(day int) bool) (daily []scoring.Figures) {
	rates := draws.Rates{New: 1, Established: 2.0 / 7}
	in := scoring.Input{CapabilityID: "cap_1", Tier: scoring.Outcome, ClassMedianMS: 1}
	var boosts draws.Boosts
	figures, scored := scoring.Figures{Band: scoring.Unrated}, 0
	next := rates.Next(midnight, midnight, random)
	for d := range days {
		in.AsOf = midnight.AddDate(0, 0, d+1)
		for ; next.Before(in.AsOf); next = boosts.Sooner(rates.Next(midnight, next, random), next, random) {
			id, passed := fmt.Sprint(len(in.Samples)), new(0.0)
			if passes(d) {
				*passed = 1
			}
			in.Samples = append(in.Samples, scoring.Sample{
				ID: id, Contributor: id, At: next.Truncate(time.Second),
				Correctness: passed, Honesty: passed, SchemaConformance: passed, Liveness: new(1.0),
			})
		}
		// As in Teppi, a card stands until there is a new sample. Fewer than 25 can't earn a grade.
		if len(in.Samples) >= 25 && len(in.Samples) != scored {
			var err error
			if figures, err = scoring.Score(in); err != nil {
				t.Fatal(err)
			}
			scored = len(in.Samples)
		}
		daily = append(daily, figures)
		if boosted && schedule.MayBeGood(figures) {
			boost := draws.Boost{Day: schedule.BoostDay(in.AsOf), PerDay: schedule.MostBoost}
			boosts = append(boosts, boost)
			next = draws.Boosts{boost}.Sooner(next, in.AsOf, random)
		}
	}
	return daily
}

func isLow(f scoring.Figures) bool { return f.Band == scoring.D || f.Band == scoring.F }

func TestBoundsHoldWhenRatesFollowGrades(t *testing.T) {
	const sellers = 300
	for _, delivers := range []float64{0.5, 0.7, 0.8, 0.9} {
		for _, boosted := range []bool{false, true} {
			var graded, tooHigh, low float64
			for seller := range uint64(sellers) {
				random := rand.New(rand.NewPCG(seller, 1))
				for _, f := range simulate(t, random, 90, boosted, func(int) bool { return random.Float64() < delivers }) {
					if f.Band == scoring.Unrated {
						continue
					}
					graded++
					if f.Components.Honesty.Lower > delivers {
						tooHigh++
					}
					if isLow(f) {
						low++
					}
				}
			}
			t.Logf("delivers %.2f, boosts %-5t: of %.0f graded days, the bound is too high on %.1f%%, and %.0f%% are at D or F",
				delivers, boosted, graded, 100*tooHigh/graded, 100*low/graded)
			// A 95% interval allows 2.5% on each side. The rest is two standard errors, counting each seller once.
			if limit := 0.025 + 2*math.Sqrt(0.025*0.975/sellers); graded == 0 || tooHigh/graded > limit {
				t.Errorf("that is over %.1f%%", 100*limit)
			}
			if delivers <= 0.5 && low/graded < 0.95 {
				t.Error("a bad seller was let off")
			}
		}
	}
}

func TestBoostsShortenAGoodSellersTimeAtD(t *testing.T) {
	const sellers = 100
	daysLow := map[bool]float64{}
	for _, boosted := range []bool{false, true} {
		for seller := range uint64(sellers) {
			// It is flawless, but for two calls after day 120.
			failures := 0
			for _, f := range simulate(t, rand.New(rand.NewPCG(seller, 2)), 180, boosted, func(day int) bool {
				if day >= 120 {
					failures++
				}
				return failures == 0 || failures > 2
			}) {
				if isLow(f) {
					daysLow[boosted] += 1.0 / sellers
				}
			}
		}
	}
	t.Logf("two failures cost %.1f days at D or F, and %.1f with boosts", daysLow[false], daysLow[true])
	if daysLow[true] > daysLow[false]/2 {
		t.Error("the boosts did not halve that")
	}
}
