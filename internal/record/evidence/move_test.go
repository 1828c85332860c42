package evidence_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/minio/minio-go/v7"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/db/postgres"
	results "github.com/teppi/teppi/internal/record"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/rules/judge"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/s3test"
)

var awaited = results.Awaited

func TestMain(m *testing.M) { pgtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// record is a database of published evidence, with a bucket attached.
type record struct {
	*testing.T
	db     *pgxpool.Pool
	bucket *evidence.Bucket
	data   [][]byte
	hashes []string
}

func newRecord(t *testing.T, settings config.Evidence, size int) *record {
	r := &record{T: t, bucket: must(evidence.OpenBucket(settings))}
	r.db = must(postgres.Connect(t.Context(), pgtest.URL(t)))
	t.Cleanup(r.db.Close)
	for i := range size {
		r.data = append(r.data, fmt.Appendf(nil, "%s \x00\xff %d", t.Name(), i))
	}
	r.hashes = must(evidence.PutAll(t.Context(), r.db, r.data))
	pgtest.Exec(t, r.db, `UPDATE evidence SET public = true`)
	return r
}

// Context lets reads reach the bucket.
func (r *record) Context() context.Context { return r.bucket.Context(r.T.Context()) }

func (r *record) fill() (evidence.Moved, error) {
	return r.bucket.Fill(r.Context(), r.db, func(evidence.Moved) {})
}

func (r *record) inDatabase() int {
	return pgtest.Value[int](r, r.db, `SELECT count(zstd) FROM evidence`)
}

func (r *record) readsBack() {
	r.Helper()
	all := must(evidence.GetAll(r.Context(), r.db, r.hashes))
	for i, hash := range r.hashes {
		if !bytes.Equal(all[hash], r.data[i]) {
			r.Fatalf("%s reads as %q, want %q", hash, all[hash], r.data[i])
		}
	}
}

// behind puts a handler of the test's own in front of the store.
func behind(t *testing.T, s s3test.Store, handle func(http.ResponseWriter, *http.Request, http.Handler)) config.Evidence {
	store := httputil.NewSingleHostReverseProxy(must(url.Parse(s.Settings.Endpoint)))
	store.ErrorHandler = func(http.ResponseWriter, *http.Request, error) {}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) { handle(w, req, store) }))
	t.Cleanup(front.Close)
	s.Settings.Endpoint = front.URL
	return s.Settings
}

