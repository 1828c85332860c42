package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/catalog/draws"
	"github.com/teppi/teppi/internal/catalog/listing"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/rules/loose"
)

// analyzeAfter is how many added endpoints call for new planner statistics.
const analyzeAfter = 1000

// Changes counts the capabilities that an import changed.
type Changes struct {
	Added    int64 `json:"added"`
	Updated  int64 `json:"updated"`
	Relisted int64 `json:"relisted"`
	Delisted int64 `json:"delisted"`
}

// Timing says when an import happens, and how its capabilities' first probes are scheduled.
type Timing struct {
	Now    time.Time
	Rates  draws.Rates
	Random *rand.Rand
}

// described is what a capability c becomes by its listings. Where they differ,
// the first source by name gives the name, the class, the description and the tags, so a file wins over a
// URL and syncs don't undo each other. The newest gives the rest.
var described = `
	SELECT coalesce(c.own_name, ` + first("name") + `, c.name) AS name,
		` + first("class") + ` AS class,
		coalesce(` + first("description") + `, '') AS description, coalesce(` + first("tags") + `, '[]') AS tags,
		coalesce(c.own_price, ` + newest("price") + `) AS price,
		c.method_assumed AND NOT bool_or(method_named) AS method_assumed,
		` + declared(newest("input"), newest("output_schema")) + ` AS declared
	FROM listings l WHERE capability_id = c.id HAVING count(*) > 0`

func first(column string) string  { return pick(column, `source COLLATE "C"`) }
func newest(column string) string { return pick(column, "seen_at DESC, source") }

func pick(column, order string) string {
	return "(array_agg(l." + column + " ORDER BY " + order + ") FILTER (WHERE l." + column + " IS NOT NULL))[1]"
}

// Import makes the catalog agree with a listing, in one transaction. It asks for an
// unpaid request at once to each endpoint that it adds or lists again.
//
// What the operator has said of a capability stays. One that its last listing
// has dropped is delisted, unless the operator added it or the listing is partial.
// A scan that repeated rows may have skipped others, so it drops only what the
// import before it did not see either.
func Import(ctx context.Context, db *pgxpool.Pool, l listing.Listing, t Timing) (Changes, error) {
	if l.Source == "" {
		return Changes{}, errors.New("the listing has no source")
	}
	// A listing of nothing usable is far more often broken than true.
	whole := l.Partial == "" && len(l.Entries) > 0
	source := strings.ToValidUTF8(l.Source, "\ufffd")
	var c Changes
	err := postgres.Locked(ctx, db, postgres.LockListings, func(tx pgx.Tx) error {
		if err := stage(ctx, tx, l.Entries, t); err != nil {
			return err
		}
		previous, err := postgres.Value[*time.Time](ctx, tx, `SELECT max(seen_at) FROM listings WHERE source = $1`, source)
		if err != nil {
			return err
		}
		newcomers, err := postgres.Column[string](ctx, tx, `
			SELECT id FROM incoming i WHERE NOT EXISTS (SELECT FROM capabilities WHERE id = i.id AND status <> 'delisted')`,
			pgx.QueryExecModeDescribeExec)
		if err != nil {
			return err
		}
		args := pgx.NamedArgs{"source": source, "now": t.Now, "whole": whole, "exact": l.Repeated == 0, "previous": previous}
		for _, step := range []struct {
			count *int64
			sql   string
		}{
			{nil, `
				INSERT INTO sellers (seller) SELECT DISTINCT seller FROM incoming i
				WHERE NOT EXISTS (SELECT FROM sellers WHERE seller = i.seller) ON CONFLICT DO NOTHING`},
			{&c.Added, `
				INSERT INTO capabilities (id, method, url, origin, path, templated, seller, method_assumed, name, listed_class, price,
					description, tags, declared, added_at, next_draw_at)
				SELECT id, method, url, origin, path, templated, seller, NOT method_named, coalesce(name, default_name), class, price,
					coalesce(description, ''), coalesce(tags, '[]'), (` + declared("input", "output_schema") + `)::json, @now, draw_at
				FROM incoming ON CONFLICT DO NOTHING`},
			{nil, `UPDATE capabilities c SET pay = NULL, asked = false FROM incoming i WHERE c.id = i.id AND asked`},
			{&c.Relisted, `
				UPDATE capabilities c SET status = 'active', next_draw_at = draw_at FROM incoming i WHERE c.id = i.id AND status = 'delisted'`},
			{nil, `
				INSERT INTO listings (source, capability_id, seen_at, name, class, price, method_named, input, output_schema, description, tags)
				SELECT @source, id, @now, name, class, price, method_named, input, output_schema, description, tags FROM incoming
				ON CONFLICT (source, capability_id) DO UPDATE
				SET (seen_at, name, class, price, method_named, input, output_schema, description, tags) =
					(@now, EXCLUDED.name, EXCLUDED.class, EXCLUDED.price, EXCLUDED.method_named, EXCLUDED.input, EXCLUDED.output_schema,
					EXCLUDED.description, EXCLUDED.tags)`},
			{nil, `
				WITH gone AS (
					DELETE FROM listings WHERE @whole AND source = @source AND (@exact OR seen_at < @previous)
						AND NOT EXISTS (SELECT FROM incoming WHERE id = capability_id) RETURNING capability_id)
				INSERT INTO dropped (id) SELECT capability_id FROM gone`},
			// Only what the operator has added has its own setting for pay.
			{&c.Delisted, `
				UPDATE capabilities c SET status = 'delisted' FROM dropped d
				WHERE c.id = d.id AND status = 'active' AND pay IS NULL AND NOT EXISTS (SELECT FROM listings WHERE capability_id = c.id)`},
			{&c.Updated, `
				WITH changed AS MATERIALIZED (
					SELECT c.id, d.name, d.class, d.price, d.method_assumed, d.declared, d.description, d.tags
					FROM (SELECT id FROM incoming UNION ALL SELECT id FROM dropped) touched
					JOIN capabilities c USING (id), LATERAL (` + described + `) d
					WHERE (c.name, c.listed_class, c.price, c.method_assumed, c.declared::text, c.description, c.tags)
						IS DISTINCT FROM (d.name, d.class, d.price, d.method_assumed, d.declared, d.description, d.tags))
				UPDATE capabilities c SET name = coalesce(c.own_name, d.name), listed_class = d.class, price = coalesce(c.own_price, d.price),
					method_assumed = c.method_assumed AND d.method_assumed, declared = d.declared::json, description = d.description, tags = d.tags
				FROM changed d WHERE c.id = d.id`},
		} {
			// A plan cached for one import's tables would not suit the next.
			tag, err := tx.Exec(ctx, step.sql, pgx.QueryExecModeDescribeExec, args)
			if err != nil {
				return err
			}
			if step.count != nil {
				*step.count = tag.RowsAffected()
			}
		}
		var handshakes pgx.Batch
		QueueExtraProbes(&handshakes, newcomers, Extra{Trigger: judge.AfterImport, DueAt: t.Now})
		if err := tx.SendBatch(ctx, &handshakes).Close(); err != nil {
			return err
		}
		if c.Added < analyzeAfter {
			return nil
		}
		// Plans made for a small catalog would scan the large one until autovacuum came.
		_, err = tx.Exec(ctx, `ANALYZE (SKIP_LOCKED) capabilities, listings, sellers, extra_probes, findable, vocabulary`)
		return err
	})
	if err != nil {
		return Changes{}, err
	}
	return c, nil
}

