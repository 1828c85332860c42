package check

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"golang.org/x/sync/singleflight"

	"github.com/teppi/teppi/api/internal/rest"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/base/rails"
	"github.com/teppi/teppi/internal/record/signing"
	"github.com/teppi/teppi/internal/rules/findings"
	"github.com/teppi/teppi/internal/standings"
	"github.com/teppi/teppi/scorecard"
)

const (
	// snapshotLife bounds both how long a client outlasts an outage, and how old its advice can be.
	snapshotLife = 6 * time.Hour
	// redateAfter is how long content that has not changed keeps its date, and so its ETag.
	redateAfter = time.Hour
	// buildTime is longer than a request may take, so that a slow build still serves the next request.
	buildTime = 2 * time.Minute
)

// snapshots holds the last file that this process made. Requests share one build.
type snapshots struct {
	last     atomic.Pointer[snapshotFile]
	building singleflight.Group
	// askedAt is the Unix time of the last request.
	askedAt atomic.Int64
	// ahead is set once PrepareSnapshot has found the catalog large, and preparing while it builds.
	ahead, preparing atomic.Bool
}

type snapshotFile struct {
	rest.Blob
	keyID, content string
	// period is the one in which the advice was read.
	issuedAt, period time.Time
}

func (c *Checker) mountSnapshot(r *rest.Router) {
	rest.Bytes(r, huma.Operation{
		OperationID: "snapshot", Method: http.MethodGet, Path: "/v1/snapshot",
		Summary: "Download the signed advice on every public endpoint, to check without asking",
	}, rest.Content{MediaType: "application/gzip"}, func(ctx context.Context, _ *struct{}) (rest.Blob, error) { return c.snapshot(ctx) })
}

func (c *Checker) snapshot(ctx context.Context) (rest.Blob, error) {
	c.snapshots.askedAt.Store(c.Clock.Now().Unix())
	if last := c.snapshots.last.Load(); last != nil && c.isCurrent(ctx, last) {
		return last.Blob, nil
	}
	build := func() (any, error) { return nil, c.buildSnapshot(context.WithoutCancel(ctx)) }
	select {
	case built := <-c.snapshots.building.DoChan("", build):
		if built.Err != nil {
			return rest.Blob{}, built.Err
		}
		return c.snapshots.last.Load().Blob, nil
	case <-ctx.Done():
		return rest.Blob{}, ctx.Err()
	}
}

// isCurrent is false once another process has issued a later file, since a client that has seen that one refuses this.
func (c *Checker) isCurrent(ctx context.Context, file *snapshotFile) bool {
	now := c.Clock.Now()
	if c.CacheFor == 0 || !file.period.Equal(c.periodOf(now)) && !c.snapshots.standsIn(file, now) || file.keyID != c.recentKey(ctx, now) {
		return false
	}
	if c.snapshots.preparing.Load() {
		return true // the later file is this process's own, which is not ready yet
	}
	var newest time.Time
	// Like the cache of answers, the file outlasts a restart of the database.
	return c.DB.QueryRow(ctx, `SELECT issued_at FROM snapshot_date`).Scan(&newest) != nil || newest.Equal(file.issuedAt)
}

// periodOf returns the date for new content. All processes agree on it, so that they do not keep outdating each other's files.
func (c *Checker) periodOf(now time.Time) time.Time {
	return now.Truncate(c.CacheFor).Truncate(time.Second)
}

func (c *Checker) buildSnapshot(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, buildTime)
	defer cancel()
	now := c.Clock.Now()
	key, err := c.keyNamed(ctx, "", now)
	if err != nil {
		return err
	}
	all, err := standings.AllAdvice(ctx, c.DB)
	if err != nil {
		return err
	}
	s := newSnapshot(all)
	undated, err := json.Marshal(s)
	if err != nil {
		return err
	}
	file := &snapshotFile{keyID: key.ID, content: digest.Of(undated), period: c.periodOf(now)}
	// The date never goes back, whatever this process's clock says. With no cache, all new content gets a later one.
	var step time.Duration
	if c.CacheFor == 0 {
		step = time.Second
	}
	if err := c.DB.QueryRow(ctx, `
		INSERT INTO snapshot_date AS d (content, issued_at) VALUES ($1, $2)
		ON CONFLICT (only_row) DO UPDATE SET content = $1, issued_at = CASE
			WHEN d.content = $1 AND d.issued_at > $2 - $3::interval THEN d.issued_at
			ELSE greatest($2, d.issued_at + $4::interval) END
		RETURNING issued_at`, file.content, file.period, redateAfter, step).Scan(&file.issuedAt); err != nil {
		return err
	}
	s.IssuedAt = file.issuedAt.UTC()
	s.ExpiresAt = s.IssuedAt.Add(snapshotLife)

	last := c.snapshots.last.Load()
	if last != nil && last.keyID == key.ID && last.content == file.content && last.issuedAt.Equal(s.IssuedAt) {
		file.Blob = last.Blob
	} else if file.Blob, err = pack(key, s); err != nil {
		return err
	}
	c.snapshots.last.Store(file)
	return nil
}

// newSnapshot leaves the dates to its caller.
func newSnapshot(all []scorecard.SnapshotCapability) scorecard.Snapshot {
	s := scorecard.Snapshot{Schema: scorecard.SnapshotSchema, Networks: map[string]string{}, Says: map[string]string{}, Capabilities: all}
	for _, r := range rails.All() {
		s.Networks[r.Name] = r.Network
	}
	for _, f := range slices.Concat(findings.Defects, findings.Warnings, findings.TermsDefects) {
		s.Says[f.Code] = cmp.Or(s.Says[f.Code], f.Meaning)
	}
	return s
}

// pack gives the same bytes for the same key and snapshot, so that every process has the same ETag.
func pack(key signing.Key, s scorecard.Snapshot) (rest.Blob, error) {
	body, err := json.Marshal(s)
	if err != nil {
		return rest.Blob{}, err
	}
	signature := signing.Prefix + base64.StdEncoding.EncodeToString(ed25519.Sign(key.Private, body))
	var file bytes.Buffer
	zipped := gzip.NewWriter(&file)
	err = json.NewEncoder(zipped).Encode(scorecard.Signed{SigningKeyID: key.ID, Signature: signature})
	_, failed := zipped.Write(body)
	err = errors.Join(err, failed, zipped.Close())
	return rest.Blob{Data: file.Bytes(), Hash: digest.Of(file.Bytes())}, err
}
