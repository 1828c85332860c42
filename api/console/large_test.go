package console_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/teppi/teppi/api/console"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/operator/outcomes"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

// large has 5,000 endpoints that are to be paid a dollar each.
func large(t *testing.T) console.Options {
	o := bare(t, "")
	pgtest.Exec(t, o.DB, `
		SET session_replication_role = replica;
		INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, pay, price, added_at, next_draw_at)
		SELECT 'cap_' || n, 'GET', 'https://a.example/' || n, 'https://a.example', '/' || n, false, 'a.example', '', true, 1e6, now(), now()
		FROM generate_series(0, 4999) n;
		RESET session_replication_role`)
	return o
}

func TestALargeCatalogIsCheckedInTheBackground(t *testing.T) {
	h := open(t, large(t))
	const finding = "5000 of 5000 endpoints cost more"
	page := send(h, "GET", "/", "").Body.String()
	if !strings.Contains(page, "The catalog is still being read") || strings.Contains(page, finding) {
		t.Errorf("the first page waited for the catalog:\n%s", page)
	}
	for deadline := time.Now().Add(time.Minute); !strings.Contains(page, finding) && time.Now().Before(deadline); {
		page = send(h, "GET", "/", "").Body.String()
	}
	if !strings.Contains(page, finding) || strings.Contains(page, "The catalog is still being read") {
		t.Errorf("no later page has the catalog's checks:\n%s", page)
	}
}

func TestASearchOfManyProbesSkipsNone(t *testing.T) {
	o := large(t)
	// There are more than a search looks through first, and seven share each time. The endpoints from 4000 on were probed only long ago.
	pgtest.Exec(t, o.DB, `
		INSERT INTO probes (id, capability_id, drawn_at, state, outcome)
		SELECT 'prb_' || n, 'cap_' || n % CASE WHEN n < 5000 THEN 5000 ELSE 4000 END, to_timestamp(n / 7), 'done', 'paid'
		FROM generate_series(0, 26000) n;
		ANALYZE capabilities, probes`)
	for _, text := range []string{"", "/1", "/12", "/45", "cap_7", "nothing"} {
		for _, skip := range []int{0, 3, 500} {
			want, err := postgres.Column[string](t.Context(), o.DB, `
				SELECT p.id FROM probes p JOIN capabilities c ON c.id = capability_id WHERE c.id = $1 OR strpos(url, $1) > 0
				ORDER BY drawn_at DESC, p.id OFFSET $2 LIMIT 10`, text, skip)
			if err != nil {
				t.Fatal(err)
			}
			found, err := outcomes.Search(t.Context(), o.DB, text, outcomes.Page{Skip: skip, Size: 10})
			var got []string
			for _, p := range found {
				got = append(got, p.ID)
			}
			if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%q from %d: %v, %v, want %v", text, skip, got, err, want)
			}
		}
	}
}