func TestBucket(t *testing.T) {
	s := s3test.Start(t)

	t.Run("Assay's bundles stay, and come back", func(t *testing.T) {
		r := newRecord(t, s.Settings, 3)
		const asRun = `INSERT INTO assay_runs (evidence, grades) VALUES ($1, '{}')`
		pgtest.Exec(t, r.db, asRun, r.hashes[0])
		if moved := must(r.fill()); moved.Objects != 2 || moved.Returned != 0 || s.Has(t, r.hashes[0]) {
			t.Fatalf("moved %+v", moved)
		}
		pgtest.Exec(t, r.db, asRun, r.hashes[1]) // as an earlier release left it
		for _, returned := range []int{1, 0} {
			if moved := must(r.fill()); moved.Objects != 0 || moved.Returned != returned || r.inDatabase() != 2 {
				t.Fatalf("moved %+v, and left %d", moved, r.inDatabase())
			}
		}
		for i, hash := range r.hashes[:2] {
			// The test's own context has no bucket, as Assay's has none.
			if got := must(evidence.GetPublic(t.Context(), r.db, hash)); !bytes.Equal(got, r.data[i]) {
				t.Errorf("bundle %d reads as %q", i, got)
			}
		}
	})

	t.Run("there and back", func(t *testing.T) {
		r := newRecord(t, s.Settings, 20)
		var batch pgx.Batch
		entry, card := evidence.QueueResident(&batch, []byte("entry")), evidence.Revision{}.Queue(&batch, []byte("card"))
		private := evidence.QueuePutAll(&batch, [][]byte{{}})[0]
		must(0, r.db.SendBatch(t.Context(), &batch).Close())

		if moved := must(r.fill()); moved.Objects != 21 || r.inDatabase() != 2 || s.Has(t, entry) || s.Has(t, card) {
			t.Fatalf("moved %+v, and left %d", moved, r.inDatabase())
		}
		r.readsBack()
		if _, err := evidence.GetPublic(r.Context(), r.db, private); !errors.Is(err, evidence.ErrUnknown) ||
			len(must(evidence.Get(r.Context(), r.db, private))) != 0 {
			t.Errorf("private bytes gave %v", err)
		}
		must(evidence.PutAll(t.Context(), r.db, r.data))
		if moved := must(r.fill()); moved.Objects != 0 {
			t.Errorf("moved %+v a second time", moved)
		}
		if moved := must(r.bucket.Drain(t.Context(), r.db, func(evidence.Moved) {})); moved.Objects != 21 ||
			must(evidence.NeedsBucket(t.Context(), r.db)) {
			t.Errorf("moved %+v back", moved)
		}
		r.readsBack()
	})

	for name, fault := range map[string]func(http.ResponseWriter, *http.Request, http.Handler){
		"refused": func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusForbidden) },
		"applied despite an error": func(w http.ResponseWriter, req *http.Request, store http.Handler) {
			store.ServeHTTP(httptest.NewRecorder(), req)
			w.WriteHeader(http.StatusForbidden)
		},
		"acknowledged and lost": func(http.ResponseWriter, *http.Request, http.Handler) {},
	} {
		t.Run("a write is "+name, func(t *testing.T) {
			var failing atomic.Bool
			var writes atomic.Int64
			r := newRecord(t, behind(t, s, func(w http.ResponseWriter, req *http.Request, store http.Handler) {
				if req.Method == http.MethodPut && failing.Load() && writes.Add(1) > 2 {
					fault(w, req, store)
				} else {
					store.ServeHTTP(w, req)
				}
			}), 6)
			failing.Store(true)
			if _, err := r.fill(); err == nil || r.inDatabase() != 6 {
				t.Fatalf("got %v, with %d left in the database", err, r.inDatabase())
			}
			failing.Store(false)
			if must(r.fill()); r.inDatabase() != 0 {
				t.Errorf("%d are left after a second run", r.inDatabase())
			}
			r.readsBack()
		})
	}

	t.Run("withheld bytes leave the bucket", func(t *testing.T) {
		var r *record
		r = newRecord(t, behind(t, s, func(w http.ResponseWriter, req *http.Request, store http.Handler) {
			if req.Method == http.MethodPut && strings.HasSuffix(req.URL.Path, s3test.Key(r.hashes[0])) {
				must(evidence.Withhold(req.Context(), r.db, r.hashes[0], "during its upload", awaited))
			}
			store.ServeHTTP(w, req)
		}), 4)
		must(r.fill())
		pgtest.Exec(t, r.db, `
			WITH s AS (INSERT INTO sellers VALUES ('s')), c AS (
				INSERT INTO capabilities (id, method, url, origin, path, templated, seller, name, added_at, next_draw_at)
				VALUES ('c', '', '', '', '', false, 's', '', now(), now()))
			INSERT INTO probes (id, capability_id, drawn_at, state, outcome, observation) VALUES ('p', 'c', now(), 'answered', 'paid', $1)`,
			judge.Observation{Handshake: []judge.Exchange{{ResponseHash: r.hashes[2]}}})
		if must(evidence.Withhold(t.Context(), r.db, r.hashes[1], "after it", awaited)) ||
			!must(evidence.Withhold(t.Context(), r.db, r.hashes[2], "before its judging", awaited)) {
			t.Error("only what a probe awaits may linger")
		}
		held := func() (held []bool) {
			must(r.fill())
			for _, hash := range r.hashes {
				held = append(held, s.Has(t, hash))
			}
			return held
		}
		if got := held(); !slices.Equal(got, []bool{false, false, true, true}) ||
			!bytes.Equal(must(evidence.Get(r.Context(), r.db, r.hashes[2])), r.data[2]) {
			t.Errorf("the bucket holds %v", got)
		}
		for _, hash := range r.hashes[:3] {
			if _, err := evidence.GetPublic(r.Context(), r.db, hash); !errors.As(err, new(*evidence.GoneError)) {
				t.Errorf("withheld bytes gave %v", err)
			}
		}
		pgtest.Exec(t, r.db, `UPDATE evidence SET needed_at = needed_at - interval '2 hours'`)
		must(0, evidence.Sweep(t.Context(), r.db, awaited))
		if !held()[2] {
			t.Error("bytes that a probe still awaits were swept")
		}
		pgtest.Exec(t, r.db, `UPDATE probes SET state = 'done'`)
		must(0, evidence.Sweep(t.Context(), r.db, awaited))
		if got := held(); !slices.Equal(got, []bool{false, false, false, true}) {
			t.Errorf("once the probe is judged, the bucket holds %v", got)
		}
	})

	t.Run("a lost or altered object is damage", func(t *testing.T) {
		r := newRecord(t, s.Settings, 3)
		must(r.fill())
		must(0, s.Client.RemoveObject(t.Context(), "evidence", s3test.Key(r.hashes[0]), minio.RemoveObjectOptions{}))
		must(s.Client.CopyObject(t.Context(),
			minio.CopyDestOptions{Bucket: "evidence", Object: s3test.Key(r.hashes[1])},
			minio.CopySrcOptions{Bucket: "evidence", Object: s3test.Key(r.hashes[2])}))
		for _, hash := range r.hashes[:2] {
			if _, err := evidence.GetPublic(r.Context(), r.db, hash); !errors.Is(err, evidence.ErrDamaged) {
				t.Errorf("got %v", err)
			}
		}
		if moved := must(r.bucket.Drain(t.Context(), r.db, func(evidence.Moved) {})); moved.Objects != 1 || len(moved.Damaged) != 2 {
			t.Errorf("moved %+v back", moved)
		}
	})

	t.Run("wrong settings move nothing", func(t *testing.T) {
		r := newRecord(t, s.Settings, 1)
		must(r.fill())
		must(evidence.Put(t.Context(), r.db, []byte("later")))
		for want, change := range map[string]func(*config.Evidence){
			"moved before is not there": func(c *config.Evidence) { c.Prefix = "other" },
			"bucket does not exist":     func(c *config.Evidence) { c.Bucket = "other" },
			"signature":                 func(c *config.Evidence) { c.SecretKey = "other" },
			"no bucket is configured":   func(c *config.Evidence) { c.Endpoint = "" },
		} {
			settings := s.Settings
			change(&settings)
			r.bucket = must(evidence.OpenBucket(settings))
			if _, err := r.fill(); err == nil || !strings.Contains(err.Error(), want) || r.inDatabase() != 1 {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}
