// Package evidence keeps bytes under the hash of their plain form.
//
// Bytes are private until published, and are checked against their name on
// every read.
package evidence

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/klauspost/compress/zstd"

	"github.com/teppi/teppi/internal/digest"
	"github.com/teppi/teppi/internal/postgres"
)

// ErrUnknown means that no such bytes are kept, or that they are not public.
var ErrUnknown = errors.New("no evidence with that hash")

// Neither constructor can fail with these options.
var (
	encoder, _ = zstd.NewWriter(nil, zstd.WithZeroFrames(true))
	decoder, _ = zstd.NewReader(nil)
)

// Put keeps data privately and returns its hash. Keeping it again changes nothing.
func Put(ctx context.Context, q postgres.Querier, data []byte) (string, error) {
	hashes, err := PutAll(ctx, q, [][]byte{data})
	return hashes[0], err
}

// PutAll is Put for several at once.
func PutAll(ctx context.Context, q postgres.Querier, all [][]byte) ([]string, error) {
	hashes, packed := make([]string, len(all)), make([][]byte, len(all))
	for i, data := range all {
		hashes[i], packed[i] = digest.Of(data), encoder.EncodeAll(data, nil)
	}
	_, err := q.Exec(ctx, `
		INSERT INTO evidence (hash, zstd) SELECT * FROM unnest($1::text[], $2::bytea[]) ORDER BY 1 ON CONFLICT DO NOTHING`, hashes, packed)
	return hashes, err
}

// Publish lets anyone read these hashes.
func Publish(ctx context.Context, q postgres.Querier, hashes ...string) error {
	// Capabilities can share bytes, so rows are locked in one order.
	_, err := q.Exec(ctx, `
		UPDATE evidence SET public = true WHERE hash IN (
			SELECT hash FROM evidence WHERE hash = ANY ($1) AND NOT public ORDER BY hash FOR NO KEY UPDATE)`, hashes)
	return err
}

// Get returns the bytes, public or not.
func Get(ctx context.Context, q postgres.Querier, hash string) ([]byte, error) {
	return read(q.QueryRow(ctx, `SELECT zstd FROM evidence WHERE hash = $1`, hash), hash)
}

// GetPublic returns the bytes only if they are published.
func GetPublic(ctx context.Context, q postgres.Querier, hash string) ([]byte, error) {
	return read(q.QueryRow(ctx, `SELECT zstd FROM evidence WHERE hash = $1 AND public`, hash), hash)
}

func read(row pgx.Row, hash string) ([]byte, error) {
	var packed []byte
	if err := row.Scan(&packed); errors.Is(err, pgx.ErrNoRows) {
		return nil, fmt.Errorf("%s: %w", hash, ErrUnknown)
	} else if err != nil {
		return nil, err
	}
	data, err := decoder.DecodeAll(packed, nil)
	if err != nil || digest.Of(data) != hash {
		return nil, fmt.Errorf("evidence %s is damaged: the stored bytes do not match their hash", hash)
	}
	return data, nil
}
