// Package ledger is the Merkle log of everything published.
//
// A leaf commits with the rows that it puts on record, so a crash leaves both or
// neither. A checkpoint is signed inside that transaction and is seen by nobody
// unless it commits, so no two published checkpoints can disagree.
package ledger

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"slices"

	"github.com/jackc/pgx/v5"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/logdoc"
)

// Only a leaf that completes a subtree of this level or higher is stored with its nodes. A smaller subtree's root is
// computed from its leaves. The SQL function log_edge knows these numbers too.
const (
	lowestStored = 4
	storedEvery  = 1 << lowestStored
)

// Writer appends to the log. It holds the log's lock until its transaction
// ends, so open it last.
type Writer struct {
	// Batch is sent by Flush. It may carry the caller's own statements.
	Batch pgx.Batch

	tx       pgx.Tx
	identity identity
	frontier logdoc.Frontier
	added    struct {
		kinds, hashes, capabilities, tiers []string
		nodes                              [][]byte
	}
}

// Open takes the log's lock.
func Open(ctx context.Context, tx pgx.Tx) (*Writer, error) { return OpenAfter(ctx, tx, new(pgx.Batch)) }

// OpenAfter is Open, in one round trip with statements that run before the lock
// is taken.
func OpenAfter(ctx context.Context, tx pgx.Tx, batch *pgx.Batch) (*Writer, error) {
	w := &Writer{tx: tx}
	postgres.QueueLock(batch, postgres.LockLog)
	postgres.QueueOne(batch, &w.identity, selectIdentity)
	var subtrees []struct {
		Level int
		Nodes []byte
	}
	postgres.QueueAll(batch, &subtrees, `
		SELECT level, (SELECT nodes FROM log WHERE position = (size >> level << level) - 1) AS nodes
		FROM (SELECT max(position) + 1 AS size FROM log) head, generate_series($1::integer, 62) level
		WHERE (size >> level) & 1 = 1`, lowestStored)
	var rest []logdoc.Leaf
	postgres.QueueAll(batch, &rest, `SELECT `+leafColumns+` FROM log ORDER BY position DESC LIMIT $1`, storedEvery-1)
	err := tx.SendBatch(ctx, batch).Close()
	if err != nil {
		return nil, err
	}
	for _, s := range subtrees {
		w.frontier.Size += 1 << s.Level
		if w.frontier.Roots[s.Level], err = nodeAt(s.Nodes, s.Level); err != nil {
			return nil, err
		}
	}
	for _, leaf := range slices.Backward(rest) {
		if leaf.Position > w.Size() {
			return nil, errDamaged
		} else if leaf.Position == w.Size() {
			w.frontier.Append(leaf)
		}
	}
	return w, nil
}

// Size is the number of leaves, those not yet flushed included.
func (w *Writer) Size() int64 { return w.frontier.Size }

// Append adds a leaf for a document that is public in the evidence store, or
// will be once the Batch has run. The leaf's position is ignored.
func (w *Writer) Append(leaf logdoc.Leaf) {
	nodes := []byte{}
	if completed := w.frontier.Append(leaf); len(completed) > lowestStored {
		for _, node := range completed {
			nodes = append(nodes, node[:]...)
		}
	}
	a := &w.added
	a.kinds = append(a.kinds, string(leaf.Kind))
	a.hashes = append(a.hashes, leaf.Hash)
	a.nodes = append(a.nodes, nodes)
	a.capabilities = append(a.capabilities, leaf.CapabilityID)
	a.tiers = append(a.tiers, string(leaf.Tier))
}

// Seal signs a checkpoint over every leaf so far. The instance's address names a log that has no name yet.
func (w *Writer) Seal(origin string, keys logdoc.Keys) error {
	if err := w.identify(origin, ed25519.PublicKey(keys.Log[ed25519.SeedSize:])); err != nil {
		return err
	}
	tree, err := w.frontier.Tree()
	if err != nil {
		return err
	}
	signed, err := logdoc.Sign(w.identity.Name, tree, keys.Card, keys.Log)
	if err != nil {
		return err
	}
	w.Batch.Queue(`INSERT INTO checkpoint (size, note) VALUES ($1, $2) ON CONFLICT (only_row) DO UPDATE SET size = $1, note = $2`,
		tree.N, string(signed))
	return nil
}

// Flush writes the Batch and the leaves, and ends the writer's use.
func (w *Writer) Flush(ctx context.Context) error {
	a := w.added
	w.Batch.Queue(`
		INSERT INTO log (position, kind, hash, capability_id, tier, nodes)
		SELECT $1::bigint + n - 1, kind, hash, nullif(capability_id, ''), nullif(tier, '')::tier, nodes
		FROM unnest($2::text[], $3::text[], $4::text[], $5::text[], $6::bytea[]) WITH ORDINALITY l (kind, hash, capability_id, tier, nodes, n)`,
		w.Size()-int64(len(a.hashes)), a.kinds, a.hashes, a.capabilities, a.tiers, a.nodes)
	return w.tx.SendBatch(ctx, &w.Batch).Close()
}

// Append logs documents for a caller that does not hold the card key. The issuer
// signs a checkpoint over them within a minute.
func Append(ctx context.Context, tx pgx.Tx, leaves ...logdoc.Leaf) error {
	w, err := Open(ctx, tx)
	if err != nil {
		return err
	}
	for _, leaf := range leaves {
		w.Append(leaf)
	}
	return w.Flush(ctx)
}

// Sealed reports whether the newest checkpoint covers every leaf, and the log's own key has signed.
func Sealed(ctx context.Context, q postgres.Querier) (sealed bool, err error) {
	return postgres.Value[bool](ctx, q, `
		SELECT EXISTS (SELECT FROM checkpoint WHERE size = (SELECT coalesce(max(position) + 1, 0) FROM log))
		   AND EXISTS (SELECT FROM log_name WHERE public_key IS NOT NULL)`)
}

func nodeAt(nodes []byte, level int) (tlog.Hash, error) {
	if len(nodes) < (level+1)*sha256.Size {
		return tlog.Hash{}, errDamaged
	}
	return tlog.Hash(nodes[level*sha256.Size:]), nil
}
