package main

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/riverqueue/river"

	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/digest"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/sandbox/sellers"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/internal/testkit/s3test"
)

func TestARecordWorksTheSameFromABucket(t *testing.T) {
	store := s3test.Start(t)
	r := rig.New(t, rig.Options{Config: func(c *config.Config) { c.Evidence = store.Settings }})
	operate(t, r)
	t.Setenv("TEPPI_RPC_BASE_SEPOLIA", r.Chain.URL())
	says := func(exit int, words string, args ...string) {
		t.Helper()
		if got := teppi(t, args...); got.exit != exit || !strings.Contains(got.stdout+got.stderr, words) {
			t.Fatalf("teppi %v gave %+v, want %d and %q", args, got, exit, words)
		}
	}
	unmoved := func() int {
		return pgtest.Value[int](t, r.DB, `
			SELECT count(zstd) FROM evidence
			WHERE hash_text(key) NOT IN (SELECT hash FROM entries UNION SELECT hash FROM cards UNION SELECT hash FROM log)`)
	}
	c := r.Add(sellers.Seller{Name: "honest"}, catalog.Addition{})
	r.Probe(c)

	says(1, "no bucket is configured", "evidence", "move")
	s := store.Settings
	t.Setenv("TEPPI_EVIDENCE_ENDPOINT", s.Endpoint)
	says(2, "evidence.secret_key must be set", "evidence", "move")
	for key, value := range map[string]string{
		"BUCKET": s.Bucket, "PREFIX": "/" + s.Prefix + "/", "ACCESS_KEY": s.AccessKey, "SECRET_KEY": s.SecretKey,
	} {
		t.Setenv("TEPPI_EVIDENCE_"+key, value)
	}
	says(1, "bucket or database", "evidence", "move", "--to", "s3")
	before := unmoved()
	if moved := teppiJSON[evidence.Moved](t, 0, "evidence", "move"); before < 4 || moved.Objects != before || unmoved() != 0 {
		t.Fatalf("moved %+v of %d", moved, before)
	}

	// The next probe is judged from the bucket, where the workers' own chore has put it.
	r.Draw(c)
	_ = must(0, r.Driver.Dispatch(t.Context()))
	must(r.Queue.Insert(t.Context(), jobs.MoveEvidence{}, &river.InsertOpts{Queue: jobs.ChoreQueue}))
	if _ = must(0, r.Driver.Dispatch(t.Context())); unmoved() != 0 {
		t.Fatalf("the chore left %d behind", unmoved())
	}
	r.Run(2 * time.Hour)
	_, paid := r.Entries(c)
	answer := *paid[1].ResponseHash
	if status, body := r.Get("/v1/evidence/" + answer); status != http.StatusOK || digest.Of(body) != answer || !*paid[1].Delivered {
		t.Errorf("%d %s", status, body)
	}
	says(0, "", "verify", c.ID, "--origin", r.Daemon.Origin, "--rpc", r.Chain.URL())

	says(0, "answers 410", "evidence", "gone", answer, "--reason", "personal data")
	if status, _ := r.Get("/v1/evidence/" + answer); status != http.StatusGone || store.Has(t, answer) ||
		!store.Has(t, *paid[0].ResponseHash) {
		t.Errorf("withheld bytes gave %d, or the wrong object was deleted", status)
	}
	says(0, "", "audit")

	forget := func(t *testing.T) {
		t.Setenv("TEPPI_EVIDENCE_ENDPOINT", "")
		t.Setenv("TEPPI_EVIDENCE_BUCKET", "")
	}
	t.Run("the settings are dropped too early", func(t *testing.T) {
		forget(t)
		if got := teppi(t, "audit"); got.exit != 2 || !strings.Contains(got.stderr, "keeps evidence in a bucket") {
			t.Errorf("got %+v", got)
		}
	})
	says(0, "to the database", "evidence", "move", "--to", "database")
	forget(t)
	says(0, "", "audit")
}
