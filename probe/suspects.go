package probe

import (
	"context"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/pay"
	"github.com/teppi/teppi/internal/rules/alarm"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/terms"
)

const (
	// freshCalls is how many calls may go to other rails before a rail is taken to be out of our reach.
	freshCalls = 5
	// Some rails have stalled if this many of their payments in a row gave no verdict, among an endpoint's last paymentsRead.
	stalledAfter = 3
	paymentsRead = 20
)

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
	recent := keep(calls[max(0, len(calls)-freshCalls):], func(c paidCall) bool { return c.rail != rail{} })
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
		if kept := keep(offers, func(o terms.Offer) bool { return suspect(alarmOn(offeredOn(o), calls)) }); len(kept) > 0 {
			return kept
		}
	}
	return offers
}

// payment is a finished probe that signed one.
type payment struct {
	rail
	Inconclusive bool
}

// lastPayments has the newest first.
func lastPayments(ctx context.Context, q postgres.Querier, capabilityID string) ([]payment, error) {
	return postgres.All[payment](ctx, q, `
		SELECT r.network, r.method, p.inconclusive IS NOT NULL AS inconclusive FROM probes p JOIN receipts r ON r.probe_id = p.id
		WHERE p.capability_id = $1 AND p.state = 'done' ORDER BY p.drawn_at DESC LIMIT $2`, capabilityID, paymentsRead)
}

// passOver leaves out the cheapest offers if they have nothing more to show: each is flagged, or the rest have stalled.
// While one of them still gives verdicts, a flagged rail keeps its share, or a flag would make a seller's grade better.
func passOver(offers []terms.Offer, calls []paidCall, payments []payment) []terms.Offer {
	unflagged := func(o terms.Offer) bool { return !raised(alarmOn(offeredOn(o), calls)) }
	cheap := cheapest(offers)
	if sound := keep(cheap, unflagged); len(sound) > 0 && !stalled(payments, sound...) {
		return offers
	}
	dearer := keep(offers, func(o terms.Offer) bool {
		return pay.Price(o).Exceeds(pay.Price(cheap[0])) && unflagged(o) && !stalled(payments, o)
	})
	// A main rail comes first, so that a seller can't hide it behind a row of cheaper ones.
	for _, kept := range [][]terms.Offer{keep(dearer, terms.Offer.OnMainRail), dearer} {
		if len(kept) > 0 {
			return kept
		}
	}
	return offers
}

// stalled reports whether the newest payments on these offers' rails, taken together, gave no verdict.
func stalled(payments []payment, offers ...terms.Offer) bool {
	own := keep(payments, func(p payment) bool {
		return slices.ContainsFunc(offers, func(o terms.Offer) bool { return offeredOn(o) == p.rail })
	})
	return len(own) >= stalledAfter && !slices.ContainsFunc(own[:stalledAfter], func(p payment) bool { return !p.Inconclusive })
}

// cheapest keeps the offers with the lowest price in dollars.
func cheapest(offers []terms.Offer) []terms.Offer {
	lowest := pay.Price(slices.MinFunc(offers, func(a, b terms.Offer) int { return pay.Price(a).Cmp(pay.Price(b)) }))
	return keep(offers, func(o terms.Offer) bool { return !pay.Price(o).Exceeds(lowest) })
}

func keep[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(one T) bool { return !wanted(one) })
}

func offeredOn(o terms.Offer) rail { return rail{Network: o.Network, Method: o.Method} }

func raised(s alarm.State) bool { return s.Failing.Raised || s.Keeping.Raised }
