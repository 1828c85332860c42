package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/teppi/teppi/internal/app/audit"
	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/postgres"
	"github.com/teppi/teppi/internal/record/evidence"
	"github.com/teppi/teppi/internal/sandbox/evm"
	"github.com/teppi/teppi/internal/testkit/faulty"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
)

func sameFindings(a, b audit.Report) bool {
	a.Notes, b.Notes = nil, nil
	return string(must(json.Marshal(a))) == string(must(json.Marshal(b)))
}

func notes(r audit.Report) string { return strings.Join(r.Notes, "\n") }

func soundProvider(*faulty.RPC, clock.Clock) {}

func failsAfter(calls int) func(*faulty.RPC, clock.Clock) {
	return func(p *faulty.RPC, _ clock.Clock) {
		p.Set(nil, func(c faulty.Call, node faulty.Node) faulty.Reply {
			if len(p.Calls()) > calls {
				return faulty.Refuse(-32603, "internal error")
			}
			return node(c)
		})
	}
}

func TestAuditSkipsAndResumes(t *testing.T) {
	r := rig.New(t, rig.Options{Config: func(c *config.Config) { c.Wallets.Size = 12 }})
	honest := r.Add(r.Seller("honest"), catalog.Addition{})
	r.Probe(honest)
	r.Probe(honest)
	r.Run(2 * time.Hour)
	inspectOK(t, r.Daemon.Stop())
	// Five retired wallets make a group of their own.
	for i := range 5 {
		pgtest.Exec(t, r.DB, `INSERT INTO wallets (address, contributor, retired_at) VALUES (lower($1), $1, now())`,
			evm.NamedAccount(fmt.Sprint("retired", i)).Address.Hex())
	}
	pass := func(blocks int) {
		for range blocks {
			inspectOK(t, r.Chain.Seal())
		}
		inspectOK(t, r.Chain.Finalize())
	}
	victim := evm.NamedAccount("retired0")
	fill := func() { inspectOK(t, r.Chain.Mint(big.NewInt(100), victim.Address)) }
	rob := func() string {
		return must(r.Chain.Settle(must(victim.Authorize(evm.Guest.Address, big.NewInt(100), r.Chain.NextTime().Add(time.Hour))))).Hex()
	}
	names := func(report audit.Report, transaction string) bool {
		return slices.ContainsFunc(report.Differences, func(d audit.Difference) bool { return strings.Contains(d.Says, transaction) })
	}
	limits := audit.Limits{Wallets: 5, Payments: 100, Blocks: 130}
	pass(250)

	whole, calls := auditWith(t, r, audit.Options{Limits: limits}, soundProvider)
	if len(whole.Differences)+len(whole.Unchecked)+len(whole.Notes) > 0 || whole.Receipts != 2 {
		t.Fatalf("got %+v", whole)
	}
	unfinished := func(t *testing.T) audit.Options {
		o := audit.Options{Limits: limits, Folder: filepath.Join(t.TempDir(), "audit")}
		if report, _ := auditWith(t, r, o, failsAfter(calls-5)); len(report.Unchecked) != 1 || len(report.Differences) > 0 {
			t.Fatalf("got %+v", report)
		}
		return o
	}
	t.Run("after an error", func(t *testing.T) {
		o := unfinished(t)
		report, again := auditWith(t, r, o, soundProvider)
		if !sameFindings(report, whole) || again > calls/2 || !strings.Contains(notes(report), "earlier, unfinished audit") {
			t.Errorf("%d calls, against %d: %+v", again, calls, report)
		}
		if _, err := os.Stat(o.Folder); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("a complete audit kept its progress: %v", err)
		}
	})
	t.Run("damaged progress is read again", func(t *testing.T) {
		o := unfinished(t)
		for _, file := range must(filepath.Glob(filepath.Join(o.Folder, "*"))) {
			inspectOK(t, os.Truncate(file, 100))
		}
		if report, again := auditWith(t, r, o, soundProvider); !sameFindings(report, whole) || again != calls {
			t.Errorf("%d calls, against %d: %+v", again, calls, report)
		}
	})
	t.Run("the command resumes from the data folder, unless told to restart", func(t *testing.T) {
		inspectWith(t, r.Config.DatabaseURL, r.Chain.URL())
		for flag, resumes := range map[string]bool{"--all-wallets": true, "--restart": false} {
			t.Setenv("TEPPI_DATA_DIR", filepath.Dir(unfinished(t).Folder))
			got := teppi(t, "audit", flag)
			if got.exit != 0 || strings.Contains(got.stdout, "unfinished audit") != resumes || !strings.Contains(got.stderr, "read 0 of") {
				t.Errorf("%s: got %+v", flag, got)
			}
		}
	})
	for name, sql := range map[string]string{
		"an edit":   `UPDATE receipts SET pay_to = wallet`,
		"a restore": `DELETE FROM settlements; DELETE FROM receipts`,
	} {
		t.Run("after "+name, func(t *testing.T) {
			o := unfinished(t)
			const untriggered = `SET LOCAL session_replication_role = replica;`
			pgtest.Exec(t, r.DB, untriggered+`CREATE TABLE r AS TABLE receipts; CREATE TABLE s AS TABLE settlements;`+sql)
			defer pgtest.Exec(t, r.DB, untriggered+`DELETE FROM receipts; DELETE FROM settlements;
				INSERT INTO receipts TABLE r; INSERT INTO settlements TABLE s; DROP TABLE r, s`)
			fresh, _ := auditWith(t, r, audit.Options{Limits: limits}, soundProvider)
			if resumed, _ := auditWith(t, r, o, soundProvider); !sameFindings(resumed, fresh) || len(fresh.Differences) < 2 {
				t.Errorf("got %+v, want %+v", resumed, fresh)
			}
		})
	}

	var swift string
	t.Run("a resumed audit reads the newer blocks of a finished group", func(t *testing.T) {
		o := unfinished(t)
		fill()
		swift = rob()
		pass(5)
		if report, _ := auditWith(t, r, o, soundProvider); !names(report, swift) || len(report.Differences) != 1 {
			t.Errorf("got %+v", report)
		}
	})
	narrow := func(p *faulty.RPC, _ clock.Clock) {
		p.Set(nil, func(c faulty.Call, node faulty.Node) faulty.Reply {
			if c.Span() > 100 {
				return faulty.Refuse(-32600, "You can make eth_getLogs requests with up to a 100 block range.")
			}
			return node(c)
		})
	}
	t.Run("a retired wallet that is filled and robbed", func(t *testing.T) {
		if report, _ := auditWith(t, r, audit.Options{Limits: limits}, soundProvider); !names(report, swift) || len(report.Notes) > 0 {
			t.Errorf("with any range: got %+v", report)
		}
		skipping, _ := auditWith(t, r, audit.Options{Limits: limits}, narrow)
		if skipping.Networks[0].Skipped != 5 || !strings.Contains(notes(skipping), "5 retired wallets were not searched") {
			t.Errorf("with narrow ranges: got %+v", skipping)
		}
		if report, _ := auditWith(t, r, audit.Options{Limits: limits, AllWallets: true}, narrow); !names(report, swift) || len(report.Notes) > 0 {
			t.Errorf("with all wallets: got %+v", report)
		}
	})
	t.Run("a retired wallet that is robbed of what it held", func(t *testing.T) {
		fill()
		inspectOK(t, r.MoveTo(r.Clock.Now().Add(time.Hour)))
		since := r.Clock.Now()
		pass(60)
		theft := rob()
		pass(60)
		pruned := func(p *faulty.RPC, _ clock.Clock) {
			p.Set(nil, faulty.All(faulty.Pruned(3), faulty.TenBlockLogs))
		}
		for name, provider := range map[string]func(*faulty.RPC, clock.Clock){"narrow": narrow, "pruned": pruned} {
			if report, _ := auditWith(t, r, audit.Options{Limits: limits, Since: since}, provider); !names(report, theft) {
				t.Errorf("%s: got %+v", name, report)
			}
		}
	})
}

