// Package pgtest gives each test a migrated database on a real server.
package pgtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/migrations"
)

var (
	dir       string
	cluster   *postgres.Cluster
	admin     *pgxpool.Pool
	databases atomic.Int64
)

// Main runs a package's tests and then removes the server. Call it from TestMain.
func Main(m *testing.M) {
	code := m.Run()
	if cluster != nil {
		if err := errors.Join(cluster.Stop(), os.RemoveAll(dir)); err != nil {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

var start = sync.OnceValue(func() (err error) {
	ctx := context.Background()
	if dir, err = os.MkdirTemp("", "teppi-test-"); err != nil {
		return err
	}
	if cluster, err = postgres.StartCluster(ctx, dir); err != nil {
		return err
	}
	if admin, err = postgres.Connect(ctx, cluster.URL("postgres")); err != nil {
		return err
	}
	template, err := postgres.Connect(ctx, cluster.URL("template1"))
	if err != nil {
		return err
	}
	defer template.Close()
	return migrations.Up(ctx, template)
})

// URL creates a migrated database and returns its connection string.
func URL(t testing.TB) string {
	t.Helper()
	return create(t, "template1")
}

// EmptyURL is like URL, but runs no migration.
func EmptyURL(t testing.TB) string {
	t.Helper()
	return create(t, "template0")
}

func create(t testing.TB, template string) string {
	t.Helper()
	if err := start(); err != nil {
		t.Fatal(err)
	}
	name := fmt.Sprint("test", databases.Add(1))
	if _, err := admin.Exec(t.Context(), "CREATE DATABASE "+name+" TEMPLATE "+template); err != nil {
		t.Fatal(err)
	}
	return cluster.URL(name)
}

// New creates a database and returns a pool on it.
func New(t testing.TB) *pgxpool.Pool {
	t.Helper()
	pool, err := postgres.Connect(t.Context(), URL(t))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	return pool
}

// Exec runs SQL that must succeed.
func Exec(t testing.TB, db postgres.Querier, sql string, args ...any) {
	t.Helper()
	if _, err := db.Exec(t.Context(), sql, args...); err != nil {
		t.Fatalf("%v\n%s", err, sql)
	}
}

// Value returns the one value that a query gives.
func Value[T any](t testing.TB, db postgres.Querier, sql string, args ...any) T {
	t.Helper()
	var value T
	if err := db.QueryRow(t.Context(), sql, args...).Scan(&value); err != nil {
		t.Fatalf("%v\n%s", err, sql)
	}
	return value
}
