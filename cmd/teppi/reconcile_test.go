package main

import (
	"errors"
	"math/big"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ethereum/go-ethereum/common"

	"github.com/teppi/teppi/internal/app/doctor"
	"github.com/teppi/teppi/internal/app/reconcile"
	"github.com/teppi/teppi/internal/base/config"
	"github.com/teppi/teppi/internal/base/money"
	"github.com/teppi/teppi/internal/catalog"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/db/jobs"
	"github.com/teppi/teppi/internal/db/restore"
	"github.com/teppi/teppi/internal/operator/checkup"
	"github.com/teppi/teppi/internal/record/ledger"
	"github.com/teppi/teppi/internal/record/logdoc"
	"github.com/teppi/teppi/internal/testkit/pgtest"
	"github.com/teppi/teppi/internal/testkit/rig"
	"github.com/teppi/teppi/scorecard/verify"
)

func runPostgres(t *testing.T, args ...string) {
	t.Helper()
	if got := teppi(t, append([]string{"database", "exec"}, args...)...); got.exit != 0 {
		t.Fatalf("%v: %+v", args, got)
	}
}

// backUp dumps the database, and returns a function that puts the dump back in its place.
func backUp(t *testing.T, r *rig.Rig) (putBack func()) {
	inspectWith(t, r.Config.DatabaseURL, r.Chain.URL())
	dump := filepath.Join(t.TempDir(), "teppi.sql")
	runPostgres(t, "pg_dump", "--no-owner", "--file", dump)
	return func() {
		runPostgres(t, "psql", "--quiet", "--single-transaction", "--set", "ON_ERROR_STOP=1",
			"--command", "DROP SCHEMA public, assay_host, assay_grader CASCADE; CREATE SCHEMA public", "--file", dump)
		r.DB.Reset()
	}
}

// restartIn starts the daemon as a new process would, with this data folder.
func restartIn(r *rig.Rig, dataDir string) {
	r.Restore = restore.NewGuard(r.DB, dataDir, r.Clock, r.Health)
	r.Restart()
}

func problemNamed(board *health.Board, name string) health.Problem {
	problems := append(board.Problems(), health.Problem{})
	return problems[slices.IndexFunc(problems, func(p health.Problem) bool { return p.Name == name || p.Name == "" })]
}

func reconciled(t *testing.T, r *rig.Rig, o reconcile.Options) reconcile.Report {
	t.Helper()
	o.Progress = func(string) {}
	o.Reason = "A disk failed."
	if _, err := reconcile.Run(t.Context(), r.Installation, o); !errors.As(err, new(reconcile.TooEarly)) {
		t.Fatalf("lost signatures were not waited out: %v", err)
	}
	inspectOK(t, r.MoveTo(r.Clock.Now().Add(time.Hour)))
	report, err := reconcile.Run(t.Context(), r.Installation, o)
	inspectOK(t, err)
	return report
}

func lastOutcome(r *rig.Rig, c catalog.Capability) string {
	draws := r.Draws(c)
	return draws[len(draws)-1].Outcome
}

