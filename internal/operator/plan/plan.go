// Package plan forecasts what probing a catalog takes, and what it can show.
//
// Wallets and money come from the arithmetic by which the pool sizes itself.
// Grades come from scoring seeded runs of the real draws, so a plan is the same
// every time.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/pay/schedule"
	"github.com/teppi/teppi/scoring"
)

const (
	month = 30
	// fastest is the most draws a day that a budget alone leads to. An A needs far fewer.
	fastest = 24
)

// Capability is one that is to be paid.
type Capability struct {
	Seller string
	// PayTo is empty if it is not known yet.
	PayTo string
	Price money.Amount
	// OwnRate is the operator's cadence for this one alone, if any.
	OwnRate *float64
}

// Request is a catalog and what is wanted of it.
type Request struct {
	// FollowUpsPerDay and FollowUpShare are the settings of those names.
	FollowUpsPerDay, FollowUpShare float64
	Capabilities                   []Capability
	Rates                          draws.Rates
	// Band, if set, replaces Rates by the slowest cadence that holds it.
	Band scoring.Band
	// Budget, if set, is the most for 30 days. With Spend it replaces Rates by
	// the cadence that uses it up.
	Budget money.Amount
	Spend  bool
	Policy string
}

// Period is a stretch of time at one cadence.
type Period struct {
	// DrawsPerDay is the cadence, and PaidPerDay the paid draws of the whole catalog.
	DrawsPerDay  float64      `json:"draws_per_day"`
	PaidPerDay   float64      `json:"paid_draws_per_day"`
	CostPerMonth money.Amount `json:"cost_per_month"`
	Wallets      int          `json:"wallets"`
	Float        money.Amount `json:"float"`
	// FollowUpCost comes on top of CostPerMonth if sellers fail. SpareWallets are part of Wallets.
	FollowUpCost money.Amount `json:"follow_up_cost_per_month"`
	SpareWallets int          `json:"follow_up_wallets"`
}

// Caps are settings that leave room for the plan on all but its busiest days.
type Caps struct {
	PerDay          money.Amount `json:"per_day"`
	PerSellerPerDay money.Amount `json:"per_seller_per_day"`
	PerCall         money.Amount `json:"per_call"`
}

// Plan is the forecast.
type Plan struct {
	Capabilities int    `json:"capabilities"`
	Sellers      int    `json:"sellers"`
	Policy       string `json:"policy"`
	// Wallets, Float and CostPerMonth are those of the busier period.
	Wallets      int          `json:"wallets"`
	Float        money.Amount `json:"float"`
	CostPerMonth money.Amount `json:"cost_per_month"`
	FirstMonth   Period       `json:"first_month"`
	Later        Period       `json:"later"`
	// BudgetLimited is set if the budget pays for only some of the draws.
	BudgetLimited bool `json:"budget_limited"`
	// Grades are those of the capability that is paid least often.
	Grades
	Caps Caps `json:"caps"`
}

// Make works a plan out. An error is the request's fault.
func Make(r Request) (Plan, error) {
	if len(r.Capabilities) == 0 {
		return Plan{}, errors.New("there is no endpoint to pay")
	}
	if err := r.chooseRates(); err != nil {
		return Plan{}, err
	}
	first := r.forecast(r.Rates.New)
	later := r.forecast(r.Rates.Established)
	sellers := map[string]bool{}
	slowest := draws.Rates{New: first.PaidDraws(0), Established: later.PaidDraws(0)}
	for i, c := range r.Capabilities {
		sellers[c.Seller] = true
		if cmp.Or(cmp.Compare(later.PaidDraws(i), slowest.Established), cmp.Compare(first.PaidDraws(i), slowest.New)) < 0 {
			slowest = draws.Rates{New: first.PaidDraws(i), Established: later.PaidDraws(i)}
		}
	}
	p := Plan{
		Capabilities: len(r.Capabilities), Sellers: len(sellers), Policy: r.Policy, FirstMonth: first.Period, Later: later.Period,
		Wallets: max(first.Period.Wallets, later.Period.Wallets), Float: money.Max(first.Period.Float, later.Period.Float),
		CostPerMonth: money.Max(first.CostPerMonth, later.CostPerMonth), BudgetLimited: first.limited || later.limited,
		Grades: grades(slowest, r.Policy),
		Caps: Caps{
			PerDay: money.Max(first.caps.PerDay, later.caps.PerDay), PerCall: first.caps.PerCall,
			PerSellerPerDay: money.Max(first.caps.PerSellerPerDay, later.caps.PerSellerPerDay),
		},
	}
	if !r.Budget.IsZero() {
		p.Caps.PerDay = money.Min(p.Caps.PerDay, r.daily())
		if p.Caps.PerCall.Exceeds(p.Caps.PerDay) {
			return Plan{}, fmt.Errorf("%s a month is %s a day, which can't pay for a call at %s: it takes at least %s",
				r.Budget.Dollars(), r.daily().Dollars(), p.Caps.PerCall.Dollars(), p.Caps.PerCall.Times(month).Dollars())
		}
	}
	return p, nil
}

