package store

import (
	"context"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/ethereum/go-ethereum/core/types"
	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/db/postgres"
)

// Batch is a fixed set of receipts on its way to a chain.
type Batch struct {
	Root     common.Hash
	Count    uint32
	Attempt  *types.Transaction // the last one signed, if any
	Anchored bool
	Final    bool
}

// Seal makes a batch of the oldest receipts, if size of them wait or one has
// waited since the cutoff, and calls enqueue in the same transaction. While a
// batch is unanchored it makes none, so that an outage ends in few full batches.
func (s Store) Seal(ctx context.Context, size int, cutoff time.Time, enqueue func(pgx.Tx, common.Hash) error) error {
	return pgx.BeginFunc(ctx, s.DB, func(tx pgx.Tx) error {
		if err := s.lockBatches(ctx, tx); err != nil {
			return err
		}
		oldest, err := postgres.Column[[]byte](ctx, tx, `
			WITH oldest AS (SELECT hash, issued_at FROM assay_receipts WHERE host = $1 AND root IS NULL ORDER BY position LIMIT $2)
			SELECT hash FROM oldest
			WHERE (SELECT count(*) = $2 OR min(issued_at) <= $3 FROM oldest)
			  AND NOT EXISTS (SELECT FROM assay_batches WHERE host = $1 AND NOT final AND anchor_tx IS NULL)`, s.Host, size, cutoff)
		if err != nil || len(oldest) == 0 {
			return err
		}
		root, proofs, err := receipt.Tree(hashes(oldest))
		if err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `INSERT INTO assay_batches (host, root, count) VALUES ($1, $2, $3)`, s.Host, root[:], len(oldest)); err != nil {
			return err
		}
		if err := s.assign(ctx, tx, root, proofs); err != nil {
			return err
		}
		return enqueue(tx, root)
	})
}

func (s Store) lockBatches(ctx context.Context, tx pgx.Tx) error {
	return postgres.Lock(ctx, tx, postgres.LockAssayBatches.For(s.Host))
}

// assign gives their proofs to those of the receipts that are in no batch yet.
func (s Store) assign(ctx context.Context, tx pgx.Tx, root common.Hash, proofs map[common.Hash][]common.Hash) error {
	var members, joined [][]byte
	for hash, proof := range proofs {
		siblings := []byte{}
		for _, sibling := range proof {
			siblings = append(siblings, sibling[:]...)
		}
		members = append(members, hash[:])
		joined = append(joined, siblings)
	}
	_, err := tx.Exec(ctx, `
		UPDATE assay_receipts r SET root = $2, proof = m.proof FROM unnest($3::bytea[], $4::bytea[]) AS m (hash, proof)
		WHERE r.hash = m.hash AND r.host = $1 AND r.root IS NULL`, s.Host, root[:], members, joined)
	return err
}

// Open lists the roots of the batches that are not final.
func (s Store) Open(ctx context.Context) ([]common.Hash, error) {
	roots, err := postgres.Column[[]byte](ctx, s.DB, `SELECT root FROM assay_batches WHERE host = $1 AND NOT final`, s.Host)
	return hashes(roots), err
}

// Batch returns the batch with this root.
func (s Store) Batch(ctx context.Context, root common.Hash) (Batch, error) {
	type row struct {
		Count           uint32
		Attempt         []byte
		Anchored, Final bool
	}
	stored, err := postgres.One[row](ctx, s.DB, `
		SELECT count, attempt, anchor_tx IS NOT NULL AS anchored, final FROM assay_batches WHERE host = $1 AND root = $2`, s.Host, root[:])
	b := Batch{Root: root, Count: stored.Count, Anchored: stored.Anchored, Final: stored.Final}
	if err == nil && stored.Attempt != nil {
		b.Attempt = new(types.Transaction)
		err = b.Attempt.UnmarshalBinary(stored.Attempt)
	}
	return b, err
}

// SetAttempt keeps a transaction that is about to be sent.
func (s Store) SetAttempt(ctx context.Context, root common.Hash, attempt *types.Transaction) error {
	signed, err := attempt.MarshalBinary()
	if err != nil {
		return err
	}
	_, err = s.DB.Exec(ctx, `UPDATE assay_batches SET attempt = $3 WHERE host = $1 AND root = $2`, s.Host, root[:], signed)
	return err
}

// SetAnchored records the transaction that anchored a batch.
func (s Store) SetAnchored(ctx context.Context, root common.Hash, contract common.Address, tx common.Hash) error {
	_, err := s.DB.Exec(ctx, `UPDATE assay_batches SET contract = $3, anchor_tx = $4 WHERE host = $1 AND root = $2 AND NOT final`,
		s.Host, root[:], contract[:], tx[:])
	return err
}

// SetDropped records that the chain no longer holds a batch's anchor.
func (s Store) SetDropped(ctx context.Context, root common.Hash) error {
	_, err := s.DB.Exec(ctx, `UPDATE assay_batches SET contract = NULL, anchor_tx = NULL WHERE host = $1 AND root = $2 AND NOT final`, s.Host,
		root[:])
	return err
}

// SetFinal records that a batch's anchor is in a final block.
func (s Store) SetFinal(ctx context.Context, root common.Hash) error {
	_, err := s.DB.Exec(ctx, `UPDATE assay_batches SET final = true, attempt = NULL WHERE host = $1 AND root = $2`, s.Host, root[:])
	return err
}

func hashes(column [][]byte) []common.Hash {
	all := make([]common.Hash, len(column))
	for i, raw := range column {
		all[i] = common.Hash(raw)
	}
	return all
}
