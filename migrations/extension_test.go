package migrations_test

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/migrations"
)

func TestAMissingExtensionIsNamedWithItsFix(t *testing.T) {
	url := pgtest.EmptyURL(t)
	connect := func(role string) *pgxpool.Pool {
		settings, err := pgxpool.ParseConfig(url)
		if err != nil {
			t.Fatal(err)
		}
		settings.ConnConfig.RuntimeParams["role"] = role
		db, err := pgxpool.NewWithConfig(t.Context(), settings)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(db.Close)
		return db
	}
	admin := connect("none")
	pgtest.Exec(t, admin, `CREATE ROLE tenant; GRANT ALL ON SCHEMA public TO tenant`)
	tenant := connect("tenant")
	err := migrations.Up(t.Context(), tenant)
	for _, name := range []string{"btree_gist", "pg_trgm"} {
		if err == nil || !strings.Contains(err.Error(), "run `CREATE EXTENSION "+name+"`") {
			t.Fatalf("got %v", err)
		}
	}
	pgtest.Exec(t, admin, `CREATE EXTENSION btree_gist`)
	// The migrations also create schemas. With this right, a user who is no superuser can create pg_trgm too.
	pgtest.Exec(t, admin, `GRANT CREATE ON DATABASE `+admin.Config().ConnConfig.Database+` TO tenant`)
	if err := migrations.Up(t.Context(), tenant); err != nil {
		t.Errorf("after the fix: %v", err)
	}
}
