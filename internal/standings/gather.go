package standings

import (
	"context"

	"github.com/teppi/teppi/internal/db/postgres"
)

// mostGathered bounds one query, and the lookups that wait for the next.
const mostGathered = 256

// lookup is one caller's request. Its results may be read once done is closed.
type lookup struct {
	id, payTo string
	done      chan struct{}
	found     Match
	err       error
}

// byID gives ErrNotFound unless that endpoint is active or paused.
func (m *Matcher) byID(ctx context.Context, id, payTo string) (Match, error) {
	l := &lookup{id: id, payTo: payTo, done: make(chan struct{}), err: ErrNotFound}
	for line := m.waiting; ; {
		select {
		case line <- l:
			line = nil
		case m.turn <- struct{}{}:
			if line != nil {
				m.serve(ctx, l)
				return l.found, l.err
			}
			m.serve(ctx)
		case <-l.done:
			return l.found, l.err
		case <-ctx.Done():
			return Match{}, ctx.Err()
		}
	}
}

// serve answers these and all that wait, and gives up the turn.
func (m *Matcher) serve(ctx context.Context, all ...*lookup) {
	defer func() {
		for _, l := range all {
			close(l.done)
		}
		<-m.turn
	}()
	for range len(m.waiting) {
		all = append(all, <-m.waiting)
	}
	if len(all) == 0 {
		return
	}
	// The caller who has the turn may hang up, and the others still want their answers.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), m.timeout)
	defer cancel()
	ids := make([]string, len(all))
	payees := make([]string, len(all))
	for i, l := range all {
		ids[i], payees[i] = l.id, l.payTo
	}
	type numbered struct {
		Match
		Position int
	}
	rows, err := postgres.All[numbered](ctx, m.db, byIDs, ids, payees)
	if err != nil {
		for _, l := range all {
			l.err = err
		}
	}
	for _, row := range rows {
		l := all[row.Position-1]
		l.found, l.err = row.Match, nil
	}
}