func TestARestoredDatabaseSignsNothingUntilItIsReconciled(t *testing.T) {
	r := rig.New(t, rig.Options{Config: func(c *config.Config) { c.Budget.PerDay.Amount, c.Wallets.MaxSize = money.Units(40_000), 40 }})
	c := r.Add(r.Seller("honest"), catalog.Addition{DrawsPerDay: new(0.001)})
	r.Probe(c)
	r.Draw(c)
	early := must(verify.Card(t.Context(), c.ID, verify.Options{Origin: r.Daemon.Origin})).Checkpoint
	putBack := backUp(t, r)
	r.Probe(c)
	r.Probe(c)
	late := must(verify.Card(t.Context(), c.ID, verify.Options{Origin: r.Daemon.Origin})).Checkpoint
	payee := common.HexToAddress(pgtest.Value[string](t, r.DB, `SELECT min(pay_to) FROM receipts`))
	paid := func() int { return len(must(r.Chain.TransfersTo(payee))) }
	if paid() != 3 || len(r.Health.Problems()) > 0 {
		t.Fatalf("before the restore: %d payments, and %v", paid(), r.Health.Problems())
	}

	inspectOK(t, r.Daemon.Stop())
	putBack()
	// This folder's file shows the loss, before any daemon has looked.
	checks := doctor.Run(t.Context(), r.Config, os.Getenv, r.Clock).Checks
	if !slices.ContainsFunc(checks, func(c checkup.Check) bool { return c.Name == "database_behind" && c.Status == checkup.Failed }) {
		t.Errorf("the doctor reports %+v", checks)
	}
	restartIn(r, r.Config.DataDir)
	if p := problemNamed(r.Health, "database_behind"); !p.StopsPayments || !strings.Contains(p.Fix, "teppi reconcile") {
		t.Fatalf("the daemon reports %v", r.Health.Problems())
	}
	r.Probe(c)
	head := must(ledger.Latest(t.Context(), r.DB))
	status, _ := r.Get("/v1/check?url=" + c.URL)
	if paid() != 3 || lastOutcome(r, c) != "database_behind" || head.Note != early || status != http.StatusOK {
		t.Fatalf("while behind: %d payments, the probe was %q, /v1/check gave %d, and the log is at %d",
			paid(), lastOutcome(r, c), status, head.Size)
	}

	// Another worker's folder shows nothing, and it stops all the same.
	restartIn(r, t.TempDir())
	r.Probe(c)
	if paid() != 3 {
		t.Fatal("a worker with another folder paid")
	}
	inspectOK(t, r.Daemon.Stop())
	pgtest.Exec(t, r.DB, `
		INSERT INTO probes (id, capability_id, drawn_at, state) SELECT 'prb_queued', $1, stopped_at, 'drawn' FROM reconciliations`,
		c.ID)
	pgtest.Exec(t, r.DB, `
		INSERT INTO extra_probes (capability_id, trigger, may_pay, due_at, at_random, times)
		SELECT $1, 'operator', true, stopped_at, false, 2 FROM reconciliations`, c.ID)
	report := must(reconcile.Run(t.Context(), r.Installation, reconcile.Options{Reason: "A disk failed.", Progress: func(string) {}}))
	if len(report.Lost) != 2 || report.NewLog == nil {
		t.Fatalf("reconciled: %+v", report)
	}
	if pgtest.Value[bool](t, r.DB, `SELECT EXISTS (SELECT FROM extra_probes WHERE may_pay)`) {
		t.Fatal("a paid probe that the backup had as waiting will be made again")
	}
	r.Config.Probe.MissedAfter.Duration = 24 * time.Hour
	restartIn(r, r.Config.DataDir)
	must(r.Queue.Insert(t.Context(), jobs.Probe{ProbeID: "prb_queued"}, nil))
	r.Run(time.Minute)
	if got := pgtest.Value[string](t, r.DB, `SELECT outcome FROM probes WHERE id = 'prb_queued'`); got != "database_behind" || paid() != 3 {
		t.Errorf("a probe that the backup had as queued was %q", got)
	}
	r.Probe(c)
	r.Probe(c)
	if paid() != 4 || lastOutcome(r, c) != "budget_spent" || len(r.Health.Problems()) > 0 {
		t.Errorf("under a cap of 4: %d payments, the last probe was %q, and %v", paid(), lastOutcome(r, c), r.Health.Problems())
	}
	if pgtest.Value[bool](t, r.DB, `SELECT EXISTS (SELECT FROM receipts JOIN lost_transfers ON payer = wallet)`) {
		t.Error("a wallet whose payment was lost paid the same seller again")
	}
	expectDifferences(t, "")

	for remembered, want := range map[string]verify.Result{"": verify.Same, early: verify.Same, late: verify.Different} {
		got := must(verify.Card(t.Context(), c.ID, verify.Options{Origin: r.Daemon.Origin, All: true, Remembered: remembered}))
		history := got.Checks[1].Says + strings.Join(got.Checks[1].Problems, " ")
		if got.Result != want || strings.Contains(history, "A disk failed.") != (remembered != "") {
			t.Errorf("remembering %q: %s, want %s: %+v", remembered, got.Result, want, got.Checks)
		}
	}
	notice := rig.GetJSON[logdoc.Restart](r, "/v1/evidence/"+report.NewLog.Notice)
	if notice.LostCheckpoint != late || notice.KeptLeaves != head.Size || notice.Name == notice.Previous {
		t.Errorf("the notice: %+v", notice)
	}
	checkReleased(t, r, c)

	inspectOK(t, r.Daemon.Stop())
	putBack()
	restartIn(r, r.Config.DataDir)
	if !r.Health.StopsPayments() {
		t.Error("a second restore of the same backup went unnoticed")
	}
	// This time the backup lacks the very name of the lost log.
	if report := reconciled(t, r, reconcile.Options{}); report.NewLog == nil || r.Health.StopsPayments() {
		t.Errorf("after the second reconciliation: %+v, and %v", report, r.Health.Problems())
	}
}

