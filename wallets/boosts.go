package wallets

import (
	"context"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/interest"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay/schedule"
	"github.com/teppi/teppi/scoring"
)

// callersToBoost is more than one machine can be, with both an IPv4 and an IPv6 address.
const callersToBoost = 3

// planBoosts fixes the boosts of the day after tomorrow, unless that has been done.
func (p *Pool) planBoosts(ctx context.Context) error {
	budget, now := p.o.Budget.Current(), p.o.Clock.Now()
	if budget.BoostShare == 0 {
		return nil
	}
	day := schedule.BoostDay(now)
	if fixed, err := catalog.BoostsFixed(ctx, p.o.DB, day); err != nil || fixed {
		return err
	}
	deserves, err := p.deservingBoosts(ctx, now)
	if err != nil {
		return err
	}
	demands, err := p.demands(ctx, now)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(demands, func(d schedule.Demand) bool { return !deserves[d.CapabilityID] })
	return catalog.FixBoosts(ctx, p.o.DB, day, schedule.Boosts(chosen, budget))
}

// deservingBoosts finds the endpoints that buyers ask about or that may be graded too low, but for those with a rate of their own.
func (p *Pool) deservingBoosts(ctx context.Context, now time.Time) (map[string]bool, error) {
	asked, err := interest.AskedAbout(ctx, p.o.DB, callersToBoost, now)
	if err != nil {
		return nil, err
	}
	candidates, err := postgres.All[struct {
		ID      string
		Asked   bool
		Figures *scoring.Figures
	}](ctx, p.o.DB, `
		SELECT c.id, a.id IS NOT NULL AS asked, s.figures FROM capabilities c
		LEFT JOIN unnest($1::text[]) a (id) ON a.id = c.id
		LEFT JOIN standings s ON s.capability_id = c.id AND s.leads AND s.tier <> $2 AND s.band IN ('D', 'F')
		WHERE c.draws_per_day IS NULL AND (a.id IS NOT NULL OR s.band IS NOT NULL)`, asked, scoring.Liveness)
	deserves := map[string]bool{}
	for _, c := range candidates {
		deserves[c.ID] = c.Asked || schedule.MayBeGood(*c.Figures)
	}
	return deserves, err
}
