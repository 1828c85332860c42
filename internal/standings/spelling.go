package standings

import (
	"context"
	"slices"
	"strings"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/scorecard"
)

// Inheritance is what a URL with no paid passes of its own takes from another spelling: the other scheme, or with or without
// a slash at the end of its path. Its zero value is nothing.
type Inheritance struct {
	// From is the id of the endpoint that Defects were proved against. They are not_delivering, kept_money, or both.
	From    string
	Defects []scorecard.Finding
}

// mayInheritSQL costs two lookups in a small index, and is true wherever Inherited would find something for the $origin and $path.
// c and a are the endpoint that matches them and its advice, and may be null.
const mayInheritSQL = `(a.passed IS NOT true AND EXISTS (
	SELECT FROM advice other WHERE other.accused_at IN (spelling_key($origin, $path, false), spelling_key($origin, $path, true))
	AND other.capability_id IS DISTINCT FROM c.id))`

// MayInheritSQL is true for a row of capabilities c and advice a if Inherited is worth calling for it. It is seldom true.
var MayInheritSQL = strings.NewReplacer("$origin", "c.origin", "$path", "c.path").Replace(mayInheritSQL)

var matchSpellings = `
	SELECT c.id, a.defects, a.defects_elsewhere, a.rails
	FROM unnest($1::text[], $3::text[], $4::text[]) WITH ORDINALITY v (asked_ids, asked_origin, asked_path, position),
	LATERAL (` + strings.NewReplacer("$1", "string_to_array(v.asked_ids, ' ')", "$3", "v.asked_origin", "$4", "v.asked_path").
	Replace(catalog.MatchSQL) + `) c
	JOIN advice a ON a.capability_id = c.id WHERE a.accused_at IS NOT NULL ORDER BY v.position`

// Inherited returns what a URL inherits for a buyer on a network, which is a CAIP-2 id or empty. It is for a URL whose own
// endpoint, if it has one, has not passed a paid call. own is that endpoint's id. With anyMethod it tries every method, GET first.
func Inherited(
	ctx context.Context, db postgres.Querier, asked capability.Address, anyMethod bool, own, network string,
) (Inheritance, error) {
	methods := methodsFor(asked, anyMethod)
	var ids, origins, paths, prefixes []string
	for _, spelling := range otherSpellings(asked) {
		ids = append(ids, strings.Join(catalog.MatchIDs(spelling.URL, methods), " "))
		origins = append(origins, spelling.Origin())
		paths = append(paths, spelling.Path())
		prefixes = append(prefixes, catalog.MatchPrefixes(spelling.Path())...)
	}
	matches, err := postgres.All[struct {
		ID string
		ByNetwork
	}](ctx, db, matchSpellings, ids, methods, origins, paths, prefixes)
	for _, m := range matches {
		var found []scorecard.Finding
		for _, d := range m.DefectsOn(network) {
			if d.Defect == findings.NotDelivering || d.Defect == findings.KeptMoney {
				d.Says += " That was at another spelling of this URL, and no paid call to this one has passed."
				found = append(found, d)
			}
		}
		if found != nil && m.ID != own {
			return Inheritance{m.ID, found}, nil
		}
	}
	return Inheritance{}, err
}

// otherSpellings are in the order that scorecard.Snapshot gives.
func otherSpellings(asked capability.Address) (all []capability.Address) {
	scheme, host, _ := strings.Cut(asked.Origin(), "://")
	path := asked.Path()
	query := strings.TrimPrefix(asked.URL, asked.Origin()+path)
	bare := strings.TrimRight(path, "/")
	for _, scheme := range []string{scheme, map[string]string{"http": "https", "https": "http"}[scheme]} {
		for _, path := range []string{path, bare, bare + "/"} {
			spelling := capability.Address{Method: asked.Method, URL: scheme + "://" + host + path + query}
			if path != "" && spelling != asked && !slices.Contains(all, spelling) {
				all = append(all, spelling)
			}
		}
	}
	return all
}
