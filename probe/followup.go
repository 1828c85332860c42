package probe

import (
	"context"
	"math"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/alarm"
	"github.com/teppi/teppi/internal/rules/judge"
)

// Follow-ups that teach us nothing end after this many in a row, or after this many that were paid.
const (
	mostFruitless     = 24
	mostFruitlessPaid = 5
)

// followUpGap is the mean time between two follow-ups of one endpoint.
func (p *prober) followUpGap() time.Duration {
	if p.Settings.FollowUpsPerDay == 0 {
		return math.MaxInt64
	}
	return time.Duration(float64(24*time.Hour) / p.Settings.FollowUpsPerDay)
}

// planFollowUp asks for a follow-up for as long as an endpoint's paid calls leave it open whether the seller is failing.
// It runs as a probe ends, with that probe's paid result if there is one. It reads unpublished results too, since
// one can be held for a day until its wallet retires.
func (p *prober) planFollowUp(ctx context.Context, tx pgx.Tx, batch *pgx.Batch, capabilityID string, began time.Time,
	paid *judge.Entry) error {
	if p.Settings.FollowUpsPerDay == 0 {
		return nil
	}
	now := p.Clock.Now()
	calls, err := recentCalls(ctx, tx, capabilityID, now)
	if err != nil {
		return err
	}
	newest, judged := alarm.CallOf(paid)
	if judged {
		calls = append(calls, paidCall{Call: newest, rail: railOf(paid)})
	}
	if !undecided(calls) {
		if len(calls) > 1 {
			catalog.QueueNoFollowUp(batch, capabilityID)
		}
		return nil
	}
	if !judged {
		givenUp, err := postgres.Value[bool](ctx, tx, `
			SELECT count(*) >= $4 OR count(*) FILTER (WHERE outcome = 'paid') >= $5 FROM probes
			WHERE capability_id = $1 AND trigger = $2 AND drawn_at > $3::timestamptz + interval '1 second'`,
			capabilityID, judge.FollowUp, calls[len(calls)-1].At, mostFruitless, mostFruitlessPaid)
		if err != nil || givenUp {
			return err
		}
	}
	// Random belongs to the dispatcher. The gap has no memory, so a time that has already passed is drawn again from now.
	rate, random := draws.Rates{New: p.Settings.FollowUpsPerDay, Established: p.Settings.FollowUpsPerDay}, draws.Unpredictable()
	due := rate.Next(began, began, random)
	if due.Before(now) {
		due = rate.Next(now, now, random)
	}
	catalog.QueueExtraProbes(batch, []string{capabilityID}, catalog.Extra{Trigger: judge.FollowUp, MayPay: true, DueAt: due})
	return nil
}
