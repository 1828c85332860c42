package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ethereum/go-ethereum/common/lru"

	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
)

const (
	page = 1000
	// Evidence is read in shards, by the first byte of its hash.
	shards     = 256
	bucketFile = "bucket.json"
)

// percentOf says how far through all hashes one is.
func percentOf(hash string) uint64 {
	first, _ := strconv.ParseUint(fmt.Sprintf("%.4s", strings.TrimPrefix(hash, "sha256:")), 16, 16)
	return first * 100 >> 16
}

// readEvidence checks the bytes of each hash that has any.
func (a *audit) readEvidence(ctx context.Context, hashes []string) error {
	var damaged []string
	err := evidence.Each(ctx, a.DB, hashes, func(hash string, _ []byte, err error) {
		if errors.Is(err, evidence.ErrDamaged) {
			damaged = append(damaged, hash)
		} else if err == nil {
			a.Evidence++
		}
	})
	slices.Sort(damaged)
	for _, hash := range damaged {
		a.Evidence++
		differ(&a.Differences, EvidenceDamaged, hash, "the stored bytes are lost, or do not match their hash")
	}
	return err
}

// objects names those of a shard that are in the bucket, and whose rows were last written before a transaction.
// The transaction only keeps newer rows apart. It is the checksum that shows them to be the same objects.
type objects struct {
	Before   string
	Count    int
	Checksum string
}

// inShard holds for the hashes after $1, which is empty at first, and up to $2.
const inShard = `key > coalesce(hash_key($1), '') AND key <= hash_key($2)`

const isObject = `(zstd IS NULL AND place = 'bucket' AND gone IS NULL AND base IS NULL AND age(xmin) > age($3::text::xid))`

func (a *audit) objectsIn(ctx context.Context, after, through, before string) (objects, error) {
	return postgres.One[objects](ctx, a.DB, `
		SELECT $3::text AS before, count(*), coalesce(sum(hashtextextended(hash_text(key), 0)), 0)::text AS checksum
		FROM evidence WHERE `+inShard+` AND `+isObject, after, through, before)
}

// allEvidence reads what is in the database on every run, since a restore or an edit may have changed it.
// Of the bucket, it leaves out what an unfinished run found whole.
func (a *audit) allEvidence(ctx context.Context) error {
	a.Progress("reading the evidence")
	var whole [shards]objects
	for _, saved := range load[[shards]objects](&a.saved, bucketFile) {
		whole = saved
	}
	now, err := postgres.Value[string](ctx, a.DB, `SELECT xid(pg_snapshot_xmax(pg_current_snapshot()))::text`)
	if err != nil {
		return err
	}
	after, leftOut := "", 0
	for shard, earlier := range whole {
		through := fmt.Sprintf("sha256:%02x%s", shard, strings.Repeat("f", 62))
		before := cmp.Or(earlier.Before, now)
		listed, err := a.objectsIn(ctx, after, through, before)
		same, found := listed == earlier, len(a.Differences)
		if err == nil && !same && before != now {
			listed, err = a.objectsIn(ctx, after, through, now)
		}
		if err == nil {
			err = a.readShard(ctx, after, through, before, same)
		}
		if err != nil {
			return err
		}
		if same {
			leftOut += listed.Count
		} else if listed.Count > 0 && len(a.Differences) == found {
			whole[shard] = listed
			save(&a.saved, bucketFile, whole)
		}
		after = through
	}
	if leftOut > 0 {
		a.note("%d objects in the bucket were read by an earlier, unfinished audit, and not again: --restart reads them", leftOut)
	}
	return nil
}

func (a *audit) readShard(ctx context.Context, after, through, before string, leaveObjects bool) error {
	for {
		hashes, err := postgres.Column[string](ctx, a.DB, `
			SELECT hash_text(key) FROM evidence WHERE `+inShard+` AND (gone IS NULL OR needed_at IS NOT NULL)
			AND NOT ($4 AND `+isObject+`) ORDER BY key LIMIT $5`, after, through, before, leaveObjects, page)
		if err != nil || len(hashes) == 0 {
			return err
		}
		if err := a.readEvidence(ctx, hashes); err != nil {
			return err
		}
		after = hashes[len(hashes)-1]
		a.tell("read %d pieces of evidence, %d%% of all", a.Evidence, percentOf(after))
		if len(hashes) < page {
			return nil
		}
	}
}

// periodsEvidence checks the period's probe results with all that they cite, and
// the scorecards and other documents that have entered the public log since the first of them did.
func (a *audit) periodsEvidence(ctx context.Context) error {
	a.Progress("reading the probe results and their evidence")
	// Many results cite the same schema, or the same answer.
	seen := lru.NewBasicLRU[string, bool](100 * page)
	position := int64(math.MaxInt64)
	err := a.periodsEntries(ctx, func(hashes []string) error {
		cited, err := a.entries(ctx, hashes)
		if err != nil {
			return err
		}
		position, err = postgres.Value[int64](ctx, a.DB, `
			SELECT least(min(position), $2) FROM (SELECT position FROM log WHERE hash = ANY ($1) OFFSET 0) l`, hashes, position)
		if err != nil {
			return err
		}
		return a.readEvidence(ctx, slices.DeleteFunc(cited, func(hash string) bool {
			again := seen.Contains(hash)
			seen.Add(hash, true)
			return again
		}))
	})
	for err == nil {
		var hashes []string
		var last *int64
		err = a.DB.QueryRow(ctx, `
			SELECT array_agg(hash) FILTER (WHERE kind <> 'entry'), max(position)
			FROM (SELECT position, kind, hash FROM log WHERE position > $1 ORDER BY position LIMIT $2) l`,
			position, page).Scan(&hashes, &last)
		if err != nil || last == nil {
			break
		}
		position, err = *last, a.readEvidence(ctx, hashes)
		a.tell("read %d pieces of evidence", a.Evidence)
	}
	return err
}
