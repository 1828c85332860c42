package restore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/teppi/teppi/internal/base/clock"
	"github.com/teppi/teppi/internal/base/durable"
	"github.com/teppi/teppi/internal/db/health"
	"github.com/teppi/teppi/internal/db/postgres"
)

const (
	// saveTime bounds how long a signed payment waits for its file.
	saveTime  = 5 * time.Second
	lockRetry = 2 * time.Millisecond

	behindProblem = "database_behind"
	fileProblem   = "last_signed_file"
)

// BehindProblem is what the operator is told while nothing may be signed.
func BehindProblem() health.Problem {
	return health.Problem{
		Name: behindProblem, StopsPayments: true, Fix: "Run `teppi reconcile`, and let it finish.",
		Says: "The database may lack payments or log entries that were signed, as after the restore of an older backup. " +
			"No payment, transfer, scorecard or checkpoint is signed until it has been reconciled with the chain.",
	}
}

// File is where a data folder keeps the last checkpoint and the last payment.
func File(dataDir string) string { return filepath.Join(dataDir, "state", "last-signed.json") }

// Guard keeps the file of one process. Several processes may share a file. A nil Guard keeps nothing.
type Guard struct {
	db    *pgxpool.Pool
	path  string
	clock clock.Clock
	board *health.Board

	// newest is in memory too, so that a folder that is read-only still guards a running daemon.
	newest atomic.Pointer[marks]
	// begun counts the rounds of Sync. Callers that wait together share the next one.
	begun atomic.Int64

	mu        sync.Mutex
	succeeded int64
}

// NewGuard reads the file, if there is one. Sync reports one that cannot be read.
func NewGuard(db *pgxpool.Pool, dataDir string, clk clock.Clock, board *health.Board) *Guard {
	g := &Guard{db: db, path: File(dataDir), clock: clk, board: board}
	stored, _ := g.read()
	g.newest.Store(&stored)
	return g
}

type guardKey struct{}

// Context gives the guard to whatever signs under the returned context.
func (g *Guard) Context(ctx context.Context) context.Context {
	return context.WithValue(ctx, guardKey{}, g)
}

// From returns the guard of the process, or nil.
func From(ctx context.Context) *Guard {
	g, _ := ctx.Value(guardKey{}).(*Guard)
	return g
}

func (g *Guard) known() marks {
	if g == nil {
		return marks{}
	}
	return *g.newest.Load()
}

// Save is Sync after a commit, which a failure here cannot undo. The next Sync makes up for one.
func (g *Guard) Save(ctx context.Context) {
	if g == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), saveTime)
	defer cancel()
	_ = g.Sync(ctx)
}

// Sync brings the file up to date with the database. If the database is behind, it
// leaves the file alone and stops signing everywhere. It puts what is wrong on the board.
func (g *Guard) Sync(ctx context.Context) error {
	before := g.begun.Load()
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.succeeded > before {
		return nil
	}
	round := g.begun.Add(1)
	if err := g.sync(ctx); err != nil {
		return err
	}
	g.succeeded = round
	return nil
}

func (g *Guard) sync(ctx context.Context) error {
	lock := flock.New(g.path + ".lock")
	defer lock.Close()
	unwritable := os.MkdirAll(filepath.Dir(g.path), 0o700)
	if unwritable == nil {
		_, unwritable = lock.TryLockContext(ctx, lockRetry)
	}
	stored, unreadable := g.read()
	remembered := g.known()
	current, behind, err := g.inspect(ctx, cmp.Or(stored, remembered))
	if err == nil && remembered != cmp.Or(stored, remembered) && remembered != (marks{}) {
		var alsoBehind bool
		current, alsoBehind, err = g.inspect(ctx, remembered)
		behind = behind || alsoBehind
	}
	if err != nil {
		return err
	}
	if behind {
		g.board.Raise(BehindProblem())
		return nil
	}
	g.board.Clear(behindProblem)
	g.newest.Store(&current)
	if unwritable == nil && (current != stored || unreadable != nil) {
		unwritable = g.write(current)
	}
	g.reportFile(errors.Join(unreadable, unwritable))
	return nil
}

// inspection runs after each payment. The planner takes a table that it has no statistics of for a thousand rows, hence each LIMIT.
const inspection = `
	SELECT lost_payment, lost_leaves, unvouched, stopped, p.from_dump, p.id AS payment, p.signed_at, coalesce(c.note, '') AS checkpoint,
	       coalesce(c.size, 0) AS size, encode(log_edge(coalesce(c.size, 0)), 'hex') AS edge
	FROM (` + compare + `) standing, (SELECT id, signed_at, table_oid <> tableoid AS from_dump FROM last_payment LIMIT 1) p
	LEFT JOIN (SELECT size, note FROM checkpoint LIMIT 1) c ON true`

// inspect compares the database with some marks, and reads its own in the same snapshot.
func (g *Guard) inspect(ctx context.Context, m marks) (current marks, behind bool, err error) {
	type row struct {
		Standing
		Payment, Checkpoint, Edge string
		SignedAt                  time.Time
		Size                      int64
		FromDump                  bool
	}
	r, err := postgres.One[row](ctx, g.db, inspection, m.arguments()...)
	if err != nil {
		return marks{}, false, err
	}
	switch {
	case r.suspect():
		err = g.stopSigning(ctx, m)
	case r.FromDump && !r.Stopped:
		_, err = g.db.Exec(ctx, `UPDATE last_payment SET table_oid = tableoid`)
	}
	return marks{Payment: r.Payment, SignedAt: r.SignedAt.UTC(), Checkpoint: r.Checkpoint, Size: r.Size, Edge: r.Edge}, r.Behind(), err
}

// stopSigning compares again under the lock, since a reconciliation may have just finished.
func (g *Guard) stopSigning(ctx context.Context, m marks) error {
	return postgres.Locked(ctx, g.db, postgres.LockReconciliation, func(tx pgx.Tx) error {
		s, err := postgres.One[Standing](ctx, tx, compare, m.arguments()...)
		if err != nil || !s.suspect() {
			return err
		}
		var lost marks
		if s.LostPayment {
			lost.SignedAt = m.SignedAt
		}
		if s.LostLeaves {
			lost.Checkpoint, lost.Size = m.Checkpoint, m.Size
		}
		_, err = stop(ctx, tx, g.clock.Now(), lost)
		return err
	})
}

func (g *Guard) reportFile(err error) {
	if err == nil {
		g.board.Clear(fileProblem)
		return
	}
	// The path of a draft differs each time, and would make each failure a new problem.
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	g.board.Raise(health.Problem{
		Name: fileProblem,
		Says: fmt.Sprintf("Teppi cannot keep %s (%v), so it may not notice the restore of an older backup.", g.path, err),
		Fix:  fmt.Sprintf("Make %s a writable folder that outlasts restarts. Run `teppi reconcile` after any restore.", filepath.Dir(g.path)),
	})
}

func (g *Guard) read() (marks, error) {
	data, err := os.ReadFile(g.path)
	if errors.Is(err, fs.ErrNotExist) {
		return marks{}, nil
	} else if err != nil {
		return marks{}, err
	}
	var m marks
	if err := json.Unmarshal(data, &m); err != nil {
		return marks{}, fmt.Errorf("it was damaged: %w", err)
	}
	return m, nil
}

func (g *Guard) write(m marks) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return durable.Replace(g.path, data)
}
