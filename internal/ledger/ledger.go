// Package ledger is the ordered list of everything published.
package ledger

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/evidence"
	"github.com/teppi/teppi/internal/postgres"
)

// Kind says what a published document is.
type Kind string

// The kinds of document.
const (
	Entry Kind = "entry"
	Card  Kind = "card"
)

// Writer appends to the log. It holds the log's lock until its transaction
// ends, so open it last.
type Writer struct {
	tx pgx.Tx
	// Size is the number of documents in the log.
	Size int64
}

// Open takes the log's lock.
func Open(ctx context.Context, tx pgx.Tx) (*Writer, error) {
	if err := postgres.Lock(ctx, tx, "log"); err != nil {
		return nil, err
	}
	w := &Writer{tx: tx}
	err := tx.QueryRow(ctx, `SELECT coalesce(max(position) + 1, 0) FROM log`).Scan(&w.Size)
	return w, err
}

// Append publishes a document that is in the evidence store, and the evidence
// that it cites.
func (w *Writer) Append(ctx context.Context, kind Kind, hash string, cites ...string) error {
	if _, err := w.tx.Exec(ctx, `INSERT INTO log VALUES ($1, $2, $3)`, w.Size, kind, hash); err != nil {
		return err
	}
	w.Size++
	return evidence.Publish(ctx, w.tx, append([]string{hash}, cites...)...)
}