func TestLostTransfersAndWalletsAreFoundUnderARunningDaemon(t *testing.T) {
	r := rig.New(t, rig.Options{Unfunded: true, Config: func(c *config.Config) {
		c.Wallets.Size, c.Wallets.MaxSize, c.Funding.PerDay.Amount = 5, 10, money.Units(50e6)
	}})
	// The audit reads from the first endpoint on, since the database was made long after the rig's time.
	r.Add(r.Seller("honest"), catalog.Addition{})
	funder := common.HexToAddress(pgtest.Value[string](t, r.DB, `SELECT address FROM funding_wallets`))
	inspectOK(t, errors.Join(r.Chain.Mint(big.NewInt(100e6), funder), r.Chain.SendGas(big.NewInt(1e18), funder)))
	r.Run(time.Hour)
	putBack := backUp(t, r)
	ctx := r.Restore.Context(t.Context())
	pool := must(r.Wallets(ctx))
	must(pool.Retire(ctx, r.WalletAddresses()[0]))
	if sent := must(pool.Fund(ctx, money.Units(1e6))); len(sent.Sent) != 5 {
		t.Fatalf("funding: %+v", sent)
	}
	inspectOK(t, r.Tick())
	r.Run(time.Hour)
	const spent = `SELECT top_ups FROM funding_spend($1)`
	before := pgtest.Value[money.Amount](t, r.DB, spent, r.Clock.Now())

	putBack()
	if sent := must(pool.Fund(ctx, money.Units(2e6))); len(sent.Sent) > 0 || !strings.Contains(strings.Join(sent.Obstacles, ""), "reconcile") {
		t.Fatalf("funding while behind: %+v", sent)
	}
	report := reconciled(t, r, reconcile.Options{})
	after := pgtest.Value[money.Amount](t, r.DB, spent, r.Clock.Now())
	retired := pgtest.Value[int](t, r.DB, `SELECT count(*) FROM wallets WHERE derivation = 5 AND retired_at IS NOT NULL`)
	if len(report.Lost) != 5 || report.NewLog != nil || after.Cmp(before) != 0 || retired != 1 {
		t.Errorf("%s of %s is counted, and %d lost wallets were found: %+v", after, before, retired, report)
	}
	expectDifferences(t, "")
}

func TestTheStateOfTheDataFolder(t *testing.T) {
	r := rig.New(t, rig.Options{})
	c := r.Add(r.Seller("honest"), catalog.Addition{})
	r.Probe(c)
	stale := t.TempDir()
	restartIn(r, stale)

	// A file in its place makes the folder unwritable, even for root.
	unwritable := filepath.Join(t.TempDir(), "file")
	inspectOK(t, os.WriteFile(unwritable, nil, 0o600))
	restartIn(r, unwritable)
	r.Probe(c)
	if lastOutcome(r, c) != "paid" || problemNamed(r.Health, "last_signed_file").Fix == "" {
		t.Errorf("with an unwritable folder, the probe was %q, and %v", lastOutcome(r, c), r.Health.Problems())
	}
	// A crash between a commit and its file leaves the file behind, as this one is.
	restartIn(r, stale)
	if problems := r.Health.Problems(); len(problems) > 0 {
		t.Errorf("with a file that is behind: %v", problems)
	}

	putBack := backUp(t, r)
	inspectOK(t, r.Daemon.Stop())
	putBack()
	restartIn(r, stale)
	if problems := r.Health.Problems(); len(problems) > 0 {
		t.Errorf("after a restore that lost nothing: %v", problems)
	}
	inspectOK(t, r.Daemon.Stop())
	putBack()
	restartIn(r, t.TempDir())
	if !r.Health.StopsPayments() {
		t.Error("a dump in a new folder was taken on trust")
	}
	if report := reconciled(t, r, reconcile.Options{}); len(report.Lost) > 0 || report.NewLog != nil || r.Health.StopsPayments() {
		t.Errorf("with nothing lost: %+v, and %v", report, r.Health.Problems())
	}
}

func TestAStopDatedByAWrongClockIsNotWaitedFor(t *testing.T) {
	r := rig.New(t, rig.Options{})
	r.Probe(r.Add(r.Seller("honest"), catalog.Addition{}))
	must(restore.Stop(t.Context(), r.DB, r.Clock.Now().AddDate(1, 0, 0)))
	reconciled(t, r, reconcile.Options{})
	if must(restore.Behind(t.Context(), r.DB)) {
		t.Error("signing is still stopped")
	}
}
