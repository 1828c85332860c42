package standings

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

// watched shows each query to a test before it is sent.
type watched struct {
	postgres.Querier
	before func() error
}

func (w watched) Query(ctx context.Context, sql string, args ...any) (pgx.Rows, error) {
	if err := w.before(); err != nil {
		sql = "SELECT FROM " + err.Error()
	}
	return w.Querier.Query(ctx, sql, args...)
}

func TestQuestionsShareAQuery(t *testing.T) {
	db := pgtest.New(t)
	var listed []capability.Address
	for i := range 10 {
		address := capability.Address{Method: "GET", URL: fmt.Sprintf("https://s%d.example/a", i)}
		if _, err := catalog.Add(t.Context(), db, catalog.Addition{Address: address}, time.Now()); err != nil {
			t.Fatal(err)
		}
		listed = append(listed, address)
	}
	pgtest.Exec(t, db, `UPDATE capabilities SET status = 'retired' WHERE id = $1`, listed[0].ID())
	pgtest.Exec(t, db, `INSERT INTO payees (address, listed) SELECT 'payee' || n, n FROM generate_series(1, 30) n`)

	// ask holds the turn until all thirty wait. Whoever takes it next is served after hanging up.
	ask := func(fault error) (found [30]Match, errs [30]error, queries int) {
		g := NewMatcher(watched{db, func() error {
			queries++
			return fault
		}}, time.Minute)
		g.turn <- struct{}{}
		var group sync.WaitGroup
		for i := range found {
			group.Go(func() { found[i], errs[i] = g.byID(t.Context(), listed[i%10].ID(), fmt.Sprint("payee", i+1)) })
		}
		for deadline := time.Now().Add(time.Minute); len(g.waiting) < len(found); {
			if time.Now().After(deadline) {
				t.Fatal("the lookups never lined up")
			}
			runtime.Gosched()
		}
		gone, hangUp := context.WithCancel(t.Context())
		hangUp()
		g.serve(gone)
		group.Wait()
		return found, errs, queries
	}

	found, errs, queries := ask(nil)
	if queries != 1 {
		t.Errorf("%d queries, want 1", queries)
	}
	for i, f := range found {
		if i%10 == 0 {
			if !errors.Is(errs[i], ErrNotFound) {
				t.Errorf("question %d is about a retired capability, and got %v", i, errs[i])
			}
		} else if errs[i] != nil || *f.CapabilityID != listed[i%10].ID() || f.URL != listed[i%10].URL || f.Listed != i+1 {
			t.Errorf("question %d got %+v, %v", i, f, errs[i])
		}
	}

	_, errs, _ = ask(errors.New("no_such_table"))
	for i, err := range errs {
		if err == nil || errors.Is(err, ErrNotFound) {
			t.Errorf("the query failed, and question %d got %v", i, err)
		}
	}
}
