package explorer

import (
	"context"
	"slices"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scoring"
)

// classChoices bounds the menu of classes, which sellers name.
const classChoices = 100

// facets is what there is to choose from.
type facets struct {
	// Strongest is the strongest tier that has a card.
	Strongest       scoring.Tier
	Classes, Assets []string
}

// readFacets hops along indexes from one value to the next, so its cost does
// not grow with the catalog.
func (x *explorer) readFacets(ctx context.Context, chosenClass string) (facets, error) {
	f, err := postgres.OneByPosition[facets](ctx, x.DB, `
		WITH RECURSIVE
		classes (v) AS (SELECT min(class) FROM capabilities UNION ALL SELECT (SELECT min(class) FROM capabilities WHERE class > v) FROM classes WHERE v IS NOT NULL),
		assets (v) AS (SELECT min(lower(asset)) FROM advice UNION ALL SELECT (SELECT min(lower(asset)) FROM advice WHERE lower(asset) > v) FROM assets WHERE v IS NOT NULL)
		SELECT coalesce((SELECT max(tier) FROM standings), 'OUTCOME_VERIFIED'),
		       ARRAY(SELECT v FROM classes WHERE v IS NOT NULL LIMIT $1), ARRAY(SELECT v FROM assets WHERE v IS NOT NULL)`, classChoices)
	if chosenClass != "" && !slices.Contains(f.Classes, chosenClass) {
		f.Classes = append(f.Classes, chosenClass)
	}
	return f, err
}
