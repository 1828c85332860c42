package standings

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/catalog/lookups"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/scorecard"
	"github.com/teppi/teppi/scoring"
)

// Match is all that is known of a URL that a buyer is about to pay. Any pointer may be nil.
type Match struct {
	// KeyID names the key that signs check answers. It is read here to save a query.
	KeyID string
	// These are the endpoint's, and are empty if none matched.
	CapabilityID *string
	Method, URL  string
	// These are its main scorecard's. Figures is JSON, left for each caller to decode, since callers share a query.
	CardHash *string
	Tier     *scoring.Tier
	Figures  []byte
	Stale    bool
	// Its Defects are those for the network that was asked about, with any that are inherited.
	ByNetwork
	Warnings   []scorecard.Finding
	PaidPayees []string
	Unseen     bool
	// InheritedFrom is the id of the other spelling that some of Defects come from.
	InheritedFrom *string `db:"-"`
	// MayInherit is false if no other spelling can have defects to pass on.
	MayInherit bool
	// Lookup is set only if no endpoint matched, and the URL has been asked about before.
	Lookup *lookups.Record
	// Payee sums up the buyer's payee or, without one, that of the last offer.
	scorecard.Payee
	// PaidCalls are counted only while there is no grade.
	PaidCalls
}

const (
	selectMatch = `
		SELECT coalesce((SELECT id FROM signing_keys WHERE purpose = 'check' AND retired_at IS NULL), '') AS key_id,
		       c.id AS capability_id, coalesce(c.method, '') AS method, coalesce(c.url, '') AS url, s.card_hash, s.tier::text, s.figures,
		       coalesce(s.stale, false) AS stale, coalesce(a.unseen, false) AS unseen, coalesce(a.paid_payees, '{}') AS paid_payees,
		       coalesce(a.rails, '[]') AS rails, coalesce(a.defects_elsewhere, '[]') AS defects_elsewhere,
		       coalesce(a.defects, '[]') AS defects, coalesce(a.warnings, '[]') AS warnings,
		       coalesce(p.address, '') AS address, coalesce(p.origins, 0) AS origins, coalesce(p.listed, 0) AS listed,
		       coalesce(p.graded, 0) AS graded, coalesce(p.with_defects, 0) AS with_defects, p.best_band, p.best_tier::text,
		       paid.calls, paid.passed, paid.last_call`
	joinMatch = `
		LEFT JOIN standings s ON s.capability_id = c.id AND s.leads
		LEFT JOIN advice a ON a.capability_id = c.id
		LEFT JOIN payees p ON p.address = coalesce(nullif($payee, ''), a.pay_to)
		CROSS JOIN LATERAL (` + selectPaidCalls + `c.id AND coalesce(s.band, 'UNRATED') = 'UNRATED') paid`
)

// Both hide the lengths of their arrays from the planner, which would otherwise
// plan them for each call, at several times the cost of running them.
var (
	// byIDs finds what catalog.MatchSQL ranks first, where that exists, by one key each.
	byIDs = strings.ReplaceAll(selectMatch+`, NULL::json AS lookup, q.position, `+MayInheritSQL+` AS may_inherit
		FROM unnest((SELECT $1::text[]), (SELECT $2::text[])) WITH ORDINALITY q (id, payee, position)
		JOIN capabilities c ON c.id = q.id AND c.status IN ('active', 'paused') AND NOT c.private`+joinMatch, "$payee", "q.payee")
	byURL = strings.NewReplacer(
		"$payee", "$6", "$1", "(SELECT $1::text[])::text[]", "$2", "(SELECT $2::text[])::text[]", "$5", "(SELECT $5::text[])::text[]",
	).Replace(selectMatch + `, ` + strings.NewReplacer("$origin", "$3", "$path", "$4").Replace(mayInheritSQL) + ` AS may_inherit,
		CASE WHEN c.id IS NULL THEN ` + strings.ReplaceAll(lookups.RecordSQL, "$url", "$3::text || $4::text") + ` END AS lookup
		FROM (SELECT) one LEFT JOIN (` + catalog.MatchSQL + `) c ON true` + joinMatch)
)

// Matcher finds the endpoint that a request is for.
//
// It looks endpoints up by id one query at a time. The lookups that arrive during
// a query share the next, which costs far less than one each. None joins a query
// that has been sent, so none gets facts older than itself.
type Matcher struct {
	db      postgres.Querier
	timeout time.Duration
	waiting chan *lookup
	turn    chan struct{}
}

// NewMatcher returns a Matcher that gives each shared query this long.
func NewMatcher(db postgres.Querier, timeout time.Duration) *Matcher {
	return &Matcher{db: db, timeout: timeout, waiting: make(chan *lookup, mostGathered), turn: make(chan struct{}, 1)}
}

// Match is MatchOn for a buyer who names no network.
func (m *Matcher) Match(ctx context.Context, asked capability.Address, anyMethod bool, payTo string) (Match, error) {
	return m.MatchOn(ctx, asked, anyMethod, payTo, "")
}

// MatchOn takes one query, or two for a URL with no query string that is not listed as it is. Only a URL that may be another spelling
// of an accused endpoint takes one more. With anyMethod it tries every method, GET first. payTo and network, a CAIP-2 id, may be empty.
func (m *Matcher) MatchOn(ctx context.Context, asked capability.Address, anyMethod bool, payTo, network string) (Match, error) {
	found, err := m.find(ctx, asked, anyMethod, rails.Fold(payTo))
	if err != nil {
		return found, err
	}
	found.Defects = found.DefectsOn(network)
	if !found.MayInherit {
		return found, nil
	}
	inherited, err := Inherited(ctx, m.db, asked, anyMethod, *cmp.Or(found.CapabilityID, new("")), network)
	if all := WithDefects(found.Defects, inherited.Defects); len(all) > len(found.Defects) {
		found.Defects = all
		found.InheritedFrom = &inherited.From
	}
	return found, err
}

func (m *Matcher) find(ctx context.Context, asked capability.Address, anyMethod bool, payTo string) (Match, error) {
	// A URL with a query string is seldom listed as it is.
	if !strings.Contains(asked.URL, "?") {
		if found, err := m.byID(ctx, asked.ID(), payTo); !errors.Is(err, ErrNotFound) {
			return found, err
		}
	}
	return postgres.One[Match](ctx, m.db, byURL, append(catalog.MatchArgs(asked, methodsFor(asked, anyMethod)), payTo)...)
}

func methodsFor(asked capability.Address, anyMethod bool) []string {
	if anyMethod {
		return capability.Methods()
	}
	return []string{asked.Method}
}
