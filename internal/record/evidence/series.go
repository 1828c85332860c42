package evidence

import (
	"context"
	"fmt"
	"math/bits"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/db/postgres"
)

// seriesLength is how many revisions pass before one is stored whole again. No
// chain is longer than 16.
const seriesLength = 1 << 10

const columns = `hash_text(e.key) AS hash, e.zstd, e.public, hash_text(e.base) AS base, e.revision, e.gone,
	e.place = 'bucket' AND (e.gone IS NULL OR e.needed_at IS NOT NULL) AS in_bucket`

type row struct {
	Hash     string
	Zstd     []byte
	Public   bool
	Base     *string
	Revision int
	Gone     *string
	InBucket bool
}

// chain is a row, then its base, and so on to one that is stored whole.
type chain []row

func readChain(ctx context.Context, q postgres.Querier, hash string) (chain, error) {
	c, err := postgres.All[row](ctx, q, `
		WITH RECURSIVE chain AS (
			SELECT `+columns+` FROM evidence e WHERE key = hash_key($1)
			UNION ALL
			SELECT `+columns+` FROM chain c, LATERAL (
				SELECT key, zstd, public, base, revision, gone, place, needed_at FROM evidence
				WHERE key = hash_key(c.base) AND revision < c.revision LIMIT 1) e)
		SELECT hash, zstd, public, base, revision, gone, in_bucket FROM chain ORDER BY revision DESC`, hash)
	if err == nil && len(c) == 0 {
		err = fmt.Errorf("%s: %w", hash, ErrUnknown)
	}
	return c, err
}

// read is unpack for a chain that may begin in the bucket. No base is ever moved.
func (c chain) read(ctx context.Context) (data []byte, err error) {
	if r := &c[0]; r.Zstd == nil && r.InBucket {
		bucket, _ := ctx.Value(bucketKey{}).(*Bucket)
		if r.Zstd, err = bucket.get(ctx, r.Hash); err != nil {
			return nil, err
		}
	}
	return c.unpack()
}

func (c chain) unpack() (data []byte, err error) {
	if c[0].Zstd == nil && c[0].Gone != nil {
		return nil, &GoneError{c[0].Hash, *c[0].Gone}
	}
	for _, r := range slices.Backward(c) {
		if data, err = unpack(data, r.Zstd); err != nil {
			break
		}
	}
	if err != nil || digest.Of(data) != c[0].Hash {
		return nil, fmt.Errorf("evidence %s is damaged: %w", c[0].Hash, ErrDamaged)
	}
	return data, nil
}

// Revision is the next place in a series of documents that mostly repeat each
// other. The zero value starts a series.
//
// Revision n is compressed against revision n less the largest power of 4 that divides n.
// So it stores what a few revisions have added, and is read in a few steps.
type Revision struct {
	number     int
	base       *string
	dictionary []byte
}

// After returns the place that follows a document.
func After(ctx context.Context, q postgres.Querier, previous string) (Revision, error) {
	c, err := readChain(ctx, q, previous)
	if err != nil {
		return Revision{}, err
	}
	n := (c[0].Revision + 1) % seriesLength
	step := 1 << (bits.TrailingZeros(uint(n)) &^ 1)
	i := slices.IndexFunc(c, func(r row) bool { return r.Revision == n-step })
	if n == 0 || i < 0 {
		return Revision{}, nil
	}
	dictionary, err := c[i:].unpack()
	if err != nil {
		return Revision{}, nil //nolint:nilerr // A damaged document must not stop its series, which starts afresh.
	}
	return Revision{n, &c[i].Hash, dictionary}, nil
}

// Queue keeps new data in this place, for anyone to read, and returns its hash.
func (r Revision) Queue(batch *pgx.Batch, data []byte) string {
	hash := digest.Of(data)
	batch.Queue(`
		INSERT INTO evidence (key, zstd, public, base, revision, place) VALUES (hash_key($1), $2, true, hash_key($3), $4, 'resident')`,
		hash, pack(r.dictionary, data), r.base, r.number)
	return hash
}
