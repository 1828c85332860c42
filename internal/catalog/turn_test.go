package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/catalog/capability"
	"github.com/teppi/teppi/internal/testkit/pgtest"
)

// skipping is a clock that jumps to the end of each wait.
type skipping struct{ *clock.Manual }

func (s skipping) Wait(_ context.Context, d time.Duration) error {
	s.Advance(max(d, 0))
	return nil
}

func TestOtherRequestsKeepTheSellersPace(t *testing.T) {
	db, start := pgtest.New(t), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	clk := skipping{clock.NewManual(start)}
	c, err := catalog.Add(t.Context(), db, catalog.Addition{Address: capability.Address{Method: "GET", URL: "https://a.example/"}}, start)
	if err != nil {
		t.Fatal(err)
	}
	var made []time.Duration
	after := func(queue func(*pgx.Batch), want error) {
		t.Helper()
		var batch pgx.Batch
		queue(&batch)
		err := db.SendBatch(t.Context(), &batch).Close()
		if err == nil {
			err = catalog.InTurn(t.Context(), db, clk, c.Seller(), func() { made = append(made, clk.Now().Sub(start)) })
		}
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	after(func(b *pgx.Batch) { catalog.QueueReserveSellers(b, []string{c.Seller()}, start.Add(time.Hour)) }, catalog.ErrNoTurn)
	after(func(b *pgx.Batch) { catalog.QueueReleaseSeller(b, c, catalog.Visit{At: start, Pause: 3 * time.Second}) }, nil)
	after(func(*pgx.Batch) {}, nil)
	after(func(b *pgx.Batch) {
		catalog.QueueHold(b, catalog.Hold{Seller: c.Seller(), Until: start.Add(time.Hour), Because: "It asked."})
	}, catalog.ErrNoTurn)
	// The second waits for the pace, and then two seconds more in which a probe could start.
	if got := fmt.Sprint(made); got != "[3s 8s]" {
		t.Errorf("requests were made at %s", got)
	}
}
