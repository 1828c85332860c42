package catalog

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/inputs"
	"github.com/teppi/teppi/internal/db/postgres"
)

// WantedField is a field name for which the operator could give a value.
type WantedField struct {
	Name string `json:"name"`
	// Unlocks counts the endpoints that lack only this field, and NeededBy all that lack it.
	Unlocks  int `json:"unlocks"`
	NeededBy int `json:"needed_by"`
}

// WantedFields ranks the names for which these endpoints have no value that fits, by how many endpoints a value would
// let us buy from. It leaves out the endpoints that are not active, and those that the operator has said not to pay.
func WantedFields(ctx context.Context, q postgres.Querier, rules Rules, among []Capability) ([]WantedField, error) {
	ids := make([]string, len(among))
	for i, c := range among {
		ids[i] = c.ID
	}
	type learned struct {
		Declared capability.Declared `json:"declared"`
	}
	rows, err := postgres.All[struct {
		capability.Address
		Declared capability.Declared
		Learned  learned
	}](ctx, q, `
		SELECT method, url, declared, coalesce(learned, '{}') AS learned FROM capabilities
		WHERE id = ANY ($1) AND status = 'active' AND pay IS NOT FALSE AND inputs::text = '[]'
			AND concat(declared, learned) LIKE '%"draft":%'`, ids)
	byName := map[string]WantedField{}
	for _, row := range rows {
		if rules.Denies(row.Method, row.URL) {
			continue
		}
		names := wanted(rules.Values, row.Learned.Declared, row.Declared)
		for _, name := range names {
			f := byName[name]
			f.Name = name
			f.NeededBy++
			if len(names) == 1 {
				f.Unlocks++
			}
			byName[name] = f
		}
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b WantedField) int {
		return cmp.Or(b.Unlocks-a.Unlocks, b.NeededBy-a.NeededBy, cmp.Compare(a.Name, b.Name))
	}), err
}

// wanted names what the first incomplete declaration lacks, unless either is whole or can be made so.
func wanted(values inputs.Values, declarations ...capability.Declared) (names []string) {
	for _, d := range declarations {
		if d.Input != nil && len(d.Missing) == 0 {
			return nil
		}
		if !inputs.CanComplete(d) {
			continue
		}
		lacking := values.Wanted(*d.Draft)
		if len(lacking) == 0 {
			return nil
		}
		if names == nil {
			names = lacking
		}
	}
	return names
}
