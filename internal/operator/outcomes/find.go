package outcomes

import (
	"context"
	"strings"
	"time"

	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/db/postgres"
)

// Window is how far back the counts of scheduled probes go.
const Window = 24 * time.Hour

// Page is a part of a list.
type Page struct{ Skip, Size int }

// Cause selects probes by why they were not paid, or by why they were inconclusive. One of the two is set.
type Cause struct{ Unpaid, Inconclusive string }

// Affected is an endpoint whose probes had one cause.
type Affected struct {
	Route
	CapabilityID, Name, LastProbeID string
	Probes                          int
	LastAt                          time.Time
}

// Explain puts the cause into words for one endpoint.
func (c Cause) Explain(r Route) Note {
	if c.Unpaid != "" {
		return r.NotPaid(c.Unpaid)
	}
	return r.Judged(c.Inconclusive)
}

// Behind lists the endpoints behind a count of recent probes, the most affected first.
func Behind(ctx context.Context, q postgres.Querier, cause Cause, now time.Time, page Page) ([]Affected, error) {
	return postgres.All[Affected](ctx, q, `
		SELECT c.id AS capability_id, c.method, c.url, c.name, sum(draws) AS probes, max(drawn_at) AS last_at,
		       (array_agg(p.id ORDER BY drawn_at DESC))[1] AS last_probe_id
		FROM probes p JOIN capabilities c ON c.id = p.capability_id
		WHERE drawn_at > $1 AND (coalesce(outcome, 'running') = $2 OR inconclusive = $3)
		GROUP BY c.id ORDER BY sum(draws) DESC, c.url, c.id OFFSET $4 LIMIT $5`,
		now.Add(-Window), cause.Unpaid, cause.Inconclusive, page.Skip, page.Size)
}

// Named returns the probe that a text names, or "". The text is the id of a probe, of a job or of a
// probe result, or the hash of a result or of a payment's transaction.
func Named(ctx context.Context, q postgres.Querier, name string) (probeID string, err error) {
	return postgres.Value[string](ctx, q, `
		SELECT coalesce(
			(SELECT id FROM probes WHERE id = $1),
			(SELECT args->>'probe_id' FROM river_job WHERE id = substring($1 FROM '^#?([0-9]{1,18})$')::bigint),
			(SELECT probe_id FROM entries WHERE hash = $1 OR probe_id = split_part($1, '-', 1) AND id = $1 LIMIT 1),
			(SELECT probe_id FROM settlements WHERE length($2) >= 64 AND transaction = $2 LIMIT 1), '')`, strings.ToLower(name), rails.Fold(name))
}

// lately is how many of the newest probes a search looks through before it goes to each endpoint's own.
const lately = 20_000

// Search lists the probes of the endpoints that have the text as their id, or in their URL or name. The newest come first.
//
// A text that many endpoints have fills its page from the newest probes. For any other, going back by time could read them all.
func Search(ctx context.Context, q postgres.Querier, text string, page Page) ([]Probe, error) {
	ids, err := postgres.Column[string](ctx, q, `
		WITH matching AS (
			SELECT id FROM capabilities WHERE id = $1 OR strpos(lower(url || ' ' || name), lower($1)) > 0
		), recent AS (
			SELECT id, drawn_at
			FROM (SELECT id, capability_id, drawn_at FROM probes ORDER BY drawn_at DESC FETCH FIRST ($3::int + $4::int) ROWS WITH TIES) newest
			WHERE capability_id IN (SELECT id FROM matching)
		), last_probed AS (
			SELECT id FROM matching m ORDER BY (SELECT max(drawn_at) FROM probes WHERE capability_id = m.id) DESC NULLS LAST
			FETCH FIRST ($3) ROWS WITH TIES
		), enough (found) AS (SELECT count(*) >= $3 FROM recent)
		SELECT id FROM (
			SELECT id, drawn_at FROM recent WHERE (SELECT found FROM enough)
			UNION ALL
			SELECT p.id, p.drawn_at FROM last_probed c, LATERAL (
				SELECT id, drawn_at FROM probes WHERE capability_id = c.id ORDER BY drawn_at DESC, id LIMIT $3) p
			WHERE NOT (SELECT found FROM enough)) candidates
		ORDER BY drawn_at DESC, id OFFSET $2 LIMIT $3 - $2`, text, page.Skip, page.Skip+page.Size, lately)
	if err != nil {
		return nil, err
	}
	return readProbes(ctx, q, `WHERE p.id = ANY ($1) ORDER BY p.drawn_at DESC, p.id`, ids)
}

// AwaitingChain lists the probes whose payment is open, the oldest first.
func AwaitingChain(ctx context.Context, q postgres.Querier, page Page) ([]Probe, error) {
	return readProbes(ctx, q, `
		WHERE p.state <> 'done' AND p.outcome = 'paid' AND NOT EXISTS (SELECT FROM settlements s WHERE s.probe_id = p.id)
		ORDER BY p.drawn_at, p.id OFFSET $1 LIMIT $2`, page.Skip, page.Size)
}