// declared is the SQL that joins a listing's input and output schema into a
// capability.Declared. It works on text, since Postgres's JSON operators refuse \u0000.
func declared(input, outputSchema string) string {
	return `'{' || concat_ws(',', left(substr(` + input + `::text, 2), -1), '"output_schema":' || ` + outputSchema + `::text) || '}'`
}

// stage copies the entries into the table incoming.
func stage(ctx context.Context, tx pgx.Tx, entries []listing.Entry, t Timing) error {
	if _, err := tx.Exec(ctx, `
		SET LOCAL jit = off;
		CREATE TEMP TABLE dropped (id text) ON COMMIT DROP;
		CREATE TEMP TABLE incoming (
			id text, post_id text, method text, url text, origin text, path text, templated boolean, seller text, default_name text,
			name text, class text, price numeric, method_named boolean, input json, output_schema json, draw_at timestamptz,
			description text, tags jsonb
		) ON COMMIT DROP`); err != nil {
		return err
	}
	if _, err := tx.CopyFrom(ctx, pgx.Identifier{"incoming"}, []string{
		"id", "post_id", "method", "url", "origin", "path", "templated", "seller", "default_name",
		"name", "class", "price", "method_named", "input", "output_schema", "draw_at", "description", "tags",
	}, pgx.CopyFromSlice(len(entries), func(i int) ([]any, error) {
		e := entries[i]
		var input json.RawMessage
		if e.Declared.Input != nil || len(e.Declared.Missing) > 0 {
			request := e.Declared
			request.OutputSchema = nil
			input = loose.Encode(request)
		}
		var tags json.RawMessage
		if len(e.Tags) > 0 {
			tags = loose.Encode(e.Tags)
		}
		return []any{
			e.ID(), asPost(e.Address).ID(), e.Method, e.URL, e.Origin(), e.Path(), len(e.Parameters()) > 0, e.Seller(), DefaultName(e.Address),
			orNull(listing.Name(e.Name)), orNull(listing.Class(e.Class)), e.Price, e.MethodNamed, orNull(string(input)),
			orNull(strings.ToValidUTF8(string(e.Declared.OutputSchema), "\ufffd")), t.Rates.Next(t.Now, t.Now, t.Random),
			orNull(e.Description), orNull(string(tags)),
		}, nil
	})); err != nil {
		return err
	}
	// The index keeps joins quick when the planner takes a new source for a small one.
	// A URL with no method stands for the POST if that is what the catalog has.
	_, err := tx.Exec(ctx, `
		CREATE INDEX ON incoming (id);
		ANALYZE incoming (id, post_id, method_named, seller);
		UPDATE incoming i SET id = post_id, input = NULL WHERE NOT method_named
			AND EXISTS (SELECT FROM capabilities WHERE id = i.post_id)
			AND NOT EXISTS (SELECT FROM capabilities WHERE id = i.id AND status <> 'delisted');
		DELETE FROM incoming i USING incoming named WHERE NOT i.method_named AND named.method_named AND named.id = i.id`)
	return err
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// Shown is an entry as the catalog would hold it if nothing else named it.
func Shown(e listing.Entry) (name, class string) {
	return cmp.Or(e.Name, DefaultName(e.Address)), cmp.Or(e.Class, listing.Other)
}
