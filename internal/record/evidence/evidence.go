// Package evidence keeps bytes under the hash of their plain form.
//
// Bytes are private until published, and are checked against their name on
// every read. Withheld bytes are dropped, and their reason stays.
//
// Bytes always commit in Postgres, with the rows that cite them, and move to a
// Bucket later. So a bucket that is down loses no paid answer.
package evidence

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/db/postgres"
)

// ErrUnknown means that no such bytes are kept, or that they are not public.
var ErrUnknown = errors.New("no evidence with that hash")

// ErrDamaged means that the stored bytes do not match their hash.
var ErrDamaged = errors.New("the stored bytes do not match their hash")

// GoneError means that a hash is on record, but its bytes are withheld or were
// never kept.
type GoneError struct{ Hash, Reason string }

func (e *GoneError) Error() string { return fmt.Sprintf("evidence %s is gone: %s", e.Hash, e.Reason) }

// given selects the rows of the hashes in $1. The table's key is a hash's 32 bytes, and hash_text turns it back.
const given = `key = ANY (ARRAY(SELECT hash_key(hash) FROM unnest($1::text[]) hash))`

// Put keeps data privately and returns its hash. Keeping it again changes nothing.
func Put(ctx context.Context, q postgres.Querier, data []byte) (string, error) {
	hashes, err := PutAll(ctx, q, [][]byte{data})
	return hashes[0], err
}

// PutAll is Put for several at once.
//
// A seller may send withheld bytes again. They are then kept, and never served,
// until Sweep finds that their probe has been judged.
func PutAll(ctx context.Context, q postgres.Querier, all [][]byte) ([]string, error) {
	var batch pgx.Batch
	hashes := QueuePutAll(&batch, all)
	return hashes, q.SendBatch(ctx, &batch).Close()
}

// QueuePutAll is PutAll as part of a batch.
func QueuePutAll(batch *pgx.Batch, all [][]byte) (hashes []string) {
	return queuePut(batch, all, false)
}

// QueuePutNew is QueuePutAll for a long transaction. It locks no bytes that are kept already, such as a schema that many endpoints share.
func QueuePutNew(batch *pgx.Batch, all [][]byte) { queuePut(batch, all, true) }

func queuePut(batch *pgx.Batch, all [][]byte, skipKept bool) (hashes []string) {
	var packed [][]byte
	for _, data := range all {
		hashes = append(hashes, digest.Of(data))
		packed = append(packed, pack(nil, data))
	}
	// Probes can share bytes, so rows are locked in one order.
	batch.Queue(`
		INSERT INTO evidence (key, zstd)
		SELECT DISTINCT ON (key) key, zstd FROM (
			SELECT hash_key(hash) AS key, zstd FROM unnest((SELECT $1::text[]), (SELECT $2::bytea[])) u (hash, zstd) OFFSET 0) n
		WHERE NOT ((SELECT $3::boolean) AND EXISTS (SELECT FROM evidence e WHERE e.key = n.key AND e.gone IS NULL OFFSET 0)) ORDER BY key
		ON CONFLICT (key) DO UPDATE SET zstd = EXCLUDED.zstd, needed_at = now() WHERE evidence.gone IS NOT NULL`, hashes, packed, skipKept)
	return hashes
}

// QueueResident keeps data privately, and never in a bucket. It is for probe results,
// which issuing a card reads.
func QueueResident(batch *pgx.Batch, data []byte) string {
	hash := digest.Of(data)
	batch.Queue(`INSERT INTO evidence (key, zstd, place) VALUES (hash_key($1), $2, 'resident') ON CONFLICT DO NOTHING`, hash, packEntry(data))
	return hash
}

// Capabilities can share bytes, so rows are locked in one order.
const publish = `
	UPDATE evidence SET public = true WHERE key = ANY (ARRAY(
		SELECT key FROM evidence WHERE ` + given + ` AND NOT public ORDER BY key FOR NO KEY UPDATE))`

// Publish lets anyone read these hashes.
func Publish(ctx context.Context, q postgres.Querier, hashes ...string) error {
	_, err := q.Exec(ctx, publish, hashes)
	return err
}

// QueuePublish is Publish as part of a batch.
func QueuePublish(batch *pgx.Batch, hashes []string) { batch.Queue(publish, hashes) }

// PutPublic keeps a document's RFC 8785 form, for anyone to read.
func PutPublic[T any](ctx context.Context, q postgres.Querier, document T) (string, error) {
	data, err := digest.Canonical(document)
	if err != nil {
		return "", err
	}
	hash, err := Put(ctx, q, data)
	if err != nil {
		return "", err
	}
	return hash, Publish(ctx, q, hash)
}

// Get returns the bytes, public or not.
func Get(ctx context.Context, q postgres.Querier, hash string) ([]byte, error) {
	c, err := readChain(ctx, q, hash)
	if err != nil {
		return nil, err
	}
	return c.read(ctx)
}

// GetPublic returns the bytes only if they are published. The error is ErrUnknown
// if they are not, and a *GoneError if they are withheld.
func GetPublic(ctx context.Context, q postgres.Querier, hash string) ([]byte, error) {
	c, err := readChain(ctx, q, hash)
	switch {
	case err != nil:
		return nil, err
	case !c[0].Public:
		return nil, fmt.Errorf("%s: %w", hash, ErrUnknown)
	case c[0].Gone != nil:
		return nil, &GoneError{hash, *c[0].Gone}
	}
	return c.read(ctx)
}

// GetAll returns, by hash, those of the named bytes that are kept and not
// withheld, public or not.
func GetAll(ctx context.Context, q postgres.Querier, hashes []string) (map[string][]byte, error) {
	rows, err := postgres.All[row](ctx, q, `SELECT `+columns+` FROM evidence e WHERE `+given+` AND gone IS NULL`, hashes)
	all := make(map[string][]byte, len(rows))
	for _, r := range rows {
		if r.Base == nil {
			all[r.Hash], err = chain{r}.read(ctx)
		} else {
			all[r.Hash], err = Get(ctx, q, r.Hash)
		}
		if err != nil {
			return nil, err
		}
	}
	return all, err
}

// Each calls visit with what Get would return for each hash, in no particular order. It takes few
// queries, and holds the bytes of one hash at a time. It stops if the database or the bucket fails.
func Each(ctx context.Context, q postgres.Querier, hashes []string, visit func(hash string, data []byte, err error)) error {
	rows, _ := q.Query(ctx, `SELECT `+columns+` FROM evidence e WHERE `+given+` AND base IS NULL AND zstd IS NOT NULL`, hashes)
	defer rows.Close()
	visited := map[string]bool{}
	for rows.Next() {
		r, err := pgx.RowToStructByName[row](rows)
		if err != nil {
			return err
		}
		data, err := chain{r}.unpack()
		visit(r.Hash, data, err)
		visited[r.Hash] = true
	}
	if rows.Err() != nil {
		return rows.Err()
	}
	for _, hash := range hashes {
		if visited[hash] {
			continue
		}
		data, err := Get(ctx, q, hash)
		if _, gone := errors.AsType[*GoneError](err); err != nil && !gone && !errors.Is(err, ErrUnknown) && !errors.Is(err, ErrDamaged) {
			return err
		}
		visit(hash, data, err)
	}
	return nil
}