func TestAuditResumesInTheBucket(t *testing.T) {
	db := pgtest.New(t)
	objects := map[string][]byte{}
	for i := range 40 {
		hash := must(evidence.Put(t.Context(), db, fmt.Append(nil, "answer ", i)))
		objects[hash[len("sha256:"):]] = must(postgres.Value[[]byte](t.Context(), db, `SELECT zstd FROM evidence WHERE key = hash_key($1)`, hash))
	}
	pgtest.Exec(t, db, `UPDATE evidence SET zstd = NULL, place = 'bucket'`)
	kept := must(evidence.Put(t.Context(), db, []byte("in the database")))

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var reads atomic.Int64
	bucket := withBucket(t, func(name string) []byte {
		if reads.Add(1) == 35 {
			interrupt()
		}
		return objects[strings.TrimSuffix(path.Base(name), ".zst")]
	})
	o := audit.Options{DB: db, Folder: t.TempDir()}
	if _, err := audit.Run(bucket.Context(ctx), o); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}

	// Behind the place that it had reached, bytes are damaged, and a row comes to name an object that does not exist.
	lost := "sha256:" + strings.Repeat("0", 64)
	pgtest.Exec(t, db, `UPDATE evidence SET zstd = 'x' WHERE key = hash_key($1)`, kept)
	pgtest.Exec(t, db, `INSERT INTO evidence (key, place) VALUES (hash_key($1), 'bucket')`, lost)
	reads.Store(100)
	report := must(audit.Run(bucket.Context(t.Context()), o))
	d := report.Differences
	if len(d) != 2 || d[0].Subject != lost || d[1].Subject != kept || reads.Load() > 110 || !strings.Contains(notes(report), "in the bucket") {
		t.Errorf("after %d reads: %+v", reads.Load()-100, report)
	}
	if report := must(audit.Run(bucket.Context(t.Context()), o)); report.Evidence != 42 || len(report.Notes) > 0 {
		t.Errorf("the next audit: %+v", report)
	}
}
