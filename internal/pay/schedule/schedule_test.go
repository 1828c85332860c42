package schedule_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/pay/schedule"
)

func budget(perDay, perSeller int64) config.Budget {
	dollars := func(units int64) config.Dollars { return config.Dollars{Amount: money.Units(units)} }
	return config.Budget{PerDay: dollars(perDay), PerSellerPerDay: dollars(perSeller), PerCall: dollars(100)}
}

func demand(seller string, quote int64, drawsPerDay float64) schedule.Demand {
	return schedule.Demand{
		CapabilityID: fmt.Sprint(seller, quote, drawsPerDay), Seller: seller, Network: "n", Quote: money.Units(quote), DrawsPerDay: drawsPerDay,
	}
}

func TestShares(t *testing.T) {
	type demands = []schedule.Demand
	for _, tt := range []struct {
		name    string
		budget  config.Budget
		demands demands
		paid    []float64
	}{
		{"enough for all", budget(1000, 1000), demands{demand("a", 10, 3), demand("b", 100, 2)}, []float64{3, 2}},
		{
			"what a small claim leaves is shared", budget(110, 1000), demands{demand("a", 1, 10), demand("b", 10, 50), demand("c", 100, 9)},
			[]float64{10, 5, 0.5},
		},
		{
			"a seller's cap is shared first", budget(100, 60), demands{demand("a", 10, 9), demand("a", 10, 8), demand("b", 10, 7)},
			[]float64{3, 3, 4},
		},
		{"a quote over the cap claims nothing", budget(50, 1000), demands{demand("a", 101, 1), demand("b", 10, 9)}, []float64{0, 5}},
		{"no budget", budget(0, 1000), demands{demand("a", 10, 1)}, []float64{0}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := schedule.New(tt.demands, tt.budget, config.Rotate)
			for i, want := range tt.paid {
				if got := s.PaidDraws(i); math.Abs(got-want) > 1e-9 {
					t.Errorf("demand %d has %v paid draws, want %v", i, got, want)
				}
			}
			if s.PerDay().Exceeds(tt.budget.PerDay.Amount) {
				t.Errorf("it spends %s", s.PerDay())
			}
		})
	}
}

func TestChanceSpreadsWhatIsLeftOverTheDay(t *testing.T) {
	a, b := demand("a", 10, 20), demand("b", 10, 40)
	s := schedule.New([]schedule.Demand{a, b}, budget(200, 1000), config.Rotate).Shares()
	for _, tt := range []struct {
		name            string
		d               schedule.Demand
		overall, seller int64
		hour            int
		want            float64
	}{
		{"at midnight", a, 200, 1000, 0, 0.5},
		{"on course at noon", b, 100, 1000, 12, 0.25},
		{"after a quiet morning", a, 200, 1000, 12, 1},
		{"near its seller's cap", a, 200, 10, 12, 0.1},
		{"a newcomer", demand("c", 10, 10), 150, 1000, 0, 0.5},
	} {
		left := schedule.Left{Overall: money.Units(tt.overall), Seller: money.Units(tt.seller)}
		if got := s.Chance(tt.d, left, time.Date(2026, 3, 1, tt.hour, 0, 0, 0, time.UTC)); math.Abs(got-tt.want) > 1e-9 {
			t.Errorf("%s: got %v, want %v", tt.name, got, tt.want)
		}
	}
}

func TestChanceAtMidnightIsTheSchedulesOwnShare(t *testing.T) {
	random, midnight := rand.New(rand.NewPCG(3, 4)), time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for round := range 2000 {
		some := func() schedule.Demand {
			return demand(fmt.Sprint(random.IntN(4)), 1+random.Int64N(5), float64(1+random.IntN(4)))
		}
		before := make([]schedule.Demand, random.IntN(12))
		for i := range before {
			before[i] = some()
			before[i].CapabilityID = fmt.Sprint(i)
		}
		b, after, i := budget(1+random.Int64N(80), 1+random.Int64N(40)), slices.Clone(before), random.IntN(len(before)+1)
		// A new claim would change its siblings' too, unless their seller has room for all.
		if i == len(before) {
			after, b.PerSellerPerDay.Amount = append(after, some()), money.Units(1000)
		} else if round%2 == 0 {
			after[i].Quote, b.PerSellerPerDay.Amount = some().Quote, money.Units(1000)
		}
		got := schedule.New(before, b, config.Rotate).Shares().Chance(after[i],
			schedule.Left{Overall: b.PerDay.Amount, Seller: b.PerSellerPerDay.Amount}, midnight)
		if want := schedule.New(after, b, config.Rotate).PaidDraws(i) / after[i].DrawsPerDay; math.Abs(got-want) > 1e-9 {
			t.Fatalf("demand %d of %v under %v has chance %v, want %v", i, after, b, got, want)
		}
	}
}

