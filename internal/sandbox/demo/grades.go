package demo

import (
	"context"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// Grade is one seller's main scorecard, in short.
type Grade struct {
	ID      string              `json:"id"`
	Name    string              `json:"name"`
	Method  string              `json:"method"`
	URL     string              `json:"url"`
	Tier    scoring.Tier        `json:"tier"`
	Figures scoring.Figures     `json:"figures"`
	Defects []scorecard.Finding `json:"defects"`
}

// Grades lists the main scorecards by kind of evidence, the best first.
func (d *Demo) Grades(ctx context.Context) ([]Grade, error) {
	return postgres.All[Grade](ctx, d.in.DB, `
		SELECT c.id, c.name, c.method, c.url, s.tier, s.figures, a.defects
		FROM standings s JOIN advice a USING (capability_id) JOIN capabilities c ON c.id = s.capability_id
		WHERE s.leads ORDER BY s.tier DESC, s.composite DESC NULLS LAST`)
}
