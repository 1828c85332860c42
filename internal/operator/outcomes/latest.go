package outcomes

import (
	"context"
	"slices"
	"time"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
)

// asIntended lists the reasons for not paying that the operator chose, or that pass by themselves.
var asIntended = []string{"denied", "free_only", "not_selected", "no_budget", "paused", "budget_shared", "shutting_down"}

// Hold is a time in which no probe of a seller starts.
type Hold struct {
	Seller  string    `json:"seller"`
	Until   time.Time `json:"until"`
	Because string    `json:"because"`
}

// Holds lists the current holds, the last to end first.
func Holds(ctx context.Context, q postgres.Querier, now time.Time) ([]Hold, error) {
	return postgres.All[Hold](ctx, q, `
		SELECT seller, held_until AS until, held_because AS because FROM sellers WHERE held_until > $1 ORDER BY held_until DESC, seller`, now)
}

// Event is a note with the probe that it is about.
type Event struct {
	Note
	ProbeID string    `json:"probe_id"`
	At      time.Time `json:"at"`
}

// Latest is how an endpoint's probes have gone lately.
type Latest struct {
	// Verdict is that of the last probe that has one.
	Verdict *Event `json:"last_verdict"`
	// NotPaid is why the last probe was not paid. It is null if that was paid, or if there has been none.
	NotPaid *Event `json:"last_not_paid"`
	Hold    *Hold  `json:"hold"`
	// NeedsAttention is set for an active endpoint that is held, did not pass, or went unpaid against the operator's wishes.
	NeedsAttention bool `json:"needs_attention"`
}

// ReadLatest returns one Latest for each endpoint, in the same order.
func ReadLatest(ctx context.Context, q postgres.Querier, endpoints []catalog.Capability, now time.Time) ([]Latest, error) {
	ids := make([]string, len(endpoints))
	for i, c := range endpoints {
		ids[i] = c.ID
	}
	// A run of missed probes can share its time with the probe that ended it.
	probes, err := readProbes(ctx, q, `
		WHERE p.id IN (SELECT last.id FROM unnest($1::text[]) wanted (id), LATERAL (
			(SELECT id FROM probes WHERE capability_id = wanted.id AND outcome IS NOT NULL ORDER BY drawn_at DESC, outcome = 'missed' LIMIT 1)
			UNION ALL
			(SELECT id FROM probes j WHERE capability_id = wanted.id AND (inconclusive IS NOT NULL OR EXISTS (
				SELECT FROM entries WHERE probe_id = j.id)) ORDER BY drawn_at DESC LIMIT 1)) last)
		ORDER BY p.drawn_at, p.outcome <> 'missed'`, ids)
	if err != nil {
		return nil, err
	}
	byEndpoint := map[string]Latest{}
	for _, p := range probes {
		l := byEndpoint[p.CapabilityID]
		l.NotPaid = p.event(p.Unpaid())
		if p.Verdict != nil && p.Correction == "" {
			l.Verdict = p.event(p.Verdict)
		}
		byEndpoint[p.CapabilityID] = l
	}
	holds, err := Holds(ctx, q, now)
	bySeller := map[string]*Hold{}
	for _, h := range holds {
		bySeller[h.Seller] = &h
	}
	all := make([]Latest, len(endpoints))
	for i, c := range endpoints {
		l := byEndpoint[c.ID]
		l.Hold = bySeller[c.Seller()]
		l.NeedsAttention = c.Status == catalog.Active && (l.Hold != nil || len(l.Troubles()) > 0)
		all[i] = l
	}
	return all, err
}

func (p Probe) event(n *Note) *Event {
	if n == nil {
		return nil
	}
	return &Event{Note: *n, ProbeID: p.ID, At: p.DrawnAt}
}

// Troubles lists those of the two events that the operator may want to act on.
func (l Latest) Troubles() (events []Event) {
	if l.Verdict != nil && l.Verdict.Fix != "" {
		events = append(events, *l.Verdict)
	}
	if l.NotPaid != nil && !slices.Contains(asIntended, l.NotPaid.Code) {
		events = append(events, *l.NotPaid)
	}
	return events
}