func TestSellersThatShareAPayeeCountAsOne(t *testing.T) {
	a, b := demand("a", 1, 1), demand("b", 1, 1)
	wallets := func(demands ...schedule.Demand) int {
		return schedule.New(demands, budget(1000, 1000), config.Rotate).Wallets()
	}
	apart := wallets(a, b)
	a.PayTo, b.PayTo = "0x1", "0x1"
	if together, one := wallets(a, b), wallets(demand("a", 1, 2)); together != one || together <= apart {
		t.Errorf("%d apart, %d with one payee, %d for one seller", apart, together, one)
	}
}

func TestOnlySomeWalletsHoldADearQuote(t *testing.T) {
	s := schedule.New([]schedule.Demand{demand("cheap", 1, 1), demand("dear", 100, 1.0/14)}, budget(1000, 1000), config.Rotate)
	for size, want := range map[int]string{1000: "10×{100 200} 21×{1 2}", 12: "10×{100 200} 2×{1 2}", 0: ""} {
		targets, got := s.Targets("n", size), ""
		for len(targets) > 0 {
			n := len(targets)
			first := fmt.Sprint(targets[0])
			targets = slices.DeleteFunc(targets, func(t schedule.Target) bool { return fmt.Sprint(t) == first })
			got += fmt.Sprintf(" %d×%s", n-len(targets), first)
		}
		if got != " "+want && got != want {
			t.Errorf("a pool of %d: got %s, want %s", size, got, want)
		}
	}
	if s.Float().String() != "2042" || len(s.Targets("another", 1000)) > 0 {
		t.Errorf("float %s", s.Float())
	}
}

// The model keeps the rotation rules, and takes a wallet away for a top-up after
// every second payment.
func TestTheSizeLeavesUnderOneDrawInAHundredShort(t *testing.T) {
	for _, tt := range []struct {
		sellers int
		each    float64
	}{{1, 2.0 / 7}, {1, 1}, {1, 10}, {100, 1}, {1000, 2.0 / 7}} {
		var demands []schedule.Demand
		for i := range tt.sellers {
			demands = append(demands, demand(fmt.Sprint(i), 1, tt.each))
		}
		size := schedule.New(demands, budget(1e9, 1e9), config.Rotate).Wallets()
		short := func(size int) float64 {
			const draws = 20_000
			random := rand.New(rand.NewPCG(1, 1))
			back, barred := make([]time.Duration, size), make([]time.Duration, size*tt.sellers)
			var now time.Duration
			missed := 0
			for range draws {
				now += time.Duration(random.ExpFloat64() * 24 * float64(time.Hour) / tt.each / float64(tt.sellers))
				own := barred[random.IntN(tt.sellers)*size:]
				var eligible []int
				for w := range size {
					if back[w] <= now && own[w] <= now {
						eligible = append(eligible, w)
					}
				}
				if len(eligible) < schedule.MinEligible {
					missed++
					continue
				}
				w := slices.MinFunc(eligible, func(a, b int) int { return int(back[a] - back[b]) })
				refill := time.Duration(random.IntN(2)) * (20*time.Minute + time.Duration(random.ExpFloat64()*float64(schedule.FundingDelay)))
				back[w], own[w] = now+max(schedule.Rest, refill), now+schedule.SellerGap
			}
			return float64(missed) / draws
		}
		if enough, half := short(size), short(size/2); enough >= 0.01 || half < 0.01 {
			t.Errorf("%+v: %d wallets leave %.4f short, and half as many %.4f", tt, size, enough, half)
		}
	}
}
