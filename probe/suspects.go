package probe

import (
	"context"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/alarm"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

// freshCalls is how many calls may go to other rails before a rail is taken to be out of our reach.
const freshCalls = 5

// paidCall has no rail if nothing was signed for it.
type paidCall struct {
	alarm.Call
	rail
}

func railOf(e *judge.Entry) rail {
	if e.Offer == nil || e.Observed.Purchase.Attempt == nil {
		return rail{}
	}
	return rail{Network: e.Offer.Network, Method: e.Offer.Method}
}

// recentCalls lists an endpoint's paid calls from its first failure in the alarm's window, the oldest first.
// Earlier passes change nothing, so an endpoint that has not failed costs one look at an index.
func recentCalls(ctx context.Context, q postgres.Querier, capabilityID string, now time.Time) ([]paidCall, error) {
	return postgres.All[paidCall](ctx, q, `
		SELECT at, NOT delivered AS failed, coalesce(honesty < 1, false) AS kept_money,
		       coalesce(r.network, '') AS network, coalesce(r.method, '') AS method
		FROM entries e LEFT JOIN receipts r USING (probe_id)
		WHERE capability_id = $1 AND delivered IS NOT NULL AND NOT EXISTS (SELECT FROM corrections c WHERE c.entry = e.hash)
		  AND at >= (SELECT min(at) FROM entries WHERE capability_id = $1 AND NOT delivered AND at > $2)
		ORDER BY at, id COLLATE "C"`, capabilityID, now.Add(-alarm.Window))
}

// alarmOn runs the alarm on one rail's calls, and those that had no rail.
func alarmOn(r rail, calls []paidCall) (s alarm.State) {
	for _, c := range calls {
		if c.rail == r || c.rail == (rail{}) {
			s.Add(c.Call)
		}
	}
	return s
}

// undecided reports whether some rail that is still being paid calls for a follow-up.
func undecided(calls []paidCall) bool {
	recent := slices.DeleteFunc(slices.Clone(calls[max(0, len(calls)-freshCalls):]), func(c paidCall) bool { return c.rail == rail{} })
	if len(recent) > 0 {
		return slices.ContainsFunc(recent, func(c paidCall) bool { return alarmOn(c.rail, calls).Undecided() })
	}
	var all alarm.State
	for _, c := range calls {
		all.Add(c.Call)
	}
	return all.Undecided()
}

// mostSuspect keeps the offers on rails whose alarm is undecided, or else raised, or else all of them.
func mostSuspect(offers []terms.Offer, calls []paidCall) []terms.Offer {
	for _, suspect := range []func(alarm.State) bool{alarm.State.Undecided, raised} {
		kept := slices.DeleteFunc(slices.Clone(offers), func(o terms.Offer) bool { return !suspect(alarmOn(rail{o.Network, o.Method}, calls)) })
		if len(kept) > 0 {
			return kept
		}
	}
	return offers
}

// notFlagged leaves out the offers on rails whose alarm is raised, unless that is all of them.
func notFlagged(offers []terms.Offer, calls []paidCall) []terms.Offer {
	kept := slices.DeleteFunc(slices.Clone(offers), func(o terms.Offer) bool { return raised(alarmOn(rail{o.Network, o.Method}, calls)) })
	if len(kept) == 0 {
		return offers
	}
	return kept
}

func raised(s alarm.State) bool { return s.Failing.Raised || s.Keeping.Raised }
