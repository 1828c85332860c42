// Package health carries the problems that a running daemon has noticed to the console and to teppi doctor.
package health

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	reportEvery = 10 * time.Second
	// SilentAfter is how long a process may go without a report before it counts as gone.
	SilentAfter = time.Minute
)

// Problem is something that needs the operator.
type Problem struct {
	// Name is short and fixed, such as "clock". A process has one problem of each name at most.
	Name string `json:"name"`
	Says string `json:"says"`
	Fix  string `json:"fix"`
	// StopsPayments means that this process pays nothing while the problem lasts.
	StopsPayments bool `json:"stops_payments"`
}

// Board holds the current problems of one process. A nil Board has none, and takes none.
type Board struct {
	log     *slog.Logger
	changed chan struct{}

	mu       sync.Mutex
	problems map[string]Problem
}

// NewBoard returns an empty board, which logs each change.
func NewBoard(log *slog.Logger) *Board {
	return &Board{log: log, changed: make(chan struct{}, 1), problems: map[string]Problem{}}
}

type boardKey struct{}

// Context gives the board to the jobs that run under the returned context.
func (b *Board) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, boardKey{}, b)
}

// From returns the board of the process that runs a job, or nil.
func From(ctx context.Context) *Board {
	b, _ := ctx.Value(boardKey{}).(*Board)
	return b
}

// Raise adds a problem, or replaces the one of the same name.
func (b *Board) Raise(p Problem) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.problems[p.Name] != p {
		b.problems[p.Name] = p
		b.log.Error(p.Says, "problem", p.Name, "fix", p.Fix)
		b.announce()
	}
}

// Clear takes the named problem away, if it is there.
func (b *Board) Clear(name string) {
	if b == nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if _, raised := b.problems[name]; raised {
		delete(b.problems, name)
		b.log.Info("the problem is over", "problem", name)
		b.announce()
	}
}

func (b *Board) announce() {
	select {
	case b.changed <- struct{}{}:
	default:
	}
}

// Problems lists the current problems by name.
func (b *Board) Problems() []Problem {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.problems), func(x, y Problem) int { return cmp.Compare(x.Name, y.Name) })
}

// StopsPayments reports whether any current problem does.
func (b *Board) StopsPayments() bool {
	return slices.ContainsFunc(b.Problems(), func(p Problem) bool { return p.StopsPayments })
}

// Report stores the board now, at each change and every ten seconds, until stop is called.
func (b *Board) Report(ctx context.Context, db postgres.Querier, roles []string) (stop func()) {
	id := rand.Text()
	write := func(sql string, args ...any) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), reportEvery/2)
		defer cancel()
		_, _ = db.Exec(ctx, sql, args...) // a process that cannot report shows as gone
	}
	report := func() {
		write(`
			WITH gone AS (DELETE FROM processes WHERE id <> $1 AND seen_at NOT BETWEEN now() - interval '1 day' AND now() + interval '1 minute')
			INSERT INTO processes (id, roles, seen_at, problems) VALUES ($1, $2, now(), $3)
			ON CONFLICT (id) DO UPDATE SET seen_at = EXCLUDED.seen_at, problems = EXCLUDED.problems`,
			id, roles, append([]Problem{}, b.Problems()...))
	}
	report()
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-stopping:
				write(`DELETE FROM processes WHERE id = $1`, id)
				return
			case <-b.changed:
			case <-time.After(reportEvery):
			}
			report()
		}
	})
	return func() {
		close(stopping)
		running.Wait()
	}
}

// Process is a daemon that has reported lately.
type Process struct {
	Roles    []string
	Problems []Problem
}

// Processes lists the daemons that share the database.
func Processes(ctx context.Context, db postgres.Querier) ([]Process, error) {
	return postgres.All[Process](ctx, db, `SELECT roles, problems FROM processes WHERE seen_at > now() - $1::interval ORDER BY id`,
		SilentAfter)
}
