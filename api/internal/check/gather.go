package check

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/db/postgres"
)

// mostGathered bounds one query, and the questions that wait for the next.
const mostGathered = 256

// gatherer looks capabilities up by id, one query at a time. The questions that
// arrive during a query share the next, which costs far less than one each. None
// joins a query that has been sent, so none gets facts older than itself.
type gatherer struct {
	db      postgres.Querier
	waiting chan *wish
	turn    chan struct{}
}

// wish is one question. Its results may be read once done is closed.
type wish struct {
	id, payTo string
	done      chan struct{}
	facts     facts
	err       error
}

func newGatherer(db postgres.Querier) *gatherer {
	return &gatherer{db, make(chan *wish, mostGathered), make(chan struct{}, 1)}
}

// find gives pgx.ErrNoRows unless that capability is active or paused.
func (g *gatherer) find(ctx context.Context, id, payTo string) (facts, error) {
	w := &wish{id: id, payTo: payTo, done: make(chan struct{}), err: pgx.ErrNoRows}
	for line := g.waiting; ; {
		select {
		case line <- w:
			line = nil
		case g.turn <- struct{}{}:
			if line != nil {
				g.serve(ctx, w)
				return w.facts, w.err
			}
			g.serve(ctx)
		case <-w.done:
			return w.facts, w.err
		case <-ctx.Done():
			return facts{}, ctx.Err()
		}
	}
}

// serve answers these and all that wait, and gives up the turn.
func (g *gatherer) serve(ctx context.Context, all ...*wish) {
	defer func() {
		for _, w := range all {
			close(w.done)
		}
		<-g.turn
	}()
	for range len(g.waiting) {
		all = append(all, <-g.waiting)
	}
	if err := g.query(ctx, all); err != nil {
		for _, w := range all {
			w.err = err
		}
	}
}

func (g *gatherer) query(ctx context.Context, all []*wish) error {
	if len(all) == 0 {
		return nil
	}
	// The caller who has the turn may hang up, and the others still want their answers.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), rest.WorkTime)
	defer cancel()
	ids := make([]string, len(all))
	payees := make([]string, len(all))
	for i, w := range all {
		ids[i], payees[i] = w.id, w.payTo
	}
	var n int
	var f facts
	rows, _ := g.db.Query(ctx, byIDs, ids, payees)
	_, err := pgx.ForEachRow(rows, append(f.places(), &n), func() error {
		all[n-1].facts, all[n-1].err, f = f, nil, facts{}
		return nil
	})
	return err
}