func (r Request) daily() money.Amount { return r.Budget.Div(month) }

func (r *Request) chooseRates() error {
	var rate float64
	switch {
	case r.Band != "":
		var err error
		if rate, err = cadenceFor(r.Band); err != nil {
			return err
		}
	case r.Spend:
		left, each := units(r.daily()), 0.0
		for _, c := range r.Capabilities {
			if c.OwnRate != nil {
				left -= units(c.Price) * *c.OwnRate
			} else {
				each += units(c.Price)
			}
		}
		if each == 0 || left <= 0 {
			return nil // the capabilities' own cadences decide, and share the budget
		}
		// Three figures, rounded down, are fit to be typed into the settings.
		scale := math.Pow(10, 2-math.Floor(math.Log10(left/each)))
		rate = min(math.Floor(left/each*scale+1e-9)/scale, fastest)
	default:
		return nil
	}
	r.Rates = draws.Rates{New: rate, Established: rate}
	return nil
}

type forecast struct {
	schedule.Schedule
	Period
	caps    Caps
	limited bool
}

func (r Request) forecast(rate float64) forecast {
	unlimited := config.Dollars{Amount: money.Units(math.MaxInt64)}
	budget := config.Budget{PerDay: unlimited, PerSellerPerDay: unlimited, PerCall: unlimited, FollowUpShare: r.FollowUpShare}
	if !r.Budget.IsZero() {
		budget.PerDay.Amount = r.daily()
	}
	demands := Demands(r.Capabilities, func(int) float64 { return rate })
	s := schedule.New(demands, budget, r.Policy)
	followUps := money.Min(s.FollowUpsPerDay(), budget.PerDay.Sub(s.PerDay()))
	period := Period{
		DrawsPerDay: rate, CostPerMonth: s.PerDay().Times(month), Wallets: s.Wallets(), Float: s.Float(),
		FollowUpCost: followUps.Times(month), SpareWallets: s.SpareWallets(),
	}
	f := forecast{Schedule: s, Period: period}
	var all daySpend
	bySeller := map[string]daySpend{}
	for i, d := range demands {
		f.PaidPerDay += s.PaidDraws(i)
		f.limited = f.limited || s.PaidDraws(i) < d.DrawsPerDay*0.999
		all = all.with(d.Quote, s.PaidDraws(i))
		bySeller[d.Seller] = bySeller[d.Seller].with(d.Quote, s.PaidDraws(i))
	}
	f.PaidPerDay = math.Round(f.PaidPerDay*100) / 100
	f.caps = Caps{PerDay: all.busy(), PerCall: all.dearest}
	for _, spend := range bySeller {
		f.caps.PerSellerPerDay = money.Max(f.caps.PerSellerPerDay, spend.busy())
	}
	if r.FollowUpShare > 0 {
		// Their share of each cap has to hold a day of one endpoint's follow-ups.
		room := all.dearest.Times(int64(math.Ceil(r.FollowUpsPerDay / r.FollowUpShare)))
		f.caps.PerDay = money.Max(f.caps.PerDay.Add(followUps), room)
		f.caps.PerSellerPerDay = money.Max(f.caps.PerSellerPerDay, room)
	}
	return f
}

// Demands gives each capability its own cadence, or else the rate for its index.
func Demands(capabilities []Capability, rate func(i int) float64) []schedule.Demand {
	demands := make([]schedule.Demand, len(capabilities))
	for i, c := range capabilities {
		demands[i] = schedule.Demand{Seller: c.Seller, PayTo: c.PayTo, Quote: c.Price, DrawsPerDay: *cmp.Or(c.OwnRate, new(rate(i)))}
	}
	return demands
}

// daySpend is a sum of Poisson counts, each times its price.
type daySpend struct {
	mean, variance float64
	dearest        money.Amount
}

func (d daySpend) with(price money.Amount, rate float64) daySpend {
	p := units(price)
	return daySpend{d.mean + rate*p, d.variance + rate*p*p, money.Max(d.dearest, price)}
}

// busy is three standard deviations and one call above the mean, in whole cents.
func (d daySpend) busy() money.Amount {
	const cent = 10_000
	cents, _ := big.NewFloat(math.Ceil((d.mean + 3*math.Sqrt(d.variance) + units(d.dearest)) / cent)).Int(nil)
	return money.FromBig(cents).Times(cent)
}

func units(a money.Amount) float64 {
	f, _ := a.Big().Float64()
	return f
}
