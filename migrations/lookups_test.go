package migrations_test

import (
	"os"
	"testing"

	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"

	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/migrations"
)

func TestTheFirstReleasesLookupsBecomePrivate(t *testing.T) {
	const released = 8
	db := pgtest.New(t)
	pgtest.Exec(t, db, `DROP SCHEMA public, assay_grader, assay_host CASCADE; CREATE SCHEMA public`)
	provider, err := goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(db), os.DirFS("."), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		t.Fatal(err)
	}
	defer provider.Close()
	if _, err := provider.UpTo(t.Context(), released); err != nil {
		t.Fatal(err)
	}
	pgtest.Exec(t, db, `
		INSERT INTO sellers (seller) VALUES ('a.example');
		INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, asked, added_at, next_draw_at)
		SELECT id, 'GET', 'u', 'o', '/', id = 'template', 'a.example', 'n', id <> 'listed', now(), now()
		FROM unnest(ARRAY['asked', 'listed', 'template']) id`)
	if err := migrations.Up(t.Context(), db); err != nil {
		t.Fatal(err)
	}
	got := pgtest.Value[string](t, db, `SELECT string_agg(concat_ws(' ', id, status, private), ', ' ORDER BY id) FROM capabilities`)
	if want := "asked delisted t, listed active f, template active f"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
