package check

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/text"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// facts is all that the database knows about a question. Any pointer may be nil.
type facts struct {
	keyID                string
	capabilityID         *string
	address              capability.Address
	card                 *string
	tier                 *scoring.Tier
	figures              *string
	defects, warnings    []scorecard.Finding
	payTo, asset, amount *string
	payee                scorecard.Payee
}

const (
	selectFacts = `
		SELECT coalesce((SELECT id FROM signing_keys WHERE purpose = 'check' AND retired_at IS NULL), ''),
		       c.id, coalesce(c.method, ''), coalesce(c.url, ''), s.card_hash, s.tier::text, s.figures,
		       coalesce(a.defects, '[]'), coalesce(a.warnings, '[]'), a.pay_to, a.asset, a.amount::text,
		       coalesce(p.address, ''), coalesce(p.origins, 0), coalesce(p.listed, 0), coalesce(p.graded, 0), coalesce(p.with_defects, 0), p.best_band, p.best_tier::text`
	joinFacts = `
		LEFT JOIN standings s ON s.capability_id = c.id AND s.leads
		LEFT JOIN advice a ON a.capability_id = c.id
		LEFT JOIN payees p ON p.address = coalesce(nullif($payee, ''), a.pay_to)`
)

// Both hide the lengths of their arrays from the planner, which would otherwise
// plan them for each call, at several times the cost of running them.
var (
	// byIDs finds what catalog.MatchSQL ranks first, where that exists, by one key each.
	byIDs = strings.ReplaceAll(selectFacts+`, q.n
		FROM unnest((SELECT $1::text[]), (SELECT $2::text[])) WITH ORDINALITY q (id, payee, n)
		JOIN capabilities c ON c.id = q.id AND c.status IN ('active', 'paused')`+joinFacts, "$payee", "q.payee")
	byMatch = strings.NewReplacer(
		"$payee", "$6", "$1", "(SELECT $1::text[])::text[]", "$2", "(SELECT $2::text[])::text[]", "$5", "(SELECT $5::text[])::text[]",
	).Replace(selectFacts + ` FROM (SELECT) one LEFT JOIN (` + catalog.MatchSQL + `) c ON true` + joinFacts)
)

func (c *Checker) lookUp(ctx context.Context, q question) (f facts, err error) {
	payTo := strings.ToLower(q.PayTo)
	// A URL with a query is seldom listed as it is.
	if q.whole == q.route {
		if f, err := c.byID.find(ctx, q.route.ID(), payTo); !errors.Is(err, pgx.ErrNoRows) {
			return f, err
		}
	}
	methods := []string{q.route.Method}
	if q.anyMethod {
		methods = capability.Methods()
	}
	err = c.DB.QueryRow(ctx, byMatch, append(catalog.MatchArgs(q.whole, methods), payTo)...).Scan(f.places()...)
	return f, err
}

// places are where the columns of selectFacts go.
func (f *facts) places() []any {
	p := &f.payee
	return []any{&f.keyID, &f.capabilityID, &f.address.Method, &f.address.URL, &f.card, &f.tier, &f.figures, &f.defects, &f.warnings,
		&f.payTo, &f.asset, &f.amount, &p.Address, &p.Origins, &p.Listed, &p.Graded, &p.WithDefects, &p.BestBand, &p.BestTier}
}

func (f *facts) answer(q question, origin string) scorecard.Answer {
	a := scorecard.Answer{
		Schema: scorecard.CheckSchema, URL: q.URL, Method: cmp.Or(q.Method, f.address.Method, q.route.Method),
		Matched: scorecard.MatchNone, CapabilityID: f.capabilityID, Scorecard: f.card, Band: scoring.Unrated, Tier: f.tier, Flags: []string{},
		Defects: f.defects, Warnings: f.warnings, Observed: scorecard.Observed{PayTo: f.payTo},
	}
	probed := q.route
	if f.capabilityID != nil {
		a.Matched = scorecard.MatchPath
		if f.address.URL == q.whole.URL {
			a.Matched = scorecard.MatchExact
		}
		// A template can't be requested, so the buyer's own path stands in for it.
		probed.Method = f.address.Method
		if f.address.Path() == q.route.Path() {
			probed = f.address
		}
	}
	a.Reproduce = "teppi check " + text.Quote(probed.URL) + " --method " + probed.Method
	if f.figures != nil {
		g := readFigures(*f.figures)
		a.Band = g.Band
		a.Composite = g.Composite
		a.Ceiling = g.Ceiling
		a.Components = g.Components
		a.SampleCount = g.SampleCount
		a.Flags = g.Flags
		a.Recompute = new("teppi verify " + *f.capabilityID + " --origin " + text.Quote(origin))
	}
	if f.amount != nil && f.asset != nil {
		a.Observed.Advertised = &scorecard.Price{Atomic: *f.amount, Asset: *f.asset}
	}
	if f.payee.Listed > 0 {
		a.Payee = &f.payee
	}
	if q.PayTo != "" {
		a.PayTo = &q.PayTo
		if f.payTo != nil && !strings.EqualFold(*f.payTo, q.PayTo) {
			a.Warnings = append(a.Warnings, scorecard.Finding{Defect: "payee_differs", Says: "It last asked us to pay " + *f.payTo + ", which is not the payee in your quote."})
		}
	}
	return a
}
