// Package standings is the read model behind the API, the explorer and MCP. It
// lists endpoints with their grades, ranks those that match a search, matches a URL
// to one, and reads the history of its scorecards and probes.
//
// It writes nothing, and reads only what is published: never a probe result that
// still waits, a wallet, or the time of a probe to come.
package standings

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// ErrNotFound means that nothing has the id or the hash that was asked for.
var ErrNotFound = pgx.ErrNoRows

// Grade is a letter, with the kind of evidence that must be shown beside it. With no
// scorecard, the letter is UNRATED and the tier is empty.
type Grade struct {
	Tier scoring.Tier
	Band scoring.Band
}

// Endpoint is a catalog item, and what a buyer is told of it whatever its grade.
type Endpoint struct {
	ID string
	capability.Address
	Name, Class, Domain string
	Description         string
	Status              catalog.Status
	Warnings            []scorecard.Finding
	// Its Defects are its own, for a buyer who names no network, until ForBuyerOn is called.
	ByNetwork
	// MayInherit is false if no other spelling of its URL can have defects to pass on.
	MayInherit bool
	// InheritedFrom is the id of the other spelling that some of Defects come from, if any do.
	InheritedFrom string `db:"-"`
}

// endpointColumns are those of an Endpoint, from capabilities c and advice a.
var endpointColumns = `
	c.id, c.method, c.url, c.name, c.class, c.seller AS domain, c.description, c.status,
	coalesce(a.defects, '[]') AS defects, coalesce(a.warnings, '[]') AS warnings, coalesce(a.rails, '[]') AS rails,
	coalesce(a.defects_elsewhere, '[]') AS defects_elsewhere, ` + MayInheritSQL + ` AS may_inherit`

// ForBuyerOn makes Defects those that /v1/check gives for a network, which is a CAIP-2 id or empty.
func (e *Endpoint) ForBuyerOn(ctx context.Context, db postgres.Querier, network string) error {
	e.Defects = e.DefectsOn(network)
	if !e.MayInherit {
		return nil
	}
	inherited, err := Inherited(ctx, db, e.Address, false, e.ID, network)
	if all := WithDefects(e.Defects, inherited.Defects); len(all) > len(e.Defects) {
		e.Defects = all
		e.InheritedFrom = inherited.From
	}
	return err
}

// Get returns the endpoint with this capability id, or ErrNotFound. A private one is found only if the log already names it.
func Get(ctx context.Context, db postgres.Querier, id string) (Endpoint, error) {
	return postgres.One[Endpoint](ctx, db, `
		SELECT `+endpointColumns+` FROM capabilities c LEFT JOIN advice a ON a.capability_id = c.id
		WHERE c.id = $1 AND (NOT c.private OR EXISTS (SELECT FROM published WHERE capability_id = c.id))`, id)
}

// Standing is an endpoint's current scorecard for one kind of evidence.
type Standing struct {
	Grade
	Hash string
	// Leads marks the main scorecard, which is the one that buyers are shown.
	Leads   bool
	Figures scoring.Figures
}

// Current returns an endpoint's current scorecards, the strongest evidence first, and the main one among them.
func Current(ctx context.Context, db postgres.Querier, id string) (all []Standing, main Standing, err error) {
	all, err = postgres.All[Standing](ctx, db, `
		SELECT tier, band, card_hash AS hash, leads, figures FROM standings WHERE capability_id = $1 ORDER BY tier DESC`, id)
	main.Band = scoring.Unrated
	for _, s := range all {
		if s.Leads {
			main = s
		}
	}
	return all, main, err
}

// Keys lists the public signing keys, retired ones too.
func Keys(ctx context.Context, db postgres.Querier) ([]scorecard.Key, error) {
	return postgres.All[scorecard.Key](ctx, db, `
		SELECT id, public_key, CASE purpose WHEN 'card' THEN '' ELSE purpose END AS purpose,
		       CASE WHEN retired_at IS NULL THEN 'active' ELSE 'retired' END AS status
		FROM signing_keys k ORDER BY retired_at DESC, k.purpose, id`)
}
