package ledger

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/logdoc"
)

var (
	// ErrNoCheckpoint means that the issuer has not run yet.
	ErrNoCheckpoint = errors.New("no checkpoint has been signed yet")
	// ErrNotLogged means that a tree has no leaf for a document.
	ErrNotLogged = errors.New("the log has no leaf for that hash at that size")

	errDamaged = errors.New("the log is damaged: a node of its tree is missing")
)

const leafColumns = `position, kind, coalesce(capability_id, '') AS capability_id, coalesce(tier::text, '') AS tier, hash`

// Checkpoint is the newest signed head.
type Checkpoint struct {
	Size int64
	Note string
}

// Latest returns the newest checkpoint.
func Latest(ctx context.Context, q postgres.Querier) (Checkpoint, error) {
	c, err := postgres.One[Checkpoint](ctx, q, `SELECT size, note FROM checkpoint`)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNoCheckpoint
	}
	return c, err
}

// Filter narrows a list of leaves. What is left empty matches every leaf.
type Filter struct {
	CapabilityID string
	Kind         logdoc.Kind
}

// Leaves returns up to limit leaves from start and before end.
func Leaves(ctx context.Context, q postgres.Querier, f Filter, start, end int64, limit int) (page logdoc.Leaves, err error) {
	// It is planned for its own values, so that each filter can use its index.
	page.Items, err = postgres.All[logdoc.Leaf](ctx, q, `
		SELECT `+leafColumns+` FROM log WHERE position >= $1 AND position < $2 AND ($4 = '' OR capability_id = $4) AND ($5 = '' OR kind = $5)
		ORDER BY position LIMIT $3`, pgx.QueryExecModeCacheDescribe, start, end, limit+1, f.CapabilityID, f.Kind)
	if len(page.Items) > limit {
		page.Items, page.Next = page.Items[:limit], &page.Items[limit].Position
	}
	return page, err
}

// ProveInclusion proves that a document is in the tree of a given size.
func ProveInclusion(ctx context.Context, q postgres.Querier, hash string, size int64) (logdoc.Inclusion, error) {
	leaf, err := postgres.One[logdoc.Leaf](ctx, q, `SELECT `+leafColumns+` FROM log WHERE hash = $1 AND position < $2`, hash, size)
	if errors.Is(err, pgx.ErrNoRows) {
		err = ErrNotLogged
	}
	if err != nil {
		return logdoc.Inclusion{}, err
	}
	proof, err := tlog.ProveRecord(size, leaf.Position, nodes(ctx, q))
	return logdoc.Inclusion{Leaf: leaf, Size: size, Proof: logdoc.NewProof(proof)}, err
}

// ProveConsistency proves that one tree is the start of another.
func ProveConsistency(ctx context.Context, q postgres.Querier, from, to int64) (logdoc.Consistency, error) {
	c := logdoc.Consistency{From: from, To: to, Proof: logdoc.Proof{}}
	if from == 0 {
		return c, nil
	}
	proof, err := tlog.ProveTree(to, from, nodes(ctx, q))
	c.Proof = logdoc.NewProof(proof)
	return c, err
}

// nodes reads the tree. A subtree's root is kept with its last leaf.
func nodes(ctx context.Context, q postgres.Querier) tlog.HashReaderFunc {
	return func(indexes []int64) ([]tlog.Hash, error) {
		levels := make([]int, len(indexes))
		positions := make([]int64, len(indexes))
		for i, index := range indexes {
			level, n := tlog.SplitStoredHashIndex(index)
			levels[i], positions[i] = level, (n+1)<<level-1
		}
		stored, err := postgres.Column[[]byte](ctx, q, `
			SELECT (SELECT nodes FROM log WHERE position = wanted) FROM unnest($1::bigint[]) WITH ORDINALITY w (wanted, n) ORDER BY n`, positions)
		hashes := make([]tlog.Hash, len(stored))
		for i := range stored {
			if hashes[i], err = nodeAt(stored[i], levels[i]); err != nil {
				break
			}
		}
		return hashes, err
	}
}
