// Package explain tells a seller what failed, how to fix it, how to repeat it, and about how long recovery takes.
//
// It reads only what is published. Its times are estimates, which assume that every probe from now on passes,
// and that the operator's budget pays for them all.
package explain

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/maypok86/otter/v2"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/internal/standings/explanation"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// lastProbes is how many of the newest paid calls, and of the newest unpaid requests, are searched for failures.
const lastProbes = 30

// Explainer explains the endpoints of one instance.
type Explainer struct {
	db              postgres.Querier
	origin          string
	followUpsPerDay float64
	// outlooks are by scorecard, since working one out takes many scorings.
	outlooks *otter.Cache[string, explanation.Outlook]
}

// New takes the instance's public address, and its probe.follow_ups_per_day.
func New(db postgres.Querier, origin string, followUpsPerDay float64) *Explainer {
	outlooks := otter.Must(&otter.Options[string, explanation.Outlook]{MaximumSize: 10_000})
	return &Explainer{db: db, origin: origin, followUpsPerDay: followUpsPerDay, outlooks: outlooks}
}

// Explain takes an endpoint and its main scorecard, whose hash is empty if it has none.
func (x *Explainer) Explain(ctx context.Context, e standings.Endpoint, main standings.Standing) (all explanation.Explanation, err error) {
	all = explanation.Explanation{
		CapabilityID: e.ID, Method: e.Method, URL: e.URL, Page: x.origin + "/capabilities/" + e.ID,
		Defects: problems(e.Defects), Warnings: problems(e.Warnings),
	}
	if all.Failures, err = x.failures(ctx, e); err != nil {
		return all, err
	}
	var card scorecard.Card
	if main.Hash != "" {
		document, err := evidence.GetPublic(ctx, x.db, main.Hash)
		if err != nil {
			return all, err
		}
		if err := json.Unmarshal(document, &card); err != nil {
			return all, err
		}
	}
	if err := x.addRecoveries(ctx, e, card.DrawsPerDay, all.Defects); err != nil {
		return all, err
	}
	all.Grade, err = x.outlook(ctx, e, main, card)
	return all, err
}

func problems(found []scorecard.Finding) []explanation.Problem {
	all := []explanation.Problem{}
	for _, f := range found {
		known := cmp.Or(findings.Defects.Get(f.Defect), findings.Warnings.Get(f.Defect), findings.OfProbe(f.Defect))
		all = append(all, explanation.Problem{Code: f.Defect, Says: f.Says, Fix: known.Fix})
	}
	return all
}

func (x *Explainer) failures(ctx context.Context, e standings.Endpoint) ([]explanation.Failure, error) {
	hashes, err := postgres.Column[string](ctx, x.db, `
		SELECT hash FROM (
			(SELECT hash, at, NOT delivered AS failed FROM counted
			 WHERE capability_id = $1 AND delivered IS NOT NULL ORDER BY at DESC LIMIT $2)
			UNION ALL
			(SELECT hash, at, liveness < 1 OR schema_conformance < 1 FROM counted
			 WHERE capability_id = $1 AND tier = $3 ORDER BY at DESC LIMIT $2)) recent
		WHERE failed ORDER BY at DESC, hash`, e.ID, lastProbes, scoring.Liveness)
	all := []explanation.Failure{}
	if err != nil || len(hashes) == 0 {
		return all, err
	}
	documents, err := evidence.GetAll(ctx, x.db, hashes)
	if err != nil {
		return nil, err
	}
	for _, hash := range hashes {
		if documents[hash] == nil {
			continue // it is withheld
		}
		var entry judge.Entry
		if err := json.Unmarshal(documents[hash], &entry); err != nil {
			return nil, err
		}
		code := entry.Reason()
		if slices.ContainsFunc(all, func(f explanation.Failure) bool { return f.Code == code }) {
			continue
		}
		known := findings.OfProbe(code)
		f := explanation.Failure{
			Entry: hash, At: entry.At, Paid: entry.Delivered != nil, Code: code, Says: known.Meaning, Detail: entry.Detail,
			Fix: known.Fix, Command: CheckCommand(e.Address),
		}
		if f.Paid {
			f.Command = x.paidCommand(e.Address, hash, &entry)
		}
		all = append(all, f)
	}
	return all, nil
}
