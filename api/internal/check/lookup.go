package check

import (
	"context"
	"strings"

	"github.com/teppi/teppi/internal/cli"
	"github.com/teppi/teppi/internal/postgres"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// facts is all that the database knows about a question. Any pointer may be nil.
type facts struct {
	keyID                string
	capabilityID, card   *string
	tier                 *scoring.Tier
	figures              *scoring.Figures
	defects, warnings    []scorecard.Finding
	payTo, asset, amount *string
	payee                *scorecard.Payee
}

const lookUpSQL = `
	SELECT coalesce((SELECT id FROM signing_keys WHERE purpose = 'check' AND retired_at IS NULL), ''),
	       c.id, s.card_hash, s.tier, s.figures, coalesce(a.defects, '[]'), coalesce(a.warnings, '[]'), a.pay_to, a.asset, a.amount::text
	FROM (SELECT coalesce(
		(SELECT id FROM capabilities WHERE id = $1),
		(SELECT id FROM capabilities WHERE origin = $2 AND path = $3 ORDER BY method <> $4, url LIMIT 1)) AS id OFFSET 0) c
	LEFT JOIN standings s ON s.capability_id = c.id AND s.leads
	LEFT JOIN advice a ON a.capability_id = c.id`

func lookUp(ctx context.Context, db postgres.Querier, q question) (f facts, err error) {
	err = db.QueryRow(ctx, lookUpSQL, q.id, q.route.Origin(), q.route.Path(), q.route.Method).Scan(
		&f.keyID, &f.capabilityID, &f.card, &f.tier, &f.figures, &f.defects, &f.warnings, &f.payTo, &f.asset, &f.amount)
	return f, err
}

func (f facts) answer(q question, origin string) scorecard.Answer {
	a := scorecard.Answer{
		Schema: scorecard.CheckSchema, URL: q.URL, Method: q.Method, Matched: scorecard.MatchNone, CapabilityID: f.capabilityID,
		Scorecard: f.card, Band: scoring.Unrated, Tier: f.tier, Flags: []string{},
		Defects: f.defects, Warnings: f.warnings, Observed: scorecard.Observed{PayTo: f.payTo}, Payee: f.payee,
	}
	if f.capabilityID != nil {
		if a.Matched = scorecard.MatchPath; *f.capabilityID == q.id {
			a.Matched = scorecard.MatchExact
		}
	}
	if g := f.figures; g != nil {
		a.Band, a.Composite, a.Ceiling, a.Components, a.SampleCount, a.Flags = g.Band, g.Composite, g.Ceiling, g.Components, g.SampleCount, g.Flags
		a.Reproduce = "teppi verify " + *f.capabilityID + " --origin " + cli.Quote(origin)
	} else {
		a.Reproduce = "teppi check " + cli.Quote(q.route.URL) + " --method " + q.route.Method
	}
	if f.amount != nil && f.asset != nil {
		a.Observed.Advertised = &scorecard.Price{Atomic: *f.amount, Asset: *f.asset}
	}
	if q.PayTo != "" {
		a.PayTo = &q.PayTo
		if f.payTo != nil && !strings.EqualFold(*f.payTo, q.PayTo) {
			a.Warnings = append(a.Warnings, scorecard.Finding{Defect: "payee_differs", Says: "It last asked us to pay " + *f.payTo + ", which is not the payee in your quote."})
		}
	}
	return a
}
