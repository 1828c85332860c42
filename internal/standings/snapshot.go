package standings

import (
	"context"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// AllAdvice returns the advice on every public endpoint as it stood at one moment. A host's endpoints are together, which compresses well.
func AllAdvice(ctx context.Context, db postgres.Querier) ([]scorecard.SnapshotCapability, error) {
	rows, err := postgres.All[struct {
		ID, Method, URL, Status string
		Band                    scoring.Band
		Tier                    scoring.Tier
		Stale, Unseen, Passed   bool
		ByNetwork
		Warnings   []scorecard.Finding
		PaidPayees []string
	}](ctx, db, `
		SELECT c.id, c.method, c.url, coalesce(nullif(c.status::text, 'active'), '') AS status, coalesce(s.band, 'UNRATED') AS band,
		       coalesce(s.tier::text, '') AS tier, s.stale IS TRUE AS stale, a.unseen IS TRUE AS unseen, a.passed IS TRUE AS passed,
		       a.defects, a.defects_elsewhere, a.rails, a.warnings, a.paid_payees
		FROM capabilities c LEFT JOIN standings s ON s.capability_id = c.id AND s.leads LEFT JOIN advice a ON a.capability_id = c.id
		WHERE NOT c.private ORDER BY c.url COLLATE "C", c.method`)
	all := make([]scorecard.SnapshotCapability, len(rows))
	for i, r := range rows {
		all[i] = scorecard.SnapshotCapability{
			ID: r.ID, Method: r.Method, URL: r.URL, Status: r.Status, Band: r.Band, Tier: r.Tier,
			Stale: r.Stale, Unseen: r.Unseen, Passed: r.Passed, PaidPayees: r.PaidPayees,
			Defects: codesOf(r.Defects), DefectsElsewhere: codesOf(r.DefectsElsewhere), Warnings: codesOf(r.Warnings),
		}
		for _, rail := range r.Rails {
			all[i].Rails = append(all[i].Rails, scorecard.SnapshotRail{RailOffer: rail.RailOffer, Defects: codesOf(rail.Defects)})
		}
	}
	return all, err
}

func codesOf(all []scorecard.Finding) (codes []string) {
	for _, f := range all {
		codes = append(codes, f.Defect)
	}
	return codes
}
