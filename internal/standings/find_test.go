package standings

import (
	"fmt"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

// newCatalog has endpoints numbered from 1. All have the word "common", every tenth "tenth", and the last five "rare".
func newCatalog(t *testing.T, size int) *pgxpool.Pool {
	db := pgtest.New(t)
	pgtest.Exec(t, db, `INSERT INTO sellers (seller) VALUES ('s.example')`)
	pgtest.Exec(t, db, `
		INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, description, price, added_at, next_draw_at)
		SELECT i, 'GET', 'https://s.example/' || i, 'https://s.example', '/', false, 's.example', 'Name ' || i % 7,
		       concat_ws(' ', 'common', CASE WHEN i % 10 = 0 THEN 'tenth' END, CASE WHEN i > $1 - 5 THEN 'rare' END),
		       nullif(i % 5, 0), now(), now()
		FROM generate_series(1, $1) i`, size)
	return db
}

func TestTheShortCutsGiveThePlainOrder(t *testing.T) {
	db := newCatalog(t, bestRead+500)
	pgtest.Exec(t, db, `
		SELECT setseed(0.5);
		UPDATE findable f SET shelf = (i > 2400)::int, delivery_lower = round(random()::numeric, 2), offered_price = least(a, b),
			prices = jsonb_strip_nulls(jsonb_build_object('a', a, 'b', b))
		FROM (SELECT i, ceil(random() * 90)::numeric / 1e4 AS a, CASE WHEN i % 3 = 0 THEN ceil(random() * 900)::numeric / 1e4 END AS b
		      FROM generate_series(1, 2500) i) made WHERE capability_id = i::text`)
	for _, words := range []string{"", "common", "tenth", "rare"} {
		for _, network := range []string{"", "a", "b"} {
			for _, most := range []int64{400, 5000, 1e6} {
				want, err := postgres.Column[string](t.Context(), db, `
					SELECT capability_id FROM findable f JOIN capabilities c ON c.id = capability_id,
						LATERAL (SELECT CASE $2 WHEN '' THEN f.price ELSE (prices ->> $2)::numeric END AS usd) p
					WHERE strpos(description, $1) > 0 AND usd * 1e6 <= $3
					ORDER BY shelf, round(delivery_lower / greatest(usd, 0.001), 6) DESC, capability_id LIMIT 20`, words, network, most)
				if err != nil {
					t.Fatal(err)
				}
				found, err := Find(t.Context(), db, Filter{Words: words, Network: network, MaxPrice: new(money.Units(most))}, 20)
				if err != nil || !slices.EqualFunc(found, want, func(f Found, id string) bool { return f.ID == id }) {
					t.Errorf("%q on %q for %d: %d found, want %v: %v", words, network, most, len(found), want, err)
				}
			}
		}
	}
}

func TestWordCountsFollowTheCatalogAndWaitForNoImport(t *testing.T) {
	db := newCatalog(t, 20)
	long, err := db.Begin(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = long.Rollback(t.Context()) }()
	if _, err := long.Exec(t.Context(), `UPDATE capabilities SET description = 'rare' WHERE id IN ('1', '2')`); err != nil {
		t.Fatal(err)
	}
	pgtest.Exec(t, db, `SET LOCAL lock_timeout = '5s'; UPDATE capabilities SET status = 'retired' WHERE id = '20'`)
	if err := long.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	got := pgtest.Value[string](t, db, `
		SELECT string_agg(word || ':' || n, ' ' ORDER BY word)
		FROM (SELECT word, sum(endpoints) AS n FROM vocabulary WHERE word IN ('', 'common', 'rare', 'tenth') GROUP BY word) counts`)
	if want := ":19 common:17 rare:6 tenth:1"; got != want {
		t.Errorf("the counts are %s, want %s", got, want)
	}
}

func TestEveryOrderPagesBothWays(t *testing.T) {
	db := newCatalog(t, 23)
	pgtest.Exec(t, db, `INSERT INTO advice (capability_id, defects, warnings) VALUES ('1', '[{"defect":"kept_money"}]', '[]')`)
	ids := func(q Query) (all []string, rows []Row) {
		rows, err := List(t.Context(), db, q)
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range rows {
			all = append(all, r.ID)
		}
		return all, rows
	}
	for order, ends := range map[Order]string{
		BestFirst: "10 1", WorstFirst: "1 9", CheapestFirst: "1 5", DearestFirst: "14 5", MostSamples: "1 9", ByName: "14 6",
	} {
		all, rows := ids(Query{Order: order, Limit: 100})
		if got := fmt.Sprint(all[0], " ", all[22]); got != ends {
			t.Errorf("%q starts and ends with %s, want %s", order, got, ends)
		}
		for _, i := range []int{0, 3, 11, 21, 22} {
			after, _ := ids(Query{Order: order, After: new(rows[i].Place()), Limit: 5})
			before, _ := ids(Query{Order: order, Before: new(rows[i].Place()), Limit: 5})
			if !slices.Equal(slices.Concat(before, all[i:i+1], after), all[max(0, i-5):min(23, i+6)]) {
				t.Errorf("%q around row %d: %v and %v, in %v", order, i, before, after, all)
			}
		}
	}
}
