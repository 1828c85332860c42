package probe

import (
	"context"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
)

// transcripts is one job's view of the evidence store, which spares it reading
// back what it has just stored.
type transcripts struct {
	db   *pgxpool.Pool
	held map[string][]byte
	// unstored are those that must be kept, and are in no commit yet.
	unstored [][]byte
}

func newTranscripts(db *pgxpool.Pool) transcripts {
	return transcripts{db: db, held: map[string][]byte{}}
}

// keep holds bytes until store, or the receipt's commit, takes them.
func (t *transcripts) keep(all ...[]byte) {
	t.hold(all...)
	t.unstored = append(t.unstored, all...)
}

// store gives them a commit of their own, so that they outlive whatever goes wrong in judging them.
func (t *transcripts) store(ctx context.Context) (err error) {
	if len(t.unstored) > 0 {
		_, err = evidence.PutAll(ctx, t.db, t.unstored)
	}
	return err
}

// hold makes bytes readable that another commit is about to store.
func (t transcripts) hold(all ...[]byte) {
	for _, data := range all {
		t.held[digest.Of(data)] = data
	}
}

func (t transcripts) source(ctx context.Context) judge.Source {
	return func(hash string) (data []byte, err error) {
		data = t.held[hash]
		if data == nil {
			data, err = evidence.Get(ctx, t.db, hash)
			t.held[hash] = data
		}
		return data, err
	}
}
