package ledger

import (
	"cmp"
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

// nodes reads the tree, in one round trip.
func nodes(ctx context.Context, q postgres.Querier) tlog.HashReaderFunc {
	return func(indexes []int64) ([]tlog.Hash, error) {
		var batch pgx.Batch
		hashes := make([]tlog.Hash, len(indexes))
		for i, index := range indexes {
			level, n := tlog.SplitStoredHashIndex(index)
			queueRoot(&batch, &hashes[i], level, n<<level, (n+1)<<level-1)
		}
		return hashes, q.SendBatch(ctx, &batch).Close()
	}
}

// queueRoot reads the root of the subtree from one leaf to another. A large one's is kept with its last leaf.
func queueRoot(batch *pgx.Batch, root *tlog.Hash, level int, first, last int64) {
	if level >= lowestStored {
		batch.Queue(`SELECT (SELECT nodes FROM log WHERE position = $1)`, last).QueryRow(func(row pgx.Row) (err error) {
			var stored []byte
			if err = row.Scan(&stored); err == nil {
				*root, err = nodeAt(stored, level)
			}
			return err
		})
		return
	}
	batch.Queue(`SELECT `+leafColumns+` FROM log WHERE position BETWEEN $1 AND $2 ORDER BY position`, first, last).
		Query(func(rows pgx.Rows) error {
			leaves, err := pgx.CollectRows(rows, pgx.RowToStructByName[logdoc.Leaf])
			if err != nil || len(leaves) != 1<<level {
				return cmp.Or(err, errDamaged)
			}
			var subtree logdoc.Frontier
			for _, leaf := range leaves {
				subtree.Append(leaf)
			}
			*root = subtree.Roots[level]
			return nil
		})
}
