// Package store keeps one host's receipts, batches and limits in Postgres.
//
// Any number of processes may serve the same host, and other hosts may share
// the database.
package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ethereum/go-ethereum/common"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/assay/internal/receipt"
	"github.com/teppi/teppi/internal/db/postgres"
)

// ErrUnknown says that this host issued no such receipt.
var ErrUnknown = errors.New("unknown receipt")

// Store is the records of the host with this ERC-8004 name.
type Store struct {
	DB   *pgxpool.Pool
	Host string
}

// Issued is a receipt and, once a chain holds its batch, its anchor.
type Issued struct {
	receipt.Receipt
	Anchor *receipt.Anchor
}

// Save makes a receipt durable.
func (s Store) Save(ctx context.Context, r receipt.Receipt) error {
	_, err := s.insert(ctx, s.DB, r)
	return err
}

func (s Store) insert(ctx context.Context, q postgres.Querier, r receipt.Receipt) (added bool, err error) {
	tag, err := q.Exec(ctx, `INSERT INTO assay_receipts (hash, host, jws, issued_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`,
		r.Hash[:], s.Host, r.JWS, time.UnixMilli(r.Body.T))
	return tag.RowsAffected() > 0, err
}

// Find returns a receipt, or ErrUnknown.
func (s Store) Find(ctx context.Context, hash common.Hash) (Issued, error) {
	row, err := postgres.One[struct {
		JWS                       string
		Root, Proof, Contract, Tx []byte
	}](ctx, s.DB, `
		SELECT jws, root, proof, contract, anchor_tx AS tx FROM assay_receipts LEFT JOIN assay_batches USING (host, root)
		WHERE host = $1 AND hash = $2`, s.Host, hash[:])
	if errors.Is(err, pgx.ErrNoRows) {
		return Issued{}, ErrUnknown
	} else if err != nil {
		return Issued{}, err
	}
	r, err := receipt.Decode(row.JWS)
	if err != nil || row.Tx == nil {
		return Issued{Receipt: r}, err
	}
	anchor := receipt.Anchor{
		Contract: common.Address(row.Contract), Root: common.Hash(row.Root), Proof: []common.Hash{}, Tx: common.Hash(row.Tx),
	}
	for sibling := range slices.Chunk(row.Proof, common.HashLength) {
		anchor.Proof = append(anchor.Proof, common.Hash(sibling))
	}
	_, anchor.AgentID, err = r.Body.Host.Agent()
	return Issued{r, &anchor}, err
}

// Pending counts the receipts that are not yet anchored.
func (s Store) Pending(ctx context.Context) (int, error) {
	return postgres.Value[int](ctx, s.DB, `
		SELECT (SELECT count(*) FROM assay_receipts WHERE host = $1 AND root IS NULL)
		     + (SELECT coalesce(sum(count), 0) FROM assay_batches WHERE host = $1 AND NOT final AND anchor_tx IS NULL)`, s.Host)
}
