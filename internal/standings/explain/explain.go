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
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// lastProbes is how many of the newest paid calls, and of the newest unpaid requests, are searched for failures.
const lastProbes = 30

// Explanation is all that a seller is told of one endpoint.
type Explanation struct {
	CapabilityID string    `json:"capability_id"`
	Method       string    `json:"method"`
	URL          string    `json:"url"`
	Page         string    `json:"page"`
	Defects      []Problem `json:"defects" nullable:"false"`
	Warnings     []Problem `json:"warnings" nullable:"false"`
	Failures     []Failure `json:"failures" nullable:"false" doc:"The newest failed probe of each cause."`
	Grade        Outlook   `json:"grade"`
}

// Problem is a current defect or warning.
type Problem struct {
	Code     string    `json:"code"`
	Says     string    `json:"says"`
	Fix      string    `json:"fix"`
	Recovery *Recovery `json:"recovery,omitempty" doc:"Only a defect has one."`
}

// Failure is a failed probe.
type Failure struct {
	Entry   string    `json:"entry" doc:"The hash of the probe result."`
	At      time.Time `json:"at"`
	Paid    bool      `json:"paid"`
	Code    string    `json:"code"`
	Says    string    `json:"says"`
	Detail  string    `json:"detail" doc:"It may quote the seller."`
	Fix     string    `json:"fix"`
	Command string    `json:"command" doc:"Repeats the probe. For a paid call, it pays."`
}

// Explainer explains the endpoints of one instance.
type Explainer struct {
	db              postgres.Querier
	origin          string
	followUpsPerDay float64
	// outlooks are by scorecard, since working one out takes many scorings.
	outlooks *otter.Cache[string, Outlook]
}

// New takes the instance's public address, and its probe.follow_ups_per_day.
func New(db postgres.Querier, origin string, followUpsPerDay float64) *Explainer {
	outlooks := otter.Must(&otter.Options[string, Outlook]{MaximumSize: 10_000})
	return &Explainer{db: db, origin: origin, followUpsPerDay: followUpsPerDay, outlooks: outlooks}
}

// Explain takes an endpoint and its main scorecard, whose hash is empty if it has none.
func (x *Explainer) Explain(ctx context.Context, e standings.Endpoint, main standings.Standing) (all Explanation, err error) {
	all = Explanation{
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

func problems(found []scorecard.Finding) []Problem {
	all := []Problem{}
	for _, f := range found {
		known := cmp.Or(findings.Defects.Get(f.Defect), findings.Warnings.Get(f.Defect), findings.OfProbe(f.Defect))
		all = append(all, Problem{Code: f.Defect, Says: f.Says, Fix: known.Fix})
	}
	return all
}

func (x *Explainer) failures(ctx context.Context, e standings.Endpoint) ([]Failure, error) {
	hashes, err := postgres.Column[string](ctx, x.db, `
		SELECT hash FROM (
			(SELECT hash, at, NOT delivered AS failed FROM counted
			 WHERE capability_id = $1 AND delivered IS NOT NULL ORDER BY at DESC LIMIT $2)
			UNION ALL
			(SELECT hash, at, liveness < 1 OR schema_conformance < 1 FROM counted
			 WHERE capability_id = $1 AND tier = $3 ORDER BY at DESC LIMIT $2)) recent
		WHERE failed ORDER BY at DESC, hash`, e.ID, lastProbes, scoring.Liveness)
	all := []Failure{}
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
		if slices.ContainsFunc(all, func(f Failure) bool { return f.Code == code }) {
			continue
		}
		known := findings.OfProbe(code)
		f := Failure{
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
